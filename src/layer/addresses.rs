//! Buffer addresses on a driver that can't replay them, such as lavapipe.
//!
//! RenderDoc hides the feature there, so a program that needs it would not start, and it refuses a
//! device that has it. So the program is shown the feature, RenderDoc is not told that it is on, and
//! the driver is not asked for replayable addresses. The capture replays unless addresses are used.

use std::ffi::{CStr, c_void};

use super::allocators::{self, BUFFER, MEMORY};
use super::hook::erase;
use super::instance::{INSTANCES, Instance};
use super::splice::unwrap_physical;
use crate::gpu::Request;
use crate::vk::{self, TaggedStructure, chain};

type Core<'a> = vk::PhysicalDeviceVulkan12Features<'a>;
type Ext<'a> = vk::PhysicalDeviceBufferDeviceAddressFeaturesEXT<'a>;
type Alone<'a> = vk::PhysicalDeviceBufferDeviceAddressFeatures<'a>;

pub const WARNING: &str = "the program enabled buffer addresses, which this driver can't replay: if it uses them, a .rdc holds its calls but does not replay";

/// # Safety
/// `physical` is RenderDoc's, in this instance. So too below.
unsafe fn real_features(
    instance: &Instance,
    physical: vk::PhysicalDevice,
) -> Option<Alone<'static>> {
    let mut real = Alone::default();
    // SAFETY: passed on to the caller. The name goes with the type, and a driver skips a struct that it doesn't know.
    unsafe {
        let name = match instance.version >= vk::API_VERSION_1_1 {
            true => c"vkGetPhysicalDeviceFeatures2",
            false => c"vkGetPhysicalDeviceFeatures2KHR",
        };
        let get: vk::PFN_vkGetPhysicalDeviceFeatures2 =
            vk::load(|name| instance.driver.lookup(name), name)?;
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

/// How a device's buffer addresses stand with RenderDoc.
#[derive(Clone, Copy, PartialEq)]
pub enum Addresses {
    /// The driver can replay them, so RenderDoc needs no help.
    Replayable,
    /// The driver can't replay them, and the program has not asked for them.
    Off,
    /// The driver can't replay them, and RenderDoc is not told that they are on.
    Concealed,
}

/// Takes the feature out of what RenderDoc is asked for, if the driver can't replay addresses.
pub unsafe fn conceal(
    instance: &Instance,
    physical: vk::PhysicalDevice,
    request: &mut Request,
) -> Addresses {
    // SAFETY: see `real_features`.
    let real = unsafe { real_features(instance, physical) };
    if real.is_none_or(|real| real.buffer_device_address_capture_replay == vk::TRUE) {
        return Addresses::Replayable;
    }
    match feature(request).map(|feature| std::mem::replace(feature, vk::FALSE)) {
        Some(vk::TRUE) => Addresses::Concealed,
        _ => Addresses::Off,
    }
}

/// Undoes [`conceal`] beneath RenderDoc. RenderDoc also asks for replay wherever an extension's struct is
/// in the chain, even with the feature off, and a driver that lacks it would refuse the device.
pub fn restore(addresses: Addresses, request: &mut Request) {
    if addresses == Addresses::Replayable {
        return;
    }
    if let Some(features) = request.chain.edit::<Alone>() {
        features.buffer_device_address_capture_replay = vk::FALSE;
    }
    if let Some(features) = request.chain.edit::<Ext>() {
        features.buffer_device_address_capture_replay = vk::FALSE;
    }
    if let Some(feature) = feature(request).filter(|_| addresses == Addresses::Concealed) {
        *feature = vk::TRUE;
    }
}

fn feature<'a>(request: &'a mut Request) -> Option<&'a mut vk::Bool32> {
    if request.chain.has::<Core>() {
        Some(&mut request.chain.edit::<Core>()?.buffer_device_address)
    } else if request.chain.has::<Alone>() {
        Some(&mut request.chain.edit::<Alone>()?.buffer_device_address)
    } else {
        Some(&mut request.chain.edit::<Ext>()?.buffer_device_address)
    }
}

/// The lower half's hook, on a device with concealed addresses, for what RenderDoc calls to make them replayable.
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
        allocators::create::<BUFFER>(device, (&raw const info).cast(), allocator.cast(), out.cast())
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
        allocators::create::<MEMORY>(device, (&raw const info).cast(), allocator.cast(), out.cast())
    }
}
