//! The process that the layer is a guest in.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

pub fn executable_name() -> String {
    let path = std::env::current_exe().unwrap_or_default();
    path.file_name().map_or_else(|| "program".into(), |name| name.to_string_lossy().into_owned())
}

/// The directory that the program started in, though games often leave it before they use Vulkan.
///
/// The kernel doesn't keep it. A shell's `PWD` does, but a launcher that changes directory may pass
/// on a stale one, so it is believed only while the parent is still there.
pub fn start_directory() -> PathBuf {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let parents = PathBuf::from(format!("/proc/{}/cwd", std::os::unix::process::parent_id()));
    std::env::var_os("PWD")
        .map(PathBuf::from)
        .filter(|pwd| {
            pwd.is_absolute() && identity(pwd).is_some_and(|id| Some(id) == identity(&parents))
        })
        .or_else(|| std::env::current_dir().ok())
        .unwrap_or_default()
}

/// Whether libwayland would find something to connect to.
pub fn has_wayland_compositor() -> bool {
    let folder = PathBuf::from(std::env::var_os("XDG_RUNTIME_DIR").unwrap_or_default());
    let socket = folder.join(std::env::var_os("WAYLAND_DISPLAY").unwrap_or("wayland-0".into()));
    std::env::var_os("WAYLAND_SOCKET").is_some()
        || socket.metadata().is_ok_and(|file| file.file_type().is_socket())
}

/// Runs `work`, then undoes whatever it did to the environment.
pub fn keeping_environment<T>(work: impl FnOnce() -> T) -> T {
    let before: HashMap<OsString, OsString> = std::env::vars_os().collect();
    let result = work();
    let after: HashMap<OsString, OsString> = std::env::vars_os().collect();
    for name in after.keys().filter(|name| !before.contains_key(*name)) {
        // SAFETY: only what `work` has just changed is changed back, which adds no new race.
        unsafe { std::env::remove_var(name) };
    }
    for (name, value) in before.iter().filter(|(name, value)| after.get(*name) != Some(value)) {
        // SAFETY: as above.
        unsafe { std::env::set_var(name, value) };
    }
    result
}

/// Runs `work` with these variables set, and then puts the environment back.
pub fn with_variables<T>(variables: Vec<(&str, OsString)>, work: impl FnOnce() -> T) -> T {
    if variables.is_empty() {
        return work();
    }
    keeping_environment(|| {
        // SAFETY: this can race with another thread's `getenv`, but a driver has no other way in.
        variables.into_iter().for_each(|(name, value)| unsafe { std::env::set_var(name, value) });
        work()
    })
}

/// Has `exit` call `handler`, before every handler and destructor that is registered by now.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the library is linked with `-z nodelete`, so `handler` stays mapped.
    unsafe { libc::atexit(handler) };
}

/// Ends the process with status 0.
///
/// Not by `exit`: its destructors would run under the feet of the program's threads.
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
