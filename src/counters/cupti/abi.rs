//! The part of CUPTI's C interface that PM sampling needs.
//!
//! Each struct ends where CUPTI 12.8's does: a library refuses one longer than its own.

use std::ffi::{c_char, c_void};
use std::mem::offset_of;

use libloading::Library;

pub const INVALID_OPERATION: i32 = 7;
pub const OUT_OF_MEMORY: i32 = 8;
pub const NOT_INITIALIZED: i32 = 15;
pub const HARDWARE_BUSY: i32 = 26;
pub const INSUFFICIENT_PRIVILEGES: i32 = 35;
pub const OLD_PROFILER_API_INITIALIZED: i32 = 36;
pub const MULTIPLE_SUBSCRIBERS: i32 = 39;
pub const VIRTUAL_INSUFFICIENT_PRIVILEGES: i32 = 40;

pub const PROFILER_TYPE_PM_SAMPLING: u32 = 1;
pub const TRIGGER_BY_CYCLES: u32 = 0;
pub const TRIGGER_BY_TIME: u32 = 1;
pub const STOPPED_AT_FULL_IMAGE: u32 = 1;
pub const METRIC_COUNTER: u32 = 0;
pub const METRIC_RATIO: u32 = 1;
pub const METRIC_THROUGHPUT: u32 = 2;

const GET_TIMESTAMP: &str = "cuptiGetTimestamp";

pub type Object = *mut c_void;
pub type Text = *const c_char;

/// The name of a function of CUPTI's that failed, and its status.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub function: &'static str,
    pub code: i32,
}

pub type Result<T = ()> = std::result::Result<T, Failure>;

/// The parameters of one function, which all begin with their size and a null pointer.
pub trait Call: Sized {
    const FUNCTION: Function;
    const SIZE: usize;
}

/// Declares each function's parameter struct, from its name after `cupti` and the fields after the common head.
macro_rules! functions {
    ($($name:literal $call:ident { $($field:ident: $type:ty),* })*) => {
        #[derive(Clone, Copy)]
        pub enum Function { $($call),* }

        const NAMES: &[&str] = &[$(concat!("cupti", $name)),*];

        $(
            #[repr(C)]
            #[derive(Default)]
            pub struct $call { pub head: [usize; 2], $(pub $field: $type),* }

            impl Call for $call {
                const FUNCTION: Function = Function::$call;
                const SIZE: usize = {
                    let ends = [size_of::<[usize; 2]>() $(, offset_of!($call, $field) + size_of::<$type>())*];
                    ends[ends.len() - 1]
                };
            }
        )*
    };
}

functions! {
    "ProfilerInitialize" Initialize {}
    "DeviceGetChipName" ChipName { device: usize, name: Text }
    "ProfilerHostInitialize" HostInitialize { kind: u32, chip: Text, availability: *const u8, host: Object }
    "ProfilerHostDeinitialize" HostDeinitialize { host: Object }
    "ProfilerHostGetBaseMetrics" BaseMetrics { host: Object, kind: u32, names: *const Text, count: usize }
    "ProfilerHostGetMetricProperties" Properties {
        host: Object, name: Text, description: Text, hardware: Text, dimension: Text, kind: u32
    }
    "ProfilerHostConfigAddMetrics" AddMetrics { host: Object, names: *const Text, count: usize }
    "ProfilerHostGetConfigImageSize" ConfigSize { host: Object, size: usize }
    "ProfilerHostGetConfigImage" ConfigImage { host: Object, size: usize, config: *mut u8 }
    "ProfilerHostGetNumOfPasses" PassCount { size: usize, config: *const u8, count: usize }
    "ProfilerHostEvaluateToGpuValues" Evaluate {
        host: Object, image: *const u8, size: usize, index: usize, names: *const Text, count: usize,
        values: *mut f64
    }
    "PmSamplingGetCounterAvailability" Availability { device: usize, size: usize, image: *mut u8 }
    "PmSamplingEnable" Enable { device: usize, sampler: Object }
    "PmSamplingDisable" Disable { sampler: Object }
    "PmSamplingSetConfig" SetConfig {
        sampler: Object, size: usize, config: *const u8, buffer_size: usize, interval: u64,
        trigger: u32, keeps_latest: u32
    }
    "PmSamplingStart" Start { sampler: Object }
    "PmSamplingStop" Stop { sampler: Object }
    "PmSamplingGetCounterDataSize" ImageSize {
        sampler: Object, names: *const Text, count: usize, samples: u32, size: usize
    }
    "PmSamplingCounterDataImageInitialize" ClearImage { sampler: Object, size: usize, image: *mut u8 }
    "PmSamplingDecodeData" Decode {
        sampler: Object, image: *mut u8, size: usize, stop_reason: u32, overflow: u8
    }
    "PmSamplingGetCounterDataInfo" ImageInfo {
        image: *const u8, size: usize, room: usize, begun: usize, complete: usize
    }
    "PmSamplingCounterDataGetSampleInfo" SampleInfo {
        sampler: Object, image: *const u8, size: usize, index: usize, start: u64, end: u64
    }
}

/// `call!(api, Start { sampler })` gives the parameters back, with what the function wrote in them.
macro_rules! call {
    ($api:expr, $call:ident { $($field:ident $(: $value:expr)?),* $(,)? }) => {
        $api.call($crate::counters::cupti::abi::$call { $($field $(: $value)?,)* ..Default::default() })
    };
}
pub(super) use call;

/// The addresses of CUPTI's functions, indexed by [`Function`].
pub struct Api {
    functions: Vec<unsafe extern "system" fn(*mut c_void) -> i32>,
    get_timestamp: unsafe extern "system" fn(*mut u64) -> i32,
}

impl Api {
    /// Fails with the name of a function that the library lacks.
    ///
    /// # Safety
    /// The library is never unloaded.
    pub unsafe fn load(library: &Library) -> std::result::Result<Self, &'static str> {
        let find = |name: &&'static str| {
            // SAFETY: every one of them takes a pointer to its parameters, and returns a status.
            unsafe { library.get(name.as_bytes()) }.map(|found| *found).or(Err(*name))
        };
        let functions = NAMES.iter().map(find).collect::<std::result::Result<_, _>>()?;
        // SAFETY: this is the header's type.
        let get_timestamp =
            *unsafe { library.get(GET_TIMESTAMP.as_bytes()) }.or(Err(GET_TIMESTAMP))?;
        Ok(Self { functions, get_timestamp })
    }

    /// Reads the clock by which CUPTI stamps its samples. Which one that is differs between Linux, WSL and Windows.
    pub fn now_ns(&self) -> Result<u64> {
        let mut ns = 0;
        // SAFETY: the function only writes the time.
        match unsafe { (self.get_timestamp)(&mut ns) } {
            0 => Ok(ns),
            code => Err(Failure { function: GET_TIMESTAMP, code }),
        }
    }

    /// # Safety
    /// The pointers among the parameters are as the function's header asks.
    pub unsafe fn call<C: Call>(&self, mut parameters: C) -> Result<C> {
        let pointer = (&raw mut parameters).cast::<usize>();
        // SAFETY: the size is the first field, and the pointers in the other fields are as the function's header
        // asks.
        let code = unsafe {
            pointer.write(C::SIZE);
            self.functions[C::FUNCTION as usize](pointer.cast())
        };
        match code {
            0 => Ok(parameters),
            _ => Err(Failure { function: NAMES[C::FUNCTION as usize], code }),
        }
    }
}
