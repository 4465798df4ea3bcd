//! DLLs: opening them, and telling which one a piece of code is in.

use std::ffi::{CString, OsString};
use std::os::windows::ffi::OsStringExt;
use std::path::{self, Path, PathBuf};
use std::ptr::null_mut;

use libloading::os::windows::{
    LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR, LOAD_LIBRARY_SEARCH_SYSTEM32, Library,
};
use windows_sys::Win32::Foundation::HMODULE;
use windows_sys::Win32::System::Diagnostics::Debug::{
    RtlCaptureStackBackTrace, RtlLookupFunctionEntry,
};
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN,
    GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT, GetModuleFileNameW, GetModuleHandleExW,
    GetProcAddress,
};

pub(super) const MAX_PATH_LENGTH: usize = 32 << 10;

/// Returns the value for this system, such as its name for a library.
pub const fn linux_or_windows<T: Copy>(_linux: T, windows: T) -> T {
    windows
}

/// Pins our library. The loader unloads a layer with its last instance, while our threads and exit hooks live
/// on.
pub fn stay_loaded() {
    module_at(stay_loaded as *const () as usize, GET_MODULE_HANDLE_EX_FLAG_PIN);
}

/// Opens a library for good: vendors' libraries start threads, and don't survive unloading.
///
/// A bare name is looked for in System32 alone, and what a library needs there and beside it. Windows
/// would also try the program's folder, the working directory and `PATH`.
///
/// # Safety
/// It is sound to run the library's initialisers in this process.
pub unsafe fn open_library(path: &Path) -> Result<libloading::Library, libloading::Error> {
    let (path, search) = match path::absolute(path) {
        Ok(whole) if path.parent() != Some(Path::new("")) => {
            (whole, LOAD_LIBRARY_SEARCH_SYSTEM32 | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR)
        }
        _ => (path.into(), LOAD_LIBRARY_SEARCH_SYSTEM32),
    };
    // SAFETY: the library's initialisers are sound to run.
    let library = unsafe { Library::load_with_flags(path, search) }?;
    library.pin()?;
    Ok(library.into())
}

/// Returns the library of this name, if the process has it already.
pub fn open_if_loaded(name: &str) -> Option<libloading::Library> {
    Library::open_already_loaded(name).ok().map(Into::into)
}

/// Returns the folders in which a vendor's library may be, beyond System32.
pub fn library_folders(vendor_folder: &str) -> Vec<PathBuf> {
    let programs = std::env::var_os("ProgramFiles").map(PathBuf::from);
    Vec::from_iter(programs.filter(|path| path.is_absolute()).map(|path| path.join(vendor_folder)))
}

/// The library that holds an address.
pub struct CodeOwner {
    pub library: PathBuf,
    module: HMODULE,
    address: usize,
}

impl CodeOwner {
    /// Returns whether the library is `<name>….dll`, in any folder.
    pub fn is(&self, name: &str) -> bool {
        let file = self.library.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        file.starts_with(name) && file.ends_with(".dll")
    }

    /// Returns whether the address is inside the exported function of this name.
    pub fn is_inside(&self, function: &str) -> bool {
        let (Ok(name), mut base) = (CString::new(function), 0) else { return false };
        // SAFETY: the name is terminated. The lookup takes any address, and gives null or an entry.
        unsafe {
            let export = GetProcAddress(self.module, name.as_ptr().cast());
            let entry = RtlLookupFunctionEntry(self.address as _, &mut base, null_mut()).as_ref();
            export.zip(entry).is_some_and(|(export, entry)| {
                export as usize == base as usize + entry.BeginAddress as usize
            })
        }
    }
}

pub fn code_owner(address: usize) -> Option<CodeOwner> {
    let module = module_at(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT)?;
    let mut path = vec![0; MAX_PATH_LENGTH];
    // SAFETY: `path` has the length given.
    let length = unsafe { GetModuleFileNameW(module, path.as_mut_ptr(), MAX_PATH_LENGTH as u32) };
    let library = OsString::from_wide(&path[..length as usize]).into();
    Some(CodeOwner { library, module, address })
}

fn module_at(address: usize, flag: u32) -> Option<HMODULE> {
    let (flags, mut module) = (GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flag, null_mut());
    // SAFETY: with this flag it takes any address, and `module` is a valid place for the result.
    (unsafe { GetModuleHandleExW(flags, address as _, &mut module) } != 0).then_some(module)
}

/// Returns the code on this thread's stack, innermost first.
pub fn callers() -> impl Iterator<Item = CodeOwner> {
    let mut frames = [null_mut(); 48];
    // SAFETY: `frames` has room for the count given.
    let depth = unsafe {
        RtlCaptureStackBackTrace(0, frames.len() as u32, frames.as_mut_ptr(), null_mut())
    };
    frames.into_iter().take(depth.into()).filter_map(|frame| code_owner(frame as usize))
}

/// Returns the code on this thread's stack, innermost first, up to and including the first that `is_last`
/// picks.
pub fn callers_until(is_last: impl Fn(&CodeOwner) -> bool) -> Vec<CodeOwner> {
    let mut found = Vec::from_iter(callers());
    found.truncate(found.iter().position(is_last).map_or(usize::MAX, |last| last + 1));
    found
}

/// Converts a path that a vendor's C library gave, which is in UTF-8.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// The character of the system's own paths.
pub type PathUnit = u16;

pub fn path_from_units(units: &[PathUnit]) -> PathBuf {
    OsString::from_wide(units).into()
}
