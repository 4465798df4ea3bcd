//! Finds the calling thread's ring.
//!
//! In a shared library on Linux, a thread-local takes a call into the dynamic linker, and two of those add 3 ns to a
//! scope. So a thread first looks for its ring in a table, by its thread pointer.

use std::cell::Cell;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use super::ring::Ring;

const SHORTCUT_BITS: u32 = 8;

/// A thread claims its entry when it takes a ring. If another thread has it, it does without.
static SHORTCUTS: [Shortcut; 1 << SHORTCUT_BITS] =
    [const { Shortcut { owner: AtomicUsize::new(0), ring: AtomicPtr::new(ptr::null_mut()) } }; _];

struct Shortcut {
    /// The owner's thread pointer, or 0.
    owner: AtomicUsize,
    /// Only the owner uses this.
    ring: AtomicPtr<Ring>,
}

thread_local! {
    static OWN: Cell<Option<&'static Ring>> = const { Cell::new(None) };
    /// This is separate from `OWN`, which is quicker to access because it has no destructor.
    static RELEASE: ReleaseOnThreadExit = const { ReleaseOnThreadExit };
}

struct ReleaseOnThreadExit;

impl Drop for ReleaseOnThreadExit {
    fn drop(&mut self) {
        // A later thread may get the same thread pointer.
        if let Some(shortcut) = own_shortcut() {
            shortcut.ring.store(ptr::null_mut(), Ordering::Relaxed);
            shortcut.owner.store(0, Ordering::Release);
        }
        OWN.take().inspect(|ring| ring.release());
    }
}

/// Returns `None` on a thread that is ending.
#[inline(always)]
pub fn own_ring() -> Option<&'static Ring> {
    let known = own_shortcut().map_or(ptr::null_mut(), |it| it.ring.load(Ordering::Relaxed));
    // SAFETY: a shortcut holds null or a ring, and rings are never freed.
    match unsafe { known.as_ref() } {
        Some(ring) => Some(ring),
        None => from_thread_local(),
    }
}

#[cfg_attr(all(target_os = "linux", target_arch = "x86_64"), cold, inline(never))]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), inline(always))]
fn from_thread_local() -> Option<&'static Ring> {
    OWN.get().or_else(take_ring)
}

#[cold]
#[inline(never)]
fn take_ring() -> Option<&'static Ring> {
    RELEASE.try_with(|_| {}).ok()?;
    let ring = Ring::take();
    OWN.set(Some(ring));
    if let Some(thread) = thread_pointer() {
        let Shortcut { owner, ring: place } = shortcut_for(thread);
        if owner.compare_exchange(0, thread, Ordering::Acquire, Ordering::Relaxed).is_ok() {
            place.store(ptr::from_ref(ring).cast_mut(), Ordering::Relaxed);
        }
    }
    Some(ring)
}

#[inline(always)]
fn own_shortcut() -> Option<&'static Shortcut> {
    let thread = thread_pointer()?;
    let shortcut = shortcut_for(thread);
    (shortcut.owner.load(Ordering::Relaxed) == thread).then_some(shortcut)
}

#[inline(always)]
fn shortcut_for(thread: usize) -> &'static Shortcut {
    // Thread pointers lie whole stacks apart, so their low bits are alike. This is Fibonacci hashing.
    let hash = (thread as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    &SHORTCUTS[(hash >> (u64::BITS - SHORTCUT_BITS)) as usize]
}

/// Returns an address that no other living thread has.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[inline(always)]
fn thread_pointer() -> Option<usize> {
    let pointer;
    // SAFETY: the ABI keeps the thread pointer in the first word of the `fs` segment.
    unsafe {
        std::arch::asm!("mov {}, fs:[0]", out(reg) pointer, options(nostack, preserves_flags, readonly))
    };
    Some(pointer)
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
#[inline(always)]
fn thread_pointer() -> Option<usize> {
    None
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Barrier;
    use std::thread;

    use super::*;
    use crate::os;

    /// There are enough threads for some to want the same shortcut, and the second round reuses the first's stacks.
    #[test]
    fn each_living_thread_has_a_ring_of_its_own_with_its_own_id() {
        const THREADS: usize = 100;
        let all_alive = Barrier::new(THREADS);
        let find = || {
            let first = own_ring().unwrap();
            all_alive.wait();
            assert!(ptr::eq(first, own_ring().unwrap()));
            assert_eq!(first.thread(), os::this_thread().0 as u32);
            ptr::from_ref(first).addr()
        };
        for _ in 0..2 {
            let rings: HashSet<_> = thread::scope(|scope| {
                let threads = [(); THREADS].map(|()| scope.spawn(find));
                threads.map(|thread| thread.join().unwrap()).into()
            });
            assert_eq!(rings.len(), THREADS);
        }
    }
}
