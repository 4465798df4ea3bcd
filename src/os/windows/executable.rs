//! Finds the executable that this process runs.

use std::env;
use std::path::PathBuf;

pub fn executable() -> Option<PathBuf> {
    env::current_exe().ok()
}

/// Returns the paths by which the program was started, which may be those of links to its executable.
pub fn invoked_as() -> Vec<PathBuf> {
    env::args_os().take(1).map(PathBuf::from).collect()
}
