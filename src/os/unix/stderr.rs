//! Standard error, which may be closed, broken or by now something else.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::fd::FromRawFd;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::os::Room;

/// An upper bound on how much of our text lies unread in a pipe.
static UNREAD: AtomicUsize = AtomicUsize::new(0);

/// Returns how a line of this length can be written now.
pub fn stderr_room(length: usize) -> Room {
    let mut state = libc::pollfd { fd: libc::STDERR_FILENO, events: libc::POLLOUT, revents: 0 };
    let mut queued: libc::c_int = 0;
    // SAFETY: each call writes only the value that it is given, and fails on an unfit descriptor.
    let (is_ready, capacity) = unsafe {
        let capacity = libc::fcntl(libc::STDERR_FILENO, libc::F_GETPIPE_SZ);
        if capacity > 0 {
            libc::ioctl(libc::STDERR_FILENO, libc::FIONREAD, &mut queued);
        }
        (libc::poll(&mut state, 1, 0) > 0, usize::try_from(capacity).unwrap_or(usize::MAX))
    };
    let unread = UNREAD.fetch_min(queued as usize, Ordering::Relaxed).min(queued as usize);
    // A launcher may read the pipe only at the end. Half of it is left for the program's own output,
    // which would otherwise block because of ours.
    let is_broken = state.revents & libc::POLLERR != 0;
    match is_ready && length <= libc::PIPE_BUF {
        _ if unread > 0 && unread + length > capacity / 2 && !is_broken => Room::None,
        true => Room::Now,
        false => Room::AfterWaiting,
    }
}

pub fn write_stderr(line: &str) {
    // An inherited stream can't be close-on-exec. If this one is, standard error was closed, and
    // the number now belongs to a file or socket that must not get our text.
    // SAFETY: `F_GETFD` only reads.
    if unsafe { libc::fcntl(libc::STDERR_FILENO, libc::F_GETFD) } != 0 {
        return;
    }
    UNREAD.fetch_add(line.len(), Ordering::Relaxed);
    // The standard library's handle has a lock, which a forked child could inherit held.
    // SAFETY: the descriptor is open, and `ManuallyDrop` keeps it so.
    let mut stderr = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
    super::thread::with_signals_blocked(|| {
        let written = stderr.write_all(line.as_bytes());
        if written.is_err_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            discard_pending_sigpipe();
        }
    });
}

fn discard_pending_sigpipe() {
    let mut pipe = MaybeUninit::uninit();
    let no_wait = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the set is written before it is read.
    unsafe {
        libc::sigemptyset(pipe.as_mut_ptr());
        libc::sigaddset(pipe.as_mut_ptr(), libc::SIGPIPE);
        libc::sigtimedwait(pipe.as_ptr(), std::ptr::null_mut(), &no_wait);
    }
}
