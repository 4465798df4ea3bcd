//! Reads the program's memory where its length is not known.

use std::ffi::c_void;
use std::ptr::null_mut;

use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::Threading::GetCurrentProcess;

const PAGE: usize = 4096;

/// Copies from `source` until `target` is full or readable memory ends, and returns the count.
///
/// `target` must be no longer than a page.
pub fn read_up_to(source: *const c_void, target: &mut [u8]) -> usize {
    let in_first_page = target.len().min(PAGE - source as usize % PAGE);
    let lengths = [target.len(), in_first_page];
    let (from, to) = (source.cast(), target.as_mut_ptr().cast());
    // SAFETY: neither length is more than `target`'s, and the kernel checks `from`.
    let reads = |&length: &usize| unsafe {
        ReadProcessMemory(GetCurrentProcess(), from, to, length, null_mut()) != 0
    };
    lengths.into_iter().find(reads).unwrap_or(0)
}
