//! `run` stands in for the program.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdout, Stdio};

use crate::home::{Finish, Home, VKSHUTTER, assert_has};

/// Starts a script, and waits for its first line. It ends by itself if no signal comes.
fn start(home: &Home, setup: &str) -> (Child, BufReader<ChildStdout>) {
    let script = format!("{setup}; echo; for i in $(seq 1200); do sleep .05; done; echo survived");
    let mut run = home.run_script(&[], &script);
    let mut child = run.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    stdout.read_line(&mut String::new()).unwrap();
    (child, stdout)
}

#[test]
fn a_signal_to_run_reaches_the_program() {
    let home = Home::new();
    for signal in [libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2] {
        let (mut run, _stdout) = start(&home, &format!("trap 'exit {signal}' {signal}"));
        // SAFETY: the id is that of our own child.
        unsafe { libc::kill(run.id().cast_signed(), signal) };
        assert_eq!(run.wait().unwrap().code(), Some(signal));
    }
}

#[test]
fn killing_run_leaves_no_program_behind() {
    let home = Home::new();
    let (mut run, mut stdout) = start(&home, "true");
    run.kill().unwrap();
    run.wait().unwrap();
    let mut rest = String::new();
    stdout.read_to_string(&mut rest).unwrap();
    assert_eq!(rest, "");
}

#[test]
fn run_dies_of_the_signal_that_killed_the_program() {
    let home = Home::new();
    for signal in [libc::SIGTERM, libc::SIGSEGV, libc::SIGKILL, libc::SIGPIPE] {
        let script = format!("ulimit -c 0; kill -{signal} $$");
        let ended = home.run_script(&["--frame", "9"], &script).finish();
        assert_eq!(ended.status.signal(), Some(signal), "{ended:?}");
        assert_has(&ended.stderr, &format!("signal {signal} ended the program"));
    }
}

#[test]
fn the_program_blocks_and_ignores_the_signals_that_it_would_without_run() {
    let home = Home::new();
    let masks = |wrapper: &[&str]| {
        let mut env = home.command("env");
        env.args(["--ignore-signal=HUP,CHLD", "--block-signal=USR1"]).args(wrapper);
        env.args(["grep", "^Sig[BI]", "/proc/self/status"]).exits(0).stdout
    };
    assert_eq!(masks(&[VKSHUTTER, "run", "--"]), masks(&[]));
}
