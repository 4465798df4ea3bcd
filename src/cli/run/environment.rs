//! The variables that put the layer into a program.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use vkshutter::config::Settings;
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
pub fn switch_layer_on(program: &mut Command) -> Result<()> {
    // A loader that is given VK_LAYER_PATH ignores VK_ADD_LAYER_PATH.
    let search_path = if entries("VK_LAYER_PATH").is_empty() {
        program.env_remove("VK_LAYER_PATH");
        "VK_ADD_LAYER_PATH"
    } else {
        "VK_LAYER_PATH"
    };
    program.env(search_path, join(layer_folder()?, entries(search_path))?);

    // Either of these would bring in an installed layer as well, perhaps of another version.
    let mut layers = entries("VK_INSTANCE_LAYERS");
    layers.retain(|name| name != Path::new(LAYER_NAME));
    program.env_remove("VK_CAPTURE");
    program.env("VK_INSTANCE_LAYERS", join(RUN_LAYER_NAME.into(), layers)?);
    program.env(RUN_VARIABLE, std::process::id().to_string());
    Ok(())
}

/// Prefers an identical installed library: a program that also switches that on then loads one
/// file, which can tell that it is in the chain twice.
fn layer_folder() -> Result<PathBuf> {
    let library = Library::carried()?;
    let installed = library::data_home().ok().filter(|home| library.is_unpacked(home));
    let home = installed.map_or_else(library::cache_home, Ok)?;
    library.unpack(&home)?;
    Ok(library.folder(&home))
}

fn entries(variable: &str) -> Vec<PathBuf> {
    let list = env::var_os(variable).unwrap_or_default();
    env::split_paths(&list).filter(|entry| !entry.as_os_str().is_empty()).collect()
}

fn join(ours: PathBuf, mut theirs: Vec<PathBuf>) -> Result<OsString> {
    theirs.retain(|entry| *entry != ours);
    env::join_paths([&ours].into_iter().chain(&theirs)).map_err(|_| {
        Failure::new(format!(
            "the Vulkan loader can't search {}, as it has a colon; \
             set XDG_CACHE_HOME and XDG_DATA_HOME to folders without one",
            ours.display()
        ))
    })
}
