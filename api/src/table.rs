//! The layer's binary interface, as `vkshutter.h` has it.

use std::ffi::c_char;

pub const OK: i32 = 0;
pub const INACTIVE: i32 = 1;
pub const ERROR_ALREADY_BEGUN: i32 = -1;
pub const ERROR_NOT_BEGUN: i32 = -2;
pub const ERROR_NO_WORK: i32 = -3;
pub const ERROR_QUEUE_FULL: i32 = -4;
pub const ERROR_TIMEOUT: i32 = -5;
pub const ERROR_BUFFER_TOO_SMALL: i32 = -7;

/// Version 1 of the table, which every layer has. Later members belong in a struct of their own that starts with
/// this one, since a reference must not reach past the end of an older layer's table.
#[repr(C)]
pub struct Table {
    pub version: u32,
    pub size: u32,
    pub trigger: extern "C" fn(u32) -> i32,
    pub begin: extern "C" fn() -> i32,
    pub end: extern "C" fn() -> i32,
    pub is_capturing: extern "C" fn() -> u32,
    pub wait: extern "C" fn(u32) -> i32,
    pub last_capture: unsafe extern "C" fn(*mut c_char, usize, *mut usize) -> i32,
}

/// Version 2 of the table, which adds scopes.
#[repr(C)]
pub struct Table2 {
    pub first: Table,
    pub scope_begin: unsafe extern "C" fn(*const c_char, usize, u32, u64) -> u64,
    pub scope_end: extern "C" fn(u64),
}
