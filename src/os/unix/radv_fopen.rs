//! Catches the `.rgp` that RADV writes, before it has a name that another process could share.
//!
//! The driver opens `/tmp/<program>_<second>.rgp` with no regard for what is there, so two programs
//! of one name overwrite each other, and no look at the folder can tell whose a file is.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use super::binding::replace_imports;
use super::open_if_loaded;

static ACTIVE_HOOKS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static LAST_TRACE: RefCell<Option<(Instant, io::Result<File>)>> = const { RefCell::new(None) };
}

/// While a value of this type lives, the driver's traces go into files that have no name.
pub struct RadvFopenHook(Instant);

impl RadvFopenHook {
    /// Redirects the loaded driver's calls of `fopen`, and no other library's, to us. Returns whether it could.
    pub fn install() -> bool {
        let Some(driver) = open_if_loaded("libvulkan_radeon.so") else { return false };
        // SAFETY: the symbol is only used as an address in the driver. `open` has `fopen`'s type,
        // and stays mapped because we are linked with `-z nodelete`.
        unsafe {
            driver.get::<*mut c_void>(b"vk_icdGetInstanceProcAddr\0").is_ok_and(|inside| {
                replace_imports(*inside as usize, &[c"fopen", c"fopen64"], open as *const () as _)
            })
        }
    }

    pub fn start() -> Self {
        ACTIVE_HOOKS.fetch_add(1, Ordering::SeqCst);
        Self(Instant::now())
    }

    /// Returns the last trace that the driver wrote on this thread since the start.
    pub fn finish(self) -> Option<io::Result<File>> {
        LAST_TRACE.take().filter(|(time, _)| *time >= self.0).map(|(_, file)| file)
    }
}

impl Drop for RadvFopenHook {
    fn drop(&mut self) {
        ACTIVE_HOOKS.fetch_sub(1, Ordering::SeqCst);
    }
}

/// This is the `fopen` that the driver calls.
unsafe extern "C" fn open(path: *const c_char, mode: *const c_char) -> *mut libc::FILE {
    // SAFETY: `path` is null or a C string, and `mode` is a C string. The stream owns a descriptor of its own.
    unsafe {
        if ACTIVE_HOOKS.load(Ordering::SeqCst) == 0
            || path.is_null()
            || !CStr::from_ptr(path).to_bytes().ends_with(b".rgp")
            || !CStr::from_ptr(mode).to_bytes().starts_with(b"w")
        {
            return libc::fopen64(path, mode);
        }
        let mut stream = std::ptr::null_mut();
        let file = tempfile::tempfile().and_then(|file| {
            let copy = file.try_clone()?;
            stream = libc::fdopen(copy.as_raw_fd(), mode);
            if stream.is_null() {
                return Err(io::Error::last_os_error());
            }
            let _ = copy.into_raw_fd();
            Ok(file)
        });
        let _ = LAST_TRACE.try_with(|last| last.replace(Some((Instant::now(), file))));
        stream
    }
}
