//! Keeps a tool from using a device's queues while one of the program's threads does.
//!
//! Vulkan requires that a queue is used by one thread at a time. The program sees to that for its own
//! calls, but a tool idles and submits to every queue, from whichever thread ends the capture.

use std::time::Duration;

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

/// The program's calls on queues share this lock, and a tool takes it alone.
#[derive(Default)]
pub struct QueueLock(RwLock<()>);

impl QueueLock {
    /// Takes the lock for one of the program's calls. Hold the guard only while that call goes down,
    /// and never across another lock.
    #[inline]
    pub fn share(&self) -> RwLockReadGuard<'_, ()> {
        self.0.read()
    }

    /// Returns `None` if a thread stays inside a call on a queue for the whole of `timeout`.
    pub fn take_alone(&self, timeout: Duration) -> Option<RwLockWriteGuard<'_, ()>> {
        self.0.try_write_for(timeout)
    }
}
