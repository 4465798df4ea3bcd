//! Supports `run` as a launch option in Steam, where nobody sees standard error and the game is in a container.

use std::fmt::Display;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use vkshutter::config::{LogLevel, Parsed, Settings};
use vkshutter::os::log_file;

use crate::loading::entries;
use crate::output::{self, printable};

/// Makes Steam's container share the layer's folder and the captures' folder, which it might otherwise leave out.
pub fn share_folders(layer: &Path, captures: &Path, program: &mut Command) {
    // Only a folder that exists can be shared. If it can't be created, the layer reports that later.
    let _ = fs::create_dir_all(captures);
    let lists =
        [("PRESSURE_VESSEL_FILESYSTEMS_RO", layer), ("PRESSURE_VESSEL_FILESYSTEMS_RW", captures)];
    for (list, folder) in lists {
        // A name with a colon can't be listed, but under the home folder it is shared all the same.
        if let Ok(joined) = env::join_paths(entries(list).into_iter().chain([folder.into()])) {
            program.env(list, joined);
        }
    }
}

pub fn open_log(parsed: &Parsed) {
    if parsed.is_under_steam && !parsed.disabled && parsed.settings.log != LogLevel::Off {
        log_file::keep_in(&parsed.settings.dir);
    }
}

/// Writes a line to both standard error and the log file.
pub fn note(message: impl Display) {
    log_file::add(&printable(&message.to_string()));
    output::note(message);
}

pub fn log_error(message: &str) {
    log_file::add(&format!("error: {}", printable(message)));
}

/// Logs a usage error. A mistake in the launch options would otherwise show only as a game that doesn't start.
pub fn log_bad_usage(message: &str) {
    open_log(&Settings::from_vars(env::vars_os()));
    message
        .lines()
        .filter(|line| !line.is_empty())
        .for_each(|line| log_file::add(&printable(line)));
}
