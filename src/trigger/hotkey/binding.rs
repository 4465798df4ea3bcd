//! What a press of the hotkey does.

use super::desktop::announce;
use crate::config::Chord;
use crate::log::log;
use crate::model::TriggerKind;
use crate::trigger::Target;

/// Binds the hotkey's chord to the target that it asks for a capture.
#[derive(Clone, Copy)]
pub struct Binding {
    pub chord: &'static Chord,
    pub target: &'static dyn Target,
}

impl Binding {
    pub(super) fn pressed(&self) {
        let chord = self.chord;
        match self.target.request(TriggerKind::Hotkey, 1, Box::new(announce)) {
            Ok(_) => log!(Info, "{chord} was pressed: capturing a frame"),
            Err(why) => log!(Warn, "{chord} was pressed, but is ignored: {why}"),
        }
    }

    pub(super) fn warn_unavailable(&self, why: &dyn std::fmt::Display) {
        log!(Warn, "{} will not work: {why}; `vkshutter trigger` needs no key", self.chord);
    }
}
