//! The window in which the hotkey is listened for.

use std::ffi::c_void;

/// A surface's window, as the program named it to Vulkan.
#[derive(Clone, Copy)]
pub enum Window {
    Xcb { connection: *mut c_void, id: u32 },
    Xlib { display: *mut c_void, id: u32 },
    Wayland { display: *mut c_void },
    Win32 { handle: isize },
}

// SAFETY: the connections may be used from any thread, as Vulkan's drivers use them.
unsafe impl Send for Window {}
// SAFETY: a shared `Window` only allows copies of its pointers, which any thread may use.
unsafe impl Sync for Window {}
