//! The types and functions that are the same on every system.

use std::ffi::c_char;
use std::path::PathBuf;

/// Whether a layer is enabled by name or loads by itself. The Vulkan loader keeps a list of each kind.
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

/// Returns at most `limit` bytes of a C string. A null pointer reads as an empty string.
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
    // SAFETY: `text` is a C string that outlives `'a`, and `strnlen` counts only bytes inside it.
    unsafe { std::slice::from_raw_parts(text.cast(), strnlen(text, limit)) }
}
