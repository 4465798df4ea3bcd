//! Programs whose samples the layer has to name, or to join.

use ash::vk;

use crate::args::Args;
use crate::gpu::scene::{self, AREA, FORMAT};
use crate::gpu::{Extras, Gpu, Options, Recorder, Usage};

/// With no labels: a classic, an imageless and a dynamic pass, then two dispatches. `images`, `views`
/// and `pipelines` give those objects debug names.
pub fn unlabelled(args: &Args) {
    let mut options = Options::from(args);
    options.vulkan12 =
        Some(vk::PhysicalDeviceVulkan12Features::default().imageless_framebuffer(true));
    options.vulkan13 = Some(vk::PhysicalDeviceVulkan13Features::default().dynamic_rendering(true));
    let gpu = Gpu::new(&options);
    let extras = Extras::new(&gpu);
    let (second, third) = (extras.target(1), extras.target(1));
    for ((image, view), image_name, view_name) in [
        ((gpu.scene.image, gpu.scene.view), c"image 1", c"view 1"),
        (second, c"image 2", c"view 2"),
        (third, c"image 3", c"view 3"),
    ] {
        if args.flag("images") {
            extras.name(image, image_name);
        }
        if args.flag("views") {
            extras.name(view, view_name);
        }
    }
    if args.flag("pipelines") {
        extras.name(gpu.scene.compute, c"churn");
    }
    let imageless = imageless_framebuffer(&gpu, &extras);
    for _ in 0..args.frames() {
        gpu.run(|c| {
            c.pass(|c| c.draw(1));
            imageless_pass(c, imageless, second.1);
            c.rendering(third, 0, |_| {});
            c.dispatch(1);
            c.dispatch(2);
        });
    }
}

fn imageless_framebuffer(gpu: &Gpu, extras: &Extras) -> vk::Framebuffer {
    let vk::Extent2D { width, height } = AREA.extent;
    let images = [vk::FramebufferAttachmentImageInfo::default()
        .usage(scene::target_info().usage)
        .width(width)
        .height(height)
        .layer_count(1)
        .view_formats(&[FORMAT])];
    let mut attachments =
        vk::FramebufferAttachmentsCreateInfo::default().attachment_image_infos(&images);
    let info = vk::FramebufferCreateInfo {
        width,
        height,
        layers: 1,
        attachment_count: 1,
        ..Default::default()
    }
    .flags(vk::FramebufferCreateFlags::IMAGELESS)
    .render_pass(gpu.scene.pass)
    .push_next(&mut attachments);
    // SAFETY: the feature is on, and the attachment suits the pass.
    let framebuffer = unsafe { gpu.device.create_framebuffer(&info, None).unwrap() };
    extras.keep(framebuffer, ash::Device::destroy_framebuffer)
}

fn imageless_pass(c: &Recorder, framebuffer: vk::Framebuffer, view: vk::ImageView) {
    let (views, black) = ([view], [vk::ClearValue::default()]);
    let mut attachments = vk::RenderPassAttachmentBeginInfo::default().attachments(&views);
    let info = vk::RenderPassBeginInfo { framebuffer, render_area: AREA, ..Default::default() }
        .render_pass(c.gpu.scene.pass)
        .clear_values(&black)
        .push_next(&mut attachments);
    // SAFETY: the buffer is recording, and the view suits the framebuffer.
    unsafe {
        c.gpu.device.cmd_begin_render_pass(c.buffer, &info, vk::SubpassContents::INLINE);
        c.gpu.device.cmd_end_render_pass(c.buffer);
    }
}

/// Closes its two open labels at the end of a buffer, and opens them again in the next, as DXVK does.
pub fn split_labels(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    let half = |c: &Recorder| c.label("scene", |c| c.label("shadows", |c| c.pass(|c| c.draw(1))));
    for _ in 0..args.frames() {
        gpu.submit_and_wait(&[(); 2].map(|()| gpu.record(Usage::OneTime, half)));
    }
}
