//! Keeps a fault of ours from reaching the program.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::log::log;

static SWITCHED_OFF: AtomicBool = AtomicBool::new(false);

/// Makes a panic log one line and stop all capturing. The layer has a standard library of its own,
/// so a program written in Rust keeps its own hook.
pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        if !SWITCHED_OFF.swap(true, Ordering::Relaxed) {
            crate::status::set_mode(crate::status::Mode::Panicked);
            let cause = panic.to_string().replace('\n', " ");
            log!(Error, "switching off after an internal fault, which is worth reporting: {cause}");
        }
    }));
}

#[inline]
pub fn is_switched_off() -> bool {
    SWITCHED_OFF.load(Ordering::Relaxed)
}

/// Runs `work`, and returns `None` if it panicked. Late in an exit on Windows it isn't run, since the
/// other threads are dead by then, and may have held our locks.
#[inline(always)]
pub fn guard<T>(work: impl FnOnce() -> T) -> Option<T> {
    if crate::os::is_last_thread() {
        return None;
    }
    catch_unwind(AssertUnwindSafe(work)).ok()
}

/// Returns the submission at which a debug build panics, so that the tests can see what a panic in a hook does
/// to a real program.
#[cfg(debug_assertions)]
pub fn fault_at() -> Option<u64> {
    static AT: std::sync::LazyLock<Option<u64>> =
        std::sync::LazyLock::new(|| std::env::var("VKSHUTTER_PANIC_AT_SUBMIT").ok()?.parse().ok());
    *AT
}

/// Marks a step of the set-up at which the tests can make a debug build panic.
#[inline]
pub fn fault_point(step: &str) {
    if cfg!(debug_assertions) {
        assert!(
            std::env::var("VKSHUTTER_PANIC_IN").as_deref() != Ok(step),
            "VKSHUTTER_PANIC_IN is set"
        );
    }
}
