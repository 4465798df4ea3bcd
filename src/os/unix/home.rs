//! The user's folders. The Vulkan loader finds a layer by where its manifest lies in them.

use std::ffi::{CStr, CString};
use std::fs::Permissions;
use std::mem::MaybeUninit;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, io, ptr};

use crate::os::LayerKind;

/// The variables that move [`cache_home`] and [`data_home`].
pub const HOME_VARIABLES: &[&str] = &["XDG_CACHE_HOME", "XDG_DATA_HOME"];

/// The folder in which a package registers the layer for every user.
pub const SYSTEM_DATA_HOME: Option<&str> = Some("/usr/share");

pub fn data_home() -> Result<PathBuf, String> {
    user_folder("XDG_DATA_HOME", ".local/share")
}

pub fn cache_home() -> Result<PathBuf, String> {
    user_folder("XDG_CACHE_HOME", ".cache")
}

fn user_folder(variable: &str, under_home: &str) -> Result<PathBuf, String> {
    // The XDG specification has relative paths ignored.
    let chosen = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    chosen
        .or_else(|| Some(env::home_dir().filter(|home| home.is_absolute())?.join(under_home)))
        .ok_or_else(|| format!("there is no home folder; set HOME or {variable}"))
}

/// Returns the home folder of the user with this name, if there is one.
pub fn home_of(user: &str) -> Option<PathBuf> {
    let name = CString::new(user).ok()?;
    let (mut entry, mut strings, mut found) =
        (MaybeUninit::uninit(), vec![0; 16 << 10], ptr::null_mut());
    // SAFETY: the buffer has the length given. `found` is null, or points to the filled-in entry,
    // whose strings lie in the buffer.
    unsafe {
        libc::getpwnam_r(
            name.as_ptr(),
            entry.as_mut_ptr(),
            strings.as_mut_ptr(),
            strings.len(),
            &mut found,
        );
        let home = found.as_ref().map(|entry| entry.pw_dir).filter(|home| !home.is_null())?;
        Some(super::path_from_bytes(CStr::from_ptr(home).to_bytes()))
    }
}

/// Returns the folders for a file that several processes map, best first. Memory comes first, because a store
/// to a page that has a disk behind it can wait for that disk.
pub fn shared_memory_folders() -> Vec<PathBuf> {
    vec!["/dev/shm".into(), env::temp_dir()]
}

/// Lets every user read the file. Only its owner could otherwise read a temporary file.
pub fn share_for_reading<'a, 'b, 'c>(
    file: &'a mut tempfile::Builder<'b, 'c>,
) -> &'a mut tempfile::Builder<'b, 'c> {
    file.permissions(Permissions::from_mode(0o644))
}

pub fn manifest_path(data_home: &Path, kind: LayerKind, file_name: &str) -> PathBuf {
    let folder = match kind {
        LayerKind::Explicit => "vulkan/explicit_layer.d",
        LayerKind::Implicit => "vulkan/implicit_layer.d",
    };
    data_home.join(folder).join(file_name)
}

/// Does nothing, since a manifest is registered by the folder that it lies in.
pub fn register(_: LayerKind, _manifest: &Path) -> io::Result<()> {
    Ok(())
}

pub fn unregister(_: LayerKind, _manifest: &Path) -> io::Result<()> {
    Ok(())
}

pub fn is_registered(_: LayerKind, manifest: &Path) -> bool {
    manifest.exists()
}

/// Returns why the programs that this process starts won't find a layer of the user's.
pub fn why_loader_ignores_user() -> Option<&'static str> {
    None
}
