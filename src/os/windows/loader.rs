//! Where the Vulkan loader looks for its files, and what on this system keeps a layer from it.

use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::ERROR_SUCCESS;
use windows_sys::Win32::System::Registry::{
    HKEY, HKEY_CURRENT_USER, HKEY_LOCAL_MACHINE, KEY_QUERY_VALUE, RegCloseKey, RegEnumValueW,
    RegOpenKeyExW,
};

use super::win32::wide;

/// The longest name that a registry value can have, with its terminator.
const MAX_NAME_CHARS: usize = 16_384;

/// Returns `None`, since the only such variable, `VK_ADD_IMPLICIT_LAYER_PATH`, would move the layer above every
/// overlay.
pub fn implicit_search_list() -> Option<(&'static str, OsString)> {
    None
}

/// Returns the `vk_loader_settings.json` that the loader reads, which is the first that it finds.
pub fn settings_file() -> Option<PathBuf> {
    let mut files = registered("LoaderSettings").into_iter();
    files.find(|file| file.ends_with("vk_loader_settings.json") && file.exists())
}

pub fn implicit_manifests() -> Vec<PathBuf> {
    registered("ImplicitLayers")
}

fn registered(list: &str) -> Vec<PathBuf> {
    let key = wide(format!(r"SOFTWARE\Khronos\Vulkan\{list}"));
    [HKEY_CURRENT_USER, HKEY_LOCAL_MACHINE]
        .into_iter()
        .flat_map(|root| enabled_files(root, &key))
        .collect()
}

/// Each value's name is a path, and its data is 0 if the file is to be used.
fn enabled_files(root: HKEY, path: &[u16]) -> Vec<PathBuf> {
    let (mut key, mut files, mut name) = (null_mut(), Vec::new(), vec![0; MAX_NAME_CHARS]);
    // SAFETY: the path is terminated, each buffer has the size given, and the key is open until its last use.
    unsafe {
        if RegOpenKeyExW(root, path.as_ptr(), 0, KEY_QUERY_VALUE, &mut key) != ERROR_SUCCESS {
            return files;
        }
        for index in 0.. {
            let (mut length, mut data, mut size) = (name.len() as u32, 0u32, 4);
            let place = (&raw mut data).cast();
            if RegEnumValueW(
                key,
                index,
                name.as_mut_ptr(),
                &mut length,
                null(),
                null_mut(),
                place,
                &mut size,
            ) != ERROR_SUCCESS
            {
                break;
            }
            files.extend((data == 0).then(|| OsString::from_wide(&name[..length as usize]).into()));
        }
        RegCloseKey(key);
    }
    files
}

/// Windows has no `noexec`.
pub fn forbids_execution(_: &Path) -> bool {
    false
}

/// A program that needs more rights than ours fails to start.
pub fn gains_privileges(_program: &Path) -> bool {
    false
}
