//! Writes the open captures when the program is told to stop.
//!
//! `run` asks for that before it passes a signal on. But Ctrl-C and `timeout` signal the program
//! itself, so under `run` a signal that would kill it is held back until the captures are written.

use std::sync::{OnceLock, mpsc};

use parking_lot::Mutex;

use crate::guard::guard;
use crate::os;
use crate::protocol::{RUN_VARIABLE, STOP_TIMEOUT};
use crate::trigger::Target;

static TARGET: OnceLock<&'static dyn Target> = OnceLock::new();

/// Under `run`, starts to hold back fatal signals, and the thread that answers one.
pub fn start_signal_thread(target: &'static dyn Target) {
    if std::env::var_os(RUN_VARIABLE).is_none() {
        return;
    }
    TARGET.get_or_init(|| target);
    let thread = os::spawn("vkshutter-stop", || {
        os::wait_for_held_signal();
        end_if_signalled();
    });
    if thread.is_ok() {
        os::hold_fatal_signals();
    }
}

/// If a signal is being held, writes the captures and then releases the signal. The exit calls this too, since
/// a program that exits while its signal is held must still be seen to die of it.
pub fn end_if_signalled() {
    let Some(&target) = TARGET.get().filter(|_| os::holds_signal()) else { return };
    guard(|| {
        let (working, done) = mpsc::channel::<()>();
        let _ = os::spawn("vkshutter-stop", move || {
            guard(|| finish(target));
            drop(working);
        });
        let _ = done.recv_timeout(STOP_TIMEOUT);
        crate::log::flush();
        os::stop_listening();
    });
    os::release_held_signal();
}

pub fn finish(target: &dyn Target) {
    // A second caller must not give up on a slow tool while the first still waits for it.
    static FINISHING: Mutex<()> = Mutex::new(());
    os::as_if_signalled(|| {
        let _finishing = FINISHING.lock();
        target.finish_open_captures();
    });
}
