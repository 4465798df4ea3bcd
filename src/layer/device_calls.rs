//! The hooks on devices and queues.

use std::ffi::c_char;

use super::commands::Pointer;
use super::device::{DEVICES, Device};
use super::hook::hook_table;
use super::lower::{self, Errand};
use super::shelf::{self, Shelf};
use super::{programs, queue, recording, splice};
use crate::capture::{Urgency, renderdoc};
use crate::config::Detail;
use crate::cpu::{self, Call};
use crate::gpu::Family;
use crate::guard::guard;
use crate::model::CpuKind;
use crate::os;
use crate::process::exit;
use crate::session::{HUB, QUEUE_TIMEOUT};
use crate::track::{LONGEST_NAME, Problem, Waits};
use crate::trigger::control;
use crate::vk::{self, Handle, chain, items};

type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

/// The body is a closure over our device and the next layer's function.
macro_rules! device_hook {
    ($name:ident (($first:ident: $first_type:ty $(, $argument:ident: $type:ty)*) $(-> $result:ty)? => $body:expr)) => {
        #[allow(non_snake_case, unused_variables, unused_unsafe)]
        unsafe extern "system" fn $name($first: $first_type $(, $argument: $type)*) $(-> $result)? {
            type Next = unsafe extern "system" fn($first_type $(, $type)*) $(-> $result)?;
            #[allow(dead_code)]
            const NAME: &str = stringify!($name);
            /// For a function that only we offer.
            unsafe extern "system" fn nothing($first: $first_type $(, $argument: $type)*) $(-> $result)? {
                Default::default()
            }
            // SAFETY: the program passes valid arguments, and the slot holds the function of this name.
            unsafe {
                let Some(device) = DEVICES.get($first) else { return Default::default() };
                let next = std::mem::transmute::<vk::PFN_vkVoidFunction, Option<Next>>(device.next_calls[Slot::$name as usize]);
                run(device, next.unwrap_or(nothing), $body)
            }
        }
    };
}

/// The hook that this stands in, as a kind of CPU event.
macro_rules! call {
    ($kind:ident) => {
        const { &Call { name: NAME, kind: CpuKind::$kind } }
    };
}

#[inline(always)]
fn run<Next, T>(
    device: &'static Device,
    next: Next,
    body: impl FnOnce(&'static Device, Next) -> T,
) -> T {
    body(device, next)
}

hook_table! { device_hook;
    Active vkQueueSubmit(handle: vk::Queue, count: u32, batches: *const vk::SubmitInfo<'static>, fence: vk::Fence) -> vk::Result => |device, next| queue::submit(device, (call!(Submit), next), handle, count, batches, fence);
    Active vkQueueSubmit2 | vkQueueSubmit2KHR(handle: vk::Queue, count: u32, batches: *const vk::SubmitInfo2<'static>, fence: vk::Fence) -> vk::Result => |device, next| queue::submit(device, (call!(Submit), next), handle, count, batches, fence);
    Active vkQueuePresentKHR(handle: vk::Queue, info: *const vk::PresentInfoKHR) -> vk::Result => |device, next| queue::present(device, handle, &*info, |info| device.on_queue(|| cpu::time(call!(Present), || next(handle, info))));
    Active vkGetDeviceQueue(handle: vk::Device, family: u32, index: u32, out: *mut vk::Queue) => |device, next| queue::get(device, vk::DeviceQueueInfo2::default().queue_family_index(family).queue_index(index), || { next(handle, family, index, out); *out });
    Active vkGetDeviceQueue2(handle: vk::Device, info: *const vk::DeviceQueueInfo2, out: *mut vk::Queue) => |device, next| queue::get(device, *info, || { next(handle, info, out); *out });
    Active vkQueueBeginDebugUtilsLabelEXT(handle: vk::Queue, info: *const vk::DebugUtilsLabelEXT) => |device, next| { queue::label(device, handle, Some(label_name((*info).p_label_name))); device.on_queue(|| next(handle, &named(*info))) };
    Active vkQueueEndDebugUtilsLabelEXT(handle: vk::Queue) => |device, next| { device.on_queue(|| next(handle)); queue::label(device, handle, None) };
    Active vkQueueInsertDebugUtilsLabelEXT(handle: vk::Queue, info: *const vk::DebugUtilsLabelEXT) => |device, next| { queue::label(device, handle, Some(label_name((*info).p_label_name))); device.on_queue(|| next(handle, &named(*info))); queue::label(device, handle, None) };

    Active vkCreateCommandPool(handle: vk::Device, info: *const vk::CommandPoolCreateInfo, allocator: Allocator, out: *mut vk::CommandPool) -> vk::Result => |device, next| if_made(next(handle, info, allocator, out), || { device.buffers.add_pool(*out, pool_family(device, &*info)); control::start(&HUB) });
    Active vkDestroyCommandPool(handle: vk::Device, pool: vk::CommandPool, allocator: Allocator) => |device, next| { guard(|| device.buffers.remove_pool(pool)); guard(|| device.layers_above.forget_pool(pool)); next(handle, pool, allocator) };
    Active vkAllocateCommandBuffers(handle: vk::Device, info: *const vk::CommandBufferAllocateInfo, out: *mut vk::CommandBuffer) -> vk::Result => |device, next| allocate_buffers(device, &*info, out, || next(handle, info, out));
    Active vkFreeCommandBuffers(handle: vk::Device, pool: vk::CommandPool, count: u32, first: *const vk::CommandBuffer) => |device, next| { guard(|| device.buffers.remove(pool, items(first, count))); next(handle, pool, count, first) };
    Active vkBeginCommandBuffer(handle: vk::CommandBuffer, info: *const vk::CommandBufferBeginInfo) -> vk::Result => |_, next| { let choice = guard(|| recording::choose(handle, (*info).flags)).flatten(); if_made(next(handle, info), || recording::begin(handle, &*info, choice)) };
    Active vkEndCommandBuffer(handle: vk::CommandBuffer) -> vk::Result => |_, next| { guard(|| recording::end(handle)); next(handle) };
    Active vkCmdExecuteCommands(handle: vk::CommandBuffer, count: u32, first: *const vk::CommandBuffer) => |_, next| recording::execute(handle, items(first, count), |some| next(handle, some.len() as u32, some.as_ptr()));

    Active vkCreateRenderPass(handle: vk::Device, info: *const vk::RenderPassCreateInfo, allocator: Allocator, out: *mut vk::RenderPass) -> vk::Result => |device, next| if_made(next(handle, info, allocator, out), || { device.objects.add_render_pass(*out, view_masks(&*info)); shelve(device, |shelf| shelf.add_render_pass(*out, &*info)) });
    Active vkCreateRenderPass2 | vkCreateRenderPass2KHR(handle: vk::Device, info: *const vk::RenderPassCreateInfo2, allocator: Allocator, out: *mut vk::RenderPass) -> vk::Result => |device, next| if_made(next(handle, info, allocator, out), || { device.objects.add_render_pass(*out, items((*info).p_subpasses, (*info).subpass_count).iter().map(|subpass| subpass.view_mask).collect()); shelve(device, |shelf| shelf.add_render_pass2(*out, &*info)) });
    Active vkDestroyRenderPass(handle: vk::Device, pass: vk::RenderPass, allocator: Allocator) => |device, next| { guard(|| device.objects.remove_render_pass(pass)); unshelve(device, pass); next(handle, pass, allocator) };

    Shaders vkCreateDescriptorSetLayout(handle: vk::Device, info: *const vk::DescriptorSetLayoutCreateInfo, allocator: Allocator, out: *mut vk::DescriptorSetLayout) -> vk::Result => |device, next| if_made(next(handle, info, allocator, out), || shelve(device, |shelf| shelf.add_set_layout(*out, &*info)));
    Shaders vkCreatePipelineLayout(handle: vk::Device, info: *const vk::PipelineLayoutCreateInfo, allocator: Allocator, out: *mut vk::PipelineLayout) -> vk::Result => |device, next| if_made(next(handle, info, allocator, out), || shelve(device, |shelf| shelf.add_layout(*out, &*info)));
    Shaders vkDestroyDescriptorSetLayout(handle: vk::Device, object: vk::DescriptorSetLayout, allocator: Allocator) => |device, next| { unshelve(device, object); next(handle, object, allocator) };
    Shaders vkDestroyPipelineLayout(handle: vk::Device, object: vk::PipelineLayout, allocator: Allocator) => |device, next| { unshelve(device, object); next(handle, object, allocator) };

    Counters vkCreateQueryPool(handle: vk::Device, info: *const vk::QueryPoolCreateInfo, allocator: Allocator, out: *mut vk::QueryPool) -> vk::Result => |device, next| if_made(next(handle, info, allocator, out), || device.objects.add_query_pool(*out, &*info));
    Counters vkDestroyQueryPool(handle: vk::Device, pool: vk::QueryPool, allocator: Allocator) => |device, next| { guard(|| device.objects.remove_query_pool(pool)); next(handle, pool, allocator) };

    Passes vkCreateImage(handle: vk::Device, info: *const vk::ImageCreateInfo, allocator: Allocator, out: *mut vk::Image) -> vk::Result => |device, next| if_made(next(handle, info, allocator, out), || device.names.add_image(*out, &*info));
    Passes vkCreateImageView(handle: vk::Device, info: *const vk::ImageViewCreateInfo, allocator: Allocator, out: *mut vk::ImageView) -> vk::Result => |device, next| if_made(next(handle, info, allocator, out), || device.names.add_view(*out, &*info));
    Passes vkCreateFramebuffer(handle: vk::Device, info: *const vk::FramebufferCreateInfo, allocator: Allocator, out: *mut vk::Framebuffer) -> vk::Result => |device, next| if_made(next(handle, info, allocator, out), || device.names.add_framebuffer(*out, &*info));
    Passes vkGetSwapchainImagesKHR(handle: vk::Device, swapchain: vk::SwapchainKHR, count: *mut u32, out: *mut vk::Image) -> vk::Result => |device, next| if_made(next(handle, swapchain, count, out), || device.names.add_swapchain(swapchain, items(out, *count)));
    Active vkCreateShaderModule(handle: vk::Device, info: *const vk::ShaderModuleCreateInfo, allocator: Allocator, out: *mut vk::ShaderModule) -> vk::Result => |device, next| if_made(cpu::time(call!(Compile), || next(handle, info, allocator, out)), || if device.detail >= Detail::Pass { programs::add_module(&device.names, *out, &*info) });
    Active vkCreateShadersEXT(handle: vk::Device, count: u32, first: *const vk::ShaderCreateInfoEXT, allocator: Allocator, out: *mut vk::ShaderEXT) -> vk::Result => |device, next| each_made(cpu::time(call!(Compile), || next(handle, count, first, allocator, out)), items(first, count), items(out, count), |made, info| if device.detail >= Detail::Pass { programs::add_shader(&device.names, made, info) });
    Active vkCreateComputePipelines(handle: vk::Device, cache: vk::PipelineCache, count: u32, first: *const vk::ComputePipelineCreateInfo, allocator: Allocator, out: *mut vk::Pipeline) -> vk::Result => |device, next| each_made(shelf::create(device, (first, count, out), |first| cpu::time(call!(Compile), || next(handle, cache, count, first, allocator, out))), items(first, count), items(out, count), |made, info| if device.detail >= Detail::Pass { programs::add_compute(&device.names, made, info) });
    Active vkCreateGraphicsPipelines(handle: vk::Device, cache: vk::PipelineCache, count: u32, first: *const vk::GraphicsPipelineCreateInfo, allocator: Allocator, out: *mut vk::Pipeline) -> vk::Result => |device, next| each_made(shelf::create(device, (first, count, out), |first| cpu::time(call!(Compile), || next(handle, cache, count, first, allocator, out))), items(first, count), items(out, count), |made, info| if device.detail == Detail::Draw || device.names.shelf.is_some() { programs::add_graphics(&device.names, made, info) });
    Passes vkDestroyImage(handle: vk::Device, object: vk::Image, allocator: Allocator) => |device, next| { guard(|| device.names.remove(object)); next(handle, object, allocator) };
    Passes vkDestroyImageView(handle: vk::Device, object: vk::ImageView, allocator: Allocator) => |device, next| { guard(|| device.names.remove(object)); next(handle, object, allocator) };
    Passes vkDestroyFramebuffer(handle: vk::Device, object: vk::Framebuffer, allocator: Allocator) => |device, next| { guard(|| device.names.remove(object)); next(handle, object, allocator) };
    Passes vkDestroyShaderModule(handle: vk::Device, object: vk::ShaderModule, allocator: Allocator) => |device, next| { guard(|| device.names.remove(object)); next(handle, object, allocator) };
    Passes vkDestroyShaderEXT(handle: vk::Device, object: vk::ShaderEXT, allocator: Allocator) => |device, next| { guard(|| device.names.remove(object)); next(handle, object, allocator) };
    Passes vkDestroyPipeline(handle: vk::Device, object: vk::Pipeline, allocator: Allocator) => |device, next| { guard(|| device.names.remove(object)); next(handle, object, allocator) };

    Active vkSetDebugUtilsObjectNameEXT(handle: vk::Device, info: *const vk::DebugUtilsObjectNameInfoEXT) -> vk::Result => |device, next| if is_renderdocs(device, (*info).object_type) { vk::Result::SUCCESS } else { set_name(device, (*info).object_type, (*info).object_handle, (*info).p_object_name); next(handle, info) };
    Active vkSetDebugUtilsObjectTagEXT(handle: vk::Device, info: *const vk::DebugUtilsObjectTagInfoEXT) -> vk::Result => |device, next| if is_renderdocs(device, (*info).object_type) { vk::Result::SUCCESS } else { next(handle, info) };
    Marker vkDebugMarkerSetObjectNameEXT(handle: vk::Device, info: *const vk::DebugMarkerObjectNameInfoEXT) -> vk::Result => |device, next| if is_renderdocs(device, marker_object_type((*info).object_type)) { vk::Result::SUCCESS } else { set_name(device, marker_object_type((*info).object_type), (*info).object, (*info).p_object_name); next(handle, info) };
    Marker vkDebugMarkerSetObjectTagEXT(handle: vk::Device, info: *const vk::DebugMarkerObjectTagInfoEXT) -> vk::Result => |device, next| if is_renderdocs(device, marker_object_type((*info).object_type)) { vk::Result::SUCCESS } else { next(handle, info) };

    Waits vkCreateSemaphore(handle: vk::Device, info: *const vk::SemaphoreCreateInfo, allocator: Allocator, out: *mut vk::Semaphore) -> vk::Result => |device, next| if_made(next(handle, info, allocator, out), || if is_timeline(&*info) { with_waits(device, |waits| waits.created((*out).as_raw())) });
    Waits vkDestroySemaphore(handle: vk::Device, semaphore: vk::Semaphore, allocator: Allocator) => |device, next| { with_waits(device, |waits| waits.destroyed(semaphore.as_raw())); next(handle, semaphore, allocator) };
    Waits vkSignalSemaphore | vkSignalSemaphoreKHR(handle: vk::Device, info: *const vk::SemaphoreSignalInfo) -> vk::Result => |device, next| if_made(next(handle, info), || device.session.iter().for_each(|session| session.signalled()));
    Active vkQueueBindSparse(handle: vk::Queue, count: u32, first: *const vk::BindSparseInfo, fence: vk::Fence) -> vk::Result => |device, next| queue::bind_sparse(device, handle, items(first, count), |binds| device.on_queue(|| next(handle, count, binds.as_ptr(), fence)));
    Active vkQueueWaitIdle(handle: vk::Queue) -> vk::Result => |device, next| device.on_queue(|| cpu::time(call!(Wait), || next(handle)));
    Active vkDeviceWaitIdle(handle: vk::Device) -> vk::Result => |device, next| device.on_queue(|| cpu::time(call!(Wait), || next(handle)));
    Active vkWaitForFences(handle: vk::Device, count: u32, fences: Pointer, all: u32, timeout: u64) -> vk::Result => |_, next| wait(call!(Wait), timeout > 0, || next(handle, count, fences, all, timeout));
    Active vkWaitSemaphores | vkWaitSemaphoresKHR(handle: vk::Device, info: Pointer, timeout: u64) -> vk::Result => |_, next| wait(call!(Wait), timeout > 0, || next(handle, info, timeout));
    Active vkWaitForPresentKHR(handle: vk::Device, swapchain: u64, id: u64, timeout: u64) -> vk::Result => |_, next| wait(call!(Acquire), timeout > 0, || next(handle, swapchain, id, timeout));
    Active vkGetQueryPoolResults(handle: vk::Device, pool: u64, first: u32, count: u32, size: usize, out: Pointer, stride: u64, flags: vk::QueryResultFlags) -> vk::Result => |_, next| wait(call!(Wait), flags.contains(vk::QueryResultFlags::WAIT), || next(handle, pool, first, count, size, out, stride, flags));
    Active vkAcquireNextImageKHR(handle: vk::Device, swapchain: u64, timeout: u64, semaphore: u64, fence: u64, out: Pointer) -> vk::Result => |_, next| wait(call!(Acquire), timeout > 0, || next(handle, swapchain, timeout, semaphore, fence, out));
    Active vkAcquireNextImage2KHR(handle: vk::Device, info: *const vk::AcquireNextImageInfoKHR, out: Pointer) -> vk::Result => |_, next| wait(call!(Acquire), (*info).timeout > 0, || next(handle, info, out));

    Active vkAllocateMemory(handle: vk::Device, info: Pointer, allocator: Allocator, out: Pointer) -> vk::Result => |_, next| cpu::time(call!(Allocation), || next(handle, info, allocator, out));
    Active vkFreeMemory(handle: vk::Device, memory: u64, allocator: Allocator) => |_, next| cpu::time(call!(Allocation), || next(handle, memory, allocator));
    Active vkCreateRayTracingPipelinesKHR(handle: vk::Device, deferred: u64, cache: u64, count: u32, first: Pointer, allocator: Allocator, out: Pointer) -> vk::Result => |_, next| cpu::time(call!(Compile), || next(handle, deferred, cache, count, first, allocator, out));
    Active vkDeferredOperationJoinKHR(handle: vk::Device, deferred: u64) -> vk::Result => |_, next| cpu::time(call!(Compile), || next(handle, deferred));

    Swapchain vkCreateSwapchainKHR(handle: vk::Device, info: *const vk::SwapchainCreateInfoKHR, allocator: Allocator, out: *mut vk::SwapchainKHR) -> vk::Result => |device, next| if_made(cpu::time(call!(Allocation), || next(handle, &(*info).surface(real_surface(device, (*info).surface)), allocator, out)), || device.swapchains.add(*out, (*info).surface));
    Swapchain vkDestroySwapchainKHR(handle: vk::Device, swapchain: vk::SwapchainKHR, allocator: Allocator) => |device, next| destroy_swapchain(device, swapchain, || next(handle, swapchain, allocator));
    Bypass vkCreateSharedSwapchainsKHR(handle: vk::Device, count: u32, first: *const vk::SwapchainCreateInfoKHR, allocator: Allocator, out: *mut vk::SwapchainKHR) -> vk::Result => |device, next| next(handle, count, Vec::from_iter(items(first, count).iter().map(|info| info.surface(real_surface(device, info.surface)))).as_ptr(), allocator, out);
    Bypass vkGetDeviceGroupSurfacePresentModesKHR(handle: vk::Device, surface: vk::SurfaceKHR, out: *mut vk::DeviceGroupPresentModeFlagsKHR) -> vk::Result => |device, next| next(handle, real_surface(device, surface), out);
    Bypass vkGetDeviceGroupSurfacePresentModes2EXT(handle: vk::Device, info: *const vk::PhysicalDeviceSurfaceInfo2KHR, out: *mut vk::DeviceGroupPresentModeFlagsKHR) -> vk::Result => |device, next| next(handle, &(*info).surface(real_surface(device, (*info).surface)), out);
}

/// One byte past the limit, which shows that the name was cut.
///
/// # Safety
/// `name` is null or a C string that outlives `'a`.
#[inline]
pub unsafe fn label_name<'a>(name: *const c_char) -> &'a [u8] {
    // SAFETY: passed on to the caller.
    unsafe { os::bounded_bytes(name, LONGEST_NAME + 1) }
}

/// Drivers that ignore labels forgive a null name. RenderDoc, which we put there, may not.
#[inline]
pub fn named(label: vk::DebugUtilsLabelEXT) -> vk::DebugUtilsLabelEXT {
    if label.p_label_name.is_null() { label.label_name(c"") } else { label }
}

/// One that may not block is a poll, and a program may make millions.
#[inline(always)]
fn wait(
    call: &'static Call,
    may_block: bool,
    pass_down: impl FnOnce() -> vk::Result,
) -> vk::Result {
    if may_block { cpu::time(call, pass_down) } else { pass_down() }
}

fn if_made(result: vk::Result, note: impl FnOnce()) -> vk::Result {
    if result == vk::Result::SUCCESS {
        guard(note);
    }
    result
}

/// Whatever the result, each that could not be made is null.
fn each_made<Info, Made: Handle + Copy>(
    result: vk::Result,
    infos: &[Info],
    made: &[Made],
    note: impl Fn(Made, &Info),
) -> vk::Result {
    guard(|| {
        made.iter()
            .zip(infos)
            .filter(|(made, _)| !made.is_null())
            .for_each(|(&made, info)| note(made, info))
    });
    result
}

fn shelve(device: &Device, add: impl FnOnce(&Shelf)) {
    if let Some(shelf) = &device.names.shelf {
        add(shelf);
    }
}

fn unshelve<H: Handle>(device: &Device, object: H) {
    guard(|| shelve(device, |shelf| shelf.remove((H::TYPE, object.as_raw()))));
}

/// Debug markers number the object types as `VkObjectType` does, apart from those of the first extensions.
fn marker_object_type(kind: vk::DebugReportObjectTypeEXT) -> vk::ObjectType {
    match kind {
        vk::DebugReportObjectTypeEXT::SURFACE_KHR => vk::ObjectType::SURFACE_KHR,
        vk::DebugReportObjectTypeEXT::SWAPCHAIN_KHR => vk::ObjectType::SWAPCHAIN_KHR,
        vk::DebugReportObjectTypeEXT::DEBUG_REPORT_CALLBACK_EXT => {
            vk::ObjectType::DEBUG_REPORT_CALLBACK_EXT
        }
        vk::DebugReportObjectTypeEXT::DISPLAY_KHR => vk::ObjectType::DISPLAY_KHR,
        vk::DebugReportObjectTypeEXT::DISPLAY_MODE_KHR => vk::ObjectType::DISPLAY_MODE_KHR,
        _ => vk::ObjectType::from_raw(kind.as_raw()),
    }
}

unsafe fn set_name(device: &Device, kind: vk::ObjectType, object: u64, name: *const c_char) {
    if device.detail > Detail::Submit {
        // SAFETY: the caller has valid arguments.
        guard(|| device.names.set(kind, object, unsafe { os::bounded_bytes(name, LONGEST_NAME) }));
    }
}

fn with_waits(device: &Device, change: impl FnOnce(&mut Waits)) {
    guard(|| device.session.as_ref().map(|session| session.with_waits(change)));
}

fn pool_family(device: &Device, info: &vk::CommandPoolCreateInfo) -> Family {
    let family = device.gpu.capabilities.families[info.queue_family_index as usize];
    match info.flags.contains(vk::CommandPoolCreateFlags::PROTECTED) {
        true => Family { timing: Err(Problem::Protected), ..family },
        false => family,
    }
}

unsafe fn allocate_buffers(
    device: &'static Device,
    info: &vk::CommandBufferAllocateInfo,
    out: *mut vk::CommandBuffer,
    call: impl FnOnce() -> vk::Result,
) -> vk::Result {
    let mut real_pool = info.command_pool;
    let mut real = vec![
        vk::CommandBuffer::null();
        if device.is_spliced { info.command_buffer_count as usize } else { 0 }
    ];
    let result = lower::with_errand(Errand::Buffers(&mut real_pool, &mut real), call);
    if_made(result, || {
        let layers = device.layers_above.allocating_for_themselves(info.command_pool);
        if let Some(session) = device.session.as_ref().filter(|_| !layers.is_empty()) {
            session.context().layers_with_own_work.lock().extend(layers);
        }
        // SAFETY: the call succeeded, so it filled the array.
        let handles = unsafe { items(out, info.command_buffer_count) };
        let real = (real_pool, if device.is_spliced { &real } else { handles });
        device.buffers.add(
            device,
            info.command_pool,
            handles,
            real,
            info.level == vk::CommandBufferLevel::SECONDARY,
        );
    })
}

unsafe fn view_masks(info: &vk::RenderPassCreateInfo) -> Vec<u32> {
    // SAFETY: the caller has valid arguments.
    unsafe {
        chain::find::<vk::RenderPassMultiviewCreateInfo>(info.p_next)
            .map(|views| items(views.p_view_masks, views.subpass_count).to_vec())
    }
    .unwrap_or_default()
}

unsafe fn is_timeline(info: &vk::SemaphoreCreateInfo) -> bool {
    // SAFETY: the caller has valid arguments.
    unsafe { chain::find::<vk::SemaphoreTypeCreateInfo>(info.p_next) }
        .is_some_and(|kind| kind.semaphore_type == vk::SemaphoreType::TIMELINE)
}

/// Whether the object belongs to an instance that has RenderDoc in it. Such a handle may be the loader's,
/// RenderDoc's or the driver's, depending on its type and on the loader, so its names and tags go no further.
fn is_renderdocs(device: &Device, object: vk::ObjectType) -> bool {
    use vk::ObjectType as Type;
    (device.is_spliced || device.bypass.is_some())
        && matches!(
            object,
            Type::INSTANCE
                | Type::PHYSICAL_DEVICE
                | Type::SURFACE_KHR
                | Type::DISPLAY_KHR
                | Type::DISPLAY_MODE_KHR
                | Type::DEBUG_REPORT_CALLBACK_EXT
                | Type::DEBUG_UTILS_MESSENGER_EXT
        )
}

/// `call` passes on the program's `vkDestroySwapchainKHR`.
fn destroy_swapchain(device: &Device, swapchain: vk::SwapchainKHR, call: impl FnOnce()) {
    const WHY: &str = "the .rdc ends early, where the program destroyed its swapchain, because RenderDoc can't end a capture after that";
    let session = device.session.as_ref().filter(|_| device.is_spliced && !swapchain.is_null());
    guard(|| {
        // RenderDoc reads the last presented image as it ends a capture, and crashes if that is gone.
        if let Some((session, queue)) = session.zip(device.swapchains.last_presented_on(swapchain))
        {
            session.stop_renderdoc(WHY, Urgency::Now);
            forget_last_present(device, queue);
        }
        device.swapchains.remove(swapchain);
        device.names.remove(swapchain);
    });
    // RenderDoc idles the device here, though the program may be using a queue on another thread.
    let _alone = session
        .map(|session| session.context().queue_lock.take_alone(exit::timeout(QUEUE_TIMEOUT)));
    call();
}

/// Has RenderDoc forget its last present, by one with no swapchain, which the lower half keeps from the driver.
/// A capture that the program has open must not get that call.
fn forget_last_present(device: &Device, queue: vk::Queue) {
    // SAFETY: the slot holds the function of this name, and RenderDoc makes no use of the queue here.
    unsafe {
        let present: Option<vk::PFN_vkQueuePresentKHR> =
            vk::load(|_| device.next_calls[Slot::vkQueuePresentKHR as usize], c"");
        if let Some(present) = present.filter(|_| !renderdoc::is_capturing()) {
            let _ = present(queue, &vk::PresentInfoKHR::default());
        }
    }
}

unsafe fn real_surface(device: &Device, surface: vk::SurfaceKHR) -> vk::SurfaceKHR {
    // SAFETY: the caller has a live surface of the device's instance.
    device.bypass.as_ref().map_or(surface, |(renderdoc, physical)| unsafe {
        splice::unwrap_surface(renderdoc, *physical, surface)
    })
}
