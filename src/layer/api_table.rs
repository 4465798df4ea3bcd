//! The application API's binary interface. `api/` has it again, for C and for Rust.
//!
//! Programs keep the header that they were built with. So nothing here may change or move: new
//! members go at the end and raise [`VERSION`], and new errors are negative.

use std::ffi::c_char;

pub const VERSION: u32 = 2;

pub const OK: i32 = 0;
pub const INACTIVE: i32 = 1;
pub const ERROR_ALREADY_BEGUN: i32 = -1;
pub const ERROR_NOT_BEGUN: i32 = -2;
pub const ERROR_NO_WORK: i32 = -3;
pub const ERROR_QUEUE_FULL: i32 = -4;
pub const ERROR_TIMEOUT: i32 = -5;
pub const ERROR_NO_CAPTURE: i32 = -6;
pub const ERROR_BUFFER_TOO_SMALL: i32 = -7;

/// The functions that `vkshutter_get_table` hands to the program.
#[repr(C)]
pub struct Table {
    pub version: u32,
    /// The table's size in bytes, which tells a newer program which members there are.
    pub size: u32,
    pub trigger: extern "C" fn(frames: u32) -> i32,
    pub begin: extern "C" fn() -> i32,
    pub end: extern "C" fn() -> i32,
    pub is_capturing: extern "C" fn() -> u32,
    pub wait: extern "C" fn(timeout_ms: u32) -> i32,
    pub last_capture:
        unsafe extern "C" fn(path: *mut c_char, capacity: usize, needed: *mut usize) -> i32,
    pub scope_begin:
        unsafe extern "C" fn(name: *const c_char, length: usize, colour: u32, group: u64) -> u64,
    pub scope_end: extern "C" fn(token: u64),
}
