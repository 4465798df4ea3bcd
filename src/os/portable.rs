//! What every system does alike.

use std::ffi::c_char;
use std::path::PathBuf;

/// The Vulkan loader keeps a list of each.
#[derive(Clone, Copy)]
pub enum LayerKind {
    Explicit,
    Implicit,
}

/// Whether standard error can take a line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Room {
    /// Writing it won't block.
    Now,
    /// Writing it may block, so only a thread of ours may do that.
    AfterWaiting,
    /// The reader has fallen behind, and what room there is belongs to the program.
    None,
}

/// Returns the libraries of the layers between the Vulkan loader and us, innermost first. This works only
/// inside `vkCreateInstance` and `vkCreateDevice`, where they all show in the call stack.
pub fn layers_above() -> Vec<PathBuf> {
    let callers = Vec::from_iter(super::callers());
    let above = callers
        .iter()
        .position(|caller| caller.is("vulkan"))
        .map_or(&[][..], |loader| &callers[..loader]);
    let mut libraries = Vec::from_iter(
        above
            .iter()
            .filter(|caller| !caller.is(env!("CARGO_PKG_NAME")))
            .map(|caller| caller.library.clone()),
    );
    libraries.dedup();
    libraries
}

pub fn executable_name() -> String {
    let path = super::executable().unwrap_or_default();
    path.file_name().map_or_else(|| "program".into(), |name| name.to_string_lossy().into_owned())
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
