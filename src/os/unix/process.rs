//! The program's process: its exit, and whether it can reach a Wayland compositor.

use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;

/// Returns whether libwayland would find something to connect to.
pub fn has_wayland_compositor() -> bool {
    let folder = PathBuf::from(std::env::var_os("XDG_RUNTIME_DIR").unwrap_or_default());
    let socket = folder.join(std::env::var_os("WAYLAND_DISPLAY").unwrap_or("wayland-0".into()));
    std::env::var_os("WAYLAND_SOCKET").is_some()
        || socket.metadata().is_ok_and(|file| file.file_type().is_socket())
}

/// Returns whether gamescope's WSI layer is on. It makes a Wayland surface for every X window, though gamescope unsets
/// `WAYLAND_DISPLAY`.
pub fn has_gamescope_wsi() -> bool {
    std::env::var_os("GAMESCOPE_WAYLAND_DISPLAY").is_some_and(|name| !name.is_empty())
        && std::env::var_os("DISABLE_GAMESCOPE_WSI").is_none()
}

/// Has `exit` call `handler`, before every handler and destructor that is registered by now. Only
/// `process::exit` calls this, so that the order of our steps is written in one place.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the library is linked with `-z nodelete`, so `handler` stays mapped.
    unsafe { libc::atexit(handler) };
    super::locked_heap::prepare();
}

/// Returns whether the exit has already ended every other thread, which happens only on Windows.
#[inline]
pub fn is_last_thread() -> bool {
    false
}

/// Ends the process with status 0.
///
/// This avoids `exit`, whose destructors would run while the program's threads still use their objects.
pub fn quit_now() -> ! {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    super::stop_listening();
    // SAFETY: `stdout` is the C library's own stream. Flushing every stream instead would wait for
    // a thread that is blocked reading standard input.
    unsafe {
        libc::fflush(stdout);
        libc::_exit(0)
    }
}
