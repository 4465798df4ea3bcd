//! What ends a frame: `DELIMITER` and `VK_EXT_frame_boundary`.

use crate::harness::{FrameExt, RIGS, Rig, Run};

#[test]
fn with_a_swapchain_presents_end_frames_unless_submissions_are_asked_to() {
    let whole = "submit 4 [before 1], submit 5 [middle 1], submit 6 [after 1], submit 7";
    let one = "submit 1 [middle 0]";
    for (delimiter, tree) in [("auto", whole), ("present", whole), (" Submit", one)] {
        let run = Run::scenario(Rig::Old, "rare-label window").set("DELIMITER", delimiter);
        assert_eq!(run.timings("1").validated().succeed().capture().frame(1).tree(), tree);
    }
}

#[test]
fn renderdoc_takes_one_submission_of_a_program_that_presents() {
    let run = Run::scenario(Rig::Old, "rare-label window").set("DELIMITER", "submit");
    assert_eq!(run.set("FRAME", "5").succeed().capture().rdc().labels, ["middle 1"]);
}

#[test]
fn without_a_swapchain_submissions_end_frames_unless_presents_are_asked_to() {
    let run = |delimiter| {
        let run = Run::scenario(Rig::Old, "rare-label frames=1").set("DELIMITER", delimiter);
        run.timings("0-").validated().succeed().capture().trees()
    };
    let each = ["submit 0 [before 0]", "submit 1 [middle 0]", "submit 2 [after 0]"];
    assert_eq!(run("auto"), each);
    assert_eq!(run("submit"), each);
    assert_eq!(run("present"), [each.join(", ")]);
}

const FRAME_2: &str = "submit 4 [first 2], submit 5 [last 2]";

#[test]
fn a_boundary_ends_a_frame_and_stays_valid() {
    for rig in RIGS {
        for scenario in ["boundaries", "boundaries submit2"] {
            let capture = Run::scenario(rig, scenario).timings("2").validated().succeed().capture();
            assert_eq!(capture.indices(), Vec::from_iter(2..=7));
            assert_eq!(capture.frame(2).tree(), FRAME_2);
        }
    }
}

#[test]
fn renderdoc_takes_the_frame_between_two_boundaries() {
    for (rig, scenario) in [(Rig::Old, "boundaries submit2"), (Rig::New, "boundaries")] {
        let outcome = Run::scenario(rig, scenario).set("FRAME", "2").succeed();
        let capture = outcome.capture();
        assert_eq!(capture.frame(2).tree(), FRAME_2);
        assert_eq!(capture.rdc().labels, ["first 2", "last 2"]);
    }
}

#[test]
fn a_label_runs_to_the_next_boundary() {
    let run = Run::scenario(Rig::Old, "boundaries").set("LABEL", "first 2").set("TOOLS", "none");
    assert_eq!(run.succeed().capture().trees(), [FRAME_2]);
}

#[test]
fn a_frame_with_a_boundary_and_a_present_counts_once() {
    for rig in RIGS {
        let run = Run::scenario(rig, "boundaries window").timings("3").validated();
        let tree = run.succeed().capture().frame(3).tree();
        assert_eq!(tree, "submit 8, submit 9 [first 3], submit 10 [last 3]");
    }
}

#[test]
fn boundaries_mean_nothing_where_submissions_are_frames() {
    let run = Run::scenario(Rig::Old, "boundaries").set("DELIMITER", "submit").timings("4");
    assert_eq!(run.validated().succeed().capture().frame(4).tree(), "submit 4 [first 2]");
}
