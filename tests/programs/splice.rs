//! Programs whose handles, functions and allocators have to cross RenderDoc in the right form.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};

use ash::vk::{self, Handle};
use ash::{ext, khr};
use parking_lot::Mutex;

use crate::args::Args;
use crate::frames::{run_frames, usual_frame};
use crate::gpu::{Gpu, Instance, Options, Swapchain, Usage, create_pool, present, scene};

/// Prints what those functions on a physical device give that RenderDoc 1.24 doesn't know.
pub fn newer_queries(args: &Args) {
    type List = unsafe extern "system" fn(vk::PhysicalDevice, *mut u32, *mut c_void) -> vk::Result;
    let gpu = Gpu::new(&Options::from(args));
    let Instance { entry, raw, physical, .. } = &*gpu.instance;
    for name in args.text("functions").split(',') {
        let (terminated, mut count) = (format!("{name}\0"), 0);
        // SAFETY: the tests name functions of this shape, which the driver has.
        let result = unsafe {
            let function = entry.get_instance_proc_addr(raw.handle(), terminated.as_ptr().cast());
            std::mem::transmute::<vk::PFN_vkVoidFunction, Option<List>>(function).unwrap()(
                *physical,
                &mut count,
                std::ptr::null_mut(),
            )
        };
        println!("{name}: {result:?}, {count}");
    }
    run_frames(&gpu, 0..args.frames());
}

unsafe extern "system" fn print_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT,
    _: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the data is valid, and has a message.
    println!("message: {:?}", unsafe { CStr::from_ptr((*data).p_message) });
    vk::FALSE
}

/// Has a debug messenger print every error, and names and tags an object of each type that belongs to the
/// instance, and some of the device's. With `markers`, it does so through `VK_EXT_debug_marker` too.
pub fn named_objects(args: &Args) {
    let mut options = Options::from(args);
    options.window = true;
    options.device_extensions.extend(args.flag("markers").then(|| ext::debug_marker::NAME.into()));
    let instance = Instance::new(&options);
    let messengers = ext::debug_utils::Instance::new(instance.entry, &instance.raw);
    let (error, general) =
        (vk::DebugUtilsMessageSeverityFlagsEXT::ERROR, vk::DebugUtilsMessageTypeFlagsEXT::GENERAL);
    let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(error)
        .message_type(general | vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
        .pfn_user_callback(Some(print_message));
    // SAFETY: every handle is live, and is named under its own type.
    unsafe {
        let messenger = messengers.create_debug_utils_messenger(&info, None).unwrap();
        let gpu = Gpu::on(&instance, &options);
        let swapchain = Swapchain::new(&gpu);
        let (surface, raw_swapchain) = swapchain.handles();
        let objects = [
            object(instance.raw.handle(), 1),
            object(instance.physical, 2),
            object(surface, 26),
            object(messenger, 0),
            object(gpu.device.handle(), 3),
            object(gpu.queue, 4),
            object(raw_swapchain, 27),
            object(gpu.scene.buffer, 9),
        ];
        let utils = ext::debug_utils::Device::new(&instance.raw, &gpu.device);
        let markers = ext::debug_marker::Device::new(&instance.raw, &gpu.device);
        for (name, marker_type) in objects {
            let tag = vk::DebugUtilsObjectTagInfoEXT {
                object_type: name.object_type,
                object_handle: name.object_handle,
                ..Default::default()
            };
            let results = (
                utils.set_debug_utils_object_name(&name),
                utils.set_debug_utils_object_tag(&tag.tag(b"tag")),
            );
            println!("{:?}: {results:?}", name.object_type);
            if args.flag("markers") && marker_type != vk::DebugReportObjectTypeEXT::UNKNOWN {
                let info = vk::DebugMarkerObjectNameInfoEXT::default()
                    .object_type(marker_type)
                    .object(name.object_handle);
                #[expect(deprecated, reason = "engines still use it")]
                markers.debug_marker_set_object_name(&info.object_name(c"named")).unwrap();
            }
        }
        let names = objects.map(|(name, _)| name);
        let mut data =
            vk::DebugUtilsMessengerCallbackDataEXT::default().message(c"the program's own");
        (data.object_count, data.p_objects) = (names.len() as u32, names.as_ptr());
        messengers.submit_debug_utils_message(error, general, &data);
        for number in 0..args.frames() {
            present(&[&swapchain], &[gpu.record(Usage::OneTime, |c| usual_frame(c, number))]);
        }
        messengers.destroy_debug_utils_messenger(messenger, None);
    }
}

fn object(
    handle: impl Handle,
    marker_type: i32,
) -> (vk::DebugUtilsObjectNameInfoEXT<'static>, vk::DebugReportObjectTypeEXT) {
    let name =
        vk::DebugUtilsObjectNameInfoEXT::default().object_handle(handle).object_name(c"named");
    (name, vk::DebugReportObjectTypeEXT::from_raw(marker_type))
}

/// The size of each block that the allocator has given out.
static BLOCKS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());
/// A block starts this far into its memory, so that `free` on it is fatal.
const HEADER: usize = 256;

unsafe extern "system" fn allocate(
    _: *mut c_void,
    size: usize,
    _: usize,
    _: vk::SystemAllocationScope,
) -> *mut c_void {
    // SAFETY: the memory has room for the header, and no driver asks for a larger alignment.
    let block = unsafe { libc::memalign(HEADER, HEADER + size).byte_add(HEADER) };
    BLOCKS.lock().insert(block as usize, size);
    block
}

unsafe extern "system" fn release(_: *mut c_void, block: *mut c_void) {
    if !block.is_null() {
        BLOCKS.lock().remove(&(block as usize)).expect("a block of this allocator");
        // SAFETY: `allocate` made it.
        unsafe { libc::free(block.byte_sub(HEADER)) };
    }
}

unsafe extern "system" fn resize(
    user: *mut c_void,
    old: *mut c_void,
    size: usize,
    alignment: usize,
    scope: vk::SystemAllocationScope,
) -> *mut c_void {
    let kept = BLOCKS.lock().get(&(old as usize)).map_or(0, |&old_size| old_size.min(size));
    // SAFETY: both blocks have at least `kept` bytes.
    unsafe {
        let new = allocate(user, size, alignment, scope);
        new.copy_from(old, kept);
        release(user, old);
        new
    }
}

/// Gives its own allocator to everything, and prints how many blocks it never got back.
pub fn own_allocator(args: &Args) {
    let callbacks = vk::AllocationCallbacks::default()
        .pfn_allocation(Some(allocate))
        .pfn_reallocation(Some(resize))
        .pfn_free(Some(release));
    let allocator = Some(&callbacks);
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let mut features = vk::PhysicalDeviceVulkan12Features::default().buffer_device_address(true);
    let mut addressed =
        vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
    let memory_info =
        vk::MemoryAllocateInfo::default().allocation_size(4096).push_next(&mut addressed);
    let usage = vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS | vk::BufferUsageFlags::STORAGE_BUFFER;
    // SAFETY: each object is destroyed once it is idle, with the allocator that made it.
    unsafe {
        let entry = ash::Entry::load().unwrap();
        let instance = entry
            .create_instance(
                &vk::InstanceCreateInfo::default().application_info(&application),
                allocator,
            )
            .unwrap();
        let info =
            vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features);
        let device = instance
            .create_device(instance.enumerate_physical_devices().unwrap()[0], &info, allocator)
            .unwrap();
        let (queue, pool) = (device.get_device_queue(0, 0), create_pool(&device));
        let info =
            vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let commands = device.allocate_command_buffers(&info).unwrap();
        for _ in 0..args.frames() {
            let buffer = device
                .create_buffer(&vk::BufferCreateInfo::default().size(256).usage(usage), allocator)
                .unwrap();
            let image = device.create_image(&scene::target_info(), allocator).unwrap();
            let memory = device.allocate_memory(&memory_info, allocator).unwrap();
            device.bind_buffer_memory(buffer, memory, 0).unwrap();
            device.begin_command_buffer(commands[0], &Default::default()).unwrap();
            device.end_command_buffer(commands[0]).unwrap();
            device
                .queue_submit(
                    queue,
                    &[vk::SubmitInfo::default().command_buffers(&commands)],
                    vk::Fence::null(),
                )
                .unwrap();
            device.queue_wait_idle(queue).unwrap();
            device.destroy_image(image, allocator);
            device.destroy_buffer(buffer, allocator);
            device.free_memory(memory, allocator);
        }
        device.destroy_command_pool(pool, None);
        device.destroy_device(allocator);
        instance.destroy_instance(allocator);
    }
    println!("blocks left: {}", BLOCKS.lock().len());
}

/// Chains the extension's own struct for buffer addresses, with the feature `on` or off.
pub fn address_features(args: &Args) {
    let mut options = Options::from(args);
    let is_on = args.flag("on");
    options
        .device_extensions
        .extend((is_on && args.flag("api")).then(|| khr::buffer_device_address::NAME.into()));
    let mut features =
        vk::PhysicalDeviceBufferDeviceAddressFeatures::default().buffer_device_address(is_on);
    run_frames(
        &Gpu::with(&options, vk::DeviceCreateInfo::default().push_next(&mut features)),
        0..args.frames(),
    );
}

/// Presents five frames and destroys its swapchain, but not yet the views of its images. Five more
/// submissions follow.
pub fn closed_window(args: &Args) {
    let gpu = Gpu::new(&Options { window: true, ..Options::from(args) });
    let swapchain = Swapchain::new(&gpu);
    let views = swapchain.create_views();
    (0..5).for_each(|number| {
        present(&[&swapchain], &[gpu.record(Usage::OneTime, |c| usual_frame(c, number))])
    });
    drop(swapchain);
    run_frames(&gpu, 5..10);
    // SAFETY: nothing uses the views.
    views.into_iter().for_each(|view| unsafe { gpu.device.destroy_image_view(view, None) });
}
