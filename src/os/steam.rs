//! Names the capture folder of a game that Steam starts, and recognises the helper programs beside it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// Steam sets at least one of these, and sets 0 for a game that isn't from its store.
const IDS: [&str; 3] = ["SteamAppId", "STEAM_COMPAT_APP_ID", "SteamGameId"];
const INSTALL_FOLDER: &str = "STEAM_COMPAT_INSTALL_PATH";
const MAX_NAME_BYTES: usize = 160;

/// Parts of the names, in lower case, of programs that draw beside a game.
const HELPERS: [&str; 13] = [
    "crashhandler",
    "crashpad",
    "crashreport",
    "d3ddriverquery",
    "fossilize",
    "gamescope",
    "iscriptevaluator",
    "launcher",
    "mangoapp",
    "qtwebengineprocess",
    "webhelper",
    "webview2",
    "xalia",
];

/// Returns `~/vkshutter/<game>`, or `None` if these are not the variables of a game that Steam started.
pub fn captures_folder<'a>(variable: impl Fn(&str) -> Option<&'a OsString>) -> Option<PathBuf> {
    let ids = Vec::from_iter(IDS.into_iter().filter_map(&variable).filter(|id| !id.is_empty()));
    if ids.is_empty() {
        return None;
    }
    let installed_as = variable(INSTALL_FOLDER).and_then(|folder| Path::new(folder).file_name());
    let names =
        installed_as.into_iter().chain(ids.into_iter().filter(|id| *id != "0").map(|id| &**id));
    let game = names.map(plain_name).find(|name| !name.is_empty()).unwrap_or("game".into());
    Some(std::env::home_dir().unwrap_or_default().join("vkshutter").join(game))
}

/// Returns a name that is one visible folder on any system, and that fits in a list of paths.
fn plain_name(text: &OsStr) -> String {
    let is_special = |c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c);
    let name = text.to_string_lossy().replace(is_special, "_");
    name[..name.floor_char_boundary(MAX_NAME_BYTES)].trim_matches(['.', ' ']).into()
}

pub fn is_named_like_a_helper(executable: &str) -> bool {
    let name = executable.to_ascii_lowercase();
    HELPERS.iter().any(|part| name.contains(part))
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    fn game(variables: &[(&str, &str)]) -> Option<String> {
        let all: HashMap<_, OsString> = variables.iter().map(|&(k, v)| (k, v.into())).collect();
        let folder = captures_folder(|name| all.get(name))?;
        let parent = std::env::home_dir().unwrap().join("vkshutter");
        Some(folder.strip_prefix(parent).unwrap().display().to_string())
    }

    #[test]
    fn a_game_is_named_by_its_folder_or_else_by_its_number() {
        let installed = (INSTALL_FOLDER, "/games/steamapps/common/Half-Life 2/");
        assert_eq!(game(&[installed, ("SteamAppId", "220")]).unwrap(), "Half-Life 2");
        assert_eq!(game(&[("SteamAppId", "220")]).unwrap(), "220");
        assert_eq!(game(&[("STEAM_COMPAT_APP_ID", "0"), ("SteamGameId", "97")]).unwrap(), "97");
        assert_eq!(game(&[("STEAM_COMPAT_APP_ID", "0")]).unwrap(), "game");
        assert_eq!(game(&[installed, ("SteamAppId", "")]), None);
    }

    #[test]
    fn a_games_name_is_never_a_path() {
        for (id, name) in [
            ("../../x", "_.._x"),
            ("/etc", "_etc"),
            ("..", "game"),
            (r"C:\a", "C__a"),
            ("a\n", "a_"),
        ] {
            assert_eq!(game(&[("SteamAppId", id), (INSTALL_FOLDER, "/games/..")]).unwrap(), name);
        }
        assert_eq!(game(&[("SteamAppId", &"é".repeat(200))]).unwrap().len(), MAX_NAME_BYTES);
    }
}
