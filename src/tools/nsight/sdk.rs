//! The entry points that Nsight's libraries export for its SDK, version 0.9.

use std::ffi::c_void;
use std::mem::offset_of;
use std::path::PathBuf;

use crate::{os, vk};

/// The Nsight tool that the program was started under. Each has a library of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    GraphicsCapture,
    GpuTrace,
}

impl Activity {
    pub const ALL: [Self; 2] = [Self::GraphicsCapture, Self::GpuTrace];

    /// Returns whichever of the two words belongs to this activity.
    fn pick(self, capture: &'static str, trace: &'static str) -> &'static str {
        if self == Self::GraphicsCapture { capture } else { trace }
    }

    pub fn name(self) -> &'static str {
        self.pick("Graphics Capture", "GPU Trace")
    }

    pub fn library(self) -> &'static str {
        self.pick(
            os::linux_or_windows(
                "libngfx-capture-interception.so",
                "ngfx-capture-interception.dll",
            ),
            os::linux_or_windows("libWarpVizTarget.so", "WarpVizTarget.dll"),
        )
    }

    /// Returns whether the program was started under this activity. Nsight's launcher injects a small library, which
    /// may load the one with the SDK only later.
    pub fn is_injected(self) -> bool {
        let injected = self.pick(
            os::linux_or_windows("libngfx-capture-injection.so", "ngfx-capture-injection.dll"),
            os::linux_or_windows("libWarpViz.Injection.so", "WarpViz.Injection.dll"),
        );
        [injected, self.library()].into_iter().any(|name| os::open_if_loaded(name).is_some())
    }

    pub fn extension(self) -> &'static str {
        self.pick("ngfx-capture", "ngfx-gputrace")
    }

    /// Returns the exported name of `function`, in which `*` stands for "Capture" or "Trace".
    fn export(self, function: &str) -> String {
        let prefix = self.pick("NGFX_GraphicsCapture_", "NGFX_GPUTrace_");
        format!("{prefix}{}", function.replace('*', self.pick("Capture", "Trace")))
    }
}

/// What a GPU Trace is doing.
#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Inactive,
    Active,
    Busy,
    Errored,
}

/// The parameters of a function that takes nothing but the struct's version.
#[repr(C)]
struct VersionOnly {
    version: u32,
}

/// The parameters of a function that returns a status or a number of files.
#[repr(C)]
struct Query {
    version: u32,
    answer: u32,
}

#[repr(C)]
struct Request {
    version: u32,
    delimiter: u32,
    frames_before_start: u32,
    frames_to_capture: u32,
}

#[repr(C)]
struct StopTrace {
    version: u32,
    flags: u32,
    queue: vk::Queue,
    resources: *mut c_void,
    resource_count: i32,
}

#[repr(C)]
struct FilePath {
    version: u32,
    index: u32,
    path: *mut os::PathUnit,
    /// This counts characters, which on Windows are wide.
    capacity: u32,
    required_capacity: u32,
}

/// Returns the first word of a parameter struct, which holds revision 1 and the struct's size.
const fn version<T>() -> u32 {
    1 << 16 | size_of::<T>() as u32
}

// These are the sizes and offsets that a C compiler gives for NVIDIA's headers.
const _: () = {
    assert!(version::<VersionOnly>() == 0x10004);
    assert!(version::<Query>() == 0x10008 && offset_of!(Query, answer) == 4);
    assert!(version::<Request>() == 0x10010 && offset_of!(Request, delimiter) == 4);
    assert!(offset_of!(Request, frames_before_start) == 8);
    assert!(offset_of!(Request, frames_to_capture) == 12);
};
#[cfg(target_pointer_width = "64")]
const _: () = {
    assert!(version::<StopTrace>() == 0x10020 && offset_of!(StopTrace, flags) == 4);
    assert!(offset_of!(StopTrace, queue) == 8 && offset_of!(StopTrace, resources) == 16);
    assert!(offset_of!(StopTrace, resource_count) == 24);
    assert!(version::<FilePath>() == 0x10018 && offset_of!(FilePath, index) == 4);
    assert!(offset_of!(FilePath, path) == 8 && offset_of!(FilePath, capacity) == 16);
    assert!(offset_of!(FilePath, required_capacity) == 20);
};

const DELIMITER_PRESENT: u32 = 0;
const MAX_PATH_LENGTH: usize = 4096;
/// The names of the values of `NGFX_Result`, in order.
const RESULTS: [&str; 10] = [
    "Success",
    "NotImplemented",
    "LibNotFound",
    "InvalidLib",
    "DifferentActivityInjected",
    "InvalidParameter",
    "InvalidState",
    "UnspecifiedError",
    "Timeout",
    "InsufficientBuffer",
];

const INITIALIZE: &str = "Initialize*ActivityVulkan";
const REQUEST: &str = "Request*Vulkan";
const START: &str = "Start*Vulkan";
const STOP: &str = "Stop*Vulkan";
const STATUS: &str = "GetStatus";
const FILE_COUNT: &str = "Get*FileCount";
const FILE_PATH: &str = "Get*FilePath";

/// The SDK's functions in the library of one activity. Any call of theirs may block.
pub struct Sdk {
    pub activity: Activity,
    library: libloading::Library,
}

impl Sdk {
    /// Finds the activity that the program was started under.
    pub fn find() -> Option<Self> {
        Activity::ALL.into_iter().find_map(|activity| {
            Some(Self { activity, library: os::open_if_loaded(activity.library())? })
        })
    }

    /// Returns the first function that we need and the library lacks.
    pub fn missing_export(&self) -> Option<String> {
        let needed = [INITIALIZE, START, STOP, self.activity.pick(REQUEST, STATUS)];
        let missing = needed.into_iter().find(|function| !self.has(function))?;
        Some(self.activity.export(missing))
    }

    /// Returns whether the library says where its files are, as SDK 0.9.2 does and 0.9.0 doesn't.
    pub fn names_files(&self) -> bool {
        self.has(FILE_COUNT) && self.has(FILE_PATH)
    }

    pub fn initialize(&self) -> Result<(), String> {
        self.call_with_version_only(INITIALIZE)
    }

    /// Has Graphics Capture take one frame, from the next present to the one after.
    pub fn request(&self) -> Result<(), String> {
        let mut request = Request {
            version: version::<Request>(),
            delimiter: DELIMITER_PRESENT,
            frames_before_start: 0,
            frames_to_capture: 1,
        };
        // SAFETY: `Request` is the struct that `REQUEST` takes.
        unsafe { self.call(REQUEST, &mut request) }
    }

    pub fn start(&self) -> Result<(), String> {
        self.call_with_version_only(START)
    }

    /// Stops the capture. A trace goes on until the work on `queue`, which may be null, is complete.
    pub fn stop(&self, queue: vk::Queue) -> Result<(), String> {
        if self.activity == Activity::GraphicsCapture {
            return self.call_with_version_only(STOP);
        }
        // Collecting at once can deadlock. With no flag, the data drains as the program goes on.
        let mut stop = StopTrace {
            version: version::<StopTrace>(),
            flags: 0,
            queue,
            resources: std::ptr::null_mut(),
            resource_count: 0,
        };
        // SAFETY: `StopTrace` is the struct that GPU Trace's `STOP` takes.
        unsafe { self.call(STOP, &mut stop) }
    }

    /// Returns the state of GPU Trace. Graphics Capture reports none, and counts as active.
    pub fn status(&self) -> Result<Status, String> {
        if self.activity == Activity::GraphicsCapture {
            return Ok(Status::Active);
        }
        Ok(match self.query(STATUS)? {
            0 => Status::Inactive,
            1 => Status::Active,
            2 | 3 => Status::Busy,
            _ => Status::Errored,
        })
    }

    /// Returns how many files Nsight has finished writing.
    pub fn file_count(&self) -> Result<u32, String> {
        self.query(FILE_COUNT)
    }

    pub fn file_path(&self, index: u32) -> Result<PathBuf, String> {
        let mut units = vec![0; MAX_PATH_LENGTH];
        let mut file = FilePath {
            version: version::<FilePath>(),
            index,
            path: units.as_mut_ptr(),
            capacity: MAX_PATH_LENGTH as u32,
            required_capacity: 0,
        };
        // SAFETY: `FilePath` is the struct that `FILE_PATH` takes, and `units` has the capacity given.
        unsafe { self.call(FILE_PATH, &mut file) }?;
        Ok(os::path_from_units(units.split(|&unit| unit == 0).next().unwrap_or_default()))
    }

    fn has(&self, function: &str) -> bool {
        // SAFETY: the address is not used.
        unsafe { self.library.get::<*const c_void>(self.activity.export(function).as_bytes()) }
            .is_ok()
    }

    fn call_with_version_only(&self, function: &str) -> Result<(), String> {
        // SAFETY: the callers name functions that take only a version.
        unsafe { self.call(function, &mut VersionOnly { version: version::<VersionOnly>() }) }
    }

    fn query(&self, function: &str) -> Result<u32, String> {
        let mut query = Query { version: version::<Query>(), answer: 0 };
        // SAFETY: the callers name functions that fill in one word.
        unsafe { self.call(function, &mut query) }.map(|()| query.answer)
    }

    /// # Safety
    /// `T` is the struct that `function` takes.
    unsafe fn call<T>(&self, function: &str, parameters: &mut T) -> Result<(), String> {
        let name = self.activity.export(function);
        // SAFETY: every entry point takes a pointer to its struct and returns a result, and `T` is this one's
        // struct.
        let result = unsafe {
            let entry = self.library.get::<unsafe extern "C" fn(*mut T) -> u32>(name.as_bytes());
            entry.map_err(|error| error.to_string())?(parameters)
        };
        let meaning = RESULTS.get(result as usize).unwrap_or(&"unknown");
        match result {
            0 => Ok(()),
            _ => Err(format!("Nsight's {name} failed with result {result} ({meaning})")),
        }
    }
}
