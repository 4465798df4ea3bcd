//! Preloaded into the programs under test, so that `$HOME` is their home for RenderDoc too.
//!
//! RenderDoc asks the account database instead, and rewrites a shader cache there in place. Tests
//! that shared it would read each other's half-written files, and crash.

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
