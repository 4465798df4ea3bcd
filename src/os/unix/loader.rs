//! Where the Vulkan loader looks for its files, and what on this system keeps a layer from it.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rustix::fs::{StatVfsMountFlags, getxattr_query, statvfs};
use rustix::process::{getgid, getuid};

const DEFAULT_CONFIG_DIRS: &str = "/etc/xdg";
const DEFAULT_DATA_DIRS: &str = "/usr/local/share:/usr/share";

/// Returns the name and the value of a search path variable. The loader finds `vulkan/implicit_layer.d` in a
/// folder that is appended to it.
///
/// The end of `XDG_DATA_DIRS` is searched last, so the layer lies where the first explicit one would.
/// An unset `XDG_DATA_DIRS` stays unset, since a loader may have been built to find its drivers in other
/// folders than the default ones.
pub fn implicit_search_list() -> Option<(&'static str, OsString)> {
    let data = value("XDG_DATA_DIRS").map(|list| ("XDG_DATA_DIRS", list));
    data.or(Some((
        "XDG_CONFIG_DIRS",
        value("XDG_CONFIG_DIRS").unwrap_or(DEFAULT_CONFIG_DIRS.into()),
    )))
}

/// Returns the `vk_loader_settings.json` that the loader reads, which is the first that it finds.
pub fn settings_file() -> Option<PathBuf> {
    let name = "vulkan/loader_settings.d/vk_loader_settings.json";
    search_folders().into_iter().map(|folder| folder.join(name)).find(|file| file.exists())
}

pub fn implicit_manifests() -> Vec<PathBuf> {
    let folders = search_folders().into_iter().map(|folder| folder.join("vulkan/implicit_layer.d"));
    let files = folders.flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    files.filter(|file| file.extension().is_some_and(|extension| extension == "json")).collect()
}

fn search_folders() -> Vec<PathBuf> {
    let under_home = |name| Some(PathBuf::from(value("HOME")?).join(name).into());
    let lists = [
        value("XDG_CONFIG_HOME"),
        value("XDG_DATA_HOME"),
        under_home(".config").filter(|_| value("XDG_CONFIG_HOME").is_none()),
        under_home(".local/share").filter(|_| value("XDG_DATA_HOME").is_none()),
        value("XDG_CONFIG_DIRS").or(Some(DEFAULT_CONFIG_DIRS.into())),
        Some("/etc".into()),
        value("XDG_DATA_DIRS").or(Some(DEFAULT_DATA_DIRS.into())),
    ];
    lists.iter().flatten().flat_map(env::split_paths).collect()
}

fn value(variable: &str) -> Option<OsString> {
    env::var_os(variable).filter(|value| !value.is_empty())
}

/// Returns whether the path, which need not exist yet, is on a file system that is mounted `noexec`.
pub fn forbids_execution(path: &Path) -> bool {
    let file_system = path.ancestors().find_map(|path| statvfs(path).ok());
    file_system.is_some_and(|found| found.f_flag.contains(StatVfsMountFlags::NOEXEC))
}

/// Returns whether the program starts with more rights than its user has. The loader then ignores the variables
/// that name folders.
pub fn gains_privileges(program: &Path) -> bool {
    let Ok(file) = program.metadata() else { return false };
    let (user, group) = (getuid().as_raw(), getgid().as_raw());
    let capability_bytes = getxattr_query(program, c"security.capability").unwrap_or(0);
    file.mode() & libc::S_ISUID != 0 && file.uid() != user
        || file.mode() & libc::S_ISGID != 0 && file.gid() != group
        || capability_bytes > 0 && user != 0
}
