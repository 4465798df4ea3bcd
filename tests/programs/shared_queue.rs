//! A program whose threads all submit to one internally synchronised queue, with no lock of their own.

use std::thread;

use ash::vk;

use crate::args::Args;
use crate::gpu::{Instance, Options, create_pool};

/// `VK_DEVICE_QUEUE_CREATE_INTERNALLY_SYNCHRONIZED_BIT_KHR`, which `tests/faults` provides over lavapipe.
const INTERNALLY_SYNCHRONIZED: vk::DeviceQueueCreateFlags =
    vk::DeviceQueueCreateFlags::from_raw(0x4);

/// Four threads make `frames` submissions each, with one label in each.
pub fn shared_queue(args: &Args) {
    let instance = Instance::new(&Options::from(args));
    let queues = [vk::DeviceQueueCreateInfo::default()
        .flags(INTERNALLY_SYNCHRONIZED)
        .queue_priorities(&[1.0])];
    let once =
        vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
    // SAFETY: the queue may be used by several threads at once, and each has a pool and a fence of its own.
    unsafe {
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let device = instance.raw.create_device(instance.physical, &info, None).unwrap();
        let queue = device
            .get_device_queue2(&vk::DeviceQueueInfo2::default().flags(INTERNALLY_SYNCHRONIZED));
        let labels = ash::ext::debug_utils::Device::new(&instance.raw, &device);
        let submit_all = || {
            let (pool, fence) =
                (create_pool(&device), device.create_fence(&Default::default(), None).unwrap());
            let info =
                vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let buffers = device.allocate_command_buffers(&info).unwrap();
            let all = vk::PipelineStageFlags::ALL_COMMANDS;
            for _ in 0..args.frames() {
                device.begin_command_buffer(buffers[0], &once).unwrap();
                labels.cmd_begin_debug_utils_label(
                    buffers[0],
                    &vk::DebugUtilsLabelEXT::default().label_name(c"work"),
                );
                device.cmd_pipeline_barrier(
                    buffers[0],
                    all,
                    all,
                    Default::default(),
                    &[],
                    &[],
                    &[],
                );
                labels.cmd_end_debug_utils_label(buffers[0]);
                device.end_command_buffer(buffers[0]).unwrap();
                device
                    .queue_submit(
                        queue,
                        &[vk::SubmitInfo::default().command_buffers(&buffers)],
                        fence,
                    )
                    .unwrap();
                device.wait_for_fences(&[fence], true, u64::MAX).unwrap();
                device.reset_fences(&[fence]).unwrap();
            }
            device.destroy_fence(fence, None);
            device.destroy_command_pool(pool, None);
        };
        thread::scope(|threads| (0..4).for_each(|_| drop(threads.spawn(submit_all))));
        device.destroy_device(None);
    }
}
