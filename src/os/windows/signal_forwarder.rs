//! Lets `run` stand in for the program: it passes Ctrl-C on, and ends as the program ended.

use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::ptr::null;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::System::Console::{
    CTRL_BREAK_EVENT, CTRL_C_EVENT, GetConsoleProcessList, SetConsoleCtrlHandler,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{TerminateProcess, WaitForSingleObject};

use super::win32::{check, own_handle};

const POLL_INTERVAL_MS: u32 = 50;

/// How often the console has told us to stop.
static STOPS: AtomicU32 = AtomicU32::new(0);

/// Runs the program, and stops it when the console tells us to stop.
pub struct SignalForwarder {
    child: Child,
    /// The job ends the program if we are killed.
    _job: Option<OwnedHandle>,
}

impl SignalForwarder {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        // SAFETY: the handler lives as long as the process. No child inherits it.
        unsafe { SetConsoleCtrlHandler(Some(count_stop), 1) };
        let child = command.spawn()?;
        Ok(Self { _job: tie_to_us(&child).ok(), child })
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Waits for the program to end. When told to stop, this first calls `finish`, whose argument returns true
    /// when it should give up.
    pub fn wait(mut self, finish: fn(&mut dyn FnMut() -> bool)) -> io::Result<ExitStatus> {
        let (process, mut answered) = (self.child.as_raw_handle(), 0);
        loop {
            // SAFETY: the handle is open for as long as `child` lives.
            unsafe { WaitForSingleObject(process, POLL_INTERVAL_MS) };
            let stops = STOPS.load(SeqCst);
            if stops > std::mem::replace(&mut answered, stops) {
                finish(&mut || STOPS.load(SeqCst) > stops);
                if !shares_our_console(self.pid()) {
                    // SAFETY: the handle is open for as long as `child` lives. The status is the one that
                    // Ctrl-C gives.
                    unsafe { TerminateProcess(process, STATUS_CONTROL_C_EXIT.cast_unsigned()) };
                }
            }
            if let Some(status) = self.child.try_wait()? {
                return Ok(status);
            }
        }
    }
}

extern "system" fn count_stop(event: u32) -> i32 {
    STOPS.fetch_add(1, SeqCst);
    // After any other event we are ended as soon as this returns, or else in a few seconds.
    if !matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT) {
        std::thread::sleep(std::time::Duration::MAX);
    }
    1
}

/// Returns whether the process is on our console, and so gets Ctrl-C by itself. A program with only a window
/// does not.
fn shares_our_console(pid: u32) -> bool {
    let mut pids = [0; 1024];
    // SAFETY: `pids` has the length given.
    unsafe { GetConsoleProcessList(pids.as_mut_ptr(), pids.len() as u32) };
    pids.contains(&pid)
}

/// Puts the program in a job that ends with us. Its children stay out of the job, so that a game may outlive
/// its launcher.
fn tie_to_us(child: &Child) -> io::Result<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
    let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
    // SAFETY: the first call opens a handle, and `limits` has the type and size given.
    unsafe {
        let job = own_handle(CreateJobObjectW(null(), null()))?;
        check(SetInformationJobObject(
            job.as_raw_handle(),
            class,
            (&raw const limits).cast(),
            size,
        ))?;
        check(AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle()))?;
        Ok(job)
    }
}

/// Exits at once, since an `ExitCode` has only 8 of the status's 32 bits.
pub fn end_as(status: ExitStatus) -> ExitCode {
    std::process::exit(status.code().unwrap_or(1))
}
