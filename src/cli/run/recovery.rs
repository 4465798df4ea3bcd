//! Recovers what dead programs have left in the capture folder, before and after a run.

use std::path::Path;
use std::time::{Duration, Instant};

use vkshutter::os::Peer;
use vkshutter::status::ProcessStatus;

use super::listing::shown;
use super::steam::note;
use crate::recover::{Death, recover};

/// A launcher that is killed together with its game may end a moment before the game does.
const STRAGGLER_TIMEOUT: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// What fails here is tried again, and reported, after the run.
pub fn before_start(folder: &Path) {
    for path in recover(folder, None).files {
        note(format_args!("recovered from an earlier run: {}", shown(&path)));
    }
}

/// `processes` are those that loaded the layer. The sidecars are left for the listing to name.
pub fn after_end(folder: &Path, death: Death, processes: &[ProcessStatus]) {
    let pids = processes.iter().filter_map(|process| process.pid).filter(|&pid| pid != death.pid);
    let (others, start) = (Vec::from_iter(pids.filter_map(Peer::find)), Instant::now());
    while !death.status.success()
        && start.elapsed() < STRAGGLER_TIMEOUT
        && others.iter().any(|it| it.is_alive())
    {
        std::thread::sleep(POLL_INTERVAL);
    }
    let recovered = recover(folder, Some(death));
    recovered.failures.iter().for_each(|failure| note(format_args!("warning: {failure}")));
    for path in recovered.files.iter().filter(|path| path.extension().is_none_or(|it| it != "json"))
    {
        note(format_args!("recovered {}", shown(path)));
    }
}
