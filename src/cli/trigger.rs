//! `vkshutter trigger` asks a running program for a capture, and waits for it.

use std::path::PathBuf;
use std::process::ExitCode;

use std::time::{Duration, Instant};

use clap::{Arg, ArgMatches, Command};

use vkshutter::protocol::{Request, Response};

use crate::call::{Call, program};
use crate::output::{Failure, Result, note, print_path};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
const TIMEOUT: Duration = Duration::from_secs(10);
const TIMEOUT_WHILE_WRITING: Duration = Duration::from_secs(120);

const EXAMPLES: &str = "\
Examples:
  vkshutter trigger                           Capture in the one program that has the layer
  vkshutter trigger --pid 4242 --frames 60    At least 60 frames of that program
  vkshutter trigger --timeout 5m              Wait for a service that seldom works";

pub fn command() -> Command {
    let option = |name: &'static str, value: &'static str, help: &'static str| {
        Arg::new(name).long(name).value_name(value).help(help).allow_negative_numbers(true)
    };
    Command::new("trigger")
        .about("Capture in a running program, wait, and print the sidecar's path")
        .after_help(EXAMPLES)
        .args_override_self(true)
        .args([
            program::pid_option(),
            option("frames", "N", "Capture at least this many frames")
                .value_parser(program::count::<u64>)
                .default_value("1"),
            option("timeout", "TIME", "Wait this long in all, such as 30s or 5m [default: until the program makes no progress for 10s]")
                .value_parser(duration),
        ])
}

fn duration(text: &str) -> std::result::Result<Duration, &'static str> {
    let time = match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(&text.trim().to_lowercase()).ok(),
    };
    time.filter(|time| !time.is_zero()).ok_or("expected a time above 0, such as 30, 500ms or 5m")
}

pub fn execute(arguments: &ArgMatches) -> Result<ExitCode> {
    let deadline =
        Deadline { start: Instant::now(), timeout: arguments.get_one("timeout").copied() };
    let frames = *arguments.get_one("frames").expect("it has a default");
    let endpoint = program::choose(arguments, deadline.timeout.unwrap_or(TIMEOUT))?;
    let name = program::describe(endpoint.process);
    let sidecar = await_capture(Call::new(endpoint, Request::Capture { frames }), deadline)
        .map_err(|reason| Failure::new(format!("no capture from process {name}: {reason}")))?;
    print_path(&sidecar)?;
    Ok(ExitCode::SUCCESS)
}

/// Decides when to give up. With `--timeout` it limits the whole wait, and otherwise the time without progress.
#[derive(Clone, Copy)]
struct Deadline {
    start: Instant,
    timeout: Option<Duration>,
}

impl Deadline {
    fn is_reached(self, last_progress: Instant, timeout: Duration) -> bool {
        match self.timeout {
            Some(timeout) => self.start.elapsed() > timeout,
            None => last_progress.elapsed() > timeout,
        }
    }
}

fn await_capture(mut call: Call, deadline: Deadline) -> std::result::Result<PathBuf, String> {
    let (mut latest, mut last_progress, mut has_worked) = (None, Instant::now(), false);
    let mut has_explained = deadline.timeout.is_some();
    loop {
        match call.next(POLL_INTERVAL)? {
            Some(Response::Captured { sidecar }) => return Ok(sidecar.into()),
            Some(Response::Failed { reason }) => return Err(reason),
            Some(response) if latest.as_ref() != Some(&response) => {
                has_worked |= matches!(latest, Some(Response::Waiting { .. }));
                (latest, last_progress) = (Some(response), Instant::now());
            }
            _ => {}
        }
        let is_stopped = call.endpoint.process.is_stopped();
        let is_writing = matches!(latest, Some(Response::Waiting { is_writing: true, .. }));
        let timeout = if is_writing && !is_stopped { TIMEOUT_WHILE_WRITING } else { TIMEOUT };
        if deadline.is_reached(last_progress, timeout) {
            let cause = match latest {
                _ if is_stopped => "it is stopped, by a signal or a debugger",
                None => "it does not answer",
                Some(Response::Busy) => "it has too many clients",
                _ if is_writing => "the capture still waits for the GPU, a tool or the disk",
                _ if !has_worked => "it submitted no work",
                _ => "it has not yet run the frames that a capture needs",
            };
            let waited = deadline.start.elapsed().as_secs_f32();
            return Err(format!(
                "gave up after {waited:.1} s: {cause}; --timeout sets how long to wait"
            ));
        }
        if !has_explained && deadline.start.elapsed() > 2 * TIMEOUT {
            has_explained = true;
            note("still waiting: the program is at work, and the capture's frames are not over");
        }
    }
}
