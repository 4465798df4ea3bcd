//! `vkshutter install` and `vkshutter uninstall`.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{ArgMatches, Command};
use serde::Serialize;
use vkshutter::os;

use crate::library::{self, Library};
use crate::manifest::{self, LAYER_NAME};
use crate::output::{self, Failure, Result};

pub fn install_command() -> Command {
    Command::new("install")
        .about(os::linux_or_windows(
            "Register the layer for this user, under $XDG_DATA_HOME",
            "Register the layer for this user, under %LOCALAPPDATA% and HKEY_CURRENT_USER",
        ))
        .after_help(ways_to_switch_on().join("\n"))
}

pub fn uninstall_command() -> Command {
    Command::new("uninstall").about("Remove the layer for this user; captures stay")
}

fn ways_to_switch_on() -> [String; 3] {
    let way = |variable: &str| {
        let shell = format!("  {variable} VK_CAPTURE_FRAME=100 ./game");
        let cmd = format!(r#"  set "{variable}" && set "VK_CAPTURE_FRAME=100" && game.exe"#);
        os::linux_or_windows(&shell, &cmd).clone()
    };
    [
        "The layer stays off until a program is started in one of these ways:".into(),
        way("VK_CAPTURE=1"),
        way(&format!("VK_INSTANCE_LAYERS={LAYER_NAME}")),
    ]
}

pub fn warn_if_loader_ignores_user() {
    if let Some(why) = os::why_loader_ignores_user() {
        output::note(format_args!("warning: {why}"));
    }
}

pub fn install(_: &ArgMatches) -> Result<ExitCode> {
    let (home, library) = (library::data_home()?, Library::carried()?);
    let path = library.path(&home);
    let path = path.to_str().ok_or_else(|| {
        let (home, variable) =
            (home.display(), os::linux_or_windows("XDG_DATA_HOME", "LOCALAPPDATA"));
        Failure::new(format!("a manifest can't name {home}, which is not UTF-8; set {variable}"))
    })?;

    // In this order, a program that starts meanwhile always finds a whole layer.
    library.unpack(&home)?;
    for manifest in &manifest::INSTALLED {
        let file = manifest.path(&home);
        library::write_whole(&file, manifest.text(path).as_bytes())?;
        os::register(manifest.kind, &file)
            .map_err(|error| Failure::file("register", &file, error))?;
    }
    for version in fs::read_dir(library::versions_folder(&home)).into_iter().flatten().flatten() {
        if version.path() != library.folder(&home) {
            // What can't be removed only takes up space.
            let _ = fs::remove_dir_all(version.path());
        }
    }

    output::print_lines(&[format!("Installed {LAYER_NAME}: {path}")])?;
    output::print_lines(&ways_to_switch_on())?;
    warn_if_loader_ignores_user();
    Ok(ExitCode::SUCCESS)
}

pub fn uninstall(_: &ArgMatches) -> Result<ExitCode> {
    let home = library::data_home()?;
    let mut lines = Vec::new();
    let mut remove = |path: &Path, how: fn(&Path) -> io::Result<()>| match how(path) {
        Ok(()) => {
            lines.push(format!("Removed {}", path.display()));
            Ok(())
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(Failure::file("remove", path, error)),
    };

    for manifest in &manifest::INSTALLED {
        let file = manifest.path(&home);
        os::unregister(manifest.kind, &file)
            .map_err(|error| Failure::file("unregister", &file, error))?;
        remove(&file, |path| fs::remove_file(path))?;
    }
    for home in [home].into_iter().chain(library::cache_home()) {
        let versions = library::versions_folder(&home);
        remove(&versions, |path| fs::remove_dir_all(path))?;
        // Fails, as it should, if the user keeps something there.
        let _ = versions.parent().map(fs::remove_dir);
    }

    if lines.is_empty() {
        lines.push("The layer is not installed; there was nothing to remove.".into());
    }
    output::print_lines(&lines)?;
    Ok(ExitCode::SUCCESS)
}

/// How what is registered compares with the layer that this command carries.
#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum State {
    Installed { library: String },
    OtherVersion { library: String },
    Broken,
    NotInstalled,
}

pub fn state() -> State {
    let Ok(home) = library::data_home() else { return State::NotInstalled };
    if !manifest::INSTALLED.iter().any(|manifest| manifest.path(&home).exists()) {
        return State::NotInstalled;
    }
    if !manifest::INSTALLED.iter().all(|file| os::is_registered(file.kind, &file.path(&home))) {
        return State::Broken;
    }
    let [explicit, implicit] = manifest::INSTALLED.map(|file| file.installed_library(&home));
    let whole = |path: &PathBuf| path.is_file() && Some(path) == implicit.as_ref();
    let Some(path) = explicit.filter(whole) else { return State::Broken };

    let library = path.display().to_string();
    match Library::carried().ok().filter(|ours| ours.path(&home) == path) {
        Some(ours) if ours.is_unpacked(&home) => State::Installed { library },
        Some(_) => State::Broken,
        None => State::OtherVersion { library },
    }
}
