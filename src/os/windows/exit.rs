//! Runs our handlers as the program exits, while its threads are still alive.
//!
//! `ExitProcess` ends every other thread wherever it is, and only then tells the DLLs and runs their
//! `atexit` handlers. By then the worker is dead and its locks may be held for ever, so we do nothing
//! there. We run earlier, in two ways: by a handler with each shared C runtime, whose `exit` runs it,
//! and by a detour in the executable's own import of `ExitProcess`, for one with a runtime of its own.

use std::ffi::{CStr, c_void};
use std::ptr::null;
use std::sync::{Once, OnceLock};

use parking_lot::Mutex;
use windows_sys::Win32::System::LibraryLoader::GetModuleHandleW;
use windows_sys::Win32::System::Memory::{PAGE_READWRITE, VirtualProtect};
use windows_sys::Win32::System::SystemServices::IMAGE_IMPORT_DESCRIPTOR;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};

use super::open_if_loaded;

type Exit = unsafe extern "system" fn(u32) -> !;

static HANDLERS: Mutex<Vec<extern "C" fn()>> = Mutex::new(Vec::new());
static NEXT_EXIT: OnceLock<Exit> = OnceLock::new();

#[link(name = "ntdll")]
unsafe extern "system" {
    safe fn RtlDllShutdownInProgress() -> u8;
}

/// Returns whether the process is so far into its exit that every other thread has been ended.
#[inline]
pub fn is_last_thread() -> bool {
    RtlDllShutdownInProgress() != 0
}

/// Has an exit call `handler` while the threads still run, before those that are registered by now.
pub fn at_exit(handler: extern "C" fn()) {
    static DETOUR: Once = Once::new();
    HANDLERS.lock().push(handler);
    DETOUR.call_once(|| _ = detour_exit());
    for (runtime, name) in [("ucrtbase.dll", "_crt_atexit"), ("msvcrt.dll", "_onexit")] {
        let Some(runtime) = open_if_loaded(runtime) else { continue };
        // SAFETY: both take one function of no arguments and ignore its result. We stay loaded.
        unsafe {
            if let Ok(add) = runtime.get::<unsafe extern "C" fn(extern "C" fn())>(name.as_bytes()) {
                add(run_handlers);
            }
        }
    }
}

extern "C" fn run_handlers() {
    // A runtime that is being unloaded may call what it has left.
    if !is_last_thread() {
        std::iter::from_fn(|| HANDLERS.lock().pop()).for_each(|handler| handler());
    }
}

unsafe extern "system" fn exit_process(status: u32) -> ! {
    run_handlers();
    // SAFETY: `NEXT_EXIT` is what the executable's import of `ExitProcess` held, and so has this type.
    unsafe { NEXT_EXIT.wait()(status) }
}

fn detour_exit() -> Option<()> {
    // SAFETY: the slot holds a function of this type, and is written whole while it is writable.
    unsafe {
        let slot = import_of_executable(c"ExitProcess")?;
        let (page, mut before) = (slot.cast_const().cast(), 0);
        super::win32::check(VirtualProtect(page, size_of::<Exit>(), PAGE_READWRITE, &mut before))
            .ok()?;
        NEXT_EXIT.get_or_init(|| slot.read());
        slot.write_volatile(exit_process);
        VirtualProtect(page, size_of::<Exit>(), before, &mut before);
    }
    Some(())
}

/// Returns the slot in which the executable keeps the address of a function that it imports by name.
///
/// A packed executable may have scrubbed its tables, so they are read in a way that can't fault.
fn import_of_executable(name: &CStr) -> Option<*mut Exit> {
    /// In the PE format, the headers' offset is stored at `HEADERS`, and the imports' offset at `IMPORTS`
    /// within the headers.
    const HEADERS: usize = 0x3c;
    const IMPORTS: usize = if cfg!(target_pointer_width = "64") { 0x90 } else { 0x80 };
    const HINT: usize = 2;

    // SAFETY: null stands for the executable.
    let base: *mut c_void = unsafe { GetModuleHandleW(null()) };
    let holds = |offset: usize, into: &mut [u8]| {
        (super::read_up_to(base.wrapping_byte_add(offset), into) == into.len()).then_some(())
    };
    let offset_at = |offset| {
        let mut bytes = [0; 4];
        holds(offset, &mut bytes)?;
        Some(u32::from_le_bytes(bytes) as usize).filter(|&offset| offset != 0)
    };
    let is_named = |entry| {
        let mut found = vec![0; name.count_bytes() + 1];
        holds(entry + HINT, &mut found).is_some() && found == name.to_bytes_with_nul()
    };

    let first = offset_at(offset_at(HEADERS)? + IMPORTS)?;
    let slots_field = std::mem::offset_of!(IMAGE_IMPORT_DESCRIPTOR, FirstThunk);
    let libraries = (first..).step_by(size_of::<IMAGE_IMPORT_DESCRIPTOR>());
    let slot = libraries
        .map_while(|library| Some((offset_at(library), offset_at(library + slots_field)?)))
        .find_map(|(names, slots)| {
            let mut entries = (names?..).step_by(size_of::<usize>()).map_while(offset_at);
            Some(slots + entries.position(is_named)? * size_of::<usize>())
        })?;
    Some(base.wrapping_byte_add(slot).cast())
}

/// Ends the process with status 0.
///
/// This avoids `ExitProcess`, in which the DLLs' clean-up could wait for a lock that a dead thread holds.
pub fn quit_now() -> ! {
    loop {
        // SAFETY: a process's handle to itself is always valid.
        unsafe { TerminateProcess(GetCurrentProcess(), 0) };
    }
}
