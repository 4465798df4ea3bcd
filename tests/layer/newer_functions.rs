//! Waits and commands that lavapipe lacks, as `tests/faults` stands in for them.

use vkshutter::model::CpuKind;

use crate::harness::{Capture, Rig, Run};

fn capture(arguments: &str) -> Capture {
    let run = Run::scenario(Rig::New, &format!("newer {arguments}")).faulty();
    run.env("FAULTS_HARDWARE", "newer").timings("1-6").succeed().capture()
}

#[test]
fn a_label_around_an_unknown_command_has_its_time_or_is_absent_and_is_never_zero() {
    for arguments in ["", "rendering"] {
        let capture = capture(arguments);
        let shortest = |name| capture.named(name).map(|sample| sample.gpu_ns()).min();
        let known_ns = shortest("known").unwrap();
        assert!(shortest("unknown").unwrap() > 2 * known_ns, "{arguments}");
        assert!(shortest("unknown first").is_none_or(|ns| ns > 2 * known_ns), "{arguments}");
    }
}

#[test]
fn the_newer_present_and_latency_waits_are_waits() {
    let capture = capture("");
    let events =
        capture.frame(3).cpu_events.iter().filter(|event| event.name.ends_with(char::is_uppercase));
    let found = Vec::from_iter(events.map(|event| (&*event.name, event.kind)));
    let wanted = [
        ("vkWaitForPresent2KHR", CpuKind::Acquire),
        ("vkLatencySleepNV", CpuKind::Wait),
        ("vkAntiLagUpdateAMD", CpuKind::Wait),
    ];
    assert_eq!(found, wanted);
}
