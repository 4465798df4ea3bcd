//! The functions that the program calls, through the header or the crate in `api/`.

use std::ffi::c_char;
use std::time::{Duration, Instant};

use super::api_table::*;
use crate::guard::{self, guard};
use crate::log::log;
use crate::model::TriggerKind;
use crate::os::Owner;
use crate::process::requests::{NothingToEnd, REQUESTS};
use crate::session::AllSessions;
use crate::trigger::Target;
use crate::{cpu, vk};

const POLL_INTERVAL: Duration = Duration::from_millis(1);

static TABLE: Table = Table {
    version: VERSION,
    size: size_of::<Table>() as u32,
    trigger,
    begin,
    end,
    is_capturing,
    wait,
    last_capture,
    scope_begin,
    scope_end,
};

/// The process in which this copy of the layer is active. A second copy never makes an instance, and a forked
/// child inherits our locks without the threads that would release them.
static ACTIVE_IN: Owner = Owner::nobody();

/// Turns the API on. It is called when an instance has been made and the layer is not idle.
pub fn activate() {
    ACTIVE_IN.claim();
}

fn is_active() -> bool {
    ACTIVE_IN.is_this_process() && !guard::is_switched_off()
}

/// This is the application API's entry point. It returns null unless this copy of the layer is active.
#[unsafe(no_mangle)]
pub extern "C" fn vkshutter_get_table() -> Option<&'static Table> {
    is_active().then_some(&TABLE)
}

/// Returns the result of `call`, or `INACTIVE` if the layer is inactive. That includes a panic in `call`, which
/// switches the layer off.
fn call_if_active(call: impl FnOnce() -> i32) -> i32 {
    is_active().then(|| guard(call)).flatten().filter(|_| is_active()).unwrap_or(INACTIVE)
}

extern "C" fn trigger(frames: u32) -> i32 {
    call_if_active(|| match AllSessions.request(TriggerKind::Api, frames.into(), Box::new(drop)) {
        Ok(_) => OK,
        Err(_) => ERROR_QUEUE_FULL,
    })
}

extern "C" fn begin() -> i32 {
    call_if_active(|| if AllSessions::begin() { OK } else { ERROR_ALREADY_BEGUN })
}

extern "C" fn end() -> i32 {
    call_if_active(|| match AllSessions::end() {
        Ok(()) => OK,
        Err(NothingToEnd::NotBegun) => ERROR_NOT_BEGUN,
        Err(NothingToEnd::NoWork) => {
            log!(
                Warn,
                "nothing was submitted between the API's begin and end, so there is no capture"
            );
            ERROR_NO_WORK
        }
    })
}

extern "C" fn is_capturing() -> u32 {
    (is_active() && REQUESTS.is_capturing()).into()
}

/// Polls, so that it also notices the layer switching off.
extern "C" fn wait(timeout_ms: u32) -> i32 {
    call_if_active(|| {
        let deadline = Instant::now() + Duration::from_millis(timeout_ms.into());
        while is_capturing() != 0 {
            if Instant::now() >= deadline {
                return ERROR_TIMEOUT;
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        OK
    })
}

/// # Safety
/// `path` is null or has room for `capacity` bytes, and `needed` is null or valid.
unsafe extern "C" fn last_capture(path: *mut c_char, capacity: usize, needed: *mut usize) -> i32 {
    call_if_active(|| {
        let Some(sidecar) = REQUESTS.last_capture() else { return ERROR_NO_CAPTURE };
        let mut bytes = sidecar.into_os_string().into_encoded_bytes();
        bytes.push(0);
        if !needed.is_null() {
            // SAFETY: `needed` is not null, and so points to a writable `usize`.
            unsafe { needed.write(bytes.len()) };
        }
        if path.is_null() || capacity < bytes.len() {
            return ERROR_BUFFER_TOO_SMALL;
        }
        // SAFETY: `path` has room for `capacity` bytes, which is at least `bytes.len()`.
        unsafe { path.copy_from_nonoverlapping(bytes.as_ptr().cast(), bytes.len()) };
        OK
    })
}

/// This doesn't check that the layer is active, as that takes a system call. If it isn't, nobody reads the
/// scope.
///
/// # Safety
/// `name` is null or has `length` bytes.
unsafe extern "C" fn scope_begin(
    name: *const c_char,
    length: usize,
    colour: u32,
    group: u64,
) -> u64 {
    // SAFETY: `name` is null or has `length` bytes, and at most that many are read during this call.
    let name = || unsafe { vk::items(name.cast(), length.min(cpu::MAX_SCOPE_NAME_BYTES) as u32) };
    guard(|| cpu::begin_scope(name, colour, group)).unwrap_or(0)
}

extern "C" fn scope_end(token: u64) {
    guard(|| cpu::end_scope(token));
}
