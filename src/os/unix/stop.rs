//! Ending a thread that sleeps on a socket, without waiting for it.

use std::io;
use std::net::Shutdown;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;

pub struct StopOnDrop(UnixStream);
pub struct Stopped(UnixStream);

pub fn stop_signal() -> io::Result<(StopOnDrop, Stopped)> {
    UnixStream::pair().map(|(one, other)| (StopOnDrop(one), Stopped(other)))
}

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        // Closing would not do while a forked child has a copy.
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

impl Stopped {
    /// Sleeps until `socket` can be read, or with `false` until the signal to stop.
    pub fn wait_for_input(&self, socket: BorrowedFd) -> io::Result<bool> {
        let mut both = [self.0.as_raw_fd(), socket.as_raw_fd()].map(|fd| libc::pollfd {
            fd,
            events: libc::POLLIN,
            revents: 0,
        });
        // SAFETY: the array has as many entries as we say.
        while unsafe { libc::poll(both.as_mut_ptr(), 2, -1) } < 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        Ok(both[0].revents == 0)
    }
}
