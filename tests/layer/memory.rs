//! What the layer keeps has a limit, whatever the program does, and the sidecar says what was left out.

use vkshutter::model::{SampleKind, TriggerKind};

use crate::harness::{FrameExt, Outcome, Rig, Run, Switch, command, usual_tree};

/// Their names alone come to 60 MB.
const MANY_LABELS: &str = "submissions=600 labels=100";

fn stop_presenting(arguments: &str) -> Run {
    Run::scenario(Rig::Old, &format!("stop-presenting {arguments}")).set("TOOLS", "none")
}

#[track_caller]
fn assert_little_growth(outcome: &Outcome) {
    let line = outcome.stdout.lines().find_map(|line| line.strip_prefix("grew by ")).unwrap();
    assert!(line.trim_end_matches(" MB").parse::<u64>().unwrap() < 50, "it grew by {line}");
}

#[test]
fn the_flight_recorder_keeps_little_of_a_program_that_never_presents() {
    for place in ["", "on-queue"] {
        // The work is one endless frame, or else a frame for each wait.
        for delimiter in ["present", "auto"] {
            let run = stop_presenting(&format!("frames=0 {MANY_LABELS} {place}"));
            assert_little_growth(&run.set("HITCH", "100s").set("DELIMITER", delimiter).succeed());
        }
    }
}

#[test]
fn a_hitch_that_is_too_large_to_keep_is_written_in_part_and_gets_no_verdict() {
    let run = stop_presenting(&format!("frames=30 {MANY_LABELS}"));
    let outcome = run.set("HITCH", "1ms").succeed();
    assert_little_growth(&outcome);
    let is_its_line =
        |line: &&str| line.starts_with("frame 30 took ") && line.ends_with("to tell the cause");
    assert!(outcome.log().iter().any(is_its_line), "{:#?}", outcome.log());
    let capture = outcome.capture();
    capture.assert_warning("later samples of a frame are absent");
    capture.assert_warning("CPU events are absent");
    let frame = capture.frame(30);
    assert!((5_000..15_000).contains(&frame.samples.len()), "{}", frame.samples.len());
    assert_eq!((&frame.hitch, frame.gpu_busy_ns, frame.gpu_idle_ns), (&None, None, None));
}

#[test]
fn the_flight_recorder_makes_room_for_a_frame_as_large_as_the_one_before() {
    // Frames 29 and 30 each have 15 MB of names.
    let run = stop_presenting("frames=29 submissions=150 labels=100 rounds=2");
    let capture = run.set("HITCH", "1ms").succeed().capture();
    let frame = capture.frame(30);
    assert!(frame.samples.len() > 15_000 && frame.hitch.is_some() && frame.gpu_busy_ns.is_some());
}

#[test]
fn recording_stops_when_top_leaves_in_a_frame_that_never_ends() {
    let runtime = tempfile::tempdir().unwrap();
    let run = stop_presenting("pause frames=3 submissions=4000000000").set("LOG", "debug");
    let mut running = run.env("XDG_RUNTIME_DIR", runtime.path()).spawn();
    running.wait_for_pause();
    let top = Run::program(Rig::Old, command(), &format!("top --json --pid {}", running.pid()));
    let mut top = top.switch(Switch::Off).env("XDG_RUNTIME_DIR", runtime.path()).spawn();
    top.wait_for_text("\"idle\"");
    running.resume();
    running.wait_for_text("no longer presenting");
    assert!(!running.has_printed("no longer recording every frame"));
    drop(top);
    running.wait_for_text("no longer recording every frame");
}

#[test]
fn a_command_buffer_that_is_too_large_to_keep_is_timed_as_a_whole() {
    let run = stop_presenting("frames=1 submissions=1 labels=70000").timings("1");
    let capture = run.validated().succeed().capture();
    capture.assert_warning("a command buffer held more than could be kept");
    assert_eq!(capture.frame(1).tree(), format!("submit 1, {}", usual_tree(2, 1)));
}

#[test]
fn behind_a_submission_that_does_not_complete_captures_end_at_256_mb() {
    let run = Run::scenario(Rig::New, "stuck submissions=400").set("TOOLS", "none");
    let run = run.set("COUNTERS", "none").set("SUBMIT", "0-").set("LABEL", "late");
    let captures = run.succeed().captures();
    let of = |kind| captures.iter().find(|capture| capture.head.trigger.kind == kind).unwrap();

    let range = of(TriggerKind::Submit);
    range.assert_warning("ended early, because 256 MB of results were waiting");
    let submissions = range.samples().filter(|sample| sample.kind == SampleKind::Submit).count();
    assert!((240..265).contains(&submissions), "{submissions} submissions of a megabyte each");

    let late = of(TriggerKind::Label);
    late.assert_warning("are absent, because 256 MB of results were waiting");
    assert_eq!((late.samples().count(), late.frames[0].gpu_busy_ns), (0, None));
}

#[test]
fn a_long_capture_keeps_the_events_of_its_first_threads() {
    let capture =
        Run::scenario(Rig::Old, "new-threads frames=36").timings("0-").succeed().capture();
    capture.assert_warning("more than 16,384 threads");
    assert_eq!((capture.head.threads.len(), capture.frames.len()), (16_384, 36));
    assert!(capture.frame(35).cpu_events.iter().any(|event| event.submission == Some(35)));
}
