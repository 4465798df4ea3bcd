//! Empty, tagged command buffers, which tell AMD's driver where a trace starts and ends.

use std::ptr::null;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Gpu, Queue};
use crate::vk;

/// One end of a trace.
#[derive(Clone, Copy, PartialEq)]
pub enum Marker {
    Begin,
    End,
}

impl Marker {
    pub fn tag(self) -> u64 {
        u64::from_le_bytes(*b"vkshut\0\0") + self as u64
    }
}

/// The queue on which the next trace will begin.
#[derive(Clone, Copy)]
struct TargetQueue {
    queue: vk::Queue,
    family: u32,
    has_graphics: bool,
}

/// A queue that has had markers, and its buffer for each.
struct QueueMarkers {
    queue: vk::Queue,
    pool: vk::CommandPool,
    buffers: [vk::CommandBuffer; 2],
}

/// Records the markers of one device, and submits them to the program's queues.
pub struct Markers {
    gpu: Arc<Gpu>,
    set_tag: vk::PFN_vkSetDebugUtilsObjectTagEXT,
    /// The last entry had the latest marker.
    marked: Mutex<Vec<QueueMarkers>>,
    next_target: Mutex<Option<TargetQueue>>,
}

impl Markers {
    /// # Safety
    /// `set_tag` comes from the layers beneath, and [`Self::destroy`] is called before the device is
    /// destroyed.
    pub unsafe fn new(gpu: Arc<Gpu>, set_tag: vk::PFN_vkSetDebugUtilsObjectTagEXT) -> Self {
        Self { gpu, set_tag, marked: Mutex::default(), next_target: Mutex::default() }
    }

    /// Records that the program uses `queue`. Markers go to the graphics queue that it used last, or else
    /// to the compute queue.
    pub fn follow(&self, queue: &Queue) {
        let has_graphics = queue.family.flags.contains(vk::QueueFlags::GRAPHICS);
        let can_trace = has_graphics || queue.family.flags.contains(vk::QueueFlags::COMPUTE);
        let mut target = self.next_target.lock();
        if can_trace && target.is_none_or(|target| has_graphics || !target.has_graphics) {
            *target =
                Some(TargetQueue { queue: queue.handle, family: queue.family.index, has_graphics });
        }
    }

    /// Submits each marker separately, because the driver looks for only one in a submission. The end
    /// goes to the same queue as the begin. The caller holds the device's
    /// [`QueueLock`](super::QueueLock) exclusively.
    pub fn submit(&self, markers: impl IntoIterator<Item = Marker>) -> Result<(), String> {
        let mut marked = self.marked.lock();
        let mut markers = markers.into_iter().peekable();
        let failed = |result: vk::Result| format!("the driver gave {result:?}");
        if markers.peek() == Some(&Marker::Begin) {
            let target =
                self.next_target.lock().ok_or("no graphics or compute queue was in use")?;
            let known = marked.iter().position(|known| known.queue == target.queue);
            let chosen = known.map_or_else(|| self.record(target), |at| Ok(marked.remove(at)));
            marked.push(chosen.map_err(failed)?);
        }
        let QueueMarkers { queue, buffers, .. } = marked.last().ok_or("the device is gone")?;
        markers.try_for_each(|marker| {
            let batch = vk::SubmitInfo::default().command_buffers(&buffers[marker as usize..][..1]);
            // SAFETY: the `QueueLock` keeps other threads off the queue, and the buffer may be pending twice.
            unsafe { (self.gpu.vk.queue_submit)(*queue, 1, &batch, vk::Fence::null()) }
                .result()
                .map_err(failed)
        })
    }

    /// # Safety
    /// The device is being destroyed, so the program's work is complete.
    pub unsafe fn destroy(&self) {
        let (functions, device) = (&self.gpu.vk, self.gpu.device);
        *self.next_target.lock() = None;
        for QueueMarkers { queue, pool, .. } in self.marked.lock().drain(..) {
            // SAFETY: the program's work is complete. Only a marker can still be pending, and we wait
            // for it before we destroy its pool.
            unsafe {
                let _ = (functions.queue_wait_idle)(queue);
                (functions.destroy_command_pool)(device, pool, null());
            }
        }
    }

    fn record(&self, target: TargetQueue) -> vk::Fallible<QueueMarkers> {
        let gpu = &self.gpu;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(target.family);
        // SAFETY: the device is live, and the pool is ours alone.
        unsafe {
            let pool =
                vk::make(|out| (gpu.vk.create_command_pool)(gpu.device, &info, null(), out))?;
            let record = |marker: Marker| {
                let buffer = gpu.allocate_command_buffer(pool)?;
                gpu.record(buffer, vk::CommandBufferUsageFlags::SIMULTANEOUS_USE, [])?;
                // The driver reads only the name, but Vulkan allows no empty tag.
                let tag = vk::DebugUtilsObjectTagInfoEXT::default()
                    .object_handle(buffer)
                    .tag_name(marker.tag())
                    .tag(&[0]);
                (self.set_tag)(gpu.device, &tag).result_with_success(buffer)
            };
            let both = record(Marker::Begin).and_then(|begin| Ok([begin, record(Marker::End)?]));
            both.map(|buffers| QueueMarkers { queue: target.queue, pool, buffers })
                .inspect_err(|_| (gpu.vk.destroy_command_pool)(gpu.device, pool, null()))
        }
    }
}
