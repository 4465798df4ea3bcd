//! Several queues on lavapipe's one. A batch that waits for a timeline value is held back until the
//! batch that signals it has gone down, or it would block that one for ever.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_void;
use std::slice;

use ash::vk::{self, Handle, TaggedStructure};
use parking_lot::Mutex;

use crate::commands::{Origin, origin};
use crate::hardware::device;
use crate::{chain, timestamps};

#[derive(Default)]
struct Batch {
    waits: Vec<vk::Semaphore>,
    wait_values: Vec<u64>,
    stages: Vec<vk::PipelineStageFlags>,
    buffers: Vec<vk::CommandBuffer>,
    signals: Vec<vk::Semaphore>,
    signal_values: Vec<u64>,
    fence: vk::Fence,
}

struct Queue {
    handle: vk::Queue,
    family: u32,
    index: u32,
    held: VecDeque<Batch>,
}

struct Queues {
    all: Vec<Queue>,
    signalled: BTreeMap<vk::Semaphore, u64>,
}

/// Also guards the real queue.
static QUEUES: Mutex<Queues> = Mutex::new(Queues { all: Vec::new(), signalled: BTreeMap::new() });

/// What each of the device's dispatchable handles must point at.
fn loader_table() -> usize {
    // SAFETY: the loader has put it there.
    unsafe { *(device().handle().as_raw() as *const usize) }
}

fn real_queue() -> vk::Queue {
    // SAFETY: the device was made with this queue, whose first word is left to the loader.
    unsafe {
        let queue = device().get_device_queue(0, 0);
        *(queue.as_raw() as *mut usize) = loader_table();
        queue
    }
}

unsafe fn owned<T: Copy>(first: *const T, count: u32) -> Vec<T> {
    if count == 0 {
        return Vec::new();
    }
    // SAFETY: the caller passes an array of that length.
    unsafe { slice::from_raw_parts(first, count as usize) }.into()
}

unsafe fn chained<T: TaggedStructure + Default>(info: &vk::SubmitInfo) -> T {
    // SAFETY: the chain is valid, and the tag tells the type.
    unsafe {
        let found = chain(info.p_next).find(|&at| (*at).base.s_type == T::STRUCTURE_TYPE);
        found.map_or_else(T::default, |at| at.cast::<T>().read())
    }
}

impl Batch {
    unsafe fn new(info: &vk::SubmitInfo, family: u32) -> Self {
        // SAFETY: the caller passes a valid batch.
        unsafe {
            let values: vk::TimelineSemaphoreSubmitInfo = chained(info);
            let is_protected =
                chained::<vk::ProtectedSubmitInfo>(info).protected_submit == vk::TRUE;
            let buffers = owned(info.p_command_buffers, info.command_buffer_count);
            for &buffer in &buffers {
                assert_eq!(
                    origin(buffer),
                    Origin { family, is_protected },
                    "a buffer, and its batch"
                );
            }
            Self {
                waits: owned(info.p_wait_semaphores, info.wait_semaphore_count),
                wait_values: owned(
                    values.p_wait_semaphore_values,
                    values.wait_semaphore_value_count,
                ),
                stages: owned(info.p_wait_dst_stage_mask, info.wait_semaphore_count),
                buffers,
                signals: owned(info.p_signal_semaphores, info.signal_semaphore_count),
                signal_values: owned(
                    values.p_signal_semaphore_values,
                    values.signal_semaphore_value_count,
                ),
                fence: vk::Fence::null(),
            }
        }
    }

    unsafe fn run(&self) {
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&self.wait_values)
            .signal_semaphore_values(&self.signal_values);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&self.waits)
            .wait_dst_stage_mask(&self.stages)
            .command_buffers(&self.buffers)
            .signal_semaphores(&self.signals);
        let has_values = self.wait_values.len() + self.signal_values.len() > 0;
        let info = if has_values { info.push_next(&mut values) } else { info };
        // SAFETY: the caller holds the real queue.
        unsafe {
            device().queue_submit(real_queue(), &[info], self.fence).unwrap();
            timestamps::deliver(real_queue(), &self.buffers);
        }
    }
}

impl Queues {
    unsafe fn run_what_is_ready(&mut self) {
        while let Some(batch) = self.next_ready() {
            // SAFETY: the program keeps a batch's objects alive, and `self` guards the real queue.
            unsafe { batch.run() };
            self.signalled.extend(batch.signals.into_iter().zip(batch.signal_values));
        }
    }

    fn next_ready(&mut self) -> Option<Batch> {
        let is_met =
            |(semaphore, value): (&_, &u64)| self.signalled.get(semaphore).unwrap_or(&0) >= value;
        let is_ready = |batch: &Batch| batch.waits.iter().zip(&batch.wait_values).all(is_met);
        let at = self.all.iter().position(|queue| queue.held.front().is_some_and(is_ready))?;
        self.all[at].held.pop_front()
    }
}

unsafe extern "system" fn get_queue(_: vk::Device, family: u32, index: u32, out: &mut vk::Queue) {
    let all = &mut QUEUES.lock().all;
    let known = all.iter().find(|queue| (queue.family, queue.index) == (family, index));
    *out = known.map(|queue| queue.handle).unwrap_or_else(|| {
        let handle = vk::Queue::from_raw(Box::into_raw(Box::new(loader_table())) as u64);
        all.push(Queue { handle, family, index, held: VecDeque::new() });
        handle
    });
}

unsafe extern "system" fn get_queue2(
    device: vk::Device,
    info: &vk::DeviceQueueInfo2,
    out: &mut vk::Queue,
) {
    // SAFETY: the caller keeps to Vulkan's rules.
    unsafe { get_queue(device, info.queue_family_index, info.queue_index, out) }
}

unsafe extern "system" fn submit(
    handle: vk::Queue,
    count: u32,
    infos: *const vk::SubmitInfo,
    fence: vk::Fence,
) -> vk::Result {
    let mut queues = QUEUES.lock();
    let queue = queues.all.iter_mut().find(|queue| queue.handle == handle).unwrap();
    // SAFETY: the caller keeps to Vulkan's rules, and the lock is held.
    unsafe {
        queue.held.extend(owned(infos, count).iter().map(|info| Batch::new(info, queue.family)));
        queue.held.extend((!fence.is_null()).then(|| Batch { fence, ..Batch::default() }));
        queues.run_what_is_ready();
    }
    vk::Result::SUCCESS
}

unsafe extern "system" fn signal(_: vk::Device, info: &vk::SemaphoreSignalInfo) -> vk::Result {
    let mut queues = QUEUES.lock();
    queues.signalled.insert(info.semaphore, info.value);
    // SAFETY: the caller keeps to Vulkan's rules.
    unsafe {
        device().signal_semaphore(info).unwrap();
        queues.run_what_is_ready();
    }
    vk::Result::SUCCESS
}

/// For a queue or for the device.
unsafe extern "system" fn wait_idle(handle: vk::Queue) -> vk::Result {
    let queues = QUEUES.lock();
    let is_device = queues.all.iter().all(|queue| queue.handle != handle);
    let mut awaited = queues.all.iter().filter(|queue| is_device || queue.handle == handle);
    assert!(awaited.all(|queue| queue.held.is_empty()), "this wait may never end");
    // SAFETY: the lock is held.
    unsafe { (device().fp_v1_0().queue_wait_idle)(real_queue()) }
}

/// lavapipe waits for its queue here, whatever the flags, so nothing may be submitted meanwhile. The
/// wait ends, as only work that can run has gone down. Queries of held batches are not ready.
unsafe extern "system" fn get_results(
    handle: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    size: usize,
    data: *mut c_void,
    stride: u64,
    flags: vk::QueryResultFlags,
) -> vk::Result {
    assert!(!flags.contains(vk::QueryResultFlags::WAIT), "this wait may never end");
    let _queues = QUEUES.lock();
    let get = device().fp_v1_0().get_query_pool_results;
    // SAFETY: the caller keeps to Vulkan's rules.
    unsafe {
        let result = get(handle, pool, first, count, size, data, stride, flags);
        if result == vk::Result::SUCCESS && timestamps::valid_bits().is_some() {
            (0..count as usize).for_each(|at| {
                timestamps::narrow(&mut *data.byte_add(at * stride as usize).cast())
            });
        }
        result
    }
}

extern "system" fn unsupported() {
    panic!("the stand-in's queues take only vkQueueSubmit and vkQueueWaitIdle");
}

pub fn hook(name: &[u8]) -> Option<*const ()> {
    Some(match name {
        b"vkGetDeviceQueue" => get_queue as _,
        b"vkGetDeviceQueue2" => get_queue2 as _,
        b"vkQueueSubmit" => submit as _,
        b"vkSignalSemaphore" => signal as _,
        b"vkQueueWaitIdle" | b"vkDeviceWaitIdle" => wait_idle as _,
        b"vkGetQueryPoolResults" => get_results as _,
        _ if name.starts_with(b"vkQueue") => unsupported as _,
        _ => return None,
    })
}
