//! Loads GPUPerfAPI once, and lets one thread at a time into it: its counter scheduler and its
//! tables are shared by all sessions, and are made anew with each.

use std::ffi::{CStr, c_char, c_void};
use std::fmt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;

use super::entry_points::{EntryPoints, OpenInfo};
use crate::counters::clock_lock::ClockLock;
use crate::counters::source::USE_OTHERS;
use crate::gpu::Gpu;
use crate::guard::guard;
use crate::log::log;
use crate::model::Unavailable;
use crate::process::exit::{self, Step};
use crate::tools::loader::{self, LoadError, Search};
use crate::{os, vk};

const FILE_NAME: &str = os::linux_or_windows("libGPUPerfAPIVK.so", "GPUPerfAPIVK-x64.dll");
const HOW_TO_GET_IT: &str =
    "name the Vulkan library of GPUPerfAPI 4.1 or a later 4.x in VK_CAPTURE_GPA_LIB";
const MAJOR_VERSION: u32 = 4;
const LOG_ERRORS: u32 = 1;
/// By default a context pins the GPU's clocks for as long as it is open.
const LEAVE_CLOCKS_ALONE: u32 = 0x8;
/// This lists the hardware's own counters too, after the library's.
const HARDWARE_COUNTERS: u32 = 0x80;
const USE_OPEN_INFO_2: u32 = 0x1000_0000;
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

static LIBRARY: OnceLock<Result<Library, Unavailable>> = OnceLock::new();
static CALL_LOCK: Mutex<()> = Mutex::new(());
static IS_EXITING: AtomicBool = AtomicBool::new(false);
static LAST_ERROR: Mutex<String> = Mutex::new(String::new());

/// The library's handle of a context, a session or a command list.
pub type Id = usize;
pub type Getter<T> = unsafe extern "C" fn(Id, u32, *mut T) -> Status;
type Action = unsafe extern "C" fn(Id) -> Status;
type Unused<const COUNT: usize> = [usize; COUNT];

/// The result code of one of the library's functions.
#[must_use]
#[repr(transparent)]
pub struct Status(i32);

/// `GpaFunctionTable` as far as 4.1 has it. 4.0, which a layer can't use, refuses a table so long.
#[repr(C)]
pub struct Table {
    major_version: u32,
    size: u32,
    _0: Unused<1>,
    register_logging: unsafe extern "C" fn(u32, unsafe extern "C" fn(u32, *const c_char)) -> Status,
    initialize: unsafe extern "C" fn(u32) -> Status,
    _3: Unused<1>,
    open_context: unsafe extern "C" fn(*const OpenInfo, u32, *mut Id) -> Status,
    close_context: Action,
    _6: Unused<4>,
    pub get_num_counters: unsafe extern "C" fn(Id, *mut u32) -> Status,
    pub get_counter_name: Getter<*const c_char>,
    pub get_counter_index: unsafe extern "C" fn(Id, *const c_char, *mut u32) -> Status,
    pub get_counter_group: Getter<*const c_char>,
    pub get_counter_description: Getter<*const c_char>,
    pub get_counter_data_type: Getter<u32>,
    pub get_counter_usage_type: Getter<u32>,
    _17: Unused<4>,
    pub create_session: Getter<Id>,
    pub delete_session: Action,
    pub begin_session: Action,
    pub end_session: Action,
    _25: Unused<1>,
    pub abort_session: Action,
    _27: Unused<15>,
    pub enable_counter: unsafe extern "C" fn(Id, u32) -> Status,
    _43: Unused<4>,
    pub disable_all_counters: Action,
    pub get_pass_count: unsafe extern "C" fn(Id, *mut u32) -> Status,
    _49: Unused<3>,
    pub begin_command_list:
        unsafe extern "C" fn(Id, u32, vk::CommandBuffer, u32, *mut Id) -> Status,
    pub end_command_list: Action,
    pub begin_sample: unsafe extern "C" fn(u32, Id) -> Status,
    pub end_sample: Action,
    _56: Unused<4>,
    pub is_session_complete: Action,
    _61: Unused<1>,
    pub get_sample_result: unsafe extern "C" fn(Id, u32, usize, *mut u64) -> Status,
    _63: Unused<3>,
    get_device_generation: unsafe extern "C" fn(Id, *mut u32) -> Status,
    _67: Unused<3>,
}

/// Why a call into the library failed or was not made.
pub struct Failure(String);

/// The loaded and initialised library, of which a process has one.
pub struct Library {
    table: Table,
    /// Only one context may be open, since two would share one table of counters.
    has_context: AtomicBool,
}

/// The library's open context on one device.
#[derive(Clone, Copy)]
pub struct Context {
    pub library: &'static Library,
    pub id: Id,
}

impl Library {
    pub fn get(named: Option<&Path>) -> Result<&'static Self, Unavailable> {
        LIBRARY.get_or_init(|| Self::start(named)).as_ref().map_err(Clone::clone)
    }

    /// Makes some calls, with no other thread's in between.
    pub fn with<T>(&self, calls: impl FnOnce(&Table) -> Result<T, Failure>) -> Result<T, Failure> {
        let _alone = CALL_LOCK.lock();
        match IS_EXITING.load(Ordering::Relaxed) {
            true => Err(Failure("the program is ending".into())),
            false => calls(&self.table),
        }
    }

    /// # Safety
    /// The device has the library's extensions, and outlives the context.
    pub unsafe fn open(
        &'static self,
        entry_points: EntryPoints,
        gpu: &Gpu,
    ) -> Result<Context, Unavailable> {
        let (info, mut id) = (entry_points.hand_over(gpu)?, 0);
        if self.has_context.swap(true, Ordering::AcqRel) {
            return Err(Unavailable::new(
                "another device of the program has GPUPerfAPI",
                USE_OTHERS,
            ));
        }
        let flags = LEAVE_CLOCKS_ALONE | HARDWARE_COUNTERS | USE_OPEN_INFO_2;
        // SAFETY: `info` holds the handles and functions of a live device that has the library's extensions.
        self.with(|gpa| unsafe { (gpa.open_context)(&info, flags, &mut id) }.check())
            .inspect_err(|_| self.has_context.store(false, Ordering::Release))?;
        Ok(Context { library: self, id })
    }

    fn start(named: Option<&Path>) -> Result<Self, Unavailable> {
        let table = load(named).map_err(|reason| Unavailable::new(reason, HOW_TO_GET_IT))?;
        // SAFETY: neither function has preconditions. The first fails if the program uses the library too.
        unsafe {
            (table.initialize)(0).check()?;
            (table.register_logging)(LOG_ERRORS, record_error).check()?;
        }
        Ok(Self { table, has_context: AtomicBool::new(false) })
    }
}

impl Context {
    /// Returns the GPU's `GpaHwGeneration`.
    pub fn generation(self) -> Option<u32> {
        let mut generation = 0;
        // SAFETY: the context is open.
        let asked = self
            .library
            .with(|gpa| unsafe { (gpa.get_device_generation)(self.id, &mut generation) }.check());
        asked.ok().map(|()| generation)
    }

    /// # Safety
    /// The context has no sessions, and is not used again.
    pub unsafe fn close(self) {
        // SAFETY: the context is open, has no sessions, and is not used again.
        let closed = self.library.with(|gpa| unsafe { (gpa.close_context)(self.id) }.check());
        self.library.has_context.store(closed.is_err(), Ordering::Release);
    }
}

/// Stops our calls into the library before its destructors run. Exit handlers run in reverse order, and the library
/// registers its destructors at its first session, so this must be called after that.
///
/// The clock mode is reset then too, since on Linux it would outlast the process.
pub fn stop_at_exit(clock_lock: Option<&Arc<ClockLock>>) {
    static CLOCK_LOCK: Mutex<Option<Arc<ClockLock>>> = Mutex::new(None);
    *CLOCK_LOCK.lock() = clock_lock.cloned();
    exit::register(Step::StopGpa, || {
        CLOCK_LOCK.try_lock().and_then(|mut lock| lock.take()).inspect(|lock| lock.close());
        IS_EXITING.store(true, Ordering::Relaxed);
        drop(CALL_LOCK.try_lock_for(exit::timeout(EXIT_TIMEOUT)));
    });
}

fn load(named: Option<&Path>) -> Result<Table, String> {
    let search = Search { file_names: &[FILE_NAME], extra_folders: &[], vendor_folder: "gpa" };
    let file =
        loader::load(named, &search).map(|loaded| loaded.library).map_err(|error| match error {
            LoadError::Named(error) => format!("it could not be loaded: {error}"),
            LoadError::NotFound => "AMD's GPUPerfAPI was not found".into(),
        })?;
    let mut table = std::mem::MaybeUninit::<Table>::zeroed();
    // SAFETY: the function has this type. It reads the two numbers, and if it succeeds it has
    // filled in that many bytes with functions, which stay loaded.
    unsafe {
        let get_table = *file
            .get::<unsafe extern "C" fn(*mut c_void) -> Status>(b"GpaGetFuncTable")
            .map_err(|_| "that library is not GPUPerfAPI")?;
        std::mem::forget(file);
        table.as_mut_ptr().cast::<[u32; 2]>().write([MAJOR_VERSION, size_of::<Table>() as u32]);
        match get_table(table.as_mut_ptr().cast()) {
            Status(0) => Ok(table.assume_init()),
            _ => Err("this GPUPerfAPI is older than 4.1, or newer than 4.x".into()),
        }
    }
}

/// Logs an error that the library reports, and keeps it for [`Status::check`].
unsafe extern "C" fn record_error(_: u32, message: *const c_char) {
    guard(|| {
        // SAFETY: the library passes a C string.
        let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
        log!(Debug, "GPUPerfAPI: {message}");
        // The first of a call's errors is the cause, and the others follow from it.
        let mut error = LAST_ERROR.lock();
        if error.is_empty() {
            error.push_str(message.trim_end_matches('.'));
        }
    });
}

impl Status {
    pub fn check(self) -> Result<(), Failure> {
        match (self.0, std::mem::take(&mut *LAST_ERROR.lock())) {
            (0, _) => Ok(()),
            (code, error) if error.is_empty() => Err(Failure(format!("status {code}"))),
            (code, error) => Err(Failure(format!("status {code}: {error}"))),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GPUPerfAPI refused ({})", self.0)
    }
}

impl From<Failure> for Unavailable {
    fn from(failure: Failure) -> Self {
        Self::new(failure.to_string(), "check that this release of it supports the GPU and driver")
    }
}
