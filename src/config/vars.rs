//! Reads the settings from environment variables.

use std::ffi::OsString;

use super::text::clean;
use super::value::{Value, parse_default, quoted};
use super::{Hotkey, PREFIX, SETTINGS, Settings};
use crate::os;

/// This variable switches the layer off, however it was switched on.
pub const DISABLE_VARIABLE: &str = "VK_CAPTURE_DISABLE";

/// The default hotkey under Steam, which takes a screenshot on F12.
const STEAM_HOTKEY: &str = "Shift+F12";

/// The settings that an environment holds, with the mistakes in it.
#[derive(Clone, Debug, Default)]
pub struct Parsed {
    /// These hold every good value, even if other values are bad.
    pub settings: Settings,
    pub disabled: bool,
    /// Whether Steam started the program, which changes two defaults.
    pub is_under_steam: bool,
    /// One line for each bad value.
    pub errors: Vec<String>,
    /// One line for each variable that looks like a setting and is none.
    pub warnings: Vec<String>,
}

impl Settings {
    pub fn from_vars(vars: impl IntoIterator<Item = (OsString, OsString)>) -> Parsed {
        let (mut parsed, vars) = (Parsed::default(), Vec::from_iter(vars));
        // Names are compared without case, because Windows doesn't reliably keep it.
        let named = |wanted: &str| vars.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        if let Some(folder) = os::steam::captures_folder(|name| Some(&named(name)?.1)) {
            parsed.is_under_steam = true;
            parsed.settings.dir = folder;
            parsed.settings.hotkey = parse_default::<Hotkey>(STEAM_HOTKEY);
        }
        for (name, text) in vars {
            let name = name.to_string_lossy();
            let upper = name.to_ascii_uppercase();
            let Some(suffix) = upper.strip_prefix(PREFIX) else { continue };
            if clean(&text).is_empty() {
                continue;
            }
            if name == DISABLE_VARIABLE {
                // An unknown value disables the layer too, since whoever set it wants the layer out of the way.
                parsed.disabled = bool::parse(clean(&text)).unwrap_or(true);
            } else if let Some(setting) = SETTINGS.iter().find(|row| row.variable() == name) {
                parsed.errors.extend(setting.apply(&mut parsed.settings, &name, &text).err());
            } else {
                let (name, nearest) = (quoted(&*name), nearest_name(suffix));
                parsed.warnings.push(format!(
                    "{name} is not a setting, and is ignored; the nearest is {PREFIX}{nearest}"
                ));
            }
        }
        parsed
    }
}

fn nearest_name(typed: &str) -> &'static str {
    let disable = &DISABLE_VARIABLE[PREFIX.len()..];
    let likeness = |name| strsim::jaro_winkler(typed, name);
    SETTINGS
        .iter()
        .map(|setting| setting.name)
        .fold(disable, |best, name| if likeness(name) > likeness(best) { name } else { best })
}
