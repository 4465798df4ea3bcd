//! The user's folders, and the user's part of the registry, where the Vulkan loader finds layers.

use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::{env, io};

use windows_sys::Win32::Foundation::{ERROR_FILE_NOT_FOUND, ERROR_SUCCESS};
use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;
use windows_sys::Win32::System::Registry::{
    HKEY_CURRENT_USER, REG_DWORD, RRF_RT_REG_DWORD, RegDeleteKeyValueW, RegGetValueW,
    RegSetKeyValueW,
};

use super::library::{MAX_PATH_LENGTH, path_from_units};
use super::token::Token;
use super::win32::wide;
use crate::os::LayerKind;

/// The variables that move [`cache_home`] and [`data_home`].
pub const HOME_VARIABLES: &[&str] = &["LOCALAPPDATA"];
/// The loader ignores a manifest whose value is anything else.
const ENABLED: u32 = 0;

pub fn data_home() -> Result<PathBuf, String> {
    let named = env::var_os("LOCALAPPDATA").map(PathBuf::from).filter(|path| path.is_absolute());
    // Taking it apart turns any `/` into `\`, which alone the loader knows.
    let home = named.map(|path| path.components().collect());
    home.ok_or("there is no folder for this user's data; set LOCALAPPDATA".into())
}

pub fn cache_home() -> Result<PathBuf, String> {
    data_home()
}

/// Windows has no `~user`.
pub fn home_of(_user: &str) -> Option<PathBuf> {
    None
}

/// Returns the folders for a file that several processes map, best first.
pub fn shared_memory_folders() -> Vec<PathBuf> {
    vec![env::temp_dir()]
}

/// Returns the current directory, since Windows doesn't keep the one that the program started in.
pub fn start_directory() -> PathBuf {
    env::current_dir().unwrap_or_default()
}

pub fn manifest_path(data_home: &Path, _: LayerKind, file_name: &str) -> PathBuf {
    data_home.join("vkshutter").join(file_name)
}

pub fn register(kind: LayerKind, manifest: &Path) -> io::Result<()> {
    let name = ascii_path(manifest).ok_or_else(|| {
        io::Error::other(
            "the Vulkan loader reads only ASCII paths from the registry, and this one has no short form; set \
             LOCALAPPDATA to an ASCII folder for the install, or use `vkshutter run`, which needs none",
        )
    })?;
    let (key, name, value) = (key(kind), wide(name), ENABLED);
    let value = (&raw const value).cast();
    // SAFETY: the strings are terminated, and the value has the size given.
    outcome(unsafe {
        RegSetKeyValueW(HKEY_CURRENT_USER, key.as_ptr(), name.as_ptr(), REG_DWORD, value, 4)
    })
}

pub fn unregister(kind: LayerKind, manifest: &Path) -> io::Result<()> {
    // An older version may have registered the long form.
    [ascii_path(manifest).as_deref(), Some(manifest)].into_iter().flatten().try_for_each(|path| {
        let (key, name) = (key(kind), wide(path));
        // SAFETY: the strings are terminated.
        match unsafe { RegDeleteKeyValueW(HKEY_CURRENT_USER, key.as_ptr(), name.as_ptr()) } {
            ERROR_FILE_NOT_FOUND => Ok(()),
            status => outcome(status),
        }
    })
}

/// Returns the path with short names as far as it is not ASCII. The rest stays, since the loader needs the `.json`.
fn ascii_path(path: &Path) -> Option<PathBuf> {
    let is_foreign = |folder: &&Path| folder.file_name().is_some_and(|name| !name.is_ascii());
    let Some(folder) = path.ancestors().find(is_foreign) else { return Some(path.into()) };
    let (long, mut short) = (wide(folder), vec![0; MAX_PATH_LENGTH]);
    // SAFETY: the path is terminated, and the buffer has the size given.
    let length =
        unsafe { GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), short.len() as u32) };
    let short = path_from_units(short.get(..length as usize).filter(|_| length > 0)?);
    Some(short.join(path.strip_prefix(folder).ok()?)).filter(|whole| whole.as_os_str().is_ascii())
}

pub fn is_registered(kind: LayerKind, manifest: &Path) -> bool {
    let Some(manifest) = ascii_path(manifest) else { return false };
    let (key, name, mut value, mut size) = (key(kind), wide(manifest), !ENABLED, 4);
    let (key, name, place) = (key.as_ptr(), name.as_ptr(), (&raw mut value).cast());
    // SAFETY: the strings are terminated, and the value has the size given.
    let status = unsafe {
        RegGetValueW(HKEY_CURRENT_USER, key, name, RRF_RT_REG_DWORD, null_mut(), place, &mut size)
    };
    status == ERROR_SUCCESS && value == ENABLED
}

/// Returns why the programs that this process starts won't find a layer of the user's.
pub fn why_loader_ignores_user() -> Option<&'static str> {
    Token::ours().and_then(|token| token.is_elevated()).unwrap_or(false).then_some(
        "the Vulkan loader ignores a user's layers in programs that run as administrator, as those \
         started from this prompt do; start the program from an ordinary prompt",
    )
}

fn key(kind: LayerKind) -> Vec<u16> {
    wide(match kind {
        LayerKind::Explicit => r"SOFTWARE\Khronos\Vulkan\ExplicitLayers",
        LayerKind::Implicit => r"SOFTWARE\Khronos\Vulkan\ImplicitLayers",
    })
}

fn outcome(status: u32) -> io::Result<()> {
    match status {
        ERROR_SUCCESS => Ok(()),
        _ => Err(io::Error::from_raw_os_error(status.cast_signed())),
    }
}
