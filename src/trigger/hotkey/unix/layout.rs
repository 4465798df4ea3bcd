//! Finds the key that has a symbol in the user's keyboard layouts.

/// The number of shift levels that are searched. Digits are shifted on a French keyboard, but nobody knows a
/// key by its deeper levels.
pub const LEVELS: u32 = 2;

/// A key that has the hotkey's symbol in one of the layouts.
pub struct KeyPosition {
    pub keycode: u32,
    pub layout: u32,
}

/// Returns whether the key is the hotkey. The active layout decides. If it lacks the symbol, as a Cyrillic one
/// lacks P, the others do.
pub fn is_hotkey(positions: &[KeyPosition], keycode: u32, active: u32) -> bool {
    let is_in_active = positions.iter().any(|position| position.layout == active);
    positions
        .iter()
        .any(|position| position.keycode == keycode && (position.layout == active || !is_in_active))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_active_layout_decides_unless_it_lacks_the_symbol() {
        let z = [KeyPosition { keycode: 52, layout: 0 }, KeyPosition { keycode: 29, layout: 1 }];
        let keys_in = |layout| [52, 29, 30].map(|keycode| is_hotkey(&z, keycode, layout));
        assert_eq!(keys_in(0), [true, false, false]);
        assert_eq!(keys_in(1), [false, true, false]);
        assert_eq!(keys_in(2), [true, true, false]);
    }
}
