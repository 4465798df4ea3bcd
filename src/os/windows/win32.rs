//! Converts between Rust's types and the strings, results and handles of Win32.

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};

/// Encodes a string as UTF-16 with a terminator.
pub fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// Turns a `BOOL` result into the thread's last error if it is false.
pub fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
/// `handle` is the result of a call that opens a handle, and nothing else owns it.
pub unsafe fn own_handle(handle: HANDLE) -> io::Result<OwnedHandle> {
    check((!handle.is_null() && handle != INVALID_HANDLE_VALUE).into())?;
    // SAFETY: the handle is open, since it is neither value that means failure, and it has no other owner.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}
