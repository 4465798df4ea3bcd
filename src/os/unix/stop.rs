//! Ends a thread that sleeps on a socket, without waiting for it.

use std::io;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;

/// Dropping this tells the thread with the [`StopReceiver`] to stop.
pub struct StopOnDrop(UnixStream);

/// The end of a [`stop_channel`] on which the thread sleeps.
pub struct StopReceiver(UnixStream);

pub fn stop_channel() -> io::Result<(StopOnDrop, StopReceiver)> {
    UnixStream::pair().map(|(one, other)| (StopOnDrop(one), StopReceiver(other)))
}

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        // The socket is shut down, because closing it has no effect while a forked child has a copy.
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

impl StopReceiver {
    /// Sleeps until `socket` can be read, and returns true. Returns false once the [`StopOnDrop`] is dropped.
    pub fn wait_for_input(&self, socket: BorrowedFd) -> io::Result<bool> {
        let mut both =
            [self.0.as_fd(), socket].map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        retry_on_intr(|| poll(&mut both, None))?;
        Ok(both[0].revents().is_empty())
    }
}
