//! Programs that need more than one plain queue.

use std::{ptr, thread};

use ash::vk::{self, CommandBufferUsageFlags as Flags, QueueFlags};

use crate::args::Args;
use crate::creation::read_only;
use crate::frames::usual_frame;
use crate::gpu::{Extras, Gpu, Instance, Options, Usage};

const WORDS: usize = 1 << 18;
const LOADS: [u32; 3] = [2, 16, 2];

/// One queue, and what its thread works with.
struct Lane<'a> {
    queue: vk::Queue,
    commands: vk::CommandBuffer,
    fence: vk::Fence,
    /// The first half is copied to the second.
    data: vk::Buffer,
    words: &'a mut [u32],
}

/// Uses up to two queues of every family that can copy, each recorded by a thread of its own. In each
/// of `frames` rounds, each queue runs the label `work` around 1, 8 and 1 parts of copying, and the
/// copy is checked.
///
/// Each queue waits for the one before it, and they are submitted last first. The timeline semaphore
/// for that is asked for in read-only memory, by `form=vulkan12` (the default) or `form=features2`.
/// With `form=none` there are no features, and the threads submit at once. `reuse` records each buffer
/// only once, and `simultaneous` does so for simultaneous use.
pub fn queues(args: &Args) {
    let options = Options::from(args);
    let instance = Instance::new(&options);
    // SAFETY: the instance is live.
    let families =
        unsafe { instance.raw.get_physical_device_queue_family_properties(instance.physical) };
    let copies = QueueFlags::GRAPHICS | QueueFlags::COMPUTE | QueueFlags::TRANSFER;
    let wanted: Vec<_> = (0..)
        .zip(&families)
        .filter(|(_, family)| family.queue_flags.intersects(copies))
        .map(|(index, family)| {
            let priorities = &[1.0, 1.0][..family.queue_count.min(2) as usize];
            println!("family {index}: {} of {family:?}", priorities.len());
            vk::DeviceQueueCreateInfo::default()
                .queue_family_index(index)
                .queue_priorities(priorities)
        })
        .collect();
    let p_next = match args.text("form") {
        "none" => ptr::null_mut(),
        "features2" => {
            let timeline = vk::PhysicalDeviceTimelineSemaphoreFeatures::default();
            let p_next = read_only(timeline.timeline_semaphore(true));
            read_only(vk::PhysicalDeviceFeatures2 { p_next, ..Default::default() })
        }
        _ => read_only(vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true)),
    };
    let info = vk::DeviceCreateInfo { p_next, ..Default::default() }.queue_create_infos(&wanted);
    // SAFETY: everything that `info` points to outlives the call, and it asks for this queue.
    let gpu = unsafe {
        let device = instance.raw.create_device(instance.physical, &info, None).unwrap();
        Gpu::adopt(&instance, device, &options, |device| device.get_device_queue(0, 0))
    };
    let (device, labels, extras) = (&gpu.device, &gpu.labels, Extras::new(&gpu));
    let timeline = (!p_next.is_null()).then(|| extras.timeline());
    let mut lanes = Vec::new();
    for family in &wanted {
        let family_index = family.queue_family_index;
        lanes.extend(
            (0..family.queue_count).map(|index| Lane::new(&gpu, &extras, family_index, index)),
        );
    }
    let usage = match (args.flag("simultaneous"), args.flag("reuse")) {
        (true, _) => Flags::SIMULTANEOUS_USE,
        (_, true) => Flags::empty(),
        _ => Flags::ONE_TIME_SUBMIT,
    };

    for round in 0..args.frames() {
        thread::scope(|scope| {
            for lane in &mut lanes {
                scope.spawn(move || {
                    (lane.words[0], lane.words[WORDS - 1]) = (round + 1, !round);
                    if round == 0 || usage == Flags::ONE_TIME_SUBMIT {
                        lane.record(device, labels, usage);
                    }
                    if timeline.is_none() {
                        lane.submit(device, vk::SubmitInfo::default());
                    }
                });
            }
        });
        if let Some(timeline) = timeline {
            for (place, lane) in lanes.iter().enumerate().rev() {
                lane.submit_after(device, timeline, (round as usize * lanes.len() + place) as u64);
            }
        }
        lanes.iter().for_each(|lane| lane.check(device));
    }
    println!("{} queues copied correctly", lanes.len());
}

impl<'a> Lane<'a> {
    fn new(gpu: &Gpu, extras: &'a Extras, family: u32, index: u32) -> Self {
        let (data, words) = extras.buffer(2 * WORDS);
        let commands = gpu.allocate(extras.pool(family, Default::default()), Usage::OneTime);
        // SAFETY: the device was made with this queue.
        let (queue, fence) = unsafe {
            let fence = gpu.device.create_fence(&Default::default(), None).unwrap();
            (gpu.device.get_device_queue(family, index), fence)
        };
        Self { queue, commands, fence: extras.keep(fence, ash::Device::destroy_fence), data, words }
    }

    fn record(&self, device: &ash::Device, labels: &ash::ext::debug_utils::DeviceFn, usage: Flags) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let (buffer, size) = (self.commands, 4 * WORDS as u64);
        let half = [vk::BufferCopy { src_offset: 0, dst_offset: size, size }];
        let written = [vk::MemoryBarrier::default()
            .src_access_mask(Access::TRANSFER_WRITE)
            .dst_access_mask(Access::TRANSFER_WRITE | Access::HOST_READ)];
        let (from, to) = (Stage::TRANSFER, Stage::TRANSFER | Stage::HOST);
        let label = vk::DebugUtilsLabelEXT::default().label_name(c"work");
        // SAFETY: the buffer is not pending, and only this thread uses its pool.
        unsafe {
            device
                .begin_command_buffer(buffer, &vk::CommandBufferBeginInfo::default().flags(usage))
                .unwrap();
            let copy = |_| {
                device.cmd_copy_buffer(buffer, self.data, self.data, &half);
                device.cmd_pipeline_barrier(
                    buffer,
                    from,
                    to,
                    Default::default(),
                    &written,
                    &[],
                    &[],
                );
            };
            // Otherwise the first label would pay for filling the caches.
            (0..2).for_each(copy);
            for load in LOADS {
                (labels.cmd_begin_debug_utils_label_ext)(buffer, &label);
                (0..load).for_each(copy);
                (labels.cmd_end_debug_utils_label_ext)(buffer);
            }
            device.end_command_buffer(buffer).unwrap();
        }
    }

    fn submit(&self, device: &ash::Device, batch: vk::SubmitInfo) {
        let buffers = [self.commands];
        // SAFETY: the buffer is executable, the fence is reset, and one thread uses the queue at a time.
        unsafe {
            device.queue_submit(self.queue, &[batch.command_buffers(&buffers)], self.fence).unwrap()
        };
    }

    /// Waits for `value`, and signals the next.
    fn submit_after(&self, device: &ash::Device, timeline: vk::Semaphore, value: u64) {
        let (semaphores, wait, signal) = ([timeline], [value], [value + 1]);
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&wait)
            .signal_semaphore_values(&signal);
        let batch = vk::SubmitInfo::default()
            .wait_semaphores(&semaphores)
            .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
            .signal_semaphores(&semaphores);
        self.submit(device, batch.push_next(&mut values));
    }

    fn check(&self, device: &ash::Device) {
        // SAFETY: the fence was submitted.
        unsafe {
            device
                .wait_for_fences(&[self.fence], true, 60_000_000_000)
                .expect("the queue is stuck");
            device.reset_fences(&[self.fence]).unwrap();
        }
        assert!(self.words[..WORDS] == self.words[WORDS..], "the copy differs from its source");
    }
}

/// The usual frames on a device made from the first group, with a device mask for each buffer.
pub fn group(args: &Args) {
    let options = Options::from(args);
    let instance = Instance::new(&options);
    let mut groups = [vk::PhysicalDeviceGroupProperties::default()];
    // SAFETY: the instance is live, and lavapipe is its only group.
    unsafe { instance.raw.enumerate_physical_device_groups(&mut groups).unwrap() };
    let members = groups[0].physical_devices_as_slice();
    println!("a group of {}", members.len());
    let mut group = vk::DeviceGroupDeviceCreateInfo::default().physical_devices(members);
    let gpu =
        Gpu::on_with(&instance, &options, vk::DeviceCreateInfo::default().push_next(&mut group));
    for number in 0..args.frames() {
        let buffers = [gpu.record(Usage::OneTime, |c| usual_frame(c, number))];
        let masks = [(1 << members.len()) - 1];
        let p_next =
            read_only(vk::DeviceGroupSubmitInfo::default().command_buffer_device_masks(&masks));
        submit_and_wait(
            &gpu,
            vk::SubmitInfo { p_next, ..Default::default() }.command_buffers(&buffers),
        );
    }
}

/// The usual frames, but each odd one is a protected submission of a label around a barrier.
pub fn protected(args: &Args) {
    let options = Options::from(args);
    let instance = Instance::new(&options);
    let flags = vk::DeviceQueueCreateFlags::PROTECTED;
    let queues = [vk::DeviceQueueCreateInfo::default().flags(flags).queue_priorities(&[1.0])];
    let mut feature = vk::PhysicalDeviceProtectedMemoryFeatures::default().protected_memory(true);
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut feature);
    // SAFETY: everything that `info` points to outlives the call, and it asks for this queue.
    let gpu = unsafe {
        let device = instance.raw.create_device(instance.physical, &info, None).unwrap();
        let queue = vk::DeviceQueueInfo2::default().flags(flags);
        Gpu::adopt(&instance, device, &options, |device| device.get_device_queue2(&queue))
    };
    let extras = Extras::new(&gpu);
    let buffers =
        [gpu.allocate(extras.pool(0, vk::CommandPoolCreateFlags::PROTECTED), Usage::Reusable)];
    gpu.record_into(buffers[0], Usage::Reusable, |c| c.label("secret", |c| c.barrier(&[])));
    let mut protected = vk::ProtectedSubmitInfo::default().protected_submit(true);
    let batch = vk::SubmitInfo::default().command_buffers(&buffers).push_next(&mut protected);
    for number in 0..args.frames() {
        match number % 2 {
            0 => gpu.run(|c| usual_frame(c, number)),
            _ => submit_and_wait(&gpu, batch),
        }
    }
}

fn submit_and_wait(gpu: &Gpu, batch: vk::SubmitInfo) {
    // SAFETY: the batch's buffers are executable, and the queue is used from one thread.
    unsafe {
        gpu.device.queue_submit(gpu.queue, &[batch], vk::Fence::null()).unwrap();
        gpu.device.queue_wait_idle(gpu.queue).unwrap();
    }
}
