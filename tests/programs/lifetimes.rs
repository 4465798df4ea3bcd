//! Instances, devices, pools and swapchains that come and go.

use ash::vk;

use crate::args::{Args, pause};
use crate::frames::{run_frames, usual_frame};
use crate::gpu::{Gpu, Instance, Options, Swapchain, Usage, create_pool, present};

/// Makes and destroys an instance, then one with a device, pauses, and then runs in earnest.
pub fn probes(args: &Args) {
    let options = Options::from(args);
    drop(Instance::new(&options));
    let instance = Instance::new(&options);
    // SAFETY: nothing was made from the device. With a command pool it would be no mere probe.
    unsafe {
        instance.create_device(&options, vk::DeviceCreateInfo::default()).destroy_device(None)
    };
    drop(instance);
    pause();
    run_frames(&Gpu::new(&options), 0..args.frames());
}

/// `count` devices, whose frames are labelled `device D frame N`. They live in turn or `together`,
/// each with its own instance or in `one-instance`.
pub fn devices(args: &Args) {
    let options = Options::from(args);
    let shared = args.flag("one-instance").then(|| Instance::new(&options));
    let devices: Vec<u32> = (0..args.get("count").unwrap_or(2)).collect();
    for group in devices.chunks(if args.flag("together") { devices.len() } else { 1 }) {
        let create =
            |_| Gpu::on(&shared.clone().unwrap_or_else(|| Instance::new(&options)), &options);
        let gpus: Vec<_> = group.iter().map(create).collect();
        for frame in 0..args.frames() {
            for (device, gpu) in group.iter().zip(&gpus) {
                gpu.run(|c| c.label(&format!("device {device} frame {frame}"), |c| c.dispatch(1)));
            }
        }
    }
}

/// Gets rid of each frame's buffer in another way, along with one that is never submitted.
pub fn pools(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    let (device, usage) = (&gpu.device, Usage::Reusable);
    let fresh = |pool| [gpu.allocate(pool, usage), gpu.allocate(pool, usage)];
    let mut pool = create_pool(device);
    let mut buffers = fresh(pool);
    for number in 0..args.frames() {
        for buffer in buffers {
            gpu.record_into(buffer, usage, |c| usual_frame(c, number));
        }
        gpu.submit_and_wait(&buffers[..1]);
        // SAFETY: neither buffer is pending.
        unsafe {
            match number % 5 {
                0 => device.reset_command_pool(pool, Default::default()).unwrap(),
                1 => device.reset_command_buffer(buffers[0], Default::default()).unwrap(),
                2 => {
                    device.free_command_buffers(
                        pool,
                        &[buffers[0], vk::CommandBuffer::null(), buffers[1]],
                    );
                    buffers = fresh(pool);
                }
                3 => {
                    device.destroy_command_pool(pool, None);
                    pool = create_pool(device);
                    buffers = fresh(pool);
                }
                _ => {} // Beginning them again resets them.
            }
        }
    }
    // SAFETY: neither buffer is pending.
    unsafe { device.destroy_command_pool(pool, None) };
}

/// Presents to one window or to both at once, and recreates a swapchain every other frame.
pub fn swapchains(args: &Args) {
    let gpu = Gpu::new(&Options { window: true, ..Options::from(args) });
    let (mut left, right) = (Swapchain::new(&gpu), Swapchain::new(&gpu));
    for number in 0..args.frames() {
        let buffer = gpu.record(Usage::OneTime, |c| usual_frame(c, number));
        match number % 2 {
            0 => present(&[&left, &right], &[buffer]),
            _ => present(&[&left], &[buffer]),
        }
        if number % 2 == 1 {
            left.recreate();
        }
    }
}

/// Runs its frames, pauses so that the test can break the driver, and prints what it is told next.
pub fn lose_device(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    run_frames(&gpu, 0..args.frames());
    pause();
    let buffer = gpu.record(Usage::OneTime, |c| usual_frame(c, args.frames()));
    println!("submit: {:?}", gpu.try_submit(&[buffer]));
}
