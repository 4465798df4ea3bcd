//! `vkshutter install` and `vkshutter uninstall` register the layer for this user, and remove it.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{ArgMatches, Command};
use serde::Serialize;
use vkshutter::os;

use crate::library::{self, Library};
use crate::manifest::{self, LAYER_NAME, Manifest, Programs};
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
    let (home, library) = (library::data_home()?, Library::embedded()?);
    if home.to_str().is_none() {
        let (home, variable) =
            (home.display(), os::linux_or_windows("XDG_DATA_HOME", "LOCALAPPDATA"));
        return Err(Failure::new(format!(
            "a manifest can't name {home}, which is not UTF-8; set {variable}"
        )));
    }
    let packaged = packaged_library();
    let mut lines = Vec::new();
    // A second manifest of the same name would only make new loaders warn.
    if let Some(file) = packaged.as_ref().filter(|file| library.is_the_same_as(file)) {
        unregister_all(&home, &mut lines)?;
        lines.push(format!("{LAYER_NAME} is installed for every user: {}", file.display()));
    } else {
        register(&library, &home, &mut lines)?;
        if let Some(other) = packaged {
            output::note(format_args!(
                "warning: a package has installed another version, {}; remove one of the two",
                other.display()
            ));
        }
    }

    output::print_lines(&lines)?;
    output::print_lines(&ways_to_switch_on())?;
    warn_if_loader_ignores_user();
    Ok(ExitCode::SUCCESS)
}

fn register(library: &Library, home: &Path, lines: &mut Vec<String>) -> Result<()> {
    // The library is written before the manifests, so that a program that starts meanwhile always finds a whole
    // layer.
    library.unpack(home)?;
    for programs in Programs::ALL {
        let path = library.path(home, programs).display().to_string();
        for manifest in &manifest::INSTALLED {
            if !library.serves(programs) {
                unregister(manifest, &manifest.path(home, programs), lines)?;
                continue;
            }
            let file = manifest.path(home, programs);
            library::write_whole(&file, manifest.text(programs, &path).as_bytes())?;
            os::register(manifest.kind, &file)
                .map_err(|error| Failure::file("register", &file, error))?;
        }
        lines.extend(library.serves(programs).then(|| format!("Installed {LAYER_NAME}: {path}")));
    }
    for version in fs::read_dir(library::versions_folder(home)).into_iter().flatten().flatten() {
        if version.path() != library.folder(home) {
            // A failure is ignored, because an old version only takes up space.
            let _ = fs::remove_dir_all(version.path());
        }
    }
    Ok(())
}

fn unregister_all(home: &Path, lines: &mut Vec<String>) -> Result<()> {
    for programs in Programs::ALL {
        for manifest in &manifest::INSTALLED {
            unregister(manifest, &manifest.path(home, programs), lines)?;
        }
    }
    Ok(())
}

fn unregister(manifest: &Manifest, file: &Path, lines: &mut Vec<String>) -> Result<()> {
    os::unregister(manifest.kind, file)
        .map_err(|error| Failure::file("unregister", file, error))?;
    report_removal(file, fs::remove_file(file), lines)
}

fn report_removal(path: &Path, outcome: io::Result<()>, lines: &mut Vec<String>) -> Result<()> {
    match outcome {
        Ok(()) => lines.push(format!("Removed {}", path.display())),
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => return Err(Failure::file("remove", path, error)),
    }
    Ok(())
}

/// Returns the library that a system package has registered for every user.
fn packaged_library() -> Option<PathBuf> {
    manifest::INSTALLED[0].installed_library(os::SYSTEM_DATA_HOME?.as_ref(), Programs::Native)
}

pub fn uninstall(_: &ArgMatches) -> Result<ExitCode> {
    let home = library::data_home()?;
    let mut lines = Vec::new();
    unregister_all(&home, &mut lines)?;
    for home in [home].into_iter().chain(library::cache_home()) {
        let versions = library::versions_folder(&home);
        report_removal(&versions, fs::remove_dir_all(&versions), &mut lines)?;
        // This fails, as it should, if the user keeps something else in the folder.
        let _ = versions.parent().map(fs::remove_dir);
    }

    if let Some(file) = packaged_library() {
        lines.push(format!("{} stays; remove the package that it belongs to.", file.display()));
    } else if lines.is_empty() {
        lines.push("The layer is not installed; there was nothing to remove.".into());
    }
    output::print_lines(&lines)?;
    Ok(ExitCode::SUCCESS)
}

/// How the installed layer compares with the one that this command embeds.
#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum State {
    Installed { library: String },
    OtherVersion { library: String },
    Broken,
    NotInstalled,
}

pub fn state() -> State {
    let own = library::data_home().ok().and_then(|home| users_state(&home));
    own.or_else(packaged_state).unwrap_or(State::NotInstalled)
}

fn users_state(home: &Path) -> Option<State> {
    let path_of = |manifest: &Manifest| manifest.path(home, Programs::Native);
    manifest::INSTALLED.iter().find(|manifest| path_of(manifest).exists())?;
    if !manifest::INSTALLED.iter().all(|file| os::is_registered(file.kind, &path_of(file))) {
        return Some(State::Broken);
    }
    let [explicit, implicit] =
        manifest::INSTALLED.map(|file| file.installed_library(home, Programs::Native));
    let whole = |path: &PathBuf| path.is_file() && Some(path) == implicit.as_ref();
    let Some(path) = explicit.filter(whole) else { return Some(State::Broken) };

    let library = path.display().to_string();
    Some(match Library::embedded().ok().filter(|ours| ours.path(home, Programs::Native) == path) {
        Some(ours) if ours.is_unpacked(home) => State::Installed { library },
        Some(_) => State::Broken,
        None => State::OtherVersion { library },
    })
}

fn packaged_state() -> Option<State> {
    let path = packaged_library()?;
    let library = path.display().to_string();
    Some(match Library::embedded().is_ok_and(|ours| ours.is_the_same_as(&path)) {
        true => State::Installed { library },
        false => State::OtherVersion { library },
    })
}
