//! `SUBMIT`, and captures that overlap.

use std::ops::RangeInclusive;

use vkshutter::model::TriggerKind;

use crate::harness::{Capture, FrameExt, RIGS, Rig, Run, usual_tree};

/// The sidecar is named for the first of these submissions, and holds just them, as one frame.
#[track_caller]
fn assert_timed(capture: &Capture, numbers: RangeInclusive<u64>) {
    assert_eq!(capture.head.trigger.kind, TriggerKind::Submit);
    let name = capture.path.to_str().unwrap();
    assert!(name.ends_with(&format!("_submit{}.json", numbers.start())), "{name}");
    assert_eq!(capture.trees(), [Vec::from_iter(numbers.map(|n| usual_tree(n, n))).join(", ")]);
}

/// So does the `.rdc`.
#[track_caller]
fn assert_captured(capture: &Capture, numbers: RangeInclusive<u64>) {
    assert_timed(capture, numbers.clone());
    let labels = numbers.flat_map(|n| [format!("frame {n}"), "cull".into(), "shade".into()]);
    assert_eq!(capture.rdc().labels, Vec::from_iter(labels));
    assert_eq!(capture.head.warnings, [""; 0]);
}

#[test]
fn each_item_holds_exactly_its_submissions_even_next_to_another() {
    for (rig, scenario) in [(Rig::Old, "frames"), (Rig::New, "frames submit2")] {
        let outcome = Run::scenario(rig, scenario).set("SUBMIT", "7-, 2-4,1").succeed();
        let [single, range, rest] = &outcome.captures()[..] else { panic!("not 3 captures") };
        assert_captured(single, 1..=1);
        assert_captured(range, 2..=4);
        assert_captured(rest, 7..=9);
        assert_eq!(outcome.complaints(), [""; 0]);
    }
}

#[test]
fn overlapping_items_are_each_timed_and_stay_valid() {
    for rig in RIGS {
        let run = Run::scenario(rig, "frames").set("SUBMIT", "0-,2-5,4").set("TOOLS", "none");
        let captures = run.validated().succeed().captures();
        assert_eq!(captures.len(), 3);
        for (capture, numbers) in captures.iter().zip([0..=9, 2..=5, 4..=4]) {
            assert_timed(capture, numbers);
        }
    }
}

#[test]
fn a_range_runs_across_presents() {
    let outcome = Run::scenario(Rig::Old, "frames window").set("SUBMIT", "2-4").succeed();
    assert_captured(&outcome.capture(), 2..=4);
}

#[test]
fn an_open_range_is_written_when_the_program_exits_without_cleaning_up() {
    for rig in RIGS {
        let outcome = Run::scenario(rig, "exit frames=3").set("SUBMIT", "0-").finish();
        assert_eq!(outcome.status.code(), Some(3));
        assert_captured(&outcome.capture(), 0..=2);
    }
}

#[test]
fn a_range_that_the_program_does_not_finish_says_so() {
    let run = Run::scenario(Rig::Old, "frames").set("SUBMIT", "8-20").set("TOOLS", "none");
    let capture = run.succeed().capture();
    assert_timed(&capture, 8..=9);
    capture.assert_warning("ended early");
}

#[test]
fn quit_waits_for_every_frame_and_submission() {
    let run = Run::scenario(Rig::Old, "frames frames=4000000000").set("QUIT", "1");
    let outcome = run.set("FRAME", "1").set("SUBMIT", "20-21").succeed();
    let [frames, submissions] = &outcome.captures()[..] else { panic!("not 2 captures") };
    frames.assert_usual_frames(1..=8);
    assert_captured(submissions, 20..=21);
}

#[test]
fn a_submission_that_is_never_reached_gets_a_warning() {
    let outcome = Run::scenario(Rig::Old, "frames").set("SUBMIT", "10").succeed();
    outcome.assert_complaint(&["submission 10 was never reached", "after 10 submissions"]);
    assert!(outcome.captures().is_empty());
}

#[test]
fn of_triggers_that_overlap_the_first_gets_the_tool_and_the_rest_say_so() {
    let run = Run::scenario(Rig::Old, "frames frames=12").set("SUBMIT", "1-5,2-6");
    let outcome = run.set("FRAME", "3").set("LABEL", "frame 4").set("COUNTERS", "none").succeed();
    let [first, second, frames, label] = &outcome.captures()[..] else { panic!("not 4 captures") };
    assert_captured(first, 1..=5);
    assert_timed(second, 2..=6);
    frames.assert_usual_frames(3..=10);
    label.assert_usual_frames([4]);
    for capture in [second, frames, label] {
        capture.assert_no_rdc("still taking another capture");
        assert_eq!(capture.frames[0].disturbed_by[0], "renderdoc");
    }
    assert_eq!(outcome.complaints().len(), 3);
}

#[test]
fn a_renderdoc_above_us_says_that_it_takes_only_whole_frames() {
    for scenario in ["frames window", "frames"] {
        let run = Run::scenario(Rig::Old, scenario).set("SUBMIT", "0-");
        let launcher = ["renderdoccmd", "capture", "--wait-for-exit", "--working-dir", "."];
        let capture = run.through(&launcher).finish().capture();
        capture.assert_no_rdc("start the program without it");
        assert!(capture.frames[0].sample("frame 9").gpu_ns() > 0);
    }
}
