//! Preloaded into the programs under test, so that `$HOME` is their home for RenderDoc too.
//!
//! RenderDoc asks the account database instead, and rewrites a shader cache there in place. Tests
//! that shared it would read each other's half-written files, and crash.

use std::ffi::{CStr, c_char, c_int};
use std::ptr;

#[unsafe(no_mangle)]
extern "C" fn getpwuid(uid: libc::uid_t) -> *mut libc::passwd {
    // SAFETY: zeroes are a valid `passwd`, and its strings go in a buffer that is never freed.
    unsafe {
        let (entry, strings) = Box::leak(Box::new((std::mem::zeroed(), [0; 4096])));
        let mut found = ptr::null_mut();
        libc::getpwuid_r(uid, entry, strings.as_mut_ptr(), strings.len(), &mut found);
        entry.pw_dir = libc::getenv(c"HOME".as_ptr());
        found
    }
}

/// Opens `$POWER_LEVEL` in place of the GPU's performance level, which the stand-in for the kernel lacks.
///
/// # Safety
/// The arguments are those of `open64`.
#[unsafe(no_mangle)]
unsafe extern "C" fn open64(path: *const c_char, flags: c_int, mode: libc::mode_t) -> c_int {
    type Open = unsafe extern "C" fn(*const c_char, c_int, ...) -> c_int;
    // SAFETY: the path is a C string, and the next `open64` has this type.
    unsafe {
        let is_level =
            CStr::from_ptr(path).to_bytes().ends_with(b"/power_dpm_force_performance_level");
        let instead =
            if is_level { libc::getenv(c"POWER_LEVEL".as_ptr()) } else { ptr::null_mut() };
        let next: Open = std::mem::transmute(libc::dlsym(libc::RTLD_NEXT, c"open64".as_ptr()));
        next(if instead.is_null() { path } else { instead }, flags, mode)
    }
}
