//! With no `DELIMITER`, `HITCH`, `trigger` and `top` find the frames of a program that doesn't present.

use serde_json::Value;
use vkshutter::model::FrameDelimiter;

use crate::delimiters::steps;
use crate::harness::{Capture, Rig, Run, Switch, command};

fn inference(arguments: &str) -> Run {
    Run::scenario(Rig::Old, &format!("inference {arguments}"))
}

/// Returns the capture and the index of the planted stall, which is the longest hitch.
fn stall(captures: &[Capture]) -> (&Capture, u64) {
    let frames = captures.iter().flat_map(|it| it.frames.iter().map(move |frame| (it, frame)));
    let hitches = frames.filter(|(_, frame)| frame.hitch.is_some());
    let (capture, frame) = hitches.max_by_key(|(_, frame)| frame.cpu_ns()).expect("a hitch");
    assert!(frame.cpu_ns() >= 500_000_000);
    (capture, frame.index)
}

#[test]
fn a_stall_is_a_hitch_of_its_whole_step_with_or_without_the_swapchain_extension() {
    for window in ["", "window"] {
        let run = inference(&format!("{window} uploads=40 frames=20 think=20 stall=15"));
        let captures = run.set("HITCH", "2.5x").succeed().captures();
        let (capture, index) = stall(&captures);
        assert_eq!(capture.head.delimiter, Some(FrameDelimiter::Wait));
        assert_eq!(steps(capture.frame(index)), ["Step 15", "rest"]);
        // The slow upload, and the first submissions of the steps, left no capture.
        assert!(
            captures.iter().all(|capture| capture.head.delimiter == Some(FrameDelimiter::Wait))
        );
    }
}

#[test]
fn a_program_that_keeps_work_in_flight_has_submissions_as_frames_and_its_rhythm_is_no_hitch() {
    let run = inference("pipelined frames=30 think=60 stall=20").set("HITCH", "2.5x");
    let captures = run.set("LIMIT", "100").succeed().captures();
    let (capture, index) = stall(&captures);
    assert_eq!((capture.head.delimiter, index), (Some(FrameDelimiter::Submit), 60));
    // A busy machine adds a hitch here and there, but not one in each step.
    let frames = captures.iter().flat_map(|capture| &capture.frames);
    let firsts = frames.filter(|frame| frame.hitch.is_some() && frame.index % 3 == 0);
    assert!(std::collections::BTreeSet::from_iter(firsts.map(|frame| frame.index)).len() < 8);
}

#[test]
fn a_game_that_loads_before_it_has_a_swapchain_keeps_its_frame_numbers() {
    let game = || inference("window uploads=40 frames=40 stall=35 presents=36 present-stall=32");
    let captures = game().set("HITCH", "300ms").succeed().captures();
    assert!(captures.iter().all(|capture| capture.head.delimiter == Some(FrameDelimiter::Present)));
    assert_eq!(steps(captures[0].frame(0)).len(), 81);
    assert!(captures.iter().any(|it| it.frames.iter().any(|frame| {
        frame.hitch.is_some() && frame.index == 32 && steps(frame) == ["shown 32"]
    })));
    assert_eq!(steps(game().timings("3").succeed().capture().frame(3)), ["shown 3"]);
}

#[test]
fn trigger_and_top_work_on_a_program_that_never_uses_its_swapchain_extension() {
    let runtime = tempfile::tempdir().unwrap();
    let joined = |run: Run| run.env("XDG_RUNTIME_DIR", runtime.path()).set("TOOLS", "none");
    let running = joined(inference("window frames=4000000000 think=5")).spawn();
    let ask = |words: &str| {
        let run = Run::program(Rig::Old, command(), &format!("{words} --pid {}", running.pid()));
        joined(run).switch(Switch::Off).succeed().stdout
    };
    ask("trigger --timeout 80");
    let updates = ask("top --json --count 3");
    let is_live =
        |line: &str| line.parse::<Value>().unwrap()["passes"].to_string().contains("rest");
    assert!(updates.lines().any(is_live), "{updates}");
    assert_eq!(running.sidecars().len(), 1);
}
