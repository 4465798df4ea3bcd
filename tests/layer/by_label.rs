//! `LABEL` and `LIMIT`.

use vkshutter::model::TriggerKind;

use crate::harness::{FrameExt, RIGS, Rig, Run};

fn rare(rig: Rig, arguments: &str) -> Run {
    Run::scenario(rig, &format!("rare-label frames=6 {arguments}")).set("LABEL", "ra?e*")
}

#[test]
fn with_a_swapchain_it_runs_from_the_labels_submission_to_the_frames_end() {
    for rig in RIGS {
        let outcome = rare(rig, "window in=3").succeed();
        let capture = outcome.capture();
        assert_eq!(capture.head.trigger.kind, TriggerKind::Label);
        assert!(capture.path.to_str().unwrap().ends_with("_frame3.json"));
        assert_eq!(capture.trees(), ["submit 13 [rare], submit 14 [after 3], submit 15"]);
        assert!(capture.frame(3).sample("rare").gpu_ns() > 0);
        assert_eq!(capture.rdc().labels, ["rare", "after 3"]);
        assert_eq!(capture.head.warnings, [""; 0]);
        assert_eq!(outcome.complaints(), [""; 0]);
    }
}

/// Each kind, its samples, and the dispatches that it takes in.
const KINDS: [(&str, &str, usize); 8] = [
    ("", "submit 10 [rare]", 1),
    ("marker", "submit 10 [rare]", 1),
    ("secondary", "submit 10 [rare]", 1),
    ("resubmitted", "submit 10 [rare]", 1),
    ("inserted", "submit 10 [rare, pass]", 1),
    ("spanning", "submit 10, rare [pass, submit 11 [inner], pass], submit 12", 3),
    ("queue", "rare [submit 10 [pass], submit 11 [pass]]", 2),
    ("queue-inserted", "rare, submit 10 [pass]", 1),
];

#[test]
fn without_a_swapchain_every_kind_of_label_is_timed_up_to_its_closing_submission() {
    for rig in RIGS {
        for (kind, tree, _) in KINDS {
            let run =
                rare(rig, &format!("in=3 kind={kind}")).set("TOOLS", "none").set("COUNTERS", "CS*");
            let capture = run.validated().succeed().capture();
            assert_eq!(capture.trees(), [tree]);
            assert_eq!(capture.head.warnings, [""; 0]);
            assert!(kind.ends_with("inserted") || capture.frame(10).sample("rare").gpu_ns() > 0);
        }
    }
}

#[test]
fn every_kind_of_label_is_in_the_rdc() {
    for (kind, tree, dispatches) in KINDS {
        let outcome = rare(Rig::Old, &format!("in=3 kind={kind}")).succeed();
        let capture = outcome.capture();
        assert_eq!(capture.trees(), [tree]);
        let rdc = capture.rdc();
        assert_eq!(rdc.dispatches, dispatches);
        match kind {
            "inserted" => assert_eq!(rdc.count("vkCmdInsertDebugUtilsLabelEXT"), 1),
            "queue-inserted" => assert_eq!(rdc.count("vkQueueInsertDebugUtilsLabelEXT"), 1),
            _ => assert!(rdc.labels.contains(&"rare".into()), "{rdc:?}"),
        }
    }
}

#[test]
fn the_limit_counts_captures_and_is_1_by_default() {
    for (limit, frames) in [("", &[1][..]), ("2", &[1, 2]), ("9", &[1, 2, 4])] {
        let run = rare(Rig::Old, "window in=1,2,4 kind=resubmitted").set("LIMIT", limit);
        let captures = run.set("TOOLS", "none").validated().succeed().captures();
        assert_eq!(Vec::from_iter(captures.iter().flat_map(|one| one.indices())), frames);
    }
}

#[test]
fn further_matches_in_a_frame_are_part_of_its_capture() {
    let run = rare(Rig::Old, "window").set("LABEL", "*e 2").set("LIMIT", "5");
    let capture = run.set("TOOLS", "none").succeed().capture();
    let tree = "submit 8 [before 2], submit 9 [middle 2], submit 10 [after 2], submit 11";
    assert_eq!(capture.trees(), [tree]);
}

#[test]
fn a_label_that_never_comes_gets_a_warning() {
    let outcome = rare(Rig::Old, "").succeed();
    outcome.assert_complaint(&["no label matched", "ra?e*"]);
    assert!(outcome.captures().is_empty());
}

#[test]
fn a_label_that_never_closes_is_cut_at_the_programs_end() {
    let outcome = rare(Rig::Old, "in=4 kind=endless").succeed();
    let capture = outcome.capture();
    assert!(capture.frame(13).sample("rare").open);
    capture.assert_warning("ended early");
    assert_eq!(capture.rdc().dispatches, 5);
}

#[test]
fn a_label_that_never_closes_does_not_hide_the_next_frames() {
    let run = rare(Rig::Old, "window in=1,3 kind=endless").set("LIMIT", "2").set("TOOLS", "none");
    let [one, other] = &run.succeed().captures()[..] else { panic!("not 2 captures") };
    assert!(one.frame(1).sample("rare").open && other.frame(3).sample("rare").open);
}
