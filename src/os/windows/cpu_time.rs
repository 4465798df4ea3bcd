//! The processor time of the process and its threads. Windows counts it in ticks of about 16 ms, so only sums over
//! many frames are exact.

use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::null_mut;
use std::sync::LazyLock;

use windows_sys::Win32::Foundation::{FILETIME, HANDLE};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThread, GetProcessTimes, GetThreadId, GetThreadTimes,
    THREAD_QUERY_LIMITED_INFORMATION,
};

use super::library::open_if_loaded;
use super::thread::thread_name;
use super::win32::own_handle;

type Time = *mut FILETIME;
type GetTimes = unsafe extern "system" fn(HANDLE, Time, Time, Time, Time) -> i32;
type GetNextThread = unsafe extern "system" fn(HANDLE, HANDLE, u32, u32, u32, *mut HANDLE) -> i32;

/// The documented way to list threads takes a snapshot of the whole system's, which is too slow to repeat.
static GET_NEXT_THREAD: LazyLock<Option<GetNextThread>> = LazyLock::new(|| {
    // SAFETY: the function has this signature, and its library is never unloaded.
    unsafe { open_if_loaded("ntdll.dll")?.get(b"NtGetNextThread\0").ok().map(|symbol| *symbol) }
});

/// Returns the calling thread's processor time.
pub fn thread_cpu_ns() -> u64 {
    // SAFETY: the pseudo-handle is always valid.
    unsafe { read(GetThreadTimes, GetCurrentThread()) }.unwrap_or(0)
}

/// Returns the processor time of all the threads that the process has ever had.
pub fn process_cpu_ns() -> u64 {
    // SAFETY: the pseudo-handle is always valid.
    unsafe { read(GetProcessTimes, GetCurrentProcess()) }.unwrap_or(0)
}

/// One of the process's threads, which may end at any time.
pub struct ProcessThread(OwnedHandle);

impl ProcessThread {
    pub fn all() -> impl Iterator<Item = Self> {
        std::iter::successors(Self::after(null_mut()), |last| Self::after(last.0.as_raw_handle()))
    }

    fn after(thread: HANDLE) -> Option<Self> {
        let (get_next, mut next) = ((*GET_NEXT_THREAD)?, null_mut());
        // SAFETY: `thread` is null or open, and a call that succeeds opens a handle that is ours.
        unsafe {
            let access = THREAD_QUERY_LIMITED_INFORMATION;
            let status = get_next(GetCurrentProcess(), thread, access, 0, 0, &mut next);
            (status >= 0).then(|| own_handle(next).ok())?.map(Self)
        }
    }

    pub fn id(&self) -> u32 {
        // SAFETY: the handle is open.
        unsafe { GetThreadId(self.0.as_raw_handle()) }
    }

    pub fn name(&self) -> String {
        // SAFETY: the handle is open.
        unsafe { thread_name(self.0.as_raw_handle()) }
    }

    pub fn cpu_ns(&self) -> Option<u64> {
        // SAFETY: the handle is open.
        unsafe { read(GetThreadTimes, self.0.as_raw_handle()) }
    }

    /// Windows tells this only to a privileged trace.
    pub fn preempted_ns(&self) -> Option<u64> {
        None
    }
}

/// # Safety
/// `handle` is open, and of the kind that `get` takes.
unsafe fn read(get: GetTimes, handle: HANDLE) -> Option<u64> {
    let [mut created, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the handle suits the function, and each time has a valid place.
    let is_read = unsafe { get(handle, &mut created, &mut ended, &mut kernel, &mut user) } != 0;
    let ns = |time: FILETIME| {
        (u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)) * 100
    };
    is_read.then(|| ns(kernel) + ns(user))
}
