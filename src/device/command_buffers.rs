//! Our state for each command buffer, found from its handle in a couple of nanoseconds.

use std::cell::UnsafeCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

use parking_lot::{Mutex, RwLock};

use super::frame_boundaries::FrameLabels;
use super::reuse::BufferHabit;
use super::state::Device;
use crate::gpu::quirks::PushConstants;
use crate::gpu::{DriverCommandBuffer, Family, Recorder, Recording};
use crate::vk::{self, Handle, Registry};

/// Each device's command buffers. They refer to their device, and so are not a part of it.
pub static COMMAND_BUFFERS: Registry<CommandBuffers> = Registry::empty();

const CACHE_BITS: u32 = 14;

/// This maps a hash of a handle to its entry. A slot may be stale, which the entry's own `handle` shows.
static CACHE: [AtomicPtr<Entry>; 1 << CACHE_BITS] =
    [const { AtomicPtr::new(std::ptr::null_mut()) }; _];
/// Entries are reused and never freed, so that looking at a stale one is safe.
static FREE_ENTRIES: Mutex<Vec<&'static Entry>> = Mutex::new(Vec::new());

/// Holds one command buffer's state. It has cache lines of its own, so that recording threads don't slow each other.
#[repr(C, align(128))]
struct Entry {
    handle: AtomicU64,
    buffer: UnsafeCell<Option<CommandBuffer>>,
}

// SAFETY: Vulkan has the program use a command buffer on one thread at a time, except to submit or
// execute it, and then we only read.
unsafe impl Sync for Entry {}

/// Our state for one `VkCommandBuffer`. The fields that every hook reads come first, to share a cache line.
#[repr(C)]
pub struct CommandBuffer {
    pub device: &'static Device,
    /// This is what was recorded, once an instrumented command buffer has ended.
    pub recording: Option<Arc<Recording>>,
    pub habit: BufferHabit,
    /// These are in the buffer, or in a secondary that it executes.
    pub frame_labels: FrameLabels,
    pub recorder: Recorder,
    /// The render pass and subpass that are being recorded.
    pub subpass: (vk::RenderPass, u32),
    pub push_constants: PushConstants,
    /// This is the program's handle, which under RenderDoc differs from the driver's.
    pub handle: vk::CommandBuffer,
}

impl CommandBuffer {
    /// Runs before a label opens, and returns its name. From a label that `LABEL` names on, everything is measured.
    #[inline(always)]
    pub fn before_label<'a>(&mut self, name: &'a [u8]) -> &'a [u8] {
        if self.recorder.awaits_label()
            && let Some(timing) =
                self.device.session.as_ref().and_then(|session| session.label_recorded(name))
        {
            self.recorder.leave_budget(&self.device.gpu, timing);
        }
        name
    }

    /// Drops the vendor's queries of a buffer that has been reset, since they may pin the GPU's clocks.
    pub fn was_reset(&mut self) {
        self.recorder.drop_counters();
        if let Some(recording) = self.recording.take_if(|recording| recording.has_vendor_queries())
        {
            self.habit.discard(&self.device.habit, Some(&recording));
        }
    }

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

/// A command pool, with the command buffers that go when it does.
struct Pool {
    family: Family,
    buffers: HashSet<vk::CommandBuffer>,
}

#[derive(Default)]
struct Tables {
    pools: HashMap<vk::CommandPool, Pool>,
    entries: HashMap<vk::CommandBuffer, &'static Entry>,
}

/// A device's command pools and command buffers.
#[derive(Default)]
pub struct CommandBuffers {
    tables: RwLock<Tables>,
}

#[inline(always)]
fn cache_slot(handle: vk::CommandBuffer) -> &'static AtomicPtr<Entry> {
    &CACHE[(handle.as_raw().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - CACHE_BITS)) as usize]
}

/// # Safety
/// `handle` is a live command buffer.
#[inline(always)]
unsafe fn entry(handle: vk::CommandBuffer) -> Option<&'static Entry> {
    // SAFETY: entries are never freed, so a cached pointer is null or valid. `handle` is live, as the slow lookup
    // needs.
    unsafe {
        match cache_slot(handle).load(Ordering::Acquire).as_ref() {
            Some(entry) if entry.handle.load(Ordering::Acquire) == handle.as_raw() => Some(entry),
            _ => look_up(handle),
        }
    }
}

/// Finds an entry in its device's table, and caches it.
///
/// # Safety
/// `handle` is a live command buffer.
#[cold]
unsafe fn look_up(handle: vk::CommandBuffer) -> Option<&'static Entry> {
    // SAFETY: `handle` is live, so its dispatch key can be read and its device's table exists.
    let entry = *unsafe { COMMAND_BUFFERS.get(handle) }?.tables.read().entries.get(&handle)?;
    cache_slot(handle).store(std::ptr::from_ref(entry).cast_mut(), Ordering::Release);
    Some(entry)
}

/// # Safety
/// The result is used only inside a call that the program makes to record into `handle`.
#[inline(always)]
pub unsafe fn recording_into<'a>(handle: vk::CommandBuffer) -> Option<&'a mut CommandBuffer> {
    // SAFETY: `handle` is live, and Vulkan lets only one thread record into it at a time, so the reference is unique.
    unsafe { (*entry(handle)?.buffer.get()).as_mut() }
}

/// # Safety
/// The result is used only inside a call that submits or executes `handle`, before it goes down.
#[inline(always)]
pub unsafe fn recorded<'a>(handle: vk::CommandBuffer) -> Option<&'a CommandBuffer> {
    // SAFETY: `handle` is live and executable, so no thread records into it or frees it while the reference is used.
    unsafe { (*entry(handle)?.buffer.get()).as_ref() }
}

/// # Safety
/// The result is used only inside a call that submits or executes `handle`, before it goes down.
#[inline]
pub unsafe fn recording<'a>(handle: vk::CommandBuffer) -> Option<&'a Arc<Recording>> {
    // SAFETY: `handle` is being submitted or executed, so its state does not change while the reference is used.
    unsafe { recorded(handle) }?.recording.as_ref()
}

impl CommandBuffers {
    pub fn add_pool(&self, pool: vk::CommandPool, family: Family) {
        self.tables.write().pools.insert(pool, Pool { family, buffers: HashSet::new() });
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
        let tables = &mut *self.tables.write();
        let Some(pool) = tables.pools.get_mut(&pool) else { return };
        for (&handle, &buffer) in handles.iter().zip(drivers.1) {
            let entry = FREE_ENTRIES.lock().pop().unwrap_or_else(|| {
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
                    habit: BufferHabit::default(),
                    frame_labels: FrameLabels::default(),
                    subpass: Default::default(),
                    push_constants: PushConstants::default(),
                    handle,
                })
            };
            entry.handle.store(handle.as_raw(), Ordering::Release);
            pool.buffers.insert(handle);
            tables.entries.insert(handle, entry);
        }
    }

    /// # Safety
    /// The program is freeing `handles`, and its call has not gone down yet.
    pub unsafe fn remove(&self, pool: vk::CommandPool, handles: &[vk::CommandBuffer]) {
        for handle in handles {
            let entry = {
                let tables = &mut *self.tables.write();
                tables.pools.get_mut(&pool).map(|pool| pool.buffers.remove(handle));
                tables.entries.remove(handle)
            };
            // SAFETY: the command buffer is being freed, so no other thread uses it or its pool, and it is not pending.
            unsafe {
                if let Some(mut buffer) = entry.and_then(|entry| retire(entry)) {
                    buffer.recorder.free(&buffer.device.gpu);
                }
            }
        }
    }

    /// # Safety
    /// The program has reset `pool`, and its call has not returned yet.
    pub unsafe fn pool_was_reset(&self, pool: vk::CommandPool) {
        let tables = self.tables.read();
        let handles = tables.pools.get(&pool).into_iter().flat_map(|pool| &pool.buffers);
        for entry in handles.filter_map(|handle| tables.entries.get(handle)) {
            // SAFETY: no other thread uses the pool's command buffers during the call.
            unsafe { &mut *entry.buffer.get() }.iter_mut().for_each(CommandBuffer::was_reset);
        }
    }

    /// # Safety
    /// The program is destroying `pool`, and its call has not gone down yet.
    pub unsafe fn remove_pool(&self, pool: vk::CommandPool) {
        let tables = &mut *self.tables.write();
        for handle in tables.pools.remove(&pool).into_iter().flat_map(|pool| pool.buffers) {
            // SAFETY: the pool is being destroyed, so no other thread uses its command buffers.
            tables.entries.remove(&handle).map(|entry| unsafe { retire(entry) });
        }
    }

    /// # Safety
    /// The program is destroying the device, and its call has not gone down yet.
    pub unsafe fn forget_all(&self) {
        // SAFETY: the device is being destroyed, so no other thread uses its command buffers.
        std::mem::take(&mut *self.tables.write())
            .entries
            .into_values()
            .for_each(|entry| drop(unsafe { retire(entry) }));
    }
}

/// Empties an entry, and puts it on the free list.
///
/// # Safety
/// The program is done with the entry's command buffer.
unsafe fn retire(entry: &'static Entry) -> Option<CommandBuffer> {
    entry.handle.store(0, Ordering::Release);
    // SAFETY: the program is done with the command buffer, so nothing else refers to the entry's contents.
    let mut buffer = unsafe { (*entry.buffer.get()).take() };
    if let Some(CommandBuffer { habit, device, recording, .. }) = &mut buffer {
        habit.discard(&device.habit, recording.as_deref());
    }
    FREE_ENTRIES.lock().push(entry);
    buffer
}
