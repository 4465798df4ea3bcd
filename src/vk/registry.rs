//! Our state for each instance or device, found from any of its handles without a lock.

use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use ash::vk::Handle;

/// Returns the loader's table pointer, which an object shares with its parent instance or device.
///
/// # Safety
/// `handle` is a live dispatchable handle.
#[inline]
pub unsafe fn dispatch_key(handle: impl Handle) -> usize {
    // SAFETY: the loader keeps the pointer at the start of every dispatchable object.
    unsafe { *(handle.as_raw() as usize as *const usize) }
}

/// Maps dispatch keys to our state. It is a list whose nodes are reused and never freed, so a reader can't be
/// left on a dead one.
pub struct Registry<T> {
    key: AtomicUsize,
    value: AtomicPtr<T>,
    rest: OnceLock<Box<Self>>,
    owns: PhantomData<T>,
}

impl<T> Registry<T> {
    pub const fn empty() -> Self {
        Self {
            key: AtomicUsize::new(0),
            value: AtomicPtr::new(std::ptr::null_mut()),
            rest: OnceLock::new(),
            owns: PhantomData,
        }
    }

    pub fn insert(&self, key: usize, value: T) {
        // A layer above may have failed after we succeeded, and left a key that is now reused.
        // The old value is leaked, since its objects are gone.
        if let Some(stale) = self.node(key) {
            stale.key.store(0, Ordering::Release);
        }
        let mut node = self;
        while node.key.compare_exchange(0, key, Ordering::AcqRel, Ordering::Relaxed).is_err() {
            node = node.rest.get_or_init(|| Box::new(Self::empty()));
        }
        node.value.store(Box::into_raw(Box::new(value)), Ordering::Release);
    }

    /// # Safety
    /// `handle` is live, and the result is not used once its instance or device is destroyed.
    #[inline]
    pub unsafe fn get(&self, handle: impl Handle) -> Option<&T> {
        // SAFETY: `handle` is live, and the value lives until `remove`, which only its parent's destruction
        // calls.
        unsafe { self.node(dispatch_key(handle))?.value.load(Ordering::Acquire).as_ref() }
    }

    /// # Safety
    /// No reference from [`Self::get`] for this key is in use.
    pub unsafe fn remove(&self, key: usize) -> Option<Box<T>> {
        let node = self.node(key)?;
        let value = node.value.swap(std::ptr::null_mut(), Ordering::AcqRel);
        node.key.store(0, Ordering::Release);
        // SAFETY: the pointer came from `Box::into_raw`, the list no longer has it, and no reference to it is
        // in use.
        (!value.is_null()).then(|| unsafe { Box::from_raw(value) })
    }

    #[inline]
    fn node(&self, key: usize) -> Option<&Self> {
        let mut node = self;
        while node.key.load(Ordering::Acquire) != key {
            node = node.rest.get()?;
        }
        Some(node)
    }
}
