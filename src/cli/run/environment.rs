//! The variables that put the layer into a program.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use vkshutter::config::Settings;
use vkshutter::os;
use vkshutter::protocol::RUN_VARIABLE;

use crate::library::{self, Library};
use crate::manifest::{LAYER_NAME, RUN_LAYER_NAME};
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
            && (library.exists() || !super::is_bare_name(library))
        {
            program.env(variable, absolute(library)?);
        }
    }
    Ok(())
}

/// Puts the layer above the user's own, so that validation also checks what we add.
///
/// New loaders order layers as `VK_INSTANCE_LAYERS` does, and 1.3.239 as it finds their manifests,
/// so ours comes first in both lists.
pub fn switch_layer_on(folder: &Path, program: &mut Command) -> Result<()> {
    // A loader that is given VK_LAYER_PATH ignores VK_ADD_LAYER_PATH.
    let search_path = if entries("VK_LAYER_PATH").is_empty() {
        program.env_remove("VK_LAYER_PATH");
        "VK_ADD_LAYER_PATH"
    } else {
        "VK_LAYER_PATH"
    };
    program.env(search_path, join(folder.into(), entries(search_path))?);

    // Either of these would bring in an installed layer as well, perhaps of another version.
    let mut layers = entries("VK_INSTANCE_LAYERS");
    layers.retain(|name| name != Path::new(LAYER_NAME));
    program.env_remove("VK_CAPTURE");
    program.env("VK_INSTANCE_LAYERS", join(RUN_LAYER_NAME.into(), layers)?);
    program.env(RUN_VARIABLE, std::process::id().to_string());
    Ok(())
}

/// Has DXVK and vkd3d-proton pass a Direct3D game's labels on to Vulkan.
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

/// Prefers an identical installed library: a program that also switches that on then loads one
/// file, which can tell that it is in the chain twice.
pub fn layer_folder() -> Result<PathBuf> {
    let library = Library::carried()?;
    let installed = library::data_home().ok().filter(|home| library.is_unpacked(home));
    let home = installed.map_or_else(library::cache_home, Ok)?;
    library.unpack(&home)?;
    Ok(library.folder(&home))
}

pub fn entries(variable: &str) -> Vec<PathBuf> {
    let list = env::var_os(variable).unwrap_or_default();
    env::split_paths(&list).filter(|entry| !entry.as_os_str().is_empty()).collect()
}

fn join(ours: PathBuf, mut theirs: Vec<PathBuf>) -> Result<OsString> {
    theirs.retain(|entry| *entry != ours);
    let joined = env::join_paths([&ours].into_iter().chain(&theirs)).ok();
    // Windows lets a list quote an entry that holds its separator, but the loader does not.
    joined.filter(|_| env::split_paths(&ours).count() == 1).ok_or_else(|| {
        Failure::new(format!(
            "the Vulkan loader can't search {}, as it has a {}; set {} to folders without one",
            ours.display(),
            os::linux_or_windows("colon", "semicolon"),
            os::HOME_VARIABLES.join(" and ")
        ))
    })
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
