//! The directory that the program started in, which games often leave before they use Vulkan.
//!
//! The kernel doesn't keep it. A shell puts it in `PWD`, but a launcher that sets its child's
//! directory passes on its own `PWD` unchanged. So `PWD` is believed only with evidence.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};

use super::executable::{exec_path, real_executable};

/// Shells, which keep `PWD` right. The names have no version number.
const SHELLS: [&str; 14] = [
    "ash", "bash", "busybox", "csh", "dash", "elvish", "fish", "ksh", "mksh", "nu", "pwsh", "sh",
    "tcsh", "zsh",
];
/// Commands that stay between a shell and a program, and start the program where they are.
const WRAPPERS: [&str; 11] = [
    "coreutils",
    "flock",
    "gdb",
    "hyperfine",
    "lldb-server",
    "ltrace",
    "perf",
    "strace",
    "time",
    "timeout",
    "xargs",
];

pub fn start_directory() -> PathBuf {
    let current = env::current_dir().unwrap_or_default();
    let pwd = env::var_os("PWD").map(PathBuf::from).filter(|pwd| pwd.is_absolute() && pwd.is_dir());
    pwd.filter(|pwd| started_in(pwd, &current)).unwrap_or(current)
}

fn started_in(pwd: &Path, current: &Path) -> bool {
    // A path such as `./game` led to the program from the directory that it started in.
    let relative = exec_path().filter(|path| path.is_relative());
    match relative.map(|path| [pwd, current].map(|directory| directory.join(&path).is_file())) {
        Some([false, _]) => false,
        Some([true, false]) => true,
        Some([true, true]) | None => parent_confirms(pwd),
    }
}

fn parent_confirms(pwd: &Path) -> bool {
    let parent = PathBuf::from(format!("/proc/{}", parent_id()));
    let executable = real_executable(&parent).unwrap_or_default();
    let name = executable.file_name().unwrap_or_default().to_string_lossy();
    let name = name.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
    let is_in = |directory: &Path| is_same_file(&parent.join("cwd"), directory);
    if SHELLS.contains(&name) {
        // After `(cd bin && game)`, the parent is still in the directory before.
        is_in(pwd) || env::var_os("OLDPWD").is_some_and(|before| is_in(before.as_ref()))
    } else {
        WRAPPERS.contains(&name) && is_in(pwd)
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    identity(one).is_some_and(|one| Some(one) == identity(other))
}
