//! Sets the program's variables, other than those that load the layer.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path};
use std::process::Command;

use vkshutter::config::Settings;

use crate::loading::is_bare_name;
use crate::output::{Failure, Result};

/// Makes paths absolute, since a launcher may change folder before it starts the game.
pub fn pin_paths(settings: &mut Settings, program: &mut Command) -> Result<()> {
    let absolute =
        |path: &Path| path::absolute(path).map_err(|e| Failure::file("resolve", path, e));
    settings.dir = absolute(&settings.dir)?;
    program.env("VK_CAPTURE_DIR", &settings.dir);
    let libraries = [
        ("VK_CAPTURE_RENDERDOC_LIB", &settings.renderdoc_lib),
        ("VK_CAPTURE_DEVDRIVER_LIB", &settings.devdriver_lib),
        ("VK_CAPTURE_GPA_LIB", &settings.gpa_lib),
        ("VK_CAPTURE_CUPTI_LIB", &settings.cupti_lib),
    ];
    for (variable, library) in libraries {
        if let Some(library) = library
            && (library.exists() || !is_bare_name(library))
        {
            program.env(variable, absolute(library)?);
        }
    }
    Ok(())
}

/// Makes DXVK and vkd3d-proton pass a Direct3D game's labels on to Vulkan.
pub fn switch_labels_on(program: &mut Command) {
    program.envs(label_variables(env::var_os));
}

fn label_variables(
    get: impl Fn(&'static str) -> Option<OsString>,
) -> Vec<(&'static str, OsString)> {
    let mut variables = Vec::new();
    // DXVK compares the whole value, so a word added to the user's would switch both off.
    if get("DXVK_DEBUG").is_none_or(|mode| mode.is_empty()) {
        variables.push(("DXVK_DEBUG", "markers".into()));
    }
    let mut options = get("VKD3D_CONFIG").unwrap_or_default();
    if !options.to_string_lossy().split([',', ';']).any(|option| option == "debug_utils") {
        options.push(if options.is_empty() { "debug_utils" } else { ",debug_utils" });
        variables.push(("VKD3D_CONFIG", options));
    }
    variables
}

#[cfg(test)]
mod tests {
    use super::*;

    fn added(users: &[(&str, &str)]) -> Vec<String> {
        let get = |name| users.iter().find(|one| one.0 == name).map(|one| one.1.into());
        let variables = label_variables(get).into_iter();
        variables.map(|(name, value)| format!("{name}={}", value.display())).collect()
    }

    #[test]
    fn direct3d_labels_are_switched_on_and_the_users_own_choices_stay() {
        let both = ["DXVK_DEBUG=markers", "VKD3D_CONFIG=debug_utils"];
        assert_eq!(added(&[]), both);
        assert_eq!(added(&[("DXVK_DEBUG", ""), ("VKD3D_CONFIG", "")]), both);
        assert_eq!(
            added(&[("DXVK_DEBUG", "hang"), ("VKD3D_CONFIG", "dxr;no_debug_utils")]),
            ["VKD3D_CONFIG=dxr;no_debug_utils,debug_utils"]
        );
        assert_eq!(added(&[("VKD3D_CONFIG", "dxr;debug_utils")]), both[..1]);
    }
}
