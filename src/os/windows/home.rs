//! The user's folders, and the user's part of the registry, where the Vulkan loader finds layers.

use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::{env, io};

use windows_sys::Win32::Foundation::{ERROR_FILE_NOT_FOUND, ERROR_SUCCESS};
use windows_sys::Win32::System::Registry::{
    HKEY_CURRENT_USER, REG_DWORD, RRF_RT_REG_DWORD, RegDeleteKeyValueW, RegGetValueW,
    RegSetKeyValueW,
};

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
    let (key, name, value) = (key(kind), wide(manifest), ENABLED);
    let value = (&raw const value).cast();
    // SAFETY: the strings are terminated, and the value has the size given.
    outcome(unsafe {
        RegSetKeyValueW(HKEY_CURRENT_USER, key.as_ptr(), name.as_ptr(), REG_DWORD, value, 4)
    })
}

pub fn unregister(kind: LayerKind, manifest: &Path) -> io::Result<()> {
    let (key, name) = (key(kind), wide(manifest));
    // SAFETY: the strings are terminated.
    match unsafe { RegDeleteKeyValueW(HKEY_CURRENT_USER, key.as_ptr(), name.as_ptr()) } {
        ERROR_FILE_NOT_FOUND => Ok(()),
        status => outcome(status),
    }
}

pub fn is_registered(kind: LayerKind, manifest: &Path) -> bool {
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
