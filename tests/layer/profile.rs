//! `vkshutter profile` needs no flag, whatever the program is.

use vkshutter::model::FrameDelimiter;

use crate::delimiters::steps;
use crate::harness::{Rig, Run, Switch, command};

fn profile(flags: &[&str], arguments: &str) -> Run {
    let command = command();
    let words = [&[command.to_str().unwrap(), "profile"], flags, &["--"]].concat();
    Run::scenario(Rig::Old, arguments).switch(Switch::Off).through(&words)
}

#[test]
fn a_compute_programs_steps_are_frames_and_its_status_and_output_are_its_own() {
    for window in ["", "window"] {
        let note = "-O2, \"fast\" path\nit's on";
        let flags = ["--note", note, "--rename", "'^rest$=>Second half'", "--by", "name"];
        let outcome = profile(&flags, &format!("inference {window} uploads=5 exit=7")).finish();
        let capture = outcome.capture();
        assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(7), ""));
        assert_eq!(
            (capture.head.delimiter, capture.frames.len()),
            (Some(FrameDelimiter::Wait), 10)
        );
        assert_eq!(capture.head.note.as_deref(), Some(note));
        assert!(capture.head.loaded_tools.is_empty() && capture.head.counters.is_empty());
        assert!(outcome.complaints().is_empty(), "{}", outcome.stderr);
        assert!(outcome.stderr.contains("Second half") && !outcome.stderr.contains("fps"));
    }
}

#[test]
fn a_games_frames_are_its_presents_and_all_its_loading_is_frame_0() {
    let outcome = profile(&[], "inference window uploads=3 frames=4 presents=5").succeed();
    let capture = outcome.capture();
    assert_eq!(
        (capture.head.delimiter, capture.indices()),
        (Some(FrameDelimiter::Present), (0..5).collect())
    );
    assert_eq!((steps(capture.frame(0)).len(), steps(capture.frame(4))), (9, vec!["shown 4"]));
    assert!(outcome.stderr.contains("fps"));
}

#[test]
fn a_program_that_never_waits_for_all_its_work_falls_back_to_submissions() {
    let capture = profile(&[], "inference pipelined frames=30").succeed().capture();
    assert!(capture.head.delimiter == Some(FrameDelimiter::Submit) && capture.frames.len() > 50);
}

#[test]
fn a_flag_or_a_variable_replaces_a_default() {
    let run = profile(&["--frame", "3"], "inference").set("COUNTERS", "default");
    let capture = run.succeed().capture();
    assert_eq!((capture.head.delimiter, capture.indices()[0]), (Some(FrameDelimiter::Submit), 3));
    assert!(!capture.head.counters.is_empty());
}

#[test]
fn each_device_with_work_is_reported_and_a_program_with_none_is_explained() {
    let outcome = profile(&[], "devices count=2").succeed();
    assert_eq!(outcome.stderr.matches("the report of ").count(), 2, "{}", outcome.stderr);
    let outcome = profile(&[], "frames frames=0").succeed();
    assert!(
        outcome.log().pop().unwrap().ends_with("but submitted no work")
            && outcome.complaints().is_empty()
    );
}

#[test]
fn an_interrupted_program_is_still_reported() {
    let mut running = profile(&[], "inference pause-at=4").spawn();
    running.wait_for_pause();
    // SAFETY: the id is that of a child which has not been waited for.
    unsafe { libc::kill(running.pid() as i32, libc::SIGINT) };
    running.wait_until("the report", |running| running.stderr().contains("frames 0-3"));
    let outcome = running.finish();
    assert!(!outcome.status.success() && outcome.capture().frames.len() == 4);
}
