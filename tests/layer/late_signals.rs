//! Programs that submit a wait before they signal it. RenderDoc waits for the GPU as it starts and
//! stops, so a mistake here is a hang.

use crate::harness::{FrameExt, RIGS, Rig, Run};

/// Each picks the third submission.
const TRIGGERS: [(&str, &str); 3] = [("FRAME", "2"), ("SUBMIT", "2"), ("LABEL", "held 2")];

#[test]
fn renderdoc_stops_once_the_signal_comes_under_every_trigger() {
    for (rig, scenario) in [(Rig::Old, "late-signal"), (Rig::New, "late-signal thread submit2")] {
        for (name, value) in TRIGGERS {
            let outcome = Run::scenario(rig, scenario).set(name, value).succeed();
            let capture = outcome.capture();
            assert_eq!(capture.frame(2).tree(), "submit 2 [held 2]");
            assert_eq!(capture.rdc().labels, ["held 2"]);
            assert_eq!(capture.head.warnings, [""; 0]);
        }
    }
}

#[test]
fn without_a_tool_it_is_timed_and_stays_valid_under_every_trigger() {
    for (rig, scenario) in [(Rig::Old, "late-signal thread"), (Rig::New, "late-signal submit2")] {
        for (name, value) in TRIGGERS {
            let run = Run::scenario(rig, scenario).set(name, value).set("TOOLS", "none");
            let capture = run.validated().succeed().capture();
            assert!(capture.frame(2).sample("held 2").gpu_ns() > 0);
        }
    }
}

#[test]
fn a_presented_frame_holds_its_waits() {
    let run = Run::scenario(Rig::Old, "late-signal window chained thread").set("FRAME", "2");
    assert_eq!(run.succeed().capture().rdc().labels, ["held 2", "behind 2"]);
}

#[test]
fn work_that_comes_before_renderdoc_can_stop_is_in_the_rdc_with_a_warning() {
    let outcome = Run::scenario(Rig::Old, "late-signal chained").set("SUBMIT", "2").succeed();
    let capture = outcome.capture();
    assert_eq!(capture.trees(), ["submit 2 [held 1]"]);
    assert_eq!(capture.rdc().labels, ["held 1", "behind 1"]);
    capture.assert_warning("holds later work too");
}

#[test]
fn work_that_comes_before_renderdoc_can_start_is_missing_with_a_warning() {
    let outcome = Run::scenario(Rig::Old, "late-signal chained").set("SUBMIT", "3-5").succeed();
    let capture = outcome.capture();
    assert_eq!(capture.trees(), ["submit 3 [behind 1], submit 4 [held 2], submit 5 [behind 2]"]);
    assert_eq!(capture.rdc().labels, ["held 2", "behind 2"]);
    capture.assert_warning("lacks the first submissions");
}

#[test]
fn work_that_lies_wholly_behind_a_wait_has_timings_and_a_reason() {
    for (name, value) in [("FRAME", "3"), ("SUBMIT", "3"), ("LABEL", "behind 1")] {
        let run = Run::scenario(Rig::Old, "late-signal chained").set(name, value);
        let capture = run.succeed().capture();
        assert_eq!(capture.frame(3).tree(), "submit 3 [behind 1]");
        capture.assert_no_rdc("not yet signalled");
    }
}

#[test]
fn exiting_with_the_wait_pending_leaves_the_timings_so_far_and_a_reason() {
    let triggers = [("FRAME", "1-"), ("SUBMIT", "1-"), ("LABEL", "held 2")];
    let mut runs = Vec::new();
    // They run together, as each waits some seconds for its last results.
    for (rig, tools) in RIGS.into_iter().flat_map(|rig| [(rig, "auto"), (rig, "none")]) {
        for (name, value) in triggers {
            let run = Run::scenario(rig, "late-signal exit-in=2").set("TOOLS", tools);
            runs.push((name, tools, run.set(name, value).spawn()));
        }
    }
    for (name, tools, running) in runs {
        let outcome = running.finish();
        assert_eq!(outcome.status.code(), Some(3));
        let capture = outcome.capture();
        let finished = if name == "LABEL" { "" } else { "submit 1 [held 1]" };
        assert_eq!(capture.trees().concat(), finished);
        capture.assert_warning("never");
        match (tools, name) {
            ("auto", "FRAME") => assert_eq!(capture.rdc().labels, ["held 1"]),
            ("auto", _) => capture.assert_no_rdc("not yet signalled"),
            _ => {}
        }
    }
}
