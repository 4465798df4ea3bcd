//! Asks the programs to write their open captures when `run` is told to stop.

use std::process;
use std::time::{Duration, Instant};

use vkshutter::os::{Endpoint, Folders};
use vkshutter::protocol::{Request, Response, STOP_TIMEOUT};

use crate::call::{Call, is_started_by};
use crate::output::note;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const NOTICE_DELAY: Duration = Duration::from_secs(1);

/// Returns the running programs that this process started, and in which the layer listens.
pub fn listeners() -> impl Iterator<Item = Endpoint> {
    let endpoints = Folders::from_environment().endpoints().into_iter();
    endpoints.filter(|endpoint| is_started_by(endpoint.process, process::id()))
}

/// Asks each of those programs to write its open captures. Returns when all have, when `is_cut_short` says so, or
/// after `STOP_TIMEOUT`.
pub fn open_captures(is_cut_short: &mut dyn FnMut() -> bool) {
    let mut calls =
        Vec::from_iter(listeners().map(|endpoint| Call::new(endpoint, Request::Finish)));
    let (start, mut has_explained) = (Instant::now(), false);
    loop {
        let is_slow = start.elapsed() > NOTICE_DELAY;
        calls.retain_mut(|call| {
            matches!(call.next(POLL_INTERVAL), Ok(None | Some(Response::Busy)))
                // A stopped program is not given up at once, because a shell continues a stopped job just after it
                // signals it.
                && !(is_slow && call.endpoint.process.is_stopped())
        });
        if calls.is_empty() || is_cut_short() {
            return;
        } else if start.elapsed() > STOP_TIMEOUT {
            return note(format_args!(
                "warning: the open captures were not written within {STOP_TIMEOUT:?}"
            ));
        } else if is_slow && !std::mem::replace(&mut has_explained, true) {
            note("writing the open captures; a second signal or Ctrl-C keeps only what is on disk");
        }
    }
}
