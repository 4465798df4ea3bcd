//! Buffer addresses on a driver that can't replay them, such as lavapipe.
//!
//! RenderDoc hides the feature there, so a program that needs it would not start, and it refuses a
//! device that has it. So the program is shown the feature, RenderDoc is not told that it is on, and
//! the driver is not asked for replayable addresses. The capture replays unless addresses are used.

use std::ffi::{CStr, c_void};

use super::hook::erase;
use super::instance::{INSTANCES, Instance};
use super::lower;
use super::splice::unwrap_physical;
use crate::gpu::Request;
use crate::vk::{self, TaggedStructure, chain};

type Core<'a> = vk::PhysicalDeviceVulkan12Features<'a>;
type Alone<'a> = vk::PhysicalDeviceBufferDeviceAddressFeatures<'a>;

pub const WARNING: &str = "the program enabled buffer addresses, which this driver can't replay: if it uses them, a .rdc holds its calls but does not replay";

/// # Safety
/// `physical` is RenderDoc's, in this instance. So too below.
unsafe fn real_features(
    instance: &Instance,
    physical: vk::PhysicalDevice,
) -> Option<Alone<'static>> {
    let mut real = Alone::default();
    // SAFETY: passed on to the caller. The name goes with the type, and the struct with the version.
    unsafe {
        let version = super::splice::real_version(instance, physical)?.min(instance.version);
        let lookup =
            |name: &CStr| instance.driver.lookup(name).filter(|_| version >= vk::API_VERSION_1_2);
        let get: vk::PFN_vkGetPhysicalDeviceFeatures2 =
            vk::load(lookup, c"vkGetPhysicalDeviceFeatures2")?;
        get(
            unwrap_physical(instance, physical)?,
            &mut vk::PhysicalDeviceFeatures2::default().push_next(&mut real),
        );
    }
    Some(real)
}

/// Follows the program's query.
pub unsafe fn show(
    physical: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceFeatures2,
) -> Option<()> {
    // SAFETY: see `real_features`. The chain is for output, so it can be written to.
    unsafe {
        let instance =
            INSTANCES.get(physical).filter(|instance| instance.renderdoc.is_spliced())?;
        let shown =
            chain::walk(out.cast()).find(|&header| (*header).s_type == Core::STRUCTURE_TYPE)?;
        (*shown.cast::<Core>().cast_mut()).buffer_device_address =
            real_features(instance, physical)?.buffer_device_address;
    }
    Some(())
}

/// Takes the feature out of what RenderDoc is asked for if need be, and says whether it did.
pub unsafe fn conceal(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    request: &mut Request,
) -> bool {
    // SAFETY: see `real_features`.
    let real = unsafe { real_features(instance, physical) };
    real.is_some_and(|real| real.buffer_device_address_capture_replay == vk::FALSE)
        && feature(request).is_some_and(|feature| std::mem::replace(feature, vk::FALSE) == vk::TRUE)
}

/// Puts it back, beneath RenderDoc.
pub fn restore(request: &mut Request) {
    feature(request).into_iter().for_each(|feature| *feature = vk::TRUE);
}

fn feature<'a>(request: &'a mut Request) -> Option<&'a mut vk::Bool32> {
    match request.chain.has::<Core>() {
        true => Some(&mut request.chain.edit::<Core>()?.buffer_device_address),
        false => Some(&mut request.chain.edit::<Alone>()?.buffer_device_address),
    }
}

/// What RenderDoc calls to make addresses replayable, beneath it on a device where they are concealed.
pub struct Lower {
    pub create_buffer: vk::PFN_vkCreateBuffer,
    pub allocate_memory: vk::PFN_vkAllocateMemory,
}

pub fn hook(name: &CStr) -> vk::PFN_vkVoidFunction {
    match name.to_bytes().strip_suffix(b"KHR").unwrap_or(name.to_bytes()) {
        b"vkCreateBuffer" => erase!(create_buffer, vk::PFN_vkCreateBuffer),
        b"vkAllocateMemory" => erase!(allocate_memory, vk::PFN_vkAllocateMemory),
        b"vkGetBufferOpaqueCaptureAddress" | b"vkGetDeviceMemoryOpaqueCaptureAddress" => {
            erase!(no_address, unsafe extern "system" fn(vk::Device, *const c_void) -> u64)
        }
        _ => None,
    }
}

unsafe extern "system" fn no_address(_: vk::Device, _: *const c_void) -> u64 {
    0
}

unsafe extern "system" fn create_buffer(
    device: vk::Device,
    info: *const vk::BufferCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::Buffer,
) -> vk::Result {
    // SAFETY: RenderDoc passes valid arguments.
    unsafe {
        let info =
            (*info).flags((*info).flags & !vk::BufferCreateFlags::DEVICE_ADDRESS_CAPTURE_REPLAY);
        lower::addresses(device).map_or(vk::Result::ERROR_UNKNOWN, |next| {
            (next.create_buffer)(device, &info, allocator, out)
        })
    }
}

unsafe extern "system" fn allocate_memory(
    device: vk::Device,
    info: *const vk::MemoryAllocateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::DeviceMemory,
) -> vk::Result {
    // SAFETY: RenderDoc passes valid arguments.
    unsafe {
        let mut chain = chain::Editor::new((*info).p_next);
        if let Some(flags) = chain.edit::<vk::MemoryAllocateFlagsInfo>() {
            flags.flags &= !vk::MemoryAllocateFlags::DEVICE_ADDRESS_CAPTURE_REPLAY;
        }
        let info = vk::MemoryAllocateInfo { p_next: chain.head(), ..*info };
        lower::addresses(device).map_or(vk::Result::ERROR_UNKNOWN, |next| {
            (next.allocate_memory)(device, &info, allocator, out)
        })
    }
}
