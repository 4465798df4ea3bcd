//! Each execution of a buffer, a label or a draw gets its own true time.

use crate::harness::{FrameExt, RIGS, Run, assert_one_eight_one};

fn each_of_three_has_its_own_time(how: &str) {
    for rig in RIGS {
        let run = Run::scenario(rig, &format!("thrice how={how} frames=10")).timings("0-");
        let capture = run.validated().succeed().capture();
        assert_eq!(capture.head.warnings, [""; 0]);
        assert_one_eight_one(capture.named("work"), 10);
    }
}

#[test]
fn a_buffer_three_times_in_one_batch_has_three_true_times() {
    each_of_three_has_its_own_time("in-one-batch");
}

#[test]
fn a_buffer_pending_three_times_has_three_true_times() {
    each_of_three_has_its_own_time("pending-together");
}

#[test]
fn a_secondary_executed_three_times_has_three_true_times() {
    each_of_three_has_its_own_time("one-secondary");
}

#[test]
fn labels_in_secondaries_have_true_times() {
    each_of_three_has_its_own_time("secondaries");
}

#[test]
fn labels_in_the_secondaries_of_a_pass_have_true_times() {
    each_of_three_has_its_own_time("secondaries-in-a-pass");
}

#[test]
fn labels_in_a_multiview_pass_have_true_times() {
    each_of_three_has_its_own_time("multiview");
}

#[test]
fn each_draw_and_dispatch_has_a_true_time() {
    for rig in RIGS {
        let run = Run::scenario(rig, "uneven-work frames=12").timings("0-").set("DETAIL", "draw");
        let capture = run.validated().succeed().capture();
        assert_one_eight_one(capture.named("vkCmdDispatch"), 12);
        // Each frame has three draws in passes of their own, then three in one pass.
        let draws: Vec<_> = capture.named("vkCmdDraw").collect();
        for first in [0, 1] {
            assert_one_eight_one(draws.chunks(3).skip(first).step_by(2).flatten().copied(), 12);
        }
    }
}

#[test]
fn a_one_time_buffer_from_long_before_the_capture_is_timed_as_a_whole() {
    for rig in RIGS {
        let run = Run::scenario(rig, "recorded-early frames=300").timings("300");
        let capture = run.validated().succeed().capture();
        capture.assert_warning("was recorded for one submission before the capture was near");
        assert_eq!(capture.frame(300).tree(), "submit 300");
        assert_eq!(capture.frame(301).tree(), "submit 301 [late]");
        let eighth = capture.named("late").map(|sample| sample.gpu_ns()).min().unwrap();
        assert!(capture.frame(300).sample("submit 300").gpu_ns() > 3 * eighth);
    }
}
