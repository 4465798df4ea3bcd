//! The program's surfaces, in whose windows the hotkey works from their first present on.

use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

use crate::process::setup;
use crate::session::AllSessions;
use crate::trigger::hotkey::{Binding, HotkeyWindow, Window};
use crate::vk;

static SURFACES: Mutex<Vec<Arc<Surface>>> = Mutex::new(Vec::new());

/// A surface, with the window that it shows in.
pub struct Surface {
    instance: vk::Instance,
    handle: vk::SurfaceKHR,
    window: Window,
    hotkey: OnceLock<Option<HotkeyWindow>>,
}

impl Surface {
    /// Starts to listen for the hotkey at the first present, and looks for key presses where no thread of ours can.
    pub fn presenting(&self) {
        let Some(chord) = setup::get().and_then(|setup| setup.settings.hotkey.0.as_ref()) else {
            return;
        };
        // SAFETY: a connection outlives its surfaces, and the listener goes with the surface.
        let start =
            || unsafe { HotkeyWindow::start(self.window, Binding { chord, target: &AllSessions }) };
        self.hotkey.get_or_init(start).iter().for_each(HotkeyWindow::poll);
    }
}

pub fn add(instance: vk::Instance, handle: vk::SurfaceKHR, window: Window) {
    SURFACES.lock().push(Arc::new(Surface { instance, handle, window, hotkey: OnceLock::new() }));
}

pub fn find(handle: vk::SurfaceKHR) -> Option<Weak<Surface>> {
    SURFACES.lock().iter().find(|surface| surface.handle == handle).map(Arc::downgrade)
}

pub fn remove(instance: vk::Instance, handle: vk::SurfaceKHR) {
    take(|surface| surface.instance == instance && surface.handle == handle);
}

/// Drops the surfaces that the program left behind in an instance. Their hotkey listeners are abandoned, because the
/// program may have closed its display already.
pub(super) fn forget_instance(instance: vk::Instance) {
    let left = take(|surface| surface.instance == instance).into_iter();
    left.filter_map(|surface| Arc::into_inner(surface)?.hotkey.into_inner()?)
        .for_each(HotkeyWindow::abandon);
}

fn take(is_wanted: impl Fn(&Surface) -> bool) -> Vec<Arc<Surface>> {
    SURFACES.lock().extract_if(.., |surface| is_wanted(surface)).collect()
}
