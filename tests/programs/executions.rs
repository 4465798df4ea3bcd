//! The same label three times a round, around 1, 8 and 1 parts of work.

use ash::vk::{self, CommandBufferUsageFlags as Flags};

use crate::args::Args;
use crate::gpu::scene::{self, FORMAT};
use crate::gpu::{Extras, Gpu, Options, Recorder, Usage};

const LOADS: [u32; 3] = [4, 32, 4];

/// `how` is one of the cases below. Each of `frames` rounds runs the label `work` three times.
pub fn thrice(args: &Args) {
    let mut options = Options::from(args);
    options.vulkan12 = Some(vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true));
    let mut multiview = vk::PhysicalDeviceMultiviewFeatures::default().multiview(true);
    options.vulkan13 = Some(options.vulkan13.unwrap_or_default().dynamic_rendering(true));
    let gpu = &Gpu::with(&options, vk::DeviceCreateInfo::default().push_next(&mut multiview));
    let extras = &Extras::new(gpu);
    let rounds = |round: &dyn Fn(u64)| (1..=args.frames().into()).for_each(round);
    match args.text("how") {
        "in-one-batch" => {
            let buffer = changing_work(gpu, extras, Usage::Reusable);
            rounds(&|_| gpu.submit_and_wait(&[buffer; 3]));
        }
        "pending-together" => {
            let (buffer, gate) = (changing_work(gpu, extras, Usage::Reusable), extras.timeline());
            rounds(&|round| submit_behind(gpu, buffer, gate, round));
        }
        "one-secondary" => {
            let buffer = changing_work(gpu, extras, Usage::Secondary);
            rounds(&|_| gpu.run(|c| c.execute(&[buffer; 3])));
        }
        "secondaries" => {
            let record =
                |load| gpu.record(Usage::Secondary, |c| c.label("work", |c| c.dispatch(load)));
            let buffers = LOADS.map(record);
            rounds(&|_| gpu.run(|c| c.execute(&buffers)));
        }
        "secondaries-in-a-pass" => {
            let record =
                |load| gpu.record(Usage::SecondaryInPass, |c| c.label("work", |c| c.draw(load)));
            let buffers = LOADS.map(record);
            rounds(&|_| gpu.run(|c| c.pass_of(&buffers)));
        }
        "multiview" => {
            let mut rendering = vk::PipelineRenderingCreateInfo::default()
                .view_mask(0b11)
                .color_attachment_formats(&[FORMAT]);
            let info = vk::GraphicsPipelineCreateInfo::default().push_next(&mut rendering);
            let stages = [
                (vk::ShaderStageFlags::VERTEX, c"vertex"),
                (vk::ShaderStageFlags::FRAGMENT, c"fragment"),
            ];
            let pipeline =
                extras.pipeline(&scene::spirv(include_str!("gpu/scene.wgsl")), &stages, info);
            let target = extras.target(2);
            let draws = |c: &Recorder| {
                c.bind(pipeline);
                for load in LOADS {
                    // SAFETY: the buffer is in a pass that suits the pipeline.
                    c.label("work", |c| unsafe { gpu.device.cmd_draw(c.buffer, 3, load, 0, 0) });
                }
            };
            rounds(&|_| gpu.run(|c| c.rendering(target, 0b11, draws)));
        }
        how => panic!("no case is named {how}"),
    }
}

/// A simultaneous-use buffer that dispatches the first of the loads, and then rotates them.
fn changing_work(gpu: &Gpu, extras: &Extras, usage: Usage) -> vk::CommandBuffer {
    let (sizes, words) = extras.buffer(18);
    words[..9].copy_from_slice(LOADS.map(|load| [64 * load, 1, 1]).as_flattened());
    let region = |src_offset, dst_offset, size| vk::BufferCopy { src_offset, dst_offset, size };
    let buffer = gpu.allocate(gpu.pool, usage);
    let inherited = vk::CommandBufferInheritanceInfo::default();
    let info = vk::CommandBufferBeginInfo::default()
        .flags(Flags::SIMULTANEOUS_USE)
        .inheritance_info(&inherited);
    let (c, device) = (Recorder { gpu, buffer }, &gpu.device);
    // SAFETY: the buffer is new, and the regions lie inside `sizes`.
    unsafe {
        device.begin_command_buffer(buffer, &info).unwrap();
        // This binds the pipeline.
        c.dispatch(0);
        c.label("work", |_| device.cmd_dispatch_indirect(buffer, sizes, 0));
        for regions in [&[region(12, 36, 24), region(0, 60, 12)][..], &[region(36, 0, 36)]] {
            c.barrier(&[]);
            device.cmd_copy_buffer(buffer, sizes, sizes, regions);
        }
        c.barrier(&[]);
        device.end_command_buffer(buffer).unwrap();
    }
    buffer
}

/// Three submissions, of which none can start until all are made.
fn submit_behind(gpu: &Gpu, buffer: vk::CommandBuffer, gate: vk::Semaphore, value: u64) {
    let (buffers, gates, values) = ([buffer], [gate], [value]);
    let mut timeline = vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&values);
    let batch = [vk::SubmitInfo::default()
        .wait_semaphores(&gates)
        .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
        .command_buffers(&buffers)
        .push_next(&mut timeline)];
    // SAFETY: the buffer may be pending several times, and the values rise.
    unsafe {
        for _ in LOADS {
            gpu.device.queue_submit(gpu.queue, &batch, vk::Fence::null()).unwrap();
        }
        let open = vk::SemaphoreSignalInfo::default().semaphore(gate).value(value);
        gpu.device.signal_semaphore(&open).unwrap();
        gpu.device.queue_wait_idle(gpu.queue).unwrap();
    }
}

/// Records a one-time buffer first of all, and submits it as frame `frames`.
pub fn recorded_early(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    let early = gpu.record(Usage::OneTime, |c| c.label("early", |c| c.dispatch(64)));
    (0..args.frames()).for_each(|_| gpu.run(|_| {}));
    gpu.submit_and_wait(&[early]);
    (0..5).for_each(|_| gpu.run(|c| c.label("late", |c| c.dispatch(8))));
}
