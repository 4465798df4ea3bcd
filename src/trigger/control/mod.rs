//! Serves the `vkshutter` command from inside the program.
//!
//! One thread sleeps until a client connects, and each client gets a thread for as long as it stays.
//! The program's own threads take no part.

mod client;
mod stop;

use std::io::ErrorKind;

use super::Target;
use crate::guard::guard;
use crate::log::log;
use crate::os::{self, Folders, Owner};
use crate::process::exit::{self, Step};

/// The process that has started to serve. A forked child that uses Vulkan starts afresh.
static STARTED_IN: Owner = Owner::nobody();

/// Calls [`start`] unless this process or an ancestor has. This is for a path on which even asking for the pid
/// costs too much.
#[inline]
pub fn start_if_never_started(target: &'static dyn Target) {
    if STARTED_IN.is_nobody() {
        start(target);
    }
}

/// Starts to serve the command. This does nothing after a process's first call.
#[cold]
pub fn start(target: &'static dyn Target) {
    if !STARTED_IN.claim() {
        return;
    }
    guard(|| {
        exit::register(Step::StopControl, || {
            stop::end_if_signalled();
            os::stop_listening();
        });
        exit::start_thread();
        stop::start_signal_thread(target);
        let folders = Folders::from_environment();
        let serving = os::spawn("vkshutter-ctl", move || {
            guard(|| serve(&folders, target).inspect_err(report));
        });
        serving.inspect_err(report)
    });
}

fn serve(folders: &Folders, target: &'static dyn Target) -> std::io::Result<()> {
    // The listener is never closed: if accepting fails, the descriptor's number is the program's by then.
    let listener = std::mem::ManuallyDrop::new(folders.listen()?);
    folders.remove_stale();
    loop {
        client::admit(listener.accept()?, target);
    }
}

fn report(error: &std::io::Error) {
    // The program exited before we got as far as listening.
    if error.kind() != ErrorKind::Interrupted {
        log!(Warn, "`vkshutter trigger` can't reach this program: {error}");
    }
}
