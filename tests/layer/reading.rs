//! Reports and comparisons of real captures.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Outcome, Rig, Run, Running, command};

fn renderer(arguments: &str) -> Running {
    let run = Run::example(Rig::New, "renderer", arguments).set("FRAME", "5-125");
    // One thread each, so that the two don't compete with themselves.
    run.set("QUIT", "1").env("LP_NUM_THREADS", "1").spawn()
}

/// A command's exit status and output.
fn read(words: &str, outcomes: &[&Outcome]) -> (Option<i32>, String) {
    let sidecars = outcomes.iter().map(|outcome| outcome.capture().path);
    let output = Command::new(command()).args(words.split(' ')).args(sidecars).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    println!("--- {words}\n{text}");
    (output.status.code(), text)
}

#[test]
fn diff_names_the_pass_that_was_made_to_do_twice_the_work() {
    // Side by side, so that whatever else the machine does slows both alike.
    let [before, after] = ["", "--shadow-repeats 2"].map(renderer).map(Running::succeed);
    let (status, text) = read("diff --fail-over 20%", &[&before, &after]);
    assert_eq!(status, Some(1));
    let failure = text.lines().find(|line| line.starts_with("Failed")).unwrap();
    assert!(failure.contains("Shadow map +"));

    let (_, text) = read("diff --json", &[&before, &after]);
    let result: Value = serde_json::from_str(&text).unwrap();
    let passes = result["passes"].as_array().unwrap();
    assert!(passes.iter().all(|pass| pass["before"].is_object() && pass["after"].is_object()));
    let shadows = passes.iter().find(|pass| pass["path"] == json!(["Shadow map"])).unwrap();
    let mut counters = shadows["counters"].as_array().unwrap().iter();
    let vertices = counters.find(|counter| counter["name"] == "InputVertices").unwrap();
    assert_eq!([&vertices["before"], &vertices["after"]], [8670.0, 17340.0]);

    assert_eq!(read("diff --fail-over 0%", &[&before, &before]).0, Some(0));
}

#[test]
fn diff_names_a_pass_that_was_added() {
    let run = |arguments| {
        Run::example(Rig::New, "renderer", arguments).set("FRAME", "3-18").set("QUIT", "1").spawn()
    };
    let [before, after] =
        ["--shadow-repeats 0", "--shadow-repeats 12"].map(run).map(Running::succeed);
    let (status, text) = read("diff --fail-over 5%", &[&before, &after]);
    assert_eq!(status, Some(1));
    let failure = text.lines().find(|line| line.starts_with("Failed")).unwrap();
    assert!(failure.split_once("Added work takes").unwrap().1.contains(": Shadow map "));
}

#[test]
fn a_report_has_the_passes_and_says_how_to_open_the_rdc() {
    let outcome = Run::example(Rig::Old, "compute", "").set("FRAME", "1").succeed();
    let (status, text) = read("report", &[&outcome]);
    assert_eq!(status, Some(0));
    for part in ["\nBatch # ", "\n  Mark primes ", "CSInvocations", "frame 1: qrenderdoc /"] {
        assert!(text.contains(part), "{part}");
    }
    let (_, rows) = read("export --format csv -o -", &[&outcome]);
    assert_eq!(rows.lines().count(), 1 + outcome.capture().samples().count());
}
