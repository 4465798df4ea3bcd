//! A program that uses functions which lavapipe lacks, and which `tests/faults` stands in for.

use std::ffi::CStr;

use ash::vk;

use crate::args::Args;
use crate::gpu::{Gpu, Options};

/// Each frame has a label around only a command that is newer than the layer, and then makes each of the newer waits.
/// `rendering` enables dynamic rendering, so that a buffer may begin inside a suspended pass.
pub fn newer(args: &Args) {
    let rendering = vk::PhysicalDeviceVulkan13Features::default().dynamic_rendering(true);
    let gpu = Gpu::new(&Options {
        vulkan13: args.flag("rendering").then_some(rendering),
        ..Options::from(args)
    });
    let Gpu { device, scene, .. } = &gpu;
    // SAFETY: each function has the type that it is cast to, and the stand-ins read no argument.
    unsafe {
        let fetch = |name: &CStr| {
            gpu.instance.raw.get_device_proc_addr(device.handle(), name.as_ptr()).unwrap()
        };
        let dispatch: vk::PFN_vkCmdDispatch = std::mem::transmute(fetch(c"vkCmdDispatchTEST"));
        let waits = [c"vkWaitForPresent2KHR", c"vkLatencySleepNV", c"vkAntiLagUpdateAMD"]
            .map(|name| std::mem::transmute::<unsafe extern "system" fn(), Wait>(fetch(name)));
        for _ in 0..args.frames() {
            gpu.run(|c| {
                let point = vk::PipelineBindPoint::COMPUTE;
                device.cmd_bind_pipeline(c.buffer, point, scene.compute);
                device.cmd_bind_descriptor_sets(
                    c.buffer,
                    point,
                    scene.layout,
                    0,
                    &[scene.set],
                    &[],
                );
                c.label("unknown first", |c| dispatch(c.buffer, 512, 1, 1));
                c.label("known", |c| c.dispatch(1));
                c.barrier(&[]);
                c.label("unknown", |c| dispatch(c.buffer, 512, 1, 1));
                c.barrier(&[]);
            });
            waits.iter().for_each(|wait| wait(device.handle(), 1, &[u64::MAX; 4]));
        }
    }
}

type Wait = unsafe extern "system" fn(vk::Device, u64, &[u64; 4]);
