//! Shared libraries: opening them, and telling which one a piece of code is in.

use std::cell::Cell;
use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

/// Returns the value for this system, such as its name for a library.
pub const fn linux_or_windows<T: Copy>(linux: T, _windows: T) -> T {
    linux
}

/// Does nothing, since linking with `-z nodelete` already keeps our library loaded for good.
pub fn stay_loaded() {}

/// Opens a library for good: vendors' libraries start threads, and don't survive unloading.
///
/// # Safety
/// It is sound to run the library's initialisers in this process.
pub unsafe fn open_library(path: &Path) -> Result<libloading::Library, libloading::Error> {
    // SAFETY: the library's initialisers are sound to run, and with `RTLD_NODELETE` it is never unloaded.
    unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL | libc::RTLD_NODELETE) }
        .map(Into::into)
}

/// Returns the library of this name, if the process has it already.
pub fn open_if_loaded(name: &str) -> Option<libloading::Library> {
    // SAFETY: with `RTLD_NOLOAD` nothing is loaded, so no initialiser runs.
    unsafe { Library::open(Some(name), RTLD_NOW | libc::RTLD_NOLOAD) }.ok().map(Into::into)
}

/// Returns the folders in which a vendor's library may be, beyond the dynamic linker's own search path.
pub fn library_folders(vendor_folder: &str) -> Vec<PathBuf> {
    let processor = if cfg!(target_arch = "x86") { "i386" } else { std::env::consts::ARCH };
    let by_processor = format!("/usr/lib/{processor}-linux-gnu");
    let by_word_size = format!("/usr/lib{}", usize::BITS);
    let system = [&by_processor, &by_word_size, "/usr/lib", "/usr/local/lib"];
    let mut folders: Vec<_> = system.iter().map(|lib| Path::new(lib).join(vendor_folder)).collect();
    folders.push(Path::new("/opt").join(vendor_folder).join("lib"));
    folders
}

/// The library that holds an address, and the exported function around it, if any.
pub struct CodeOwner {
    pub library: PathBuf,
    function: Option<String>,
}

impl CodeOwner {
    /// Returns whether the library is `lib<name>…`, in any folder and with any suffix.
    pub fn is(&self, name: &str) -> bool {
        let prefix = format!("lib{name}");
        self.library.file_name().is_some_and(|file| file.as_bytes().starts_with(prefix.as_bytes()))
    }

    /// Returns whether the address is inside the exported function of this name.
    pub fn is_inside(&self, function: &str) -> bool {
        self.function.as_deref() == Some(function)
    }
}

pub fn code_owner(address: usize) -> Option<CodeOwner> {
    // SAFETY: `Dl_info` is plain pointers, for which null is valid.
    let mut info: libc::Dl_info = unsafe { std::mem::zeroed() };
    // SAFETY: `dladdr` takes any address, and `info` is a valid place for the result.
    if unsafe { libc::dladdr(address as *const c_void, &mut info) } == 0 {
        return None;
    }
    // SAFETY: `dladdr` gives null or C strings that live as long as their library.
    let text = |text: *const c_char| (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
    Some(CodeOwner {
        library: path_from_bytes(text(info.dli_fname)?.to_bytes()),
        function: text(info.dli_sname).map(|name| name.to_string_lossy().into_owned()),
    })
}

/// Returns the code on this thread's stack, innermost first, as far as the Vulkan loader's entry point.
///
/// The program's own frames are not walked, as that can crash: Wine's have unwind tables that lead
/// nowhere.
pub fn callers() -> impl Iterator<Item = CodeOwner> {
    let has_reached_loader = Cell::new(false);
    let mut callers = callers_until(|caller| {
        has_reached_loader.replace(caller.is("vulkan")) && !caller.is("vulkan")
    });
    callers.pop_if(|last| !last.is("vulkan"));
    callers.into_iter()
}

/// Returns the code on this thread's stack, innermost first, up to and including the first that `is_last`
/// picks.
pub fn callers_until(is_last: impl Fn(&CodeOwner) -> bool) -> Vec<CodeOwner> {
    const MAX_FRAMES: usize = 48;
    const GO_ON: c_int = 0;
    const STOP: c_int = 5;
    struct Walk<'a> {
        found: Vec<CodeOwner>,
        is_last: &'a dyn Fn(&CodeOwner) -> bool,
    }
    type Visit = extern "C" fn(*mut c_void, &mut Walk) -> c_int;
    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: Visit, data: *mut c_void) -> c_int;
        fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    }
    extern "C" fn visit(frame: *mut c_void, walk: &mut Walk) -> c_int {
        // SAFETY: the unwinder passes a valid frame.
        let Some(owner) = code_owner(unsafe { _Unwind_GetIP(frame) }) else { return STOP };
        // A loader that ends in a tail call leaves no frame to stop at, so the walk also stops at Wine's
        // `ntdll.so`.
        let is_last = (walk.is_last)(&owner) || owner.library.ends_with("ntdll.so");
        walk.found.push(owner);
        if is_last || walk.found.len() == MAX_FRAMES { STOP } else { GO_ON }
    }
    let mut walk = Walk { found: Vec::new(), is_last: &is_last };
    // SAFETY: `visit` takes the pointer as a `Walk`, and `walk` outlives the call.
    unsafe { _Unwind_Backtrace(visit, (&raw mut walk).cast()) };
    walk.found
}

/// Converts a path that a C library gave.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// The character of the system's own paths.
pub type PathUnit = u8;

pub fn path_from_units(units: &[PathUnit]) -> PathBuf {
    path_from_bytes(units)
}
