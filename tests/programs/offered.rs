//! A program that prints what its GPUs offer.

use std::rc::Rc;

use ash::vk;

use crate::args::Args;
use crate::frames::{run_frames, usual_frame};
use crate::gpu::{Gpu, Instance, Options, Swapchain, Usage, present};

/// The layer adds these, with or without RenderDoc.
const ADDED: [&str; 3] = ["VK_EXT_frame_boundary", "VK_EXT_debug_marker", "VK_EXT_tooling_info"];

/// Prints what the GPU of Vulkan 1.`gpu` offers, and runs the usual frames on it. With `beside`, the GPU of that
/// version has a live device all the while.
pub fn offered(args: &Args) {
    let options = Options::from(args);
    let mut instance = Instance::new(&options);
    let other = args.get("beside").map(|minor| {
        choose(&mut instance, minor);
        instance.create_device(&options, Default::default())
    });
    args.get("gpu").inspect(|&minor| choose(&mut instance, minor));
    print_offers(&instance);
    let gpu = Gpu::on(&instance, &options);
    match options.window.then(|| Swapchain::new(&gpu)) {
        Some(swapchain) => (0..args.frames()).for_each(|number| {
            present(&[&swapchain], &[gpu.record(Usage::OneTime, |c| usual_frame(c, number))])
        }),
        None => run_frames(&gpu, 0..args.frames()),
    }
    // SAFETY: the device has no objects.
    other.inspect(|device| unsafe { device.destroy_device(None) });
}

fn choose(instance: &mut Rc<Instance>, minor: u32) {
    let Instance { raw, physical, .. } = Rc::get_mut(instance).unwrap();
    // SAFETY: the instance is live, and the handles are its own.
    *physical = unsafe {
        let version = |one| raw.get_physical_device_properties(one).api_version;
        let all = raw.enumerate_physical_devices().unwrap();
        all.into_iter().find(|&one| vk::api_version_minor(version(one)) == minor).unwrap()
    };
}

fn print_offers(instance: &Instance) {
    let (raw, physical) = (&instance.raw, instance.physical);
    let mut protected = vk::PhysicalDeviceProtectedMemoryFeatures::default();
    let mut vulkan12 = vk::PhysicalDeviceVulkan12Features::default();
    let mut vulkan13 = vk::PhysicalDeviceVulkan13Features::default();
    let mut features = vk::PhysicalDeviceFeatures2::default()
        .push_next(&mut protected)
        .push_next(&mut vulkan12)
        .push_next(&mut vulkan13);
    let mut properties2 = vk::PhysicalDeviceProperties2::default();
    // SAFETY: the physical device is live, and has Vulkan 1.3.
    unsafe {
        for extension in raw.enumerate_device_extension_properties(physical).unwrap() {
            let name = extension.extension_name_as_c_str().unwrap().to_str().unwrap();
            println!("{} {name}", if ADDED.contains(&name) { "added" } else { "extension" });
        }
        raw.get_physical_device_features2(physical, &mut features);
        let core = features.features;
        let fields = format!("{core:#?}{protected:#?}{vulkan12:#?}{vulkan13:#?}");
        for name in fields.lines().filter_map(|line| line.strip_suffix(": 1,")) {
            println!("feature {}", name.trim());
        }
        raw.get_physical_device_properties2(physical, &mut properties2);
        for properties in [raw.get_physical_device_properties(physical), properties2.properties] {
            println!(
                "version {:x}, cache {:?}",
                properties.api_version, properties.pipeline_cache_uuid
            );
        }
        println!("queues {:?}", raw.get_physical_device_queue_family_properties(physical));
        // These are the formats of Vulkan 1.0.
        for format in (1..=184).map(vk::Format::from_raw) {
            let mut second = vk::FormatProperties2::default();
            raw.get_physical_device_format_properties2(physical, format, &mut second);
            let first = raw.get_physical_device_format_properties(physical, format);
            let tilings =
                [first, second.format_properties].map(|it| it.optimal_tiling_features.as_raw());
            let image = raw.get_physical_device_image_format_properties(
                physical,
                format,
                vk::ImageType::TYPE_2D,
                vk::ImageTiling::OPTIMAL,
                vk::ImageUsageFlags::TRANSFER_SRC,
                Default::default(),
            );
            println!("format {format:?} {tilings:x?} {}", image.is_ok());
        }
    }
}
