//! The ways in which programs make a device and find its functions.

use std::ffi::{CStr, c_void};
use std::{mem, ptr};

use ash::{ext, vk};

use crate::args::Args;
use crate::frames::run_frames;
use crate::gpu::{Gpu, Instance, Options};

/// A structure from a Vulkan that is newer than the layer.
#[repr(C)]
struct FromTheFuture {
    s_type: i32,
    p_next: *mut c_void,
    payload: [u64; 32],
}

/// Asks for pipeline statistics by `form=pointer` or `form=features2`, or not at all, and for
/// timeline semaphores by `vulkan12`, and then uses them. `future=first` or `future=last` adds an
/// unknown structure. All of it lies in read-only memory.
pub fn features(args: &Args) {
    let options = Options::from(args);
    let instance = Instance::new(&options);
    let core = vk::PhysicalDeviceFeatures::default().pipeline_statistics_query(true);
    let future =
        |p_next| read_only(FromTheFuture { s_type: 1_999_999_000, p_next, payload: [7; 32] });
    let mut info = vk::DeviceCreateInfo::default();
    let mut p_next = ptr::null_mut();
    if args.text("future") == "last" {
        p_next = future(p_next);
    }
    if args.flag("vulkan12") {
        let features = vk::PhysicalDeviceVulkan12Features { p_next, ..Default::default() };
        p_next = read_only(features.timeline_semaphore(true));
    }
    match args.text("form") {
        "pointer" => info.p_enabled_features = read_only(core).cast(),
        "features2" => {
            let features = vk::PhysicalDeviceFeatures2 { p_next, ..Default::default() };
            p_next = read_only(features.features(core));
        }
        _ => {}
    }
    if args.text("future") == "first" {
        p_next = future(p_next);
    }
    info.p_next = p_next;

    // SAFETY: `create_device` asks for this queue.
    let queue = |device: &ash::Device| unsafe { device.get_device_queue(0, 0) };
    let gpu = Gpu::adopt(&instance, instance.create_device(&options, info), &options, queue);
    let device = &gpu.device;
    // SAFETY: each object's feature was asked for, and validation tells if it got lost.
    unsafe {
        if args.flag("form") {
            let info = vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::PIPELINE_STATISTICS)
                .pipeline_statistics(vk::QueryPipelineStatisticFlags::CLIPPING_INVOCATIONS)
                .query_count(1);
            device.destroy_query_pool(device.create_query_pool(&info, None).unwrap(), None);
        }
        if args.flag("vulkan12") {
            let mut timeline =
                vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            let info = vk::SemaphoreCreateInfo::default().push_next(&mut timeline);
            device.destroy_semaphore(device.create_semaphore(&info, None).unwrap(), None);
        }
    }
    run_frames(&gpu, 0..args.frames());
}

/// Moves `value` for good to a page where any write is a crash.
pub fn read_only<T>(value: T) -> *mut c_void {
    let (size, flags) = (size_of::<T>(), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the page is new, aligned and large enough.
    unsafe {
        let page = libc::mmap(ptr::null_mut(), size, libc::PROT_WRITE, flags, -1, 0);
        assert_ne!(page, libc::MAP_FAILED);
        page.cast::<T>().write(value);
        assert_eq!(libc::mprotect(page, size, libc::PROT_READ), 0);
        page
    }
}

/// Gets its queue from `vkGetDeviceQueue2` alone.
pub fn second_queue_getter(args: &Args) {
    let options = Options::from(args);
    let instance = Instance::new(&options);
    let device = instance.create_device(&options, Default::default());
    // SAFETY: `create_device` asks for this queue.
    let queue = |device: &ash::Device| unsafe { device.get_device_queue2(&Default::default()) };
    run_frames(&Gpu::adopt(&instance, device, &options, queue), 0..args.frames());
}

/// Gets every device function from `vkGetInstanceProcAddr`.
pub fn instance_functions(args: &Args) {
    let options = Options::from(args);
    let instance = Instance::new(&options);
    let handle = instance.create_device(&options, Default::default()).handle();
    // SAFETY: the functions are those of the device's own instance, and the queue was asked for.
    let gpu = unsafe {
        let find = |name: &CStr| {
            let found = instance.entry.get_instance_proc_addr(instance.raw.handle(), name.as_ptr());
            found.map_or(ptr::null(), |function| function as *const c_void)
        };
        let device = ash::Device::load_with(find, handle);
        let mut gpu = Gpu::adopt(&instance, device, &options, |d| d.get_device_queue(0, 0));
        gpu.labels = ext::debug_utils::DeviceFn::load(find);
        gpu
    };
    run_frames(&gpu, 0..args.frames());
}

/// Prints which of the functions that a profiling layer hooks the device has.
pub fn functions(args: &Args) {
    let gpu = Gpu::new(&Options::from(args));
    for name in [
        c"vkQueueSubmit",
        c"vkQueueSubmit2",
        c"vkQueueSubmit2KHR",
        c"vkQueuePresentKHR",
        c"vkGetDeviceQueue2",
        c"vkCmdBeginRenderPass2",
        c"vkCmdBeginRenderPass2KHR",
        c"vkCmdBeginRendering",
        c"vkCmdBeginRenderingKHR",
        c"vkCmdEndRendering2EXT",
        c"vkWaitSemaphoresKHR",
        c"vkCmdDebugMarkerBeginEXT",
        c"vkCmdDrawMultiEXT",
        c"vkNoSuchFunction",
    ] {
        // SAFETY: the device is live.
        let found =
            unsafe { gpu.instance.raw.get_device_proc_addr(gpu.device.handle(), name.as_ptr()) };
        println!("{name:?} {}", if found.is_some() { "found" } else { "null" });
    }
}

pub fn lists(instance: &Instance, extension: &CStr) -> bool {
    // SAFETY: the instance is live.
    let all = unsafe { instance.raw.enumerate_device_extension_properties(instance.physical) };
    all.unwrap().iter().any(|listed| listed.extension_name_as_c_str() == Ok(extension))
}

/// Prints the tools that an engine would find, through the core function and the extension's.
pub fn tools(args: &Args) {
    let instance = Instance::new(&Options::from(args));
    assert!(lists(&instance, ext::tooling_info::NAME));
    for name in [c"vkGetPhysicalDeviceToolProperties", c"vkGetPhysicalDeviceToolPropertiesEXT"] {
        let mut count = 0;
        // SAFETY: both names have this type, and each call is told how much room there is.
        let tools = unsafe {
            let found = instance.entry.get_instance_proc_addr(instance.raw.handle(), name.as_ptr());
            let get: vk::PFN_vkGetPhysicalDeviceToolProperties = mem::transmute(found.unwrap());
            get(instance.physical, &mut count, ptr::null_mut()).result().unwrap();
            let mut tools = vec![vk::PhysicalDeviceToolProperties::default(); count as usize];
            if count > 0 {
                let mut short = count - 1;
                let result = get(instance.physical, &mut short, tools.as_mut_ptr());
                assert_eq!((result, short), (vk::Result::INCOMPLETE, count - 1));
            }
            get(instance.physical, &mut count, tools.as_mut_ptr()).result().unwrap();
            tools
        };
        for tool in tools {
            println!("tool {:?} {:?}", tool.layer_as_c_str().unwrap(), tool.purposes);
        }
    }
}

/// Leaks an object, to show that validation is awake.
pub fn break_a_rule(args: &Args) {
    crate::gpu::create_pool(&Gpu::new(&Options::from(args)).device);
}
