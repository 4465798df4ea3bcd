//! The hotkey: listening for it in the program's windows, and telling the player what came of it.

mod layout;
mod wayland;
mod x11;

use std::ffi::c_void;
use std::sync::Arc;

use super::{Outcome, Target};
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

/// Listens in one window until it is dropped. Windows on one display share a listener, so a press
/// counts once.
pub enum Watch {
    X11(x11::Watch),
    Wayland(Arc<wayland::Listener>),
}

impl Watch {
    /// Doesn't wait for the display. A failure is logged.
    ///
    /// # Safety
    /// The window's connection outlives the watch, unless that is abandoned.
    pub unsafe fn start(window: Window, binding: Binding) -> Option<Self> {
        let on_x11 = |name, id| x11::Watch::start(name, id, binding).map(Self::X11);
        // SAFETY: passed on to the caller.
        let started = unsafe {
            match window {
                Window::Xcb { connection, id } => on_x11(os::xcb_display_name(connection), id),
                Window::Xlib { display, id } => on_x11(os::xlib_display_name(display), id),
                Window::Wayland { display } => wayland::listen(display, binding).map(Self::Wayland),
            }
        };
        started.inspect_err(|why| binding.warn_deaf(why)).ok()
    }

    /// To be called with each present.
    pub fn poll(&self) {
        if let Self::Wayland(listener) = self {
            listener.poll();
        }
    }

    /// Stops without touching the program's connection, which may be gone.
    pub fn abandon(self) {
        if let Self::Wayland(listener) = self {
            Arc::into_inner(listener).into_iter().for_each(wayland::Listener::abandon);
        }
    }
}

impl Binding {
    /// Whether just the chord's modifiers are in this XKB mask.
    fn has_modifiers(&self, mask: u32) -> bool {
        const CAPS_AND_NUM_LOCK: u32 = 1 << 1 | 1 << 4;
        mask & 0xff & !CAPS_AND_NUM_LOCK == self.chord.modifiers
    }

    fn pressed(&self) {
        let chord = self.chord;
        match self.target.request(TriggerKind::Hotkey, 1, Box::new(announce)) {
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

fn announce(outcome: Outcome) {
    let (title, text) = match outcome {
        Ok(path) => ("Frame captured", path.display().to_string()),
        Err(why) => ("No frame captured", why),
    };
    let _ = spawn("vkshutter-note", move || {
        if let Err(why) = os::notify(title, &text) {
            log!(Debug, "no desktop notification: {why}");
        }
    });
}
