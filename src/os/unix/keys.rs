//! Reads single keys from the terminal, without waiting for Enter.

use std::io::stdin;

use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex, Termios};

/// The terminal's keys, for as long as this lives. Ctrl-C arrives as the byte 3, so that its reader can put the
/// terminal back before it ends.
#[derive(Default)]
pub struct Keys {
    usual: Option<Termios>,
}

impl Keys {
    /// Returns a key that has been pressed. There is none unless this process has the terminal.
    pub fn pressed(&mut self) -> Option<u8> {
        if !is_in_foreground() {
            return None;
        }
        // The modes are set each time, because the shell changes them while the process is suspended.
        let mut modes = termios::tcgetattr(stdin()).ok()?;
        self.usual.get_or_insert_with(|| modes.clone());
        modes.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
        for code in [SpecialCodeIndex::VMIN, SpecialCodeIndex::VTIME, SpecialCodeIndex::VINTR] {
            modes.special_codes[code] = 0;
        }
        termios::tcsetattr(stdin(), OptionalActions::Now, &modes).ok()?;
        let mut key = [0];
        (rustix::io::read(stdin(), &mut key).ok()? == 1).then_some(key[0])
    }
}

impl Drop for Keys {
    fn drop(&mut self) {
        if let Some(usual) = self.usual.as_ref().filter(|_| is_in_foreground()) {
            _ = termios::tcsetattr(stdin(), OptionalActions::Now, usual);
        }
    }
}

/// A background process that touched the terminal would be stopped.
fn is_in_foreground() -> bool {
    termios::tcgetpgrp(stdin()) == Ok(rustix::process::getpgrp())
}
