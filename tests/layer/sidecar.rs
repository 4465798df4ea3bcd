//! The sidecar's head, name and format.

use std::time::{Duration, SystemTime};

use serde_json::Value;
use vkshutter::model::{FORMAT_VERSION, TriggerKind};

use crate::harness::{FrameExt, RIGS, Run, check_sidecar, source, usual_tree};

#[test]
fn the_head_and_the_name_tell_what_ran_where_and_when() {
    for rig in RIGS {
        let start = SystemTime::now() - Duration::from_secs(1);
        let outcome = Run::scenario(rig, "frames").timings("2").succeed();
        let capture = outcome.capture();
        let head = &capture.head;
        let name = capture.path.file_name().unwrap().to_str().unwrap();
        assert!(name.starts_with("scenario_") && name.ends_with("_frame2.json"), "{name}");
        assert_eq!((head.format_version, head.trigger.kind), (FORMAT_VERSION, TriggerKind::Frame));
        assert!(
            (start..SystemTime::now())
                .contains(&humantime::parse_rfc3339(&head.started_at).unwrap())
        );
        let program = &head.application;
        assert_eq!((&*program.name, &*program.executable), ("Test scenario", "scenario"));
        assert_eq!(program.pid, outcome.pid);
        assert!(head.device.name.starts_with("llvmpipe") && head.device.driver.contains("Mesa"));
        assert_eq!(head.queues[0].name, "graphics");
        assert_eq!(capture.frames[0].cpu_begin_ns, 0);
        assert_eq!(head.warnings, [""; 0]);
    }
}

/// Users keep their sidecars, so this file is never regenerated.
#[test]
fn a_sidecar_of_version_1_opens_whole() {
    let text = std::fs::read_to_string(source("tests/fixtures/sidecar-v1.json")).unwrap();
    let sidecar = check_sidecar(&text);
    assert_eq!(sidecar.frames[0].tree(), usual_tree(2, 2));
    assert_eq!(serde_json::to_value(sidecar).unwrap(), text.parse::<Value>().unwrap());
}
