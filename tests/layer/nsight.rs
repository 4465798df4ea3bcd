//! Nsight Graphics, played by `tests/doubles/nsight.c`.

use std::fs;
use std::path::Path;
use std::process::Command;

use vkshutter::model::{ToolOutcome, TriggerKind};

use crate::harness::{Capture, Outcome, Rig, Run, command, source};

const CAPTURE: &str = "";
const TRACE: &str = "-DTRACE";

/// As Nsight's launcher would start it, with the double built with these flags.
fn under(flags: &str, run: Run) -> Run {
    let name = match flags.contains(TRACE) {
        true => "libWarpVizTarget.so",
        false => "libngfx-capture-interception.so",
    };
    let library = run.cwd().join(name);
    let mut cc = Command::new("cc");
    cc.args("-shared -fPIC -Wall -Wextra -Werror".split(' ')).args(flags.split_whitespace());
    cc.arg(format!("-Wl,-soname,{name}")).arg(source("tests/doubles/nsight.c"));
    let status = cc.arg("-o").arg(&library).status().expect("cc; tests/run.sh installs gcc");
    assert!(status.success());
    run.preloading(library.to_str().unwrap()).set("TOOLS", "nsight")
}

fn scenario(flags: &str, arguments: &str) -> Run {
    under(flags, Run::scenario(Rig::Old, arguments))
}

/// Runs to the end. Gives how many frames had ended before Nsight's first call for the capture,
/// and what Nsight and the driver saw from there to the end of the last frame that it was called in.
fn calls(run: Run) -> (Outcome, usize, String) {
    let outcome = run.faulty().through(&["sh", "-c", "exec \"$0\" \"$@\" 2>&1"]).succeed();
    let event = |line| match line {
        "faults: vkQueueSubmit" => Some("submit"),
        "nsight: request" | "nsight: start" | "nsight: stop" => line.strip_prefix("nsight: "),
        _ => str::starts_with(line, "results ").then_some("|"),
    };
    let events: Vec<_> = outcome.stdout.lines().filter_map(event).collect();
    let is_call = |event: &&str| !["submit", "|"].contains(event);
    let first = events.iter().position(is_call).expect("a call");
    let last = events.iter().rposition(is_call).unwrap();
    let frames = events[..first].iter().filter(|event| **event == "|").count();
    let seen = events[first..=last + 1].join(" ");
    (outcome, frames, seen)
}

/// Checks the frame and the file's extension, and gives what the double wrote.
#[track_caller]
fn file(capture: &Capture, extension: &str, wanted_frame: u64) -> String {
    let ToolOutcome::Captured { file, frame } = capture.tool("nsight") else {
        panic!("{:?}", capture.head.tools)
    };
    assert_eq!((Path::new(file).extension().unwrap(), *frame), (extension.as_ref(), wanted_frame));
    fs::read_to_string(capture.path.with_file_name(file)).unwrap()
}

#[track_caller]
fn assert_failed(capture: &Capture, part: &str) {
    let outcome = capture.tool("nsight");
    let is_right = matches!(outcome, ToolOutcome::Failed { reason } if reason.contains(part));
    assert!(is_right, "{part:?}: {outcome:?}");
}

/// Frame 2's capture must have all its timings, whatever Nsight did.
#[track_caller]
fn timed(run: Run) -> Capture {
    let capture = run.set("FRAME", "2").succeed().capture();
    capture.assert_usual_frames(2..10);
    capture
}

#[test]
fn graphics_capture_is_requested_just_before_the_present_that_starts_the_frame() {
    let (outcome, frames, seen) = calls(scenario(CAPTURE, "frames window").set("FRAME", "3"));
    assert_eq!((frames, &*seen), (2, "request |"));
    assert_eq!(file(&outcome.capture(), "ngfx-capture", 3), "file 2, whole");
    assert_eq!(outcome.capture().head.loaded_tools, ["nsight"]);
}

#[test]
fn graphics_capture_is_started_and_stopped_where_no_present_comes_first() {
    for (arguments, frame) in [("frames window", 0), ("frames", 3)] {
        let run = scenario(CAPTURE, arguments).set("FRAME", frame.to_string());
        let (outcome, frames, seen) = calls(run);
        assert_eq!((frames as u64, &*seen), (frame, "start submit stop |"));
        assert_eq!(file(&outcome.capture(), "ngfx-capture", frame), "file 2, whole");
    }
}

#[test]
fn gpu_trace_surrounds_the_frame_and_waits_for_its_queue() {
    for arguments in ["frames window", "frames"] {
        let (outcome, frames, seen) = calls(scenario(TRACE, arguments).set("FRAME", "3"));
        assert_eq!((frames, &*seen), (3, "start submit stop |"));
        let written = file(&outcome.capture(), "ngfx-gputrace", 3);
        assert_eq!(written, "file 2, to the queue's end, whole");
    }
}

#[test]
fn submissions_are_taken_without_regard_to_presents() {
    let (outcome, frames, seen) = calls(scenario(CAPTURE, "frames window").set("SUBMIT", "3-4"));
    assert_eq!((frames, &*seen), (3, "start submit | submit stop |"));
    assert_eq!(file(&outcome.capture(), "ngfx-capture", 3), "file 2, whole");
}

#[test]
fn renderdoc_and_nsight_take_a_frame_each() {
    let run = scenario(CAPTURE, "frames window").set("TOOLS", "renderdoc,nsight");
    let (outcome, frames, seen) = calls(run.set("FRAME", "2"));
    // RenderDoc submits work of its own as it ends.
    assert_eq!((frames, &*seen), (2, "request submit"));
    let capture = outcome.capture();
    assert_eq!(capture.rdc().labels, ["frame 2", "cull", "shade"]);
    assert_eq!(file(&capture, "ngfx-capture", 3), "file 2, whole");
}

#[test]
fn each_trigger_command_gets_its_own_file() {
    let shared = tempfile::tempdir().unwrap();
    let join = |run: Run| run.env("XDG_RUNTIME_DIR", shared.path()).env("TMPDIR", shared.path());
    let mut service = join(scenario(CAPTURE, "busy")).spawn();
    service.wait_for_pause();
    for _ in 0..2 {
        let arguments = format!("trigger --pid {} --timeout 80", service.pid());
        join(Run::program(Rig::Old, command(), &arguments)).succeed();
    }
    service.resume();
    let outcome = service.succeed();
    let written = outcome.captures().into_iter().map(|capture| {
        assert_eq!(capture.head.trigger.kind, TriggerKind::Command);
        file(&capture, "ngfx-capture", capture.indices()[0])
    });
    assert_eq!(Vec::from_iter(written), ["file 2, whole", "file 3, whole"]);
}

#[test]
fn a_nsight_that_is_absent_or_unusable_is_explained() {
    let with = |name, value| scenario(TRACE, "frames").env(name, value);
    for (run, part) in [
        (Run::scenario(Rig::Old, "frames").set("TOOLS", "nsight"), "`ngfx-capture --exe PROGRAM`"),
        (scenario("-DNO_SDK", "frames"), "no NGFX_GraphicsCapture_InitializeCaptureActivityVulkan"),
        (with("NSIGHT_QUIRK", "other-structs"), "(InvalidParameter); use a version"),
        (with("NSIGHT_STALL", "initialize"), "did not initialise within 3 seconds"),
    ] {
        let capture = run.set("FRAME", "2").succeed().capture();
        let outcome = capture.tool("nsight");
        let is_right =
            matches!(outcome, ToolOutcome::Unavailable { reason } if reason.contains(part));
        assert!(is_right && capture.head.loaded_tools.is_empty(), "{part:?}: {outcome:?}");
    }
}

#[test]
fn a_call_that_fails_is_named() {
    for (flags, call, name) in [
        (CAPTURE, "request", "NGFX_GraphicsCapture_RequestCaptureVulkan"),
        (CAPTURE, "count", "NGFX_GraphicsCapture_GetCaptureFileCount"),
        (TRACE, "start", "NGFX_GPUTrace_StartTraceVulkan"),
        (TRACE, "stop", "NGFX_GPUTrace_StopTraceVulkan"),
        (TRACE, "path", "NGFX_GPUTrace_GetTraceFilePath"),
    ] {
        let capture = timed(scenario(flags, "frames window").env("NSIGHT_FAIL", call));
        assert_failed(&capture, &format!("{name} failed with result 7 (UnspecifiedError)"));
    }
}

#[test]
fn no_file_is_claimed_that_is_not_known_to_be_the_frame() {
    for (flags, quirk, part) in [
        ("-DNO_FILES", "", "does not say whether or where"),
        (CAPTURE, "two-files", "several files at once"),
        (TRACE, "inactive", "not yet active"),
        (TRACE, "errored", "reported an error"),
        (TRACE, "remote", "\"/on/another/host\" could not be copied"),
    ] {
        assert_failed(&timed(scenario(flags, "frames").env("NSIGHT_QUIRK", quirk)), part);
    }
}

#[test]
fn a_start_that_stalls_is_given_up_and_stopped_when_it_returns() {
    let run = scenario(TRACE, "frames pause-at=5").env("NSIGHT_LATE", "start");
    let go = run.cwd().join("go");
    let mut program = run.set("FRAME", "2,6").spawn();
    program.wait_for_pause();
    fs::write(go, "").unwrap();
    program.wait_for_text("nsight: stop");
    program.resume();
    let outcome = program.succeed();
    let [first, second] = &outcome.captures()[..] else { panic!("wanted two captures") };
    assert_failed(first, "did not start within 3 seconds");
    assert_failed(second, "had not finished an earlier capture");
}

#[test]
fn a_file_that_never_comes_does_not_keep_the_program_from_ending() {
    std::thread::scope(|scope| {
        for (name, value) in
            [("NSIGHT_QUIRK", "never-writes"), ("NSIGHT_STALL", "stop"), ("NSIGHT_STALL", "path")]
        {
            let program = scenario(CAPTURE, "frames").env(name, value);
            scope.spawn(|| assert_failed(&timed(program), "the program ended before the tool"));
        }
    });
}

#[test]
fn doctor_names_the_activity() {
    let doctor = under(TRACE, Run::program(Rig::Old, command(), "doctor")).finish();
    assert!(doctor.stdout.contains("Nsight GPU Trace through libWarpVizTarget.so"));
}
