//! Timeline semaphore values that submissions wait for. While one is neither signalled nor about
//! to be, waiting for the device to idle would deadlock the program.

use std::collections::HashMap;

#[derive(Default)]
struct Semaphore {
    awaited: u64,
    promised: u64,
}

/// Semaphores are named by their raw handles. Those that were never created here are binary.
#[derive(Default)]
pub struct Waits(HashMap<u64, Semaphore>);

impl Waits {
    pub fn created(&mut self, semaphore: u64) {
        self.0.insert(semaphore, Semaphore::default());
    }

    pub fn destroyed(&mut self, semaphore: u64) {
        self.0.remove(&semaphore);
    }

    /// Noted before the submission is made.
    pub fn awaited(&mut self, semaphore: u64, value: u64) {
        self.0.entry(semaphore).and_modify(|known| known.awaited = known.awaited.max(value));
    }

    /// Noted after the submission is made. If that one is blocked itself, its own wait shows it.
    pub fn promised(&mut self, semaphore: u64, value: u64) {
        self.0.entry(semaphore).and_modify(|known| known.promised = known.promised.max(value));
    }

    /// `counter` reads a semaphore, which the host or another API may have signalled.
    pub fn device_can_idle(&self, counter: impl Fn(u64) -> Option<u64>) -> bool {
        self.0.iter().all(|(&semaphore, known)| {
            known.awaited <= known.promised || counter(semaphore) >= Some(known.awaited)
        })
    }
}
