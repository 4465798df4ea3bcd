//! Which program a process runs. Under Wine, that is the Windows executable and not Wine.

use std::fs;
use std::path::{Path, PathBuf};

use super::path_from_bytes;

const WINE: [&str; 4] = ["wine", "wine64", "wine-preloader", "wine64-preloader"];

pub fn executable() -> Option<PathBuf> {
    of_process("self")
}

/// Whether this is one of the programs that Wine or Proton runs beside a game.
pub fn is_system_service() -> bool {
    windows_executable(Path::new("/proc/self")).is_some_and(|path| is_in_windows_folder(&path))
}

pub(super) fn of_process(pid: &str) -> Option<PathBuf> {
    let process = Path::new("/proc").join(pid);
    windows_executable(&process).or_else(|| fs::read_link(process.join("exe")).ok())
}

/// Wine takes itself out of the command line.
fn windows_executable(process: &Path) -> Option<PathBuf> {
    let real = fs::read_link(process.join("exe")).ok()?;
    WINE.iter().find(|name| real.ends_with(name))?;
    let line = fs::read(process.join("cmdline")).ok()?;
    let first = line.split(|&byte| byte == 0).next().filter(|first| !first.is_empty())?;
    let with_slashes = first.iter().map(|&byte| if byte == b'\\' { b'/' } else { byte });
    Some(path_from_bytes(&Vec::from_iter(with_slashes)))
}

fn is_in_windows_folder(path: &Path) -> bool {
    let path = path.to_string_lossy().to_ascii_lowercase();
    // A game's installer or launcher may well run it from there.
    path.starts_with("c:/windows/") && !path.starts_with("c:/windows/temp/")
}
