//! The process belongs to the program.

use crate::harness::{FrameExt, RIGS, Rig, Run, Switch, usual_tree};

#[test]
fn exit_with_no_clean_up_leaves_the_finished_frames() {
    for rig in RIGS {
        let outcome = Run::scenario(rig, "exit frames=6").timings("2-").finish();
        assert_eq!(outcome.status.code(), Some(3));
        outcome.capture().assert_usual_frames(2..6);
    }
}

#[test]
fn exit_with_no_clean_up_leaves_the_rdc() {
    for rig in RIGS {
        let outcome = Run::scenario(rig, "exit frames=4").set("FRAME", "2").finish();
        assert_eq!(outcome.status.code(), Some(3));
        let capture = outcome.capture();
        capture.assert_usual_frames(2..4);
        assert_eq!(capture.rdc().labels, ["frame 2", "cull", "shade"]);
    }
}

#[test]
fn exit_from_another_thread_leaves_the_finished_frames() {
    for rig in RIGS {
        let outcome = Run::scenario(rig, "exit from-thread frames=6").timings("2-").finish();
        assert_eq!(outcome.status.code(), Some(3));
        let capture = outcome.capture();
        for index in 2..6 {
            assert_eq!(capture.frame(index).tree(), usual_tree(index, index));
        }
    }
}

#[test]
fn a_forked_child_exits_without_touching_the_capture() {
    for rig in RIGS {
        // The fork comes after one capture, inside another and before a third.
        let outcome = Run::scenario(rig, "fork frames=20").timings("0-6,8-14,16-19").succeed();
        assert!(outcome.stdout.contains("child exited: Some(7)"));
        let [before, during, after] = &outcome.captures()[..] else { panic!("wanted 3 captures") };
        before.assert_usual_frames(0..=6);
        during.assert_usual_frames(8..=14);
        after.assert_usual_frames(16..=19);
        assert_eq!(outcome.complaints(), [""; 0]);
    }
}

#[test]
fn a_closed_or_broken_standard_error_harms_nothing() {
    for scenario in ["no-stderr", "no-stderr broken-pipe"] {
        let outcome = Run::scenario(Rig::Old, scenario).timings("2").set("LOG", "trace").succeed();
        outcome.capture().assert_usual_frames(2..=7);
    }
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only debug builds can be made to panic")]
fn after_a_panic_the_layer_switches_off_and_the_program_runs_on() {
    for rig in RIGS {
        let run = || Run::scenario(rig, "frames window").timings("2,8").validated();
        let outcome = run().env("VKSHUTTER_PANIC_AT_SUBMIT", "4").succeed();
        assert_eq!(outcome.stdout, run().switch(Switch::Off).succeed().stdout);
        outcome.assert_complaint(&["error: "]);
        assert!(outcome.captures().iter().all(|capture| !capture.indices().contains(&8)));
    }
}
