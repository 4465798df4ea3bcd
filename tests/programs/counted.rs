//! Work whose pipeline statistics are known.

use std::sync::Barrier;
use std::time::Duration;

use ash::vk;

use crate::args::{Args, pause};
use crate::gpu::{
    Extras, Gpu, Options, Recorder, Swapchain, Usage, create_pool, present, scene, spirv,
    triangle_pipeline,
};

/// 16 groups of 64.
fn cull(c: &Recorder) {
    c.label("cull", |c| c.dispatch_groups(16));
}

/// Three triangles.
fn walls(c: &Recorder) {
    c.label("walls", |c| c.draw(3));
}

fn frame(c: &Recorder) {
    c.label("scene", |c| {
        cull(c);
        c.label("empty", |_| {});
        c.label("twice", |c| (0..2).for_each(|_| cull(c)));
        c.label("shade", |c| {
            c.pass(|c| {
                c.draw(1);
                walls(c);
                c.draw(2);
            })
        });
    });
    c.read_back();
}

fn uneven(c: &Recorder) {
    c.label("both", |c| {
        c.label("light", |c| c.dispatch_groups(4));
        c.label("heavy", |c| c.dispatch_groups(32));
    });
}

/// Leaves one buffer in mid-label, and another that is never submitted.
fn abandon(gpu: &Gpu) {
    let c = Recorder { gpu, buffer: gpu.allocate(gpu.pool, Usage::OneTime) };
    let info =
        vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
    // SAFETY: the buffer is new.
    unsafe { gpu.device.begin_command_buffer(c.buffer, &info).unwrap() };
    c.begin_label(Some(c"abandoned"));
    c.dispatch_groups(1);
    gpu.record(Usage::OneTime, frame);
}

/// Leaves a buffer in mid-label and another that is never submitted, and then resets them.
fn discard(gpu: &Gpu, extras: &Extras, by_pool: bool) {
    let pool = extras.pool(0, Default::default());
    let [begun, ended] = [(); 2].map(|()| gpu.allocate(pool, Usage::OneTime));
    gpu.record_into(ended, Usage::OneTime, frame);
    let info =
        vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
    // SAFETY: neither buffer is ever pending.
    unsafe {
        gpu.device.begin_command_buffer(begun, &info).unwrap();
        Recorder { gpu, buffer: begun }.dispatch_groups(1);
        let reset = |buffer| gpu.device.reset_command_buffer(buffer, Default::default()).unwrap();
        match by_pool {
            true => gpu.device.reset_command_pool(pool, Default::default()).unwrap(),
            false => [begun, ended].into_iter().for_each(reset),
        }
    }
}

/// Submits a buffer from each of so many threads, which are all recording at one time.
fn submit_from_threads(gpu: &Gpu, count: usize) {
    struct Shared<'a>(&'a Gpu);
    // SAFETY: recording touches only Vulkan handles, and each thread has its own pool.
    unsafe impl Sync for Shared<'_> {}
    let (shared, barrier) = (&Shared(gpu), &Barrier::new(count));
    let record = move |pool| {
        let buffer = shared.0.allocate(pool, Usage::OneTime);
        shared.0.record_into(buffer, Usage::OneTime, |c| {
            c.dispatch_groups(1);
            barrier.wait();
            frame(c);
        });
        buffer
    };
    let pools = Vec::from_iter((0..count).map(|_| create_pool(&gpu.device)));
    let buffers = std::thread::scope(|scope| {
        let threads = Vec::from_iter(pools.iter().map(|&pool| scope.spawn(move || record(pool))));
        Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap()))
    });
    gpu.submit_and_wait(&buffers);
    // SAFETY: their buffers have finished.
    pools.into_iter().for_each(|pool| unsafe { gpu.device.destroy_command_pool(pool, None) });
}

/// | Argument | Does |
/// |---|---|
/// | `reuse` | Resubmits one buffer. |
/// | `secondaries` | Puts the work in those. |
/// | `uneven` | Has only two dispatches, of 4 and 32 groups. |
/// | `ahead=N` | Records each frame so many frames early. |
/// | `threads=N` | Records the frame on each of so many threads. |
/// | `abandon` | Also records buffers that never run. |
/// | `discard` | Also begins a buffer in each frame, and resets it or its pool. |
/// | `buffers=N` | Submits so many buffers in each frame. |
/// | `pace=MS` | Sleeps before each frame. |
/// | `second-device` | Makes and destroys a device first. |
/// | `pause`, `exit` | At the end, waits for a line, or exits with the device alive. |
pub fn counted(args: &Args) {
    let options = Options::from(args);
    let _first = args.flag("second-device").then(|| Gpu::new(&options).instance.clone());
    let gpu = Gpu::new(&options);
    let (swapchain, extras) = (options.window.then(|| Swapchain::new(&gpu)), Extras::new(&gpu));
    let secondaries = args
        .flag("secondaries")
        .then(|| (gpu.record(Usage::Secondary, cull), gpu.record(Usage::SecondaryInPass, walls)));
    let commands = |c: &Recorder| match secondaries {
        Some((cull, walls)) => c.label("scene", |c| {
            c.execute(&[cull]);
            c.dispatch_groups(1);
            c.pass_of(&[walls]);
        }),
        None if args.flag("uneven") => uneven(c),
        None => frame(c),
    };
    let reused = args.flag("reuse").then(|| gpu.record(Usage::Reusable, commands));
    let record = || reused.unwrap_or_else(|| gpu.record(Usage::OneTime, commands));
    let mut ready = Vec::from_iter((0..args.get("ahead").unwrap_or(0)).map(|_| record()));
    for _ in 0..args.frames() {
        if args.flag("abandon") {
            abandon(&gpu);
        }
        if args.flag("discard") {
            discard(&gpu, &extras, args.text("discard") == "pool");
        }
        std::thread::sleep(Duration::from_millis(args.get("pace").unwrap_or(0)));
        if let Some(count) = args.get("buffers") {
            gpu.submit_and_wait(&Vec::from_iter(std::iter::repeat_with(record).take(count)));
            continue;
        }
        if let Some(count) = args.get("threads") {
            submit_from_threads(&gpu, count);
            continue;
        }
        ready.push(record());
        let buffer = ready.remove(0);
        match &swapchain {
            Some(swapchain) => present(&[swapchain], &[buffer]),
            None => gpu.submit_and_wait(&[buffer]),
        }
    }
    gpu.print_results();
    if args.flag("pause") {
        pause();
    }
    if args.flag("exit") {
        std::process::exit(0);
    }
}

/// Has statistics and occlusion queries of its own, and prints their results.
pub fn own_queries(args: &Args) {
    use vk::QueryPipelineStatisticFlags as Statistic;
    let features = vk::PhysicalDeviceFeatures::default().pipeline_statistics_query(true);
    let gpu = Gpu::new(&Options { features: Some(features), ..Options::from(args) });
    let device = &gpu.device;
    let bits = Statistic::INPUT_ASSEMBLY_VERTICES | Statistic::COMPUTE_SHADER_INVOCATIONS;
    // SAFETY: each query is reset before it begins, ends where it began, and is read once complete.
    unsafe {
        let pool = |kind, bits| {
            let info =
                vk::QueryPoolCreateInfo::default().query_type(kind).pipeline_statistics(bits);
            device.create_query_pool(&info.query_count(2), None).unwrap()
        };
        let pools = [
            pool(vk::QueryType::PIPELINE_STATISTICS, bits),
            pool(vk::QueryType::OCCLUSION, Statistic::empty()),
        ];
        let [statistics, occlusion] = pools;
        let query = |c: &Recorder, pool, slot, inside: fn(&Recorder)| {
            device.cmd_begin_query(c.buffer, pool, slot, Default::default());
            inside(c);
            device.cmd_end_query(c.buffer, pool, slot);
        };
        for _ in 0..args.frames() {
            gpu.run(|c| {
                pools.iter().for_each(|&pool| device.cmd_reset_query_pool(c.buffer, pool, 0, 2));
                c.label("before", |c| c.dispatch_groups(2));
                c.label("queried", |c| query(c, statistics, 0, cull));
                c.label("after", |c| c.dispatch_groups(4));
                c.pass(|c| {
                    c.label("occluded", |c| query(c, occlusion, 0, |c| c.draw(2)));
                    query(c, statistics, 1, walls);
                    c.label("last", |c| c.draw(5));
                });
            });
            let (mut counts, mut passed) = ([[0u32; 2]; 2], [0u32]);
            device
                .get_query_pool_results(statistics, 0, &mut counts, vk::QueryResultFlags::WAIT)
                .unwrap();
            device
                .get_query_pool_results(occlusion, 0, &mut passed, vk::QueryResultFlags::WAIT)
                .unwrap();
            println!("statistics {counts:?}, samples {passed:?}");
        }
        pools.into_iter().for_each(|pool| device.destroy_query_pool(pool, None));
    }
}

/// Pushes constants for every stage, and binds the pipeline that reads them only after other work.
pub fn early_constants(args: &Args) {
    const SHADER: &str = "
        var<push_constant> shade: vec4<f32>;
        @vertex fn vertex(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4<f32> {
            return vec4(f32(corner & 1u) * 4.0 - 1.0, f32(corner & 2u) * 2.0 - 1.0, 0.0, 1.0);
        }
        @fragment fn fragment() -> @location(0) vec4<f32> { return shade; }";
    let gpu = Gpu::new(&Options::from(args));
    let (device, all) = (&gpu.device, vk::ShaderStageFlags::ALL);
    // SAFETY: each object is made from those before it, and destroyed once the device is idle.
    unsafe {
        let ranges = [vk::PushConstantRange { stage_flags: all, offset: 0, size: 16 }];
        let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&ranges);
        let layout = device.create_pipeline_layout(&info, None).unwrap();
        let code = spirv(SHADER);
        let module = device
            .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)
            .unwrap();
        let stages = [
            (vk::ShaderStageFlags::VERTEX, c"vertex"),
            (vk::ShaderStageFlags::FRAGMENT, c"fragment"),
        ]
        .map(|(stage, name)| {
            vk::PipelineShaderStageCreateInfo::default().module(module).stage(stage).name(name)
        });
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .layout(layout)
            .render_pass(gpu.scene.pass);
        let opaque = [vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let pipeline = triangle_pipeline(device, info, scene::AREA, &opaque);
        for number in 0..args.frames() {
            gpu.run(|c| {
                let shade = [0.1 * (number + 1) as f32; 4].map(f32::to_ne_bytes);
                device.cmd_push_constants(c.buffer, layout, all, 0, shade.as_flattened());
                c.pass(|c| {
                    device.cmd_bind_pipeline(c.buffer, vk::PipelineBindPoint::GRAPHICS, pipeline);
                    c.label("walls", |c| device.cmd_draw(c.buffer, 3, 3, 0, 0));
                });
                c.read_back();
            });
            gpu.print_results();
        }
        device.destroy_pipeline(pipeline, None);
        device.destroy_shader_module(module, None);
        device.destroy_pipeline_layout(layout, None);
    }
}
