//! Tells the player what came of a press of the hotkey.

use windows_sys::Win32::System::Diagnostics::Debug::MessageBeep;
use windows_sys::Win32::UI::WindowsAndMessaging::{MB_ICONERROR, MB_OK};

use crate::trigger::Outcome;
use crate::trigger::hotkey::thread::spawn;

/// Plays a sound, since Windows holds notifications back during a game.
pub fn announce(outcome: Outcome) {
    let sound = if outcome.is_ok() { MB_OK } else { MB_ICONERROR };
    // SAFETY: `MessageBeep` has no preconditions.
    let _ = spawn("vkshutter-note", move || _ = unsafe { MessageBeep(sound) });
}
