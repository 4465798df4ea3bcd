//! Finds the layer among the libraries that are loaded.

use std::ffi::{c_char, c_void};
use std::path::PathBuf;

use crate::table::Table;

type Handle = *mut c_void;
type GetTable = extern "C" fn() -> *const Table;

#[link(name = "kernel32")]
extern "system" {
    fn GetCurrentProcess() -> Handle;
    fn K32EnumProcessModules(process: Handle, list: *mut Handle, room: u32, size: *mut u32) -> i32;
    fn GetProcAddress(library: Handle, name: *const c_char) -> Option<GetTable>;
}

/// The loader may have loaded several copies, and only the one that is active gives a table. That
/// one is never unloaded.
pub fn find_table() -> Option<*const Table> {
    let (mut libraries, mut size) = ([std::ptr::null_mut(); 2048], 0);
    let room = size_of_val(&libraries) as u32;
    // SAFETY: the list has the room given, and the symbol has this type in every version of the layer.
    unsafe {
        K32EnumProcessModules(GetCurrentProcess(), libraries.as_mut_ptr(), room, &mut size);
        let loaded = libraries.into_iter().take_while(|library| !library.is_null());
        loaded
            .filter_map(|library| GetProcAddress(library, c"vkshutter_get_table".as_ptr()))
            .map(|get_table| get_table())
            .find(|table| !table.is_null())
    }
}

pub fn path_from_bytes(bytes: Vec<u8>) -> PathBuf {
    String::from_utf8_lossy(&bytes).into_owned().into()
}
