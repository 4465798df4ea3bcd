//! Chooses the running program that a command talks to.

use std::thread;
use std::time::{Duration, Instant};

use clap::{Arg, ArgMatches};
use vkshutter::os::{Endpoint, Folders, Peer};

use super::is_started_by;
use crate::output::{Failure, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
const SWITCH_ON: &str = "start the program with `vkshutter run -- PROGRAM`, or with VK_CAPTURE=1 \
    after `vkshutter install`, as this user; it listens once it begins to record or present";

pub fn pid_option() -> Arg {
    let help = "The program, or what started it; needed only if several run";
    Arg::new("pid")
        .long("pid")
        .value_name("PID")
        .help(help)
        .allow_negative_numbers(true)
        .value_parser(count::<u32>)
}

pub fn count<T: TryFrom<u64>>(text: &str) -> std::result::Result<T, &'static str> {
    let number = text.trim().parse::<u64>().ok().filter(|&number| number > 0);
    number.and_then(|number| number.try_into().ok()).ok_or("expected a whole number from 1 up")
}

/// Returns the program that `--pid` names, or else the only one with the layer on. A named program gets `timeout` to
/// start listening.
pub fn choose(arguments: &ArgMatches, timeout: Duration) -> Result<Endpoint> {
    match arguments.get_one("pid") {
        Some(&pid) => find(pid, timeout),
        None => only(Folders::from_environment().endpoints())?.ok_or_else(|| {
            Failure::new(format!("no running program has the layer on; {SWITCH_ON}"))
        }),
    }
}

fn find(pid: u32, timeout: Duration) -> Result<Endpoint> {
    let (folders, start) = (Folders::from_environment(), Instant::now());
    loop {
        let mut endpoints = folders.endpoints();
        if let Some(exact) = endpoints.iter().find(|endpoint| endpoint.process.pid == pid) {
            return Ok(exact.clone());
        }
        endpoints.retain(|endpoint| is_started_by(endpoint.process, pid));
        if let Some(descendant) = only(endpoints)? {
            return Ok(descendant);
        }
        let process =
            Peer::find(pid).ok_or_else(|| Failure::new(format!("no process has the pid {pid}")))?;
        if start.elapsed() > timeout {
            let name = describe(process);
            return Err(Failure::new(format!(
                "the layer does not listen in process {name} or in any that it started; {SWITCH_ON}"
            )));
        }
        thread::sleep(POLL_INTERVAL);
    }
}

fn only(mut endpoints: Vec<Endpoint>) -> Result<Option<Endpoint>> {
    if endpoints.len() < 2 {
        return Ok(endpoints.pop());
    }
    let message = format!("{} programs have the layer on; choose one with --pid:", endpoints.len());
    let candidates = endpoints.iter().map(|endpoint| describe(endpoint.process));
    Err(Failure::usage(vec![message]).listing(candidates))
}

pub fn describe(process: Peer) -> String {
    format!("{} ({})", process.pid, process.executable().display())
}
