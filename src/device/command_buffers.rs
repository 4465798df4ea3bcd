//! Our state for each command buffer, found from its handle in a couple of nanoseconds.

use std::cell::UnsafeCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

use parking_lot::{Mutex, RwLock};

use super::state::Device;
use crate::gpu::quirks::PushConstants;
use crate::gpu::{DriverCommandBuffer, Family, Recorder, Recording};
use crate::vk::{self, Handle, Registry};

/// Each device's command buffers. They refer to their device, and so are not a part of it.
pub static COMMAND_BUFFERS: Registry<CommandBuffers> = Registry::empty();

const CACHE_BITS: u32 = 14;

/// By a hash of the handle. An entry may be stale, which its own `handle` shows.
static CACHE: [AtomicPtr<Entry>; 1 << CACHE_BITS] =
    [const { AtomicPtr::new(std::ptr::null_mut()) }; _];
/// Entries are reused and never freed, so that looking at a stale one is safe.
static SPARE: Mutex<Vec<&'static Entry>> = Mutex::new(Vec::new());

/// On cache lines of its own, so that recording threads don't slow each other.
#[repr(C, align(128))]
struct Entry {
    handle: AtomicU64,
    buffer: UnsafeCell<Option<CommandBuffer>>,
}

// SAFETY: Vulkan has the program use a command buffer on one thread at a time, except to submit or
// execute it, and then we only read.
unsafe impl Sync for Entry {}

/// What every hook reads comes first.
#[repr(C)]
pub struct CommandBuffer {
    pub device: &'static Device,
    /// What it holds, once it is ended and if it is instrumented.
    pub recording: Option<Arc<Recording>>,
    pub recorder: Recorder,
    /// The render pass and subpass that are being recorded.
    pub subpass: (vk::RenderPass, u32),
    pub push_constants: PushConstants,
    /// The program's handle.
    pub handle: vk::CommandBuffer,
}

impl CommandBuffer {
    /// Pushes the buffer's constants again, on a driver whose queries disturb them.
    ///
    /// # Safety
    /// The caller is inside the hook of a call that records into this buffer.
    #[cold]
    pub unsafe fn replay_push_constants(&self) {
        if let Some(push) = self
            .device
            .push_constants
            .filter(|_| !self.device.has_unknown_commands.load(Ordering::Relaxed))
        {
            // SAFETY: the buffer is recording, and the function is the next layer's.
            unsafe { self.push_constants.replay(self.handle, push) };
        }
    }
}

struct Pool {
    family: Family,
    buffers: HashSet<vk::CommandBuffer>,
}

#[derive(Default)]
struct Known {
    pools: HashMap<vk::CommandPool, Pool>,
    entries: HashMap<vk::CommandBuffer, &'static Entry>,
}

/// A device's command pools and command buffers.
#[derive(Default)]
pub struct CommandBuffers {
    known: RwLock<Known>,
}

#[inline(always)]
fn cached(handle: vk::CommandBuffer) -> &'static AtomicPtr<Entry> {
    &CACHE[(handle.as_raw().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - CACHE_BITS)) as usize]
}

#[inline(always)]
unsafe fn entry(handle: vk::CommandBuffer) -> Option<&'static Entry> {
    // SAFETY: entries are never freed, and the callers have a live handle.
    unsafe {
        match cached(handle).load(Ordering::Acquire).as_ref() {
            Some(entry) if entry.handle.load(Ordering::Acquire) == handle.as_raw() => Some(entry),
            _ => look_up(handle),
        }
    }
}

#[cold]
unsafe fn look_up(handle: vk::CommandBuffer) -> Option<&'static Entry> {
    // SAFETY: the callers have a live handle.
    let entry = *unsafe { COMMAND_BUFFERS.get(handle) }?.known.read().entries.get(&handle)?;
    cached(handle).store(std::ptr::from_ref(entry).cast_mut(), Ordering::Release);
    Some(entry)
}

/// # Safety
/// The result is used only inside a call that the program makes to record into `handle`.
#[inline(always)]
pub unsafe fn recording_into<'a>(handle: vk::CommandBuffer) -> Option<&'a mut CommandBuffer> {
    // SAFETY: passed on to the caller.
    unsafe { (*entry(handle)?.buffer.get()).as_mut() }
}

/// # Safety
/// The result is used only inside a call that submits or executes `handle`, before it goes down.
#[inline(always)]
pub unsafe fn recorded<'a>(handle: vk::CommandBuffer) -> Option<&'a CommandBuffer> {
    // SAFETY: passed on to the caller.
    unsafe { (*entry(handle)?.buffer.get()).as_ref() }
}

/// # Safety
/// As [`recorded`].
#[inline]
pub unsafe fn recording<'a>(handle: vk::CommandBuffer) -> Option<&'a Arc<Recording>> {
    // SAFETY: passed on to the caller.
    unsafe { recorded(handle) }?.recording.as_ref()
}

impl CommandBuffers {
    pub fn add_pool(&self, pool: vk::CommandPool, family: Family) {
        self.known.write().pools.insert(pool, Pool { family, buffers: HashSet::new() });
    }

    /// Adds command buffers that were allocated from `info`. `drivers` are the driver's handles for the pool and for `handles`.
    pub fn add(
        &self,
        device: &'static Device,
        info: &vk::CommandBufferAllocateInfo,
        handles: &[vk::CommandBuffer],
        drivers: (vk::CommandPool, &[vk::CommandBuffer]),
    ) {
        let (pool, is_secondary) =
            (info.command_pool, info.level == vk::CommandBufferLevel::SECONDARY);
        let known = &mut *self.known.write();
        let Some(pool) = known.pools.get_mut(&pool) else { return };
        for (&handle, &buffer) in handles.iter().zip(drivers.1) {
            let entry = SPARE.lock().pop().unwrap_or_else(|| {
                Box::leak(Box::new(Entry {
                    handle: AtomicU64::new(0),
                    buffer: UnsafeCell::new(None),
                }))
            });
            let recorder = Recorder::new(DriverCommandBuffer {
                buffer,
                pool: drivers.0,
                family: pool.family,
                is_secondary,
            });
            // SAFETY: the entry has no handle yet, so nothing else looks inside.
            unsafe {
                *entry.buffer.get() = Some(CommandBuffer {
                    device,
                    recorder,
                    recording: None,
                    subpass: Default::default(),
                    push_constants: PushConstants::default(),
                    handle,
                })
            };
            entry.handle.store(handle.as_raw(), Ordering::Release);
            pool.buffers.insert(handle);
            known.entries.insert(handle, entry);
        }
    }

    /// # Safety
    /// Comes before the call that frees `handles`, as do the two below for what they end.
    pub unsafe fn remove(&self, pool: vk::CommandPool, handles: &[vk::CommandBuffer]) {
        for handle in handles {
            let entry = {
                let known = &mut *self.known.write();
                known.pools.get_mut(&pool).map(|pool| pool.buffers.remove(handle));
                known.entries.remove(handle)
            };
            // SAFETY: passed on to the caller.
            unsafe {
                if let Some(mut buffer) = entry.and_then(|entry| retire(entry)) {
                    buffer.recorder.free(&buffer.device.gpu);
                }
            }
        }
    }

    /// # Safety
    /// See [`Self::remove`].
    pub unsafe fn remove_pool(&self, pool: vk::CommandPool) {
        let known = &mut *self.known.write();
        for handle in known.pools.remove(&pool).into_iter().flat_map(|pool| pool.buffers) {
            // SAFETY: passed on to the caller.
            known.entries.remove(&handle).map(|entry| unsafe { retire(entry) });
        }
    }

    /// # Safety
    /// See [`Self::remove`].
    pub unsafe fn forget_all(&self) {
        // SAFETY: passed on to the caller.
        std::mem::take(&mut *self.known.write())
            .entries
            .into_values()
            .for_each(|entry| drop(unsafe { retire(entry) }));
    }
}

unsafe fn retire(entry: &'static Entry) -> Option<CommandBuffer> {
    entry.handle.store(0, Ordering::Release);
    // SAFETY: the callers know that the program is done with the buffer.
    let buffer = unsafe { (*entry.buffer.get()).take() };
    SPARE.lock().push(entry);
    buffer
}
