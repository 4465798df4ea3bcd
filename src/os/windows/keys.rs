//! Reads single keys from the console, without waiting for Enter.

use std::ffi::c_int;
use std::io::{IsTerminal, stdin};

unsafe extern "C" {
    safe fn _kbhit() -> c_int;
    safe fn _getch() -> c_int;
}

/// The console's keys. The C runtime reads them without changing the console's modes for good.
#[derive(Default)]
pub struct Keys {}

impl Keys {
    /// Returns a key that has been pressed.
    pub fn pressed(&mut self) -> Option<u8> {
        (stdin().is_terminal() && _kbhit() != 0).then(|| _getch() as u8)
    }
}
