//! Finds the layer among the libraries that are loaded.

use std::ffi::{c_char, c_int, c_void, CStr, CString, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use crate::table::Table;

const RTLD_LAZY: c_int = 1;
const RTLD_NOLOAD: c_int = 4;

/// The first members of `dl_phdr_info`.
#[repr(C)]
struct Library {
    address: usize,
    path: *const c_char,
}

type Visit = unsafe extern "C" fn(*mut Library, usize, *mut c_void) -> c_int;

extern "C" {
    fn dl_iterate_phdr(visit: Visit, data: *mut c_void) -> c_int;
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlclose(library: *mut c_void) -> c_int;
}

/// The loader may have loaded several copies, and only the one that is active gives a table. They
/// are opened after the walk, because `dlopen` inside it could deadlock with another thread's.
pub fn find_table() -> Option<*const Table> {
    let mut copies = Vec::<CString>::new();
    // SAFETY: `note_copy` reads the pointer as a `Vec<CString>`, and `copies` outlives the call.
    unsafe { dl_iterate_phdr(note_copy, std::ptr::from_mut(&mut copies).cast()) };
    copies.iter().find_map(|path| table_of(path))
}

unsafe extern "C" fn note_copy(library: *mut Library, _: usize, copies: *mut c_void) -> c_int {
    // SAFETY: the C library passes a valid entry, and `find_table`'s vector.
    let (path, copies) = unsafe { ((*library).path, &mut *copies.cast::<Vec<CString>>()) };
    if !path.is_null() {
        // SAFETY: a library's path is a C string.
        let path = unsafe { CStr::from_ptr(path) };
        let name = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        copies.extend(name.starts_with(b"libvkshutter").then(|| path.to_owned()));
    }
    0
}

fn table_of(path: &CStr) -> Option<*const Table> {
    // SAFETY: `RTLD_NOLOAD` loads nothing, the symbol has this type in every version of the layer,
    // and the library is closed only if nothing of it is kept.
    unsafe {
        let library = dlopen(path.as_ptr(), RTLD_LAZY | RTLD_NOLOAD);
        if library.is_null() {
            return None;
        }
        let get_table: Option<extern "C" fn() -> *const Table> =
            std::mem::transmute(dlsym(library, c"vkshutter_get_table".as_ptr()));
        let table = get_table.map(|get_table| get_table()).filter(|table| !table.is_null());
        if table.is_none() {
            dlclose(library);
        }
        table
    }
}

pub fn path_from_bytes(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}
