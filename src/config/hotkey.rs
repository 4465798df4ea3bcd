//! Parses the value of `HOTKEY`, which is a key with its modifiers, as in `Ctrl+Shift+P`.

use std::ffi::OsStr;
use std::fmt;

use super::value::{Value, quoted};

/// Each modifier's names and bit. The first name is the one shown, and the bits are XKB's.
const MODIFIERS: [(&[&str], u32); 4] = [
    (&["Ctrl", "Control"], 1 << 2),
    (&["Alt"], 1 << 3),
    (&["Shift"], 1),
    (&["Super", "Win"], 1 << 6),
];

const F1: u32 = 0xffbe;
const FUNCTION_KEYS: u32 = 24;

const NAMED_KEYS: [(&[&str], u32); 18] = [
    (&["Print", "PrintScreen", "PrtSc", "PrtScn"], 0xff61),
    (&["ScrollLock"], 0xff14),
    (&["Pause", "Break"], 0xff13),
    (&["Insert", "Ins"], 0xff63),
    (&["Delete", "Del"], 0xffff),
    (&["Home"], 0xff50),
    (&["End"], 0xff57),
    (&["PageUp", "PgUp"], 0xff55),
    (&["PageDown", "PgDn"], 0xff56),
    (&["Left"], 0xff51),
    (&["Up"], 0xff52),
    (&["Right"], 0xff53),
    (&["Down"], 0xff54),
    (&["Space"], 0x20),
    (&["Tab"], 0xff09),
    (&["Enter", "Return"], 0xff0d),
    (&["Backspace"], 0xff08),
    (&["Escape", "Esc"], 0xff1b),
];

/// The value of `HOTKEY`. It holds `None` if the hotkey is switched off.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hotkey(pub Option<Chord>);

/// A key, and the modifiers that must be held with it.
#[derive(Clone, Debug, PartialEq)]
pub struct Chord {
    /// An XKB modifier mask.
    pub modifiers: u32,
    /// An X keysym. For a letter or digit, this is its lower-case ASCII code.
    pub symbol: u32,
    key_name: String,
}

impl fmt::Display for Chord {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (names, _) in MODIFIERS.iter().filter(|(_, bit)| self.modifiers & bit != 0) {
            write!(out, "{}+", names[0])?;
        }
        out.write_str(&self.key_name)
    }
}

impl Value for Hotkey {
    const PLACEHOLDER: &str = "KEY";

    fn accepts() -> String {
        let named = NAMED_KEYS.map(|(names, _)| names[0]).join(", ");
        format!(
            "none, or a key after any of Ctrl, Alt, Shift and Super, such as F12 or Ctrl+Shift+P; \
             the keys are F1 to F{FUNCTION_KEYS}, A to Z, 0 to 9, {named}"
        )
    }

    fn parse(text: &OsStr) -> Result<Self, String> {
        let text = text.to_string_lossy().replace(|c: char| c.is_whitespace() || c == '_', "");
        if text.eq_ignore_ascii_case("none") {
            return Ok(Self(None));
        }
        let mut words = text.split(['+', '-']);
        let last = words.next_back().unwrap_or_default();
        if last.is_empty() || find(&MODIFIERS, last).is_some() {
            return Err("it doesn't end in a key".into());
        }
        let (key_name, symbol) = key(last).ok_or(format!("{} is not a key", quoted(last)))?;
        let modifiers = words.try_fold(0, |mask, word| match find(&MODIFIERS, word) {
            Some((_, bit)) => Ok(mask | bit),
            None => Err(format!("{} is not a modifier", quoted(word))),
        })?;
        Ok(Self(Some(Chord { modifiers, symbol, key_name })))
    }
}

fn find(table: &[(&[&str], u32)], word: &str) -> Option<(String, u32)> {
    let is_word = |name: &&str| name.eq_ignore_ascii_case(word);
    let (names, value) = table.iter().find(|(names, _)| names.iter().any(is_word))?;
    Some((names[0].into(), *value))
}

fn key(word: &str) -> Option<(String, u32)> {
    let upper = word.to_ascii_uppercase();
    let symbol = match upper.as_bytes() {
        [one] if one.is_ascii_alphanumeric() => one.to_ascii_lowercase().into(),
        [b'F', ..] => F1 + (0..FUNCTION_KEYS).find(|n| upper == format!("F{}", n + 1))?,
        _ => return find(&NAMED_KEYS, word),
    };
    Some((upper, symbol))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Option<(String, u32, u32)>, String> {
        let chord = Hotkey::parse(text.as_ref())?.0;
        Ok(chord.map(|chord| (chord.to_string(), chord.modifiers, chord.symbol)))
    }

    #[test]
    fn case_spaces_and_order_do_not_matter() {
        for text in ["Ctrl+Shift+P", "shift + CONTROL + p", "ctrl-shift-p"] {
            assert_eq!(parse(text), Ok(Some(("Ctrl+Shift+P".into(), 5, 0x70))));
        }
        assert_eq!(parse("f12"), Ok(Some(("F12".into(), 0, 0xffc9))));
        assert_eq!(parse("alt+f"), Ok(Some(("Alt+F".into(), 8, 0x66))));
        assert_eq!(parse("win+7"), Ok(Some(("Super+7".into(), 64, 0x37))));
        assert_eq!(parse("Page up"), Ok(Some(("PageUp".into(), 0, 0xff55))));
        assert_eq!(parse("NONE"), Ok(None));
    }

    #[test]
    fn an_error_names_the_part_that_is_wrong() {
        for (text, cause) in [
            ("F25", "\"F25\" is not a key"),
            ("F0", "\"F0\" is not a key"),
            ("Ctrl+é", "\"é\" is not a key"),
            ("Crtl+P", "\"Crtl\" is not a modifier"),
            ("A+B", "\"A\" is not a modifier"),
            ("Ctrl+", "it doesn't end in a key"),
            ("Ctrl+Shift", "it doesn't end in a key"),
        ] {
            assert_eq!(parse(text), Err(cause.into()));
        }
    }
}
