//! Ends an `exit` that could never finish, because its signal handler has interrupted `malloc`.
//!
//! `exit` frees its own list of handlers, and so waits for ever for the heap's lock. Our hooks allocate on the program's
//! threads, which makes that much likelier than it is without us.

use std::ffi::{c_int, c_void};
use std::mem::zeroed;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicI32, AtomicPtr, Ordering};

/// A block of this size is too large for a thread's cache, so freeing it takes the heap's lock.
const PROBE_BYTES: usize = 4096;
const PROBE_TIMEOUT_US: libc::suseconds_t = 150_000;

static PROBE: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
static STATUS: AtomicI32 = AtomicI32::new(0);

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    static stdout: *mut libc::FILE;
}

/// Follows the registration of an exit handler that may call [`exit_now_if_heap_is_locked`].
pub(super) fn prepare() {
    extern "C" fn keep_status(status: c_int, _: *mut c_void) {
        STATUS.store(status, Ordering::Relaxed);
    }
    // SAFETY: the library is never unloaded, so the handler stays mapped. The block is only ever freed.
    unsafe {
        on_exit(keep_status, null_mut());
        if PROBE.load(Ordering::Relaxed).is_null() {
            PROBE.store(libc::malloc(PROBE_BYTES), Ordering::Release);
        }
    }
}

/// Frees a block, and ends the process with the exit's status if that hangs. Otherwise nothing has changed.
pub fn exit_now_if_heap_is_locked() {
    extern "C" fn give_up(_: c_int) {
        // SAFETY: `stdout` is the C library's own stream, and flushing it allocates nothing.
        unsafe {
            libc::fflush(stdout);
            libc::_exit(STATUS.load(Ordering::Relaxed))
        }
    }
    let block = PROBE.swap(null_mut(), Ordering::AcqRel);
    if block.is_null() {
        return;
    }
    // SAFETY: the structs are plain data, the block came from `malloc`, and the program's own timer, mask and handler
    // are put back.
    unsafe {
        let (mut action, mut alarm, mut timer): (libc::sigaction, _, libc::itimerval) = zeroed();
        let (mut old_action, mut old_mask, mut old_timer) = zeroed();
        action.sa_sigaction = give_up as *const () as usize;
        timer.it_value.tv_usec = PROBE_TIMEOUT_US;
        libc::sigaddset(&mut alarm, libc::SIGALRM);
        libc::sigaction(libc::SIGALRM, &action, &mut old_action);
        libc::setitimer(libc::ITIMER_REAL, &timer, &mut old_timer);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &alarm, &mut old_mask);
        libc::free(block);
        libc::pthread_sigmask(libc::SIG_SETMASK, &old_mask, null_mut());
        libc::setitimer(libc::ITIMER_REAL, &old_timer, null_mut());
        libc::sigaction(libc::SIGALRM, &old_action, null_mut());
    }
}
