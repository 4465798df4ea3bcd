//! Systems on which the layer doesn't run.

use std::path::PathBuf;

use crate::table::Table;

pub fn find_table() -> Option<*const Table> {
    None
}

pub fn path_from_bytes(bytes: Vec<u8>) -> PathBuf {
    String::from_utf8_lossy(&bytes).into_owned().into()
}
