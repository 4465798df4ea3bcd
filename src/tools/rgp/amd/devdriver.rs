//! DevDriverAPI, in table versions 2 and 1.

use std::ffi::{CString, c_char, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::task::Poll;

use super::interface::{Bounds, HOW_TO_GET_IT, Interface, refused_to_start, refused_to_trace};
use crate::gpu::Marker;
use crate::model::Unavailable;

type Context = *mut c_void;

const SUCCESS: i32 = 0;
const NOT_CAPTURED: i32 = -6;
const ALREADY_CAPTURED: i32 = -9;
const CAPTURE_IN_PROGRESS: i32 = -10;
const ENABLE_RGP: u32 = 1;
/// Each version, newest first, with the sizes of its table and of its RGP feature.
const VERSIONS: [(u32, usize, u32); 2] =
    [(2, size_of::<Table>(), 16), (1, 8 + 7 * size_of::<usize>(), 4)];

/// The library's table of functions, as long as version 2 has it.
#[repr(C)]
#[derive(Default)]
struct Table {
    major_version: u32,
    size: u32,
    init: Option<unsafe extern "C" fn(*const Feature, u32, *mut Context) -> i32>,
    finish: Option<unsafe extern "C" fn(Context) -> i32>,
    trigger: Option<unsafe extern "C" fn(Context, *const Options) -> i32>,
    is_captured: Option<unsafe extern "C" fn(Context) -> i32>,
    /// These include `GetFullDriverVersion`, which runs a shell and writes a file.
    never_called: [usize; 10],
}

/// A feature to enable. In version 1 the struct ends after the first word of `rgp`.
#[repr(C)]
struct Feature {
    kind: u32,
    size: u32,
    rgp: [u32; 4],
}

#[repr(C)]
struct Options {
    path: *const c_char,
    tags: [u64; 2],
    direct3d_markers: [*const c_char; 2],
}

// These are the sizes and offsets that a C compiler gives for AMD's headers.
#[cfg(target_pointer_width = "64")]
const _: () = {
    use std::mem::offset_of;
    assert!(VERSIONS[0].1 == 120 && VERSIONS[1].1 == 64);
    assert!(offset_of!(Table, init) == 8 && offset_of!(Table, finish) == 16);
    assert!(offset_of!(Table, trigger) == 24 && offset_of!(Table, is_captured) == 32);
    assert!(size_of::<Feature>() == 24 && offset_of!(Feature, rgp) == 8);
    assert!(size_of::<Options>() == 40 && offset_of!(Options, tags) == 8);
    assert!(offset_of!(Options, direct3d_markers) == 24);
};

/// An initialised context of the library, with RGP enabled.
struct DevDriver {
    version: u32,
    context: Context,
    finish: unsafe extern "C" fn(Context) -> i32,
    trigger: unsafe extern "C" fn(Context, *const Options) -> i32,
    is_captured: unsafe extern "C" fn(Context) -> i32,
}

/// Initialises the library with the newest table that it has. Returns `None` if it is not DevDriverAPI.
pub fn connect(file: &libloading::Library) -> Option<Result<Box<dyn Interface>, Unavailable>> {
    type GetTable = unsafe extern "C" fn(*mut Table) -> i32;
    // SAFETY: `GetTable` is the function's type in AMD's header.
    let get_table = *unsafe { file.get::<GetTable>(b"DevDriverGetFuncTable") }.ok()?;
    let connected = VERSIONS.into_iter().find_map(|(version, size, feature_size)| {
        let mut table = Table { major_version: version, size: size as u32, ..Table::default() };
        // SAFETY: the library writes no more than `size` bytes.
        (unsafe { get_table(&mut table) } == SUCCESS && table.major_version == version)
            .then_some(())?;
        let (finish, trigger, is_captured) = (table.finish?, table.trigger?, table.is_captured?);
        let feature = Feature { kind: ENABLE_RGP, size: feature_size, rgp: [0; 4] };
        let mut context = null_mut();
        // SAFETY: the count of 1 matches the one feature, and `context` can be written.
        Some(match unsafe { table.init?(&feature, 1, &mut context) } {
            SUCCESS => {
                Ok(Box::new(DevDriver { version, context, finish, trigger, is_captured }) as _)
            }
            code => Err(refused_to_start(code)),
        })
    });
    let other_version = "AMD's DevDriverAPI has neither version 2 nor version 1 of its table";
    Some(connected.unwrap_or_else(|| Err(Unavailable::new(other_version, HOW_TO_GET_IT))))
}

impl Interface for DevDriver {
    fn name(&self) -> String {
        format!("DevDriverAPI {}", self.version)
    }

    /// Version 1 has the driver look for tags even when it is given none.
    fn takes(&self, bounds: Bounds) -> bool {
        bounds == Bounds::Markers || self.version > 1
    }

    fn trigger(&mut self, path: &Path, bounds: Bounds) -> Result<(), String> {
        let path =
            CString::new(path.as_os_str().as_encoded_bytes()).map_err(|error| error.to_string())?;
        let tags = match bounds {
            Bounds::Presents => [0; 2],
            Bounds::Markers => [Marker::Begin, Marker::End].map(Marker::tag),
        };
        let options = Options { path: path.as_ptr(), tags, direct3d_markers: [null(); 2] };
        // SAFETY: the context is live, and the library copies the options.
        match unsafe { (self.trigger)(self.context, &options) } {
            SUCCESS => Ok(()),
            code => Err(refused_to_trace(code)),
        }
    }

    fn poll(&mut self, _: &Path) -> Poll<Result<(), String>> {
        // SAFETY: the context is live.
        match unsafe { (self.is_captured)(self.context) } {
            SUCCESS | ALREADY_CAPTURED => Poll::Ready(Ok(())),
            NOT_CAPTURED | CAPTURE_IN_PROGRESS => Poll::Pending,
            code => Poll::Ready(Err(format!("AMD's library failed to trace (status {code})"))),
        }
    }
}

impl Drop for DevDriver {
    fn drop(&mut self) {
        // SAFETY: the context is live, and not used again.
        unsafe { (self.finish)(self.context) };
    }
}
