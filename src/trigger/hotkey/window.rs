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

// SAFETY: Vulkan's drivers use these connections from any thread too.
unsafe impl Send for Window {}
// SAFETY: as above.
unsafe impl Sync for Window {}
