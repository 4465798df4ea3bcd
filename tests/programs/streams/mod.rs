//! Plays a [`Stream`]. The test that writes it includes `generate.rs`.

mod objects;
mod record;
mod stream;

use std::collections::VecDeque;
use std::ffi::CString;

use ash::{ext, vk};

use crate::args::Args;
use crate::gpu::{Gpu, Instance, Options};
use objects::Objects;
use stream::*;

struct Player<'a> {
    gpu: &'a Gpu,
    stream: &'a Stream,
    objects: Objects<'a>,
    has_boundaries: bool,
    /// Null until a buffer is recorded.
    handles: Vec<vk::CommandBuffer>,
    /// Finished one-time buffers, to be begun again: secondaries, then primaries.
    spare: [Vec<vk::CommandBuffer>; 2],
    used_queries: u32,
}

/// Plays `stream.json`. `no-boundaries` is for a run without the layer, which offers them.
pub fn play(args: &Args) {
    let stream: Stream = serde_json::from_slice(&std::fs::read("stream.json").unwrap()).unwrap();
    let has_boundaries = !args.flag("no-boundaries");
    let gpu = &create_gpu(Options::from(args), has_boundaries);
    let mut player = Player {
        gpu,
        stream: &stream,
        objects: Objects::new(gpu),
        has_boundaries,
        handles: vec![vk::CommandBuffer::null(); stream.buffers.len()],
        spare: Default::default(),
        used_queries: 0,
    };
    let mut in_flight = VecDeque::new();
    for steps in &stream.frames {
        if in_flight.len() == FRAMES_IN_FLIGHT {
            player.retire(in_flight.pop_front().unwrap());
        }
        in_flight.push_back((player.frame(steps), &steps[..]));
    }
    in_flight.into_iter().for_each(|frame| player.retire(frame));
}

fn create_gpu(mut options: Options, has_boundaries: bool) -> Gpu {
    let mut vulkan11 = vk::PhysicalDeviceVulkan11Features::default().multiview(true);
    let mut vulkan12 = vk::PhysicalDeviceVulkan12Features::default().host_query_reset(true);
    let mut vulkan13 = vk::PhysicalDeviceVulkan13Features::default()
        .dynamic_rendering(true)
        .synchronization2(true);
    let mut boundaries = vk::PhysicalDeviceFrameBoundaryFeaturesEXT::default().frame_boundary(true);
    let mut info = vk::DeviceCreateInfo::default()
        .push_next(&mut vulkan11)
        .push_next(&mut vulkan12)
        .push_next(&mut vulkan13);
    if has_boundaries {
        options.device_extensions.push(ext::frame_boundary::NAME.into());
        info = info.push_next(&mut boundaries);
    }
    let instance = Instance::new(&options);
    // SAFETY: `create_device` asks for this queue.
    let queue = |device: &ash::Device| unsafe { device.get_device_queue(0, 0) };
    Gpu::adopt(&instance, instance.create_device(&options, info), &options, queue)
}

/// Calls `open`, `insert` or `close`, on a queue or on a buffer.
///
/// # Safety
/// The functions are those of `target`, and the label is legal there.
unsafe fn label<T>(
    target: T,
    label: &Label,
    [open, insert]: [unsafe extern "system" fn(T, *const vk::DebugUtilsLabelEXT); 2],
    close: unsafe extern "system" fn(T),
) {
    let (function, name) = match label {
        Label::Open(name) => (open, name),
        Label::Insert(name) => (insert, name),
        // SAFETY: as the caller promised.
        Label::Close => return unsafe { close(target) },
    };
    let name = CString::new(&**name).unwrap();
    // SAFETY: as the caller promised.
    unsafe { function(target, &vk::DebugUtilsLabelEXT::default().label_name(&name)) }
}

impl Player<'_> {
    fn frame(&mut self, steps: &[Step]) -> vk::Fence {
        let Gpu { device, queue, labels, .. } = self.gpu;
        let named =
            [labels.queue_begin_debug_utils_label_ext, labels.queue_insert_debug_utils_label_ext];
        // SAFETY: the device is live.
        let fence = unsafe { device.create_fence(&Default::default(), None) }.unwrap();
        for (index, step) in steps.iter().enumerate() {
            match step {
                &Step::Record(buffer) => self.record(buffer),
                // SAFETY: the stream is legal.
                Step::Label(edge) => unsafe {
                    label(*queue, edge, named, labels.queue_end_debug_utils_label_ext)
                },
                Step::Submit { by_submit2, batches } => {
                    self.submit(*by_submit2, batches, (index + 1 == steps.len()).then_some(fence))
                }
            }
        }
        fence
    }

    /// The submission with a fence ends the frame.
    fn submit(&self, by_submit2: bool, batches: &[Vec<usize>], fence: Option<vk::Fence>) {
        let Gpu { device, queue, .. } = self.gpu;
        let end = vk::FrameBoundaryEXT::default().flags(vk::FrameBoundaryFlagsEXT::FRAME_END);
        let chain = match fence.is_some() && self.has_boundaries {
            true => (&raw const end).cast(),
            false => std::ptr::null(),
        };
        let handles = |batch: &Vec<usize>| Vec::from_iter(batch.iter().map(|&id| self.handles[id]));
        let handles = Vec::from_iter(batches.iter().map(handles));
        let result = if by_submit2 {
            let info = |&buffer| vk::CommandBufferSubmitInfo::default().command_buffer(buffer);
            let lists =
                Vec::from_iter(handles.iter().map(|ids| Vec::from_iter(ids.iter().map(info))));
            let batch = |list| vk::SubmitInfo2::default().command_buffer_infos(list);
            let mut infos = Vec::from_iter(lists.iter().map(Vec::as_slice).map(batch));
            infos.last_mut().unwrap().p_next = chain;
            // SAFETY: the stream is legal.
            unsafe { device.queue_submit2(*queue, &infos, fence.unwrap_or_default()) }
        } else {
            let batch = |list| vk::SubmitInfo::default().command_buffers(list);
            let mut infos = Vec::from_iter(handles.iter().map(Vec::as_slice).map(batch));
            infos.last_mut().unwrap().p_next = chain;
            // SAFETY: the stream is legal.
            unsafe { device.queue_submit(*queue, &infos, fence.unwrap_or_default()) }
        };
        result.unwrap();
    }

    /// Waits for a frame. Some of its one-time buffers are freed, and the rest are used again.
    fn retire(&mut self, (fence, steps): (vk::Fence, &[Step])) {
        let Gpu { device, pool, .. } = self.gpu;
        // SAFETY: the fence was submitted.
        unsafe {
            device.wait_for_fences(&[fence], true, u64::MAX).unwrap();
            device.destroy_fence(fence, None);
        }
        let buffers = &self.stream.buffers;
        let primaries = steps.iter().flat_map(|step| match step {
            Step::Submit { batches, .. } => batches.concat(),
            _ => Vec::new(),
        });
        let all = primaries.flat_map(|id| [id].into_iter().chain(buffers[id].secondaries()));
        for id in all.filter(|&id| buffers[id].reuse == Reuse::Never) {
            if id % 3 == 0 {
                // SAFETY: it has finished.
                unsafe { device.free_command_buffers(*pool, &[self.handles[id]]) };
            } else {
                self.spare[usize::from(buffers[id].level == Level::Primary)].push(self.handles[id]);
            }
        }
    }
}
