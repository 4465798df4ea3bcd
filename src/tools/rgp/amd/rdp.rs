//! The Radeon Developer Panel's capture API, which succeeds DevDriverAPI.

use std::ffi::{c_char, c_void};
use std::path::Path;
use std::ptr::null_mut;
use std::task::Poll;

use parking_lot::Mutex;

use super::interface::{Bounds, HOW_TO_GET_IT, Interface, refused_to_start, refused_to_trace};
use crate::guard::guard;
use crate::log::log;
use crate::model::Unavailable;
use crate::{os, vk};

type Context = *mut c_void;
type GetConnections = unsafe extern "C" fn(Context, u32, *mut *mut Connection, *mut u64);
type Finished = unsafe extern "C" fn(*mut c_void, u32, *mut c_void, i32, u64, *const u8);

const SUCCESS: i32 = 0;
const PROFILING: u32 = 1;
const VULKAN: u32 = 4;
const LOG_ERROR: u32 = 4;
const MAX_MESSAGE_BYTES: usize = 1024;
const NOT_CONNECTED: &str = "AMD's library has no connection to this program's Vulkan driver";

/// The library's table of functions, with placeholders for those that we don't call.
#[repr(C)]
struct Table {
    initialize: Option<unsafe extern "C" fn(*const InitParams, *mut Context) -> i32>,
    enable_feature: Option<unsafe extern "C" fn(Context, *const EnableParams) -> i32>,
    _disable_feature: usize,
    destroy: Option<unsafe extern "C" fn(Context)>,
    free: Option<unsafe extern "C" fn(*mut c_void)>,
    _queries: [usize; 5],
    get_api_connections: Option<GetConnections>,
    _more_queries: [usize; 3],
    get_default_params: Option<unsafe extern "C" fn(*mut ProfilingParams)>,
    set_params: Option<unsafe extern "C" fn(Context, *const ProfilingParams)>,
    begin_trace: Option<unsafe extern "C" fn(Context, *mut c_void) -> i32>,
    abort_trace: Option<unsafe extern "C" fn(Context) -> i32>,
    _other_features: [usize; 25],
    /// The library copies the whole of its table, however much a later one has grown.
    spare: [usize; 1024],
}

#[repr(C)]
struct InitParams {
    filter: unsafe extern "C" fn(*mut c_void, *const ProcessInfo, u32) -> u8,
    filter_data: usize,
    log: unsafe extern "C" fn(*mut c_void, u32, *const c_char, u32, *const c_char),
    log_data: usize,
    remote_machine: [usize; 2],
}

#[repr(C)]
struct ProcessInfo {
    path: [c_char; 1024],
    id: u32,
}

/// A process has a connection for each API that it uses, and for Direct3D if the driver presents through that.
#[repr(C)]
struct Connection {
    id: *mut c_void,
    api: u32,
}

/// This is opaque to us, and is only passed from one of the library's functions to another.
type ProfilingParams = [u64; 6];

#[repr(C)]
struct EnableParams {
    feature: u32,
    finished: Finished,
    user_data_and_other_callbacks: [usize; 5],
    body: [u64; 3],
}

// These are the sizes and offsets that a C compiler gives for AMD's header, version 1.0.1.
#[cfg(target_pointer_width = "64")]
const _: () = {
    use std::mem::offset_of;
    assert!(offset_of!(Table, enable_feature) == 8 && offset_of!(Table, destroy) == 24);
    assert!(offset_of!(Table, free) == 32 && offset_of!(Table, get_api_connections) == 80);
    assert!(offset_of!(Table, get_default_params) == 112 && offset_of!(Table, set_params) == 120);
    assert!(offset_of!(Table, begin_trace) == 128 && offset_of!(Table, abort_trace) == 136);
    assert!(offset_of!(Table, spare) == 344);
    assert!(size_of::<InitParams>() == 48 && size_of::<ProfilingParams>() == 48);
    assert!(size_of::<EnableParams>() == 80 && offset_of!(EnableParams, finished) == 8);
    assert!(offset_of!(EnableParams, body) == 56);
};

/// The trace or the error that the library's callback last delivered. A static is enough, as there is only one
/// context.
static DELIVERED: Mutex<Option<Result<Vec<u8>, String>>> = Mutex::new(None);
/// Only the library's log says why a call failed.
static LAST_ERROR: Mutex<String> = Mutex::new(String::new());

/// An initialised context of the library, with profiling enabled.
struct Rdp {
    context: Context,
    destroy: unsafe extern "C" fn(Context),
    free: unsafe extern "C" fn(*mut c_void),
    get_connections: GetConnections,
    begin_trace: unsafe extern "C" fn(Context, *mut c_void) -> i32,
    abort_trace: unsafe extern "C" fn(Context) -> i32,
}

/// Initialises the library. Returns `None` if it is not the RDP capture API.
pub fn connect(file: &libloading::Library) -> Option<Result<Box<dyn Interface>, Unavailable>> {
    type GetTable = unsafe extern "C" fn(u32, u32, u32, *mut Table) -> i32;
    // SAFETY: the type is the header's, and zero is valid for every field of the table.
    let table = unsafe {
        let mut table: Table = std::mem::zeroed();
        let status = file.get::<GetTable>(b"RdpCaptureGetFnTable").ok()?(1, 0, 1, &mut table);
        (status == SUCCESS).then_some(table)
    };
    let other_version = "AMD's RDP capture API is not of version 1";
    let started = table.as_ref().and_then(start);
    Some(started.unwrap_or_else(|| Err(Unavailable::new(other_version, HOW_TO_GET_IT))))
}

/// Creates a context and enables profiling. Returns `None` if the table lacks a function.
fn start(table: &Table) -> Option<Result<Box<dyn Interface>, Unavailable>> {
    let (destroy, begin_trace, abort_trace) =
        (table.destroy?, table.begin_trace?, table.abort_trace?);
    let (free, get_connections) = (table.free?, table.get_api_connections?);
    let init = InitParams {
        filter,
        filter_data: 0,
        log: note_message,
        log_data: 0,
        remote_machine: [0; 2],
    };
    let refused = |code| {
        let why = refused_to_start(code);
        Some(Err(Unavailable { reason: with_last_error(why.reason), ..why }))
    };
    let enable = EnableParams {
        feature: PROFILING,
        finished,
        user_data_and_other_callbacks: [0; 5],
        body: [0; 3],
    };
    let (mut context, mut params) = (null_mut(), ProfilingParams::default());
    // SAFETY: each pointer is to a struct of the header's size, and the calls are in the order of AMD's guide.
    unsafe {
        let rdp = match table.initialize?(&init, &mut context) {
            SUCCESS => Rdp { context, destroy, free, get_connections, begin_trace, abort_trace },
            code => return refused(code),
        };
        match table.enable_feature?(context, &enable) {
            SUCCESS => table.get_default_params?(&mut params),
            code => return refused(code),
        }
        table.set_params?(context, &params);
        Some(Ok(Box::new(rdp)))
    }
}

/// Accepts this process's Vulkan driver, of all the drivers on the machine that connect.
unsafe extern "C" fn filter(_: *mut c_void, process: *const ProcessInfo, api: u32) -> u8 {
    // SAFETY: the library passes a valid struct.
    (api == VULKAN && unsafe { (*process).id } == std::process::id()).into()
}

unsafe extern "C" fn note_message(
    _: *mut c_void,
    level: u32,
    _: *const c_char,
    _: u32,
    text: *const c_char,
) {
    guard(|| {
        // SAFETY: the library passes null or a C string.
        let text = String::from_utf8_lossy(unsafe { os::bounded_bytes(text, MAX_MESSAGE_BYTES) });
        log!(Debug, "AMD's library: {text}");
        if level >= LOG_ERROR {
            *LAST_ERROR.lock() = text.trim().into();
        }
    });
}

fn with_last_error(reason: String) -> String {
    match std::mem::take(&mut *LAST_ERROR.lock()) {
        error if error.is_empty() => reason,
        error => format!("{reason}; it said: {error}"),
    }
}

impl Rdp {
    /// Returns the newest Vulkan connection, since a program often lists the GPUs through an earlier instance.
    fn vulkan_connection(&self) -> Option<*mut c_void> {
        let (mut first, mut count) = (null_mut(), 0);
        // SAFETY: the context is live, and the library returns an array of that length, which it must free itself.
        unsafe {
            (self.get_connections)(self.context, PROFILING, &mut first, &mut count);
            let found = vk::items(first, count as u32)
                .iter()
                .rfind(|one| one.api == VULKAN)
                .map(|one| one.id);
            if !first.is_null() {
                (self.free)(first.cast());
            }
            found
        }
    }
}

/// Receives a finished trace from the library. It must return quickly, and the library frees `data` afterwards.
unsafe extern "C" fn finished(
    _user_data: *mut c_void,
    _feature: u32,
    _connection: *mut c_void,
    status: i32,
    size: u64,
    data: *const u8,
) {
    let mut copy = Vec::new();
    let delivered = if status != SUCCESS || data.is_null() {
        Err(format!("AMD's library failed to trace (status {status})"))
    } else if copy.try_reserve_exact(size as usize).is_err() {
        Err(format!("there was no memory for a trace of {size} bytes"))
    } else {
        // SAFETY: the library passes `size` bytes.
        copy.extend_from_slice(unsafe { std::slice::from_raw_parts(data, size as usize) });
        Ok(copy)
    };
    *DELIVERED.lock() = Some(delivered);
}

impl Interface for Rdp {
    fn name(&self) -> String {
        "RDP capture API 1".into()
    }

    /// AMD's header has fields for marker tags, but the library asserts that they are zero.
    fn takes(&self, bounds: Bounds) -> bool {
        bounds == Bounds::Presents
    }

    fn trigger(&mut self, _: &Path, _: Bounds) -> Result<(), String> {
        *DELIVERED.lock() = None;
        LAST_ERROR.lock().clear();
        let connection = self.vulkan_connection().ok_or(NOT_CONNECTED)?;
        // SAFETY: the context is live, and the connection is one of its own.
        match unsafe { (self.begin_trace)(self.context, connection) } {
            SUCCESS => Ok(()),
            code => Err(with_last_error(refused_to_trace(code))),
        }
    }

    fn poll(&mut self, path: &Path) -> Poll<Result<(), String>> {
        let Some(delivered) = DELIVERED.lock().take() else { return Poll::Pending };
        Poll::Ready(delivered.map_err(with_last_error).and_then(|bytes| {
            std::fs::write(path, bytes)
                .map_err(|error| format!("the trace could not be written: {error}"))
        }))
    }

    fn abort(&mut self) {
        // SAFETY: the context is live.
        unsafe { (self.abort_trace)(self.context) };
    }
}

impl Drop for Rdp {
    fn drop(&mut self) {
        // SAFETY: the context is live, and not used again.
        unsafe { (self.destroy)(self.context) };
    }
}
