//! Writes lines to the console, and holds back its Ctrl-C, Ctrl-Break or closing.

use std::io::Write;
use std::os::windows::io::AsRawHandle;

use parking_lot::{Condvar, Mutex};
use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_CHAR, FILE_TYPE_PIPE, GetFileType};
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::Diagnostics::Debug::OutputDebugStringW;

use crate::os::Room;

/// The state of the console's first event.
#[derive(PartialEq)]
enum Signal {
    Awaited,
    Held,
    Released,
}

static SIGNAL: Mutex<Signal> = Mutex::new(Signal::Awaited);
static CHANGED: Condvar = Condvar::new();

/// A full pipe and a console in which text is selected both block a writer, and neither says so beforehand.
pub fn stderr_room(_length: usize) -> Room {
    // SAFETY: `GetFileType` accepts any handle, even an invalid one.
    match unsafe { GetFileType(std::io::stderr().as_raw_handle()) } {
        FILE_TYPE_PIPE | FILE_TYPE_CHAR => Room::AfterWaiting,
        _ => Room::Now,
    }
}

/// A program with a window seldom has a standard error. Its lines go to the debugger's output.
pub fn write_stderr(line: &str) {
    let mut stderr = std::io::stderr();
    if stderr.as_raw_handle().is_null() {
        // SAFETY: the string is terminated.
        unsafe { OutputDebugStringW(super::win32::wide(line).as_ptr()) };
    } else {
        let _ = stderr.write_all(line.as_bytes());
    }
}

/// From now on, the console's first event waits for [`release_held_signal`], and then goes on to the
/// program's own handlers. Nothing tells whether those will end the process.
pub fn hold_fatal_signals() {
    // SAFETY: our library stays loaded, so the handler stays valid.
    unsafe { SetConsoleCtrlHandler(Some(hold), 1) };
}

/// Windows starts a thread for each event, so a second one overtakes the first.
extern "system" fn hold(_event: u32) -> i32 {
    let mut signal = SIGNAL.lock();
    if *signal == Signal::Awaited {
        *signal = Signal::Held;
        CHANGED.notify_all();
        CHANGED.wait_while(&mut signal, |signal| *signal == Signal::Held);
    }
    0
}

pub fn wait_for_held_signal() {
    CHANGED.wait_while(&mut SIGNAL.lock(), |signal| *signal == Signal::Awaited);
}

pub fn holds_signal() -> bool {
    *SIGNAL.lock() == Signal::Held
}

pub fn release_held_signal() {
    *SIGNAL.lock() = Signal::Released;
    CHANGED.notify_all();
}

/// Only runs `work`. An event reaches `run` and the program together, so the program's event must still be
/// held.
pub fn as_if_signalled(work: impl FnOnce()) {
    work();
}
