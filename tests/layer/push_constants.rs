//! On lavapipe the layer replays push constants in counted frames, but never over newer state.

use std::collections::BTreeSet;
use std::fs;

use crate::harness::{Capture, FrameExt, Rig, Run, Switch};

fn replaced(arguments: &str) -> Run {
    Run::scenario(Rig::New, &format!("replaced-constants frames=3 {arguments}"))
}

fn on_newer_driver(arguments: &str) -> Run {
    replaced(arguments).faulty().env("FAULTS_HARDWARE", "newer")
}

/// Checks that the program draws what it does without the layer.
#[track_caller]
fn capture_unchanged(run: impl Fn() -> Run) -> Capture {
    let outcome = run().set("TOOLS", "none").set("FRAME", "1").succeed();
    assert_eq!(outcome.stdout, run().switch(Switch::Off).succeed().stdout);
    outcome.capture()
}

/// Whether the samples before and after the pushes have counters.
fn counted(capture: &Capture) -> [bool; 2] {
    ["before", "walls"].map(|name| !capture.frame(1).sample(name).counters.is_empty())
}

#[test]
fn push_data_is_not_overwritten_by_earlier_constants() {
    for place in ["", "in-pass"] {
        let capture = capture_unchanged(|| replaced(&format!("by=data {place}")).validated());
        assert_eq!(counted(&capture), [true, true]);
    }
}

#[test]
fn a_push_with_a_chain_is_not_replayed_and_no_query_follows_it() {
    for place in ["", "in-pass"] {
        let capture = capture_unchanged(|| replaced(&format!("by=chained {place}")).validated());
        assert_eq!(counted(&capture), [true, false]);
        capture.assert_warning("pushed with a pNext chain");
    }
}

#[test]
fn with_a_command_that_is_newer_than_the_layer_nothing_is_replayed_or_counted() {
    let capture = capture_unchanged(|| on_newer_driver("by=unknown"));
    assert_eq!(counted(&capture), [false, false]);
    capture.assert_warning("newer than vkshutter");
}

/// When this fails, check whether the registry's new commands touch push constants, and list them.
#[test]
fn every_command_in_the_registry_is_known() {
    let path = Rig::New.manifest("lvp").with_file_name("../registry/vk.xml");
    let registry = fs::read_to_string(path).unwrap();
    let words = registry.split(['"', '<', '>']);
    let is_command =
        |word: &&str| word.starts_with("vkCmd") && word.chars().all(char::is_alphanumeric);
    let names = Vec::from_iter(BTreeSet::from_iter(words.filter(is_command)));
    assert!(names.contains(&"vkCmdPushDataEXT"));
    let run = on_newer_driver(&format!("by=plain fetch={}", names.join(",")));
    let outcome = run.set("TOOLS", "none").set("FRAME", "1").succeed();
    let fetched = outcome.stdout.lines().find_map(|line| line.strip_prefix("fetched "));
    // The loader itself refuses some, such as those of a newer Vulkan than the program's.
    assert!(fetched.unwrap().parse::<usize>().unwrap() > names.len() * 9 / 10);
    assert_eq!(counted(&outcome.capture()), [true, true]);
}
