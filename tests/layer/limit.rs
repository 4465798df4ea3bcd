//! What a report says limits a real program.

use std::process::Command;

use serde_json::{Value, json};
use vkshutter::model::PresentMode;

use crate::harness::{Capture, Rig, Run, command};

fn paced(arguments: &str) -> Run {
    Run::scenario(Rig::Old, &format!("paced frames=10 {arguments}")).env("LP_NUM_THREADS", "0")
}

/// Returns the JSON's limit and its reason, and the report's line.
fn limit(capture: &Capture) -> (Value, String) {
    let report = |flag| {
        Command::new(command()).args(["report", flag]).arg(&capture.path).output().unwrap().stdout
    };
    let json: Value = serde_json::from_slice(&report("--json")).unwrap();
    let text = String::from_utf8(report("--brief")).unwrap();
    println!("{text}");
    let line = text.lines().find_map(|line| line.strip_prefix("Limit")).unwrap().trim().into();
    (json!([json["limit"], json["limit_reason"]]), line)
}

fn limit_of(arguments: &str) -> (Value, String) {
    limit(&paced(arguments).timings("2-8").succeed().capture())
}

#[test]
fn a_frame_limiter_is_not_cpu_bound() {
    let outcome = paced("window by=sleep").timings("2-8").succeed();
    let capture = outcome.capture();
    let (verdict, line) = limit(&capture);
    assert_eq!(verdict, json!(["neither", "asleep"]));
    assert!(line.starts_with("asleep in its own code, probably a frame limiter: "));
    assert!(capture.frames.iter().all(|it| it.thread_time.unwrap().running_ns < it.cpu_ns() / 2));
}

#[test]
fn a_program_that_spins_is_cpu_bound() {
    assert_eq!(limit_of("by=spin").0, json!(["cpu", "thread_running"]));
}

#[test]
fn a_busy_thread_that_never_calls_vulkan_is_found() {
    let (verdict, line) = limit_of("window by=game");
    assert_eq!(verdict, json!(["cpu", "other_thread_running"]));
    assert!(line.contains("; thread game runs for "));
}

#[test]
fn a_wait_is_vsync_only_with_a_present_mode_that_has_it() {
    assert_eq!(limit_of("window by=wait").0, json!(["neither", "vsync"]));
    for arguments in ["window immediate=0 by=wait", "by=wait"] {
        let (verdict, line) = limit_of(arguments);
        assert_eq!(verdict, json!(["neither", "waiting_in_vulkan"]));
        assert!(!line.contains("vsync"));
    }
}

#[test]
fn each_frame_has_the_mode_that_it_was_presented_in() {
    let capture = paced("window immediate=5").timings("2-7").validated().succeed().capture();
    let modes = Vec::from_iter(capture.frames.iter().map(|frame| frame.present_mode.unwrap()));
    assert_eq!(modes, [[PresentMode::Fifo; 3], [PresentMode::Immediate; 3]].concat());
}

#[test]
fn a_range_of_submissions_is_judged_as_a_whole() {
    let run = paced("by=spin").set("SUBMIT", "1-").set("TOOLS", "none").set("COUNTERS", "none");
    let (verdict, line) = limit(&run.succeed().capture());
    assert_eq!(verdict, json!(["cpu", "thread_running"]));
    assert!(!line.contains("frame"));
}
