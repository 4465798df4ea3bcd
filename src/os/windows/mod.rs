mod absent;
mod clock;
mod console;
mod endpoint;
mod executable;
mod exit;
mod gpus;
mod home;
mod library;
pub mod loader;
mod memory;
mod peer;
mod pipe;
mod signal_forwarder;
mod thread;
mod token;

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{FromRawHandle, OwnedHandle};

pub use absent::*;
pub use clock::{TIME_DOMAIN, calibrated_ns, now_ns};
pub use console::{
    as_if_signalled, hold_fatal_signals, holds_signal, release_held_signal, stderr_room,
    wait_for_held_signal, write_stderr,
};
pub use endpoint::{Endpoint, Folders};
pub use executable::invoked_as;
pub use exit::{at_exit, is_last_thread, quit_now};
pub use gpus::has_gpu_from;
pub use home::{
    HOME_VARIABLES, cache_home, data_home, home_of, is_registered, manifest_path, register,
    shared_memory_folders, start_directory, unregister, why_loader_ignores_user,
};
pub use library::{
    CodeOwner, callers, callers_until, code_owner, library_folders, linux_or_windows,
    open_if_loaded, open_library, path_from_bytes, stay_loaded,
};
pub use memory::read_up_to;
pub use peer::Peer;
pub use pipe::{Listener, Stream};
pub use signal_forwarder::{SignalForwarder, end_as};
pub use thread::{spawn, this_thread};
use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};

pub fn executable() -> Option<std::path::PathBuf> {
    std::env::current_exe().ok()
}

/// A string as Windows takes it.
fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// # Safety
/// `handle` is what a call that opens one has just returned.
unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    check((!handle.is_null() && handle != INVALID_HANDLE_VALUE).into())?;
    // SAFETY: passed on to the caller.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}
