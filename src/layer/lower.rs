//! The half of the layer that lies beneath RenderDoc.
//!
//! RenderDoc wraps handles, and must not see our commands. So this half tells the hooks the driver's
//! handle behind one of RenderDoc's, and adds our buffers to the program's submissions. It knows the
//! program's calls from RenderDoc's own by an [`Errand`] that the hook leaves in a thread-local.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};

use super::addresses::{self, Addresses};
use super::allocators::{self, ObjectFunctions};
use super::batch::SubmitInfo;
use super::hook::erase;
use super::injection::Injection;
use super::instance::Level;
use super::setup;
use super::shelf::{CreateInfo, Found, Statistics};
use crate::vk::loader::{self, DeviceLink, InstanceLink};
use crate::vk::{self, FAILED, Registry};

/// What a hook wants from the lower half during one call into RenderDoc.
pub enum Errand<'a, 'device> {
    ShowInstance(&'a Level),
    CreateDevice(&'a mut CreateDevice<'a>),
    /// The program's allocator for the instance or device that is being destroyed. RenderDoc may pass none.
    Destroy(*const vk::AllocationCallbacks<'a>),
    Physical(&'a mut vk::PhysicalDevice),
    Surface(&'a mut vk::SurfaceKHR),
    Queue(&'a mut vk::Queue),
    Buffers(&'a mut vk::CommandPool, &'a mut [vk::CommandBuffer]),
    Submit(&'a mut Injection<'device>),
    /// The statistics of a call that makes so many.
    Pipelines(&'a Statistics, u32, &'a mut Vec<Found>),
}

/// Makes the device beneath. Gives the function through which it is then reached, and how its
/// buffer addresses stand.
pub type CreateDevice<'a> = dyn FnMut(
        vk::PhysicalDevice,
        &vk::DeviceCreateInfo,
        &mut vk::Device,
    ) -> vk::Fallible<(vk::PFN_vkGetDeviceProcAddr, Addresses)>
    + 'a;

thread_local! {
    static ERRAND: Cell<*mut c_void> = const { Cell::new(null_mut()) };
}

pub fn with_errand<T>(mut errand: Errand, call: impl FnOnce() -> T) -> T {
    /// A panic must not leave a pointer to a stack frame that is gone.
    struct Restore(*mut c_void);
    impl Drop for Restore {
        fn drop(&mut self) {
            ERRAND.set(self.0);
        }
    }
    let _restore = Restore(ERRAND.replace((&raw mut errand).cast()));
    call()
}

/// # Safety
/// The result is used only within the lower hook that asks.
unsafe fn errand<'a>() -> Option<&'a mut Errand<'a, 'a>> {
    // SAFETY: the errand is on this thread's stack, in a call that is still under way.
    unsafe { ERRAND.get().cast::<Errand>().as_mut() }
}

/// The functions beneath RenderDoc that the lower half stands in for.
struct LowerDevice {
    get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    allocate_command_buffers: vk::PFN_vkAllocateCommandBuffers,
    get_queue: vk::PFN_vkGetDeviceQueue,
    get_queue2: Option<vk::PFN_vkGetDeviceQueue2>,
    /// For graphics and for compute.
    create_pipelines: [vk::PFN_vkVoidFunction; 2],
    submit: vk::PFN_vkQueueSubmit,
    submit2: [Option<vk::PFN_vkQueueSubmit2>; 2],
    destroy: vk::PFN_vkDestroyDevice,
    present: Option<vk::PFN_vkQueuePresentKHR>,
    objects: ObjectFunctions,
    addresses: Addresses,
}

static LOWER_INSTANCES: Registry<Level> = Registry::empty();
static LOWER_DEVICES: Registry<LowerDevice> = Registry::empty();

/// # Safety
/// The instance is destroyed.
pub unsafe fn forget_instance(key: usize) {
    // SAFETY: passed on to the caller.
    unsafe { LOWER_INSTANCES.remove(key) };
}

/// # Safety
/// The device is destroyed.
pub unsafe fn forget_device(key: usize) {
    // SAFETY: passed on to the caller.
    unsafe { LOWER_DEVICES.remove(key) };
}

/// # Safety
/// `device` is live.
pub unsafe fn object_functions<'a>(device: vk::Device) -> Option<&'a ObjectFunctions> {
    // SAFETY: passed on to the caller.
    unsafe { LOWER_DEVICES.get(device) }.map(|lower| &lower.objects)
}

pub fn device_link() -> DeviceLink {
    DeviceLink { next: null_mut(), get_instance_proc_addr, second: get_device_proc_addr }
}

pub fn instance_link(driver: &Level) -> InstanceLink {
    InstanceLink {
        next: null_mut(),
        get_instance_proc_addr,
        second: driver.get_physical_device_proc_addr,
    }
}

unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: RenderDoc passes a C string, and null or a live instance.
    let (name, driver) = unsafe {
        (
            CStr::from_ptr(name),
            (instance != vk::Instance::null()).then(|| LOWER_INSTANCES.get(instance)).flatten(),
        )
    };
    match name.to_bytes() {
        b"vkGetInstanceProcAddr" => erase!(get_instance_proc_addr, vk::PFN_vkGetInstanceProcAddr),
        b"vkCreateInstance" => erase!(create_instance, vk::PFN_vkCreateInstance),
        b"vkDestroyInstance" => erase!(destroy_instance, vk::PFN_vkDestroyInstance),
        b"vkCreateDevice" => erase!(create_device, vk::PFN_vkCreateDevice),
        b"vkGetPhysicalDeviceFeatures" => erase!(get_features, vk::PFN_vkGetPhysicalDeviceFeatures),
        b"vkGetPhysicalDeviceSurfaceCapabilitiesKHR" => driver?.lookup(name).and(erase!(
            get_surface_capabilities,
            vk::PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR
        )),
        _ if name == loader::GET_PHYSICAL_DEVICE_PROC_ADDR => {
            erase!(driver?.get_physical_device_proc_addr?, vk::PFN_vkGetInstanceProcAddr)
        }
        _ => driver?.lookup(name),
    }
}

unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: RenderDoc passes a live device and a C string.
    let (lower, next, name) = unsafe {
        let lower = LOWER_DEVICES.get(device)?;
        (lower, (lower.get_proc_addr)(device, name), CStr::from_ptr(name))
    };
    let keeps_shaders = setup::get().is_some_and(|setup| setup.settings.shaders);
    next.and(match name.to_bytes() {
        b"vkCreateGraphicsPipelines" if keeps_shaders => {
            erase!(create_pipelines::<_, 0>, CreatePipelines<vk::GraphicsPipelineCreateInfo>)
        }
        b"vkCreateComputePipelines" if keeps_shaders => {
            erase!(create_pipelines::<_, 1>, CreatePipelines<vk::ComputePipelineCreateInfo>)
        }
        b"vkGetDeviceProcAddr" => erase!(get_device_proc_addr, vk::PFN_vkGetDeviceProcAddr),
        b"vkAllocateCommandBuffers" => {
            erase!(allocate_command_buffers, vk::PFN_vkAllocateCommandBuffers)
        }
        b"vkDestroyDevice" => erase!(destroy_device, vk::PFN_vkDestroyDevice),
        b"vkGetDeviceQueue" => erase!(get_queue, vk::PFN_vkGetDeviceQueue),
        b"vkGetDeviceQueue2" => erase!(get_queue2, vk::PFN_vkGetDeviceQueue2),
        b"vkQueuePresentKHR" => erase!(present, vk::PFN_vkQueuePresentKHR),
        b"vkQueueSubmit" => erase!(submit, vk::PFN_vkQueueSubmit),
        b"vkQueueSubmit2" => erase!(submit2::<0>, vk::PFN_vkQueueSubmit2),
        b"vkQueueSubmit2KHR" => erase!(submit2::<1>, vk::PFN_vkQueueSubmit2),
        _ => addresses::hook(name)
            .filter(|_| lower.addresses == Addresses::Concealed)
            .or(allocators::hook(name))
            .or(next),
    })
}

unsafe extern "system" fn create_instance(
    _: *const vk::InstanceCreateInfo,
    _: *const vk::AllocationCallbacks,
    out: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: RenderDoc passes a place for the handle.
    unsafe {
        let Some(Errand::ShowInstance(driver)) = errand() else { return FAILED };
        *out = driver.handle;
        LOWER_INSTANCES.insert(vk::dispatch_key(driver.handle), **driver);
    }
    vk::Result::SUCCESS
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo,
    _: *const vk::AllocationCallbacks,
    out: *mut vk::Device,
) -> vk::Result {
    // SAFETY: RenderDoc passes valid arguments, and each name goes with its field's type.
    let made = crate::guard::guard(|| unsafe {
        let Some(Errand::CreateDevice(create)) = errand() else { return Err(FAILED) };
        let (get_proc_addr, addresses) = create(physical, &*info, &mut *out)?;
        let lookup = |name: &CStr| get_proc_addr(*out, name.as_ptr());
        let lower = LowerDevice {
            get_proc_addr,
            addresses,
            destroy: vk::load(lookup, c"vkDestroyDevice").ok_or(FAILED)?,
            present: vk::load(lookup, c"vkQueuePresentKHR"),
            objects: ObjectFunctions::load(lookup).ok_or(FAILED)?,
            allocate_command_buffers: vk::load(lookup, c"vkAllocateCommandBuffers")
                .ok_or(FAILED)?,
            get_queue: vk::load(lookup, c"vkGetDeviceQueue").ok_or(FAILED)?,
            get_queue2: vk::load(lookup, c"vkGetDeviceQueue2"),
            create_pipelines: [c"vkCreateGraphicsPipelines", c"vkCreateComputePipelines"]
                .map(lookup),
            submit: vk::load(lookup, c"vkQueueSubmit").ok_or(FAILED)?,
            submit2: [c"vkQueueSubmit2", c"vkQueueSubmit2KHR"].map(|name| vk::load(lookup, name)),
        };
        LOWER_DEVICES.insert(vk::dispatch_key(*out), lower);
        Ok(())
    });
    made.unwrap_or(Err(FAILED)).err().unwrap_or(vk::Result::SUCCESS)
}

unsafe extern "system" fn destroy_instance(
    instance: vk::Instance,
    allocator: *const vk::AllocationCallbacks,
) {
    // SAFETY: RenderDoc passes a live instance, which was created with the program's allocator.
    unsafe {
        LOWER_INSTANCES
            .get(instance)
            .inspect(|driver| (driver.functions.destroy_instance)(instance, programs(allocator)))
    };
}

unsafe extern "system" fn destroy_device(
    device: vk::Device,
    allocator: *const vk::AllocationCallbacks,
) {
    // SAFETY: RenderDoc passes a live device, which was created with the program's allocator.
    unsafe {
        LOWER_DEVICES.get(device).inspect(|lower| (lower.destroy)(device, programs(allocator)))
    };
}

/// The allocator that the program gave to the destroying call, in place of the one that RenderDoc passed on.
fn programs(renderdocs: *const vk::AllocationCallbacks) -> *const vk::AllocationCallbacks {
    // SAFETY: the errand is only read here, inside a lower hook.
    match unsafe { errand() } {
        Some(Errand::Destroy(allocator)) => allocator.cast(),
        _ => renderdocs,
    }
}

unsafe extern "system" fn get_features(
    physical: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceFeatures,
) {
    // SAFETY: RenderDoc passes valid arguments.
    unsafe {
        if let Some(Errand::Physical(real)) = errand() {
            **real = physical;
        } else if let Some(driver) = LOWER_INSTANCES.get(physical) {
            (driver.functions.get_features)(physical, out);
        }
    }
}

unsafe extern "system" fn get_surface_capabilities(
    physical: vk::PhysicalDevice,
    surface: vk::SurfaceKHR,
    out: *mut vk::SurfaceCapabilitiesKHR,
) -> vk::Result {
    // SAFETY: RenderDoc passes valid arguments, and the name goes with the type.
    unsafe {
        if let Some(Errand::Surface(real)) = errand() {
            **real = surface;
            return vk::Result::SUCCESS;
        }
        let next = LOWER_INSTANCES.get(physical).and_then(|driver| {
            vk::load::<vk::PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR>(
                |name| driver.lookup(name),
                c"vkGetPhysicalDeviceSurfaceCapabilitiesKHR",
            )
        });
        next.map_or(FAILED, |next| next(physical, surface, out))
    }
}

unsafe extern "system" fn allocate_command_buffers(
    device: vk::Device,
    info: *const vk::CommandBufferAllocateInfo,
    out: *mut vk::CommandBuffer,
) -> vk::Result {
    // SAFETY: RenderDoc passes valid arguments.
    unsafe {
        let result = LOWER_DEVICES
            .get(device)
            .map_or(FAILED, |lower| (lower.allocate_command_buffers)(device, info, out));
        if let Some(Errand::Buffers(pool, real)) = errand()
            && real.len() == (*info).command_buffer_count as usize
        {
            **pool = (*info).command_pool;
            real.copy_from_slice(vk::items(out, (*info).command_buffer_count));
        }
        result
    }
}

type CreatePipelines<Info> = unsafe extern "system" fn(
    vk::Device,
    vk::PipelineCache,
    u32,
    *const Info,
    *const vk::AllocationCallbacks,
    *mut vk::Pipeline,
) -> vk::Result;

unsafe extern "system" fn create_pipelines<Info: CreateInfo, const KIND: usize>(
    device: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    first: *const Info,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::Pipeline,
) -> vk::Result {
    // SAFETY: RenderDoc passes valid arguments, and the function is that for this kind of info.
    unsafe {
        let next = LOWER_DEVICES.get(device).and_then(|lower| lower.create_pipelines[KIND]);
        let Some(next) = vk::load::<CreatePipelines<Info>>(|_| next, c"") else { return FAILED };
        let call = |first| next(device, cache, count, first, allocator, out);
        match errand() {
            // The program's come first. RenderDoc may then make pipelines for itself.
            Some(Errand::Pipelines(statistics, wanted, found))
                if *wanted == count && found.is_empty() =>
            {
                statistics.create(vk::items(first, count), out, found, call)
            }
            _ => call(first),
        }
    }
}

unsafe extern "system" fn get_queue(
    device: vk::Device,
    family: u32,
    index: u32,
    out: *mut vk::Queue,
) {
    // SAFETY: RenderDoc passes valid arguments.
    unsafe {
        if let Some(lower) = LOWER_DEVICES.get(device) {
            (lower.get_queue)(device, family, index, out);
            note_queue(*out);
        }
    }
}

unsafe extern "system" fn get_queue2(
    device: vk::Device,
    info: *const vk::DeviceQueueInfo2,
    out: *mut vk::Queue,
) {
    // SAFETY: RenderDoc passes valid arguments.
    unsafe {
        if let Some(next) = LOWER_DEVICES.get(device).and_then(|lower| lower.get_queue2) {
            next(device, info, out);
            note_queue(*out);
        }
    }
}

/// The program's comes first. RenderDoc may then get queues for itself.
unsafe fn note_queue(queue: vk::Queue) {
    // SAFETY: the callers are lower hooks.
    if let Some(Errand::Queue(real)) = unsafe { errand() }
        && **real == vk::Queue::null()
    {
        **real = queue;
    }
}

/// A present of no swapchain is ours, and is meant for RenderDoc alone.
unsafe extern "system" fn present(queue: vk::Queue, info: *const vk::PresentInfoKHR) -> vk::Result {
    // SAFETY: RenderDoc passes a live queue and a valid struct.
    unsafe {
        let next = LOWER_DEVICES
            .get(queue)
            .and_then(|lower| lower.present)
            .filter(|_| (*info).swapchain_count > 0);
        next.map_or(vk::Result::SUCCESS, |next| next(queue, info))
    }
}

unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: RenderDoc passes valid arguments.
    unsafe {
        submit_any(LOWER_DEVICES.get(queue).map(|lower| lower.submit), queue, count, batches, fence)
    }
}

unsafe extern "system" fn submit2<const ALIAS: usize>(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo2,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: RenderDoc passes valid arguments.
    unsafe {
        submit_any(
            LOWER_DEVICES.get(queue).and_then(|lower| lower.submit2[ALIAS]),
            queue,
            count,
            batches,
            fence,
        )
    }
}

unsafe fn submit_any<S: SubmitInfo>(
    next: Option<unsafe extern "system" fn(vk::Queue, u32, *const S, vk::Fence) -> vk::Result>,
    queue: vk::Queue,
    count: u32,
    batches: *const S,
    fence: vk::Fence,
) -> vk::Result {
    let Some(next) = next else { return FAILED };
    // SAFETY: the callers are lower hooks, with valid arguments.
    unsafe {
        let batches = vk::items(batches, count);
        let call = |batches: &[S], fence| {
            next(
                queue,
                batches.len() as u32,
                if batches.is_empty() { null() } else { batches.as_ptr() },
                fence,
            )
        };
        match errand() {
            Some(Errand::Submit(injection)) if injection.is_for(queue, batches) => {
                injection.submit(batches, fence, call)
            }
            _ => call(batches, fence),
        }
    }
}
