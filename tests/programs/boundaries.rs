//! A program that says where its frames end, by `VK_EXT_frame_boundary`.

use ash::{ext, vk};

use crate::args::Args;
use crate::gpu::{Gpu, Instance, Options, Swapchain, Usage, present};

/// Each frame submits `first N`, marked as part of it, and `last N`, marked as its end. With `window`
/// a submission and a present follow. Every struct of the extension is in the middle of its chain,
/// and what lies behind it is checked to have had its effect.
pub fn boundaries(args: &Args) {
    let mut options = Options::from(args);
    options.device_extensions.push(ext::frame_boundary::NAME.into());
    let instance = Instance::new(&options);
    assert!(crate::creation::lists(&instance, ext::frame_boundary::NAME));

    let mut timeline = vk::PhysicalDeviceTimelineSemaphoreFeatures::default();
    let mut boundary = vk::PhysicalDeviceFrameBoundaryFeaturesEXT::default();
    let mut submit2 = vk::PhysicalDeviceSynchronization2Features::default();
    let mut features = vk::PhysicalDeviceFeatures2::default()
        .push_next(&mut timeline)
        .push_next(&mut boundary)
        .push_next(&mut submit2);
    // SAFETY: the chain is live.
    unsafe { instance.raw.get_physical_device_features2(instance.physical, &mut features) };
    features.features = Default::default();
    let info = vk::DeviceCreateInfo::default().push_next(&mut features);
    let device = instance.create_device(&options, info);
    let offered = [timeline.timeline_semaphore, boundary.frame_boundary, submit2.synchronization2];
    assert_eq!(offered, [vk::TRUE; 3]);
    // SAFETY: `create_device` asks for this queue.
    let gpu = Gpu::adopt(&instance, device, &options, |d| unsafe { d.get_device_queue(0, 0) });

    let swapchain = options.window.then(|| Swapchain::new(&gpu));
    let progress = crate::waits::Timeline::new(&gpu);
    let mut count = 0;
    for frame in 0..args.frames() {
        let end = vk::FrameBoundaryFlagsEXT::FRAME_END;
        for (name, flags) in [("first", Default::default()), ("last", end)] {
            let label = format!("{name} {frame}");
            let buffer = gpu.record(Usage::OneTime, |c| c.label(&label, |c| c.dispatch(1)));
            let mark = vk::FrameBoundaryEXT::default().frame_id(frame.into()).flags(flags);
            count += 1;
            progress.submit(buffer, 0, count, Some(mark));
            progress.wait(count);
        }
        swapchain.iter().for_each(|swapchain| present(&[swapchain], &[]));
    }
}
