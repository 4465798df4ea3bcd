//! Tells the process that started something from a forked child, which has its memory but not its threads.

use std::sync::atomic::{AtomicU32, Ordering};

/// The process that owns some threads, sockets or locks. A signal handler may use every method.
#[derive(Debug, Default)]
pub struct Owner(AtomicU32);

impl Owner {
    pub const fn nobody() -> Self {
        Self(AtomicU32::new(0))
    }

    pub fn this_process() -> Self {
        Self(AtomicU32::new(std::process::id()))
    }

    /// Makes this process the owner, and returns whether it was not the owner before.
    pub fn claim(&self) -> bool {
        let pid = std::process::id();
        self.0.swap(pid, Ordering::SeqCst) != pid
    }

    /// Returns false in a forked child. This makes a system call.
    pub fn is_this_process(&self) -> bool {
        self.0.load(Ordering::SeqCst) == std::process::id()
    }

    /// Returns whether no process has ever claimed this. It makes no system call.
    #[inline]
    pub fn is_nobody(&self) -> bool {
        self.0.load(Ordering::Relaxed) == 0
    }
}
