//! Threads that stay out of the program's way.

use std::io;
use std::thread::{Builder, JoinHandle};

use windows_sys::Win32::Foundation::{HANDLE, LocalFree};
use windows_sys::Win32::System::Threading::{
    GetCurrentThread, GetCurrentThreadId, GetThreadDescription,
};

/// Starts a thread with the default floating-point environment. On Windows it inherits neither priority nor
/// affinity.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    Builder::new().name(name.into()).spawn(|| crate::os::with_default_float_environment(work))
}

/// Returns the calling thread's id and name, as the system's tools show them. This reads no file.
pub fn this_thread() -> (u64, String) {
    // SAFETY: the pseudo-handle is always valid.
    unsafe { (GetCurrentThreadId().into(), thread_name(GetCurrentThread())) }
}

/// # Safety
/// `thread` is an open handle of a thread.
pub(super) unsafe fn thread_name(thread: HANDLE) -> String {
    let (mut text, mut name) = (std::ptr::null_mut(), String::new());
    // SAFETY: a call that succeeds gives a terminated string, which is ours to free.
    unsafe {
        if GetThreadDescription(thread, &mut text) >= 0 {
            let length = (0..).take_while(|&index| *text.add(index) != 0).count();
            name = String::from_utf16_lossy(std::slice::from_raw_parts(text, length));
            LocalFree(text.cast());
        }
    }
    name
}
