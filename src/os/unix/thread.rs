//! Threads that stay out of the program's way.

use std::io;
use std::mem::MaybeUninit;
use std::thread::{Builder, JoinHandle};

/// Starts a thread that takes none of the program's signals, and that SIGPIPE and SIGXFSZ can't kill.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    // A new thread inherits the mask, so there is no moment in which it could take a signal.
    with_signals_blocked(|| Builder::new().name(name.into()).spawn(work))
}

pub(super) fn with_signals_blocked<T>(work: impl FnOnce() -> T) -> T {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is written before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), before.as_mut_ptr());
    }
    let result = work();
    // SAFETY: `before` was filled in above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    result
}

/// The calling thread's id and name, as the system's tools show them. Reads no file.
pub fn this_thread() -> (u64, String) {
    let mut name = [0u8; 16];
    // SAFETY: the kernel writes at most 16 bytes.
    let id = unsafe {
        libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr());
        libc::syscall(libc::SYS_gettid)
    };
    let name = std::ffi::CStr::from_bytes_until_nul(&name).unwrap_or_default();
    (id as u64, name.to_string_lossy().into_owned())
}
