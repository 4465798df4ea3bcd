//! However `run` is stopped, a capture of the program's whole life is written first.

use std::os::unix::process::ExitStatusExt;

use super::{Desktop, end, signal};
use crate::harness::{Outcome, Run, Switch, command};

const LAUNCHER: &[&str] = &["sh", "-c", "\"$0\" \"$@\"; true"];

/// `vkshutter run --submit 0- -- LAUNCHER scenario ARGUMENTS`, with RenderDoc.
fn whole_life(desktop: &Desktop, launcher: &[&str], arguments: &str) -> Run {
    let run = desktop.scenario(arguments).switch(Switch::Off).set("TOOLS", "renderdoc");
    run.through(launcher).through(&[command().to_str().unwrap(), "run", "--submit", "0-", "--"])
}

/// Has an interactive shell on a terminal of its own carry out `line`, in which `$JOB` is the run.
fn in_terminal(run: Run, line: &str) -> Run {
    let script = r#"JOB=$(printf '%q ' "$0" "$@") exec script -qec "$LINE" /dev/null"#;
    run.through(&["bash", "-c", script]).env("SHELL", "/bin/bash").env("LINE", line)
}

#[track_caller]
fn assert_whole(outcome: &Outcome) {
    let capture = outcome.capture();
    assert_eq!(&*capture.frames[0].samples[0].name, "submit 0");
    assert!(capture.rdc().dispatches > 0);
    assert!(format!("{}{}", outcome.stdout, outcome.stderr).contains("vkshutter: 1 capture:"));
}

#[test]
fn a_signal_to_run_is_passed_on_after_the_capture_is_written() {
    for (stop, arguments) in
        [(libc::SIGTERM, "busy"), (libc::SIGHUP, "quiet"), (libc::SIGTERM, "busy waits")]
    {
        let desktop = Desktop::new();
        let run = desktop.start(whole_life(&desktop, &[], arguments));
        signal(run.pid(), stop);
        let outcome = run.finish();
        assert_eq!(outcome.status.signal(), Some(stop));
        assert_whole(&outcome);
        desktop.assert_no_sockets();
    }
}

#[test]
fn the_flight_recorder_does_not_start_again_while_a_signal_waits_for_it() {
    let desktop = Desktop::new();
    let run = desktop.scenario("busy").switch(Switch::Off);
    let run =
        desktop.start(run.through(&[command().to_str().unwrap(), "run", "--hitch", "60s", "--"]));
    signal(run.pid(), libc::SIGTERM);
    let outcome = run.finish();
    assert_eq!(outcome.status.signal(), Some(libc::SIGTERM));
    assert!(
        outcome.stderr.contains("no longer recording")
            && !outcome.stderr.contains("not written within")
    );
}

#[test]
fn ctrl_c_leaves_a_whole_capture_also_behind_a_launcher() {
    for launcher in [&[], LAUNCHER] {
        let desktop = Desktop::new();
        let run = in_terminal(whole_life(&desktop, launcher, "busy"), "eval exec $JOB");
        let mut terminal = desktop.start(run);
        terminal.type_text("\x03");
        let outcome = terminal.finish();
        assert_eq!(outcome.status.code(), Some(128 + libc::SIGINT));
        assert_whole(&outcome);
    }
}

#[test]
fn the_program_can_be_suspended_and_still_reads_the_terminal() {
    let desktop = Desktop::new();
    let line = "set -m; eval $JOB; echo suspended: $?; fg";
    let mut terminal = desktop.start(in_terminal(whole_life(&desktop, &[], "quiet"), line));
    terminal.type_text("\x1a");
    terminal.wait_for_text(&format!("suspended: {}", 128 + libc::SIGTSTP));
    assert_whole(&end(terminal));
}

#[test]
fn timeout_leaves_a_whole_capture() {
    let desktop = Desktop::new();
    let timeout = desktop.start(whole_life(&desktop, &[], "busy").through(&["timeout", "1h"]));
    // This is how its timer tells it that the time is up.
    signal(timeout.pid(), libc::SIGALRM);
    let outcome = timeout.finish();
    assert_eq!(outcome.status.code(), Some(124));
    assert_whole(&outcome);
}

#[test]
fn the_programs_own_handler_sees_a_signal_to_the_group_once() {
    let desktop = Desktop::new();
    let mut run =
        desktop.start(whole_life(&desktop, &[], "busy counts-signals").set("TOOLS", "none"));
    // SAFETY: the harness made `run` the leader of a group of its own.
    unsafe { libc::killpg(run.pid().cast_signed(), libc::SIGTERM) };
    run.wait_until("the capture", |run| run.sidecars().len() == 1);
    run.wait_for_text("signals: 1");
    // Any sooner, and `run` would take the next signal for an echo of the first.
    std::thread::sleep(std::time::Duration::from_millis(600));
    assert!(!run.has_printed("signals: 2"));
    signal(run.pid(), libc::SIGTERM);
    run.wait_for_text("signals: 2");
    assert!(!end(run).stdout.contains("signals: 3"));
}

#[test]
fn a_submission_that_waits_for_ever_does_not_keep_the_program_alive() {
    let desktop = Desktop::new();
    let run = desktop.start(whole_life(&desktop, &[], "blocked").set("TOOLS", "none"));
    signal(run.pid(), libc::SIGTERM);
    let outcome = run.finish();
    assert_eq!(outcome.status.signal(), Some(libc::SIGTERM));
    assert_eq!(outcome.captures().len(), 1);
}

#[test]
fn a_second_signal_cuts_the_wait_short() {
    let desktop = Desktop::new();
    let mut run = desktop.start(whole_life(&desktop, &[], "blocked").set("TOOLS", "none"));
    signal(run.pid(), libc::SIGTERM);
    run.wait_for_text("a second signal");
    signal(run.pid(), libc::SIGTERM);
    let outcome = run.finish();
    assert_eq!(outcome.status.signal(), Some(libc::SIGTERM));
    assert!(outcome.captures().iter().all(|capture| capture.head.recovered));
}
