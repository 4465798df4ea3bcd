//! Standard error, which may be closed, broken or by now something else.

use std::io::{ErrorKind, Write};
use std::mem::MaybeUninit;

pub fn write_stderr(line: &str) {
    // An inherited stream can't be close-on-exec. If this one is, standard error was closed, and
    // the number now belongs to a file or socket that must not get our text.
    // SAFETY: `F_GETFD` only reads.
    if unsafe { libc::fcntl(libc::STDERR_FILENO, libc::F_GETFD) } != 0 {
        return;
    }
    super::thread::with_signals_blocked(|| {
        let written = std::io::stderr().write_all(line.as_bytes());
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
