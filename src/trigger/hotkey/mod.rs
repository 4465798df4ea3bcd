//! The hotkey: listening for it in the program's windows, and telling the player what came of it.

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod desktop;

use std::ffi::c_void;

pub use desktop::HotkeyWindow;

use super::Target;
use crate::config::Chord;
use crate::guard::guard;
use crate::log::log;
use crate::model::TriggerKind;
use crate::os;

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

/// A key, and whom it asks for a capture.
#[derive(Clone, Copy)]
pub struct Binding {
    pub chord: &'static Chord,
    pub target: &'static dyn Target,
}

impl Binding {
    fn pressed(&self) {
        let chord = self.chord;
        match self.target.request(TriggerKind::Hotkey, 1, Box::new(desktop::announce)) {
            Ok(_) => log!(Info, "{chord} was pressed: capturing a frame"),
            Err(why) => log!(Warn, "{chord} was pressed, but is ignored: {why}"),
        }
    }

    fn warn_deaf(&self, why: &dyn std::fmt::Display) {
        log!(Warn, "{} will not work: {why}; `vkshutter trigger` needs no key", self.chord);
    }
}

/// Nobody joins these threads, since a display or a bus can keep them waiting.
fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    os::spawn(name, || guard(work).unwrap_or(())).map(drop)
}
