//! What every system does alike.

use std::collections::HashMap;
use std::ffi::{OsString, c_char};

/// The Vulkan loader keeps a list of each.
#[derive(Clone, Copy)]
pub enum LayerKind {
    Explicit,
    Implicit,
}

pub fn executable_name() -> String {
    let path = super::executable().unwrap_or_default();
    path.file_name().map_or_else(|| "program".into(), |name| name.to_string_lossy().into_owned())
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

/// A C string's bytes, at most `limit` of them. Null reads as empty.
///
/// # Safety
/// `text` is null, or a C string that outlives `'a`.
#[inline]
pub unsafe fn bounded_bytes<'a>(text: *const c_char, limit: usize) -> &'a [u8] {
    unsafe extern "C" {
        fn strnlen(text: *const c_char, limit: usize) -> usize;
    }
    if text.is_null() {
        return &[];
    }
    // SAFETY: `strnlen` stays inside the string.
    unsafe { std::slice::from_raw_parts(text.cast(), strnlen(text, limit)) }
}
