//! Sets the program's variables, other than those that load the layer.

use std::env;
use std::path::{self, Path};
use std::process::Command;

use vkshutter::config::Settings;
use vkshutter::engines::ENGINES;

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

/// Has the engines that read a variable for it give what these settings need, such as their labels.
pub fn prepare_engines(settings: &Settings, program: &mut Command) {
    for variable in ENGINES.iter().filter_map(|engine| engine.variable.as_ref()) {
        let value = variable.value(settings, env::var_os(variable.name));
        program.envs(value.map(|value| (variable.name, value)));
    }
}
