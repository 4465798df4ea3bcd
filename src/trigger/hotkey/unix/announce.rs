//! Tells the player what came of a press of the hotkey.

use crate::log::log;
use crate::os;
use crate::trigger::Outcome;
use crate::trigger::hotkey::thread::spawn;

/// Shows a desktop notification, without waiting for the bus.
pub fn announce(outcome: Outcome) {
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
