//! Helpers for search paths such as `PATH`.

use std::env;
use std::path::{Path, PathBuf};

/// Returns the non-empty entries of a variable that holds a list like `PATH`.
pub fn entries(variable: &str) -> Vec<PathBuf> {
    let list = env::var_os(variable).unwrap_or_default();
    env::split_paths(&list).filter(|entry| !entry.as_os_str().is_empty()).collect()
}

/// Returns whether the system looks this name up in a search path.
pub fn is_bare_name(path: &Path) -> bool {
    path.parent() == Some(Path::new(""))
}
