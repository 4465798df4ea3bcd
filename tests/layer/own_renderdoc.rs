//! A program that uses RenderDoc's API itself keeps its own captures.

use crate::harness::{Outcome, Rdc, Rig, Run};

fn frames_in(rdc: &Rdc) -> Vec<&str> {
    rdc.labels.iter().filter_map(|label| label.strip_prefix("frame ")).collect()
}

/// RenderDoc lists just one file for the program, which is in the program's folder and has these frames.
#[track_caller]
fn assert_own_capture(outcome: &Outcome, frames: &[&str]) {
    let listed = Vec::from_iter(
        outcome.stdout.lines().filter_map(|line| line.strip_prefix("own capture: ")),
    );
    assert!(matches!(listed[..], [path] if path.starts_with("mine/shot")), "{listed:?}");
    assert_eq!(
        frames_in(&Rdc::read(Rig::Old, &outcome.folder.with_file_name(listed[0]), "")),
        frames
    );
}

#[test]
fn its_capture_after_ours_goes_to_its_own_folder() {
    let outcome =
        Run::scenario(Rig::Old, "own-renderdoc start=6 end=7").set("FRAME", "2").succeed();
    assert_own_capture(&outcome, &["6", "7"]);
    assert_eq!(frames_in(&outcome.capture().rdc()), ["2"]);
}

#[test]
fn we_leave_its_open_capture_alone() {
    let outcome =
        Run::scenario(Rig::Old, "own-renderdoc start=1 end=3").set("FRAME", "2").succeed();
    assert_own_capture(&outcome, &["1", "2", "3"]);
    outcome.capture().assert_no_rdc("a capture that vkshutter did not start");
}

#[test]
fn ours_ends_where_it_starts_one() {
    let outcome =
        Run::scenario(Rig::Old, "own-renderdoc start=4 end=7").set("SUBMIT", "2-5").succeed();
    assert_own_capture(&outcome, &["4", "5", "6", "7"]);
    assert_eq!(frames_in(&outcome.capture().rdc()), ["2", "3"]);
    outcome.capture().assert_warning("capture of its own");
}

#[test]
fn its_trigger_is_not_lost_to_our_capture() {
    for (name, value) in [("FRAME", "4"), ("SUBMIT", "2-8")] {
        let outcome =
            Run::scenario(Rig::Old, "own-renderdoc window trigger=4").set(name, value).succeed();
        assert_own_capture(&outcome, &["5"]);
    }
}
