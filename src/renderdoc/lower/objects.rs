//! The lower half's hooks on buffers, images and memory.
//!
//! RenderDoc 1.24 creates some of these with the program's allocator and destroys them with none, which
//! hands the program's blocks to `free`. So they get no allocator at either end, as in later versions of
//! RenderDoc, and the driver uses the device's.
//!
//! Where buffer addresses are concealed, RenderDoc's requests to make them replayable are also taken out.

use std::ffi::{CStr, c_void};
use std::ptr::null;

use super::tables::{CreateObject, DestroyObject, LOWER_DEVICES, OBJECT_FUNCTIONS};
use crate::renderdoc::pending_call::Addresses;
use crate::vk::{self, FAILED, chain, erase};

const BUFFER: usize = 0;
const IMAGE: usize = 1;
const MEMORY: usize = 2;

/// Returns our hook for this function, if there is one here.
pub fn hook(name: &CStr, addresses: Addresses) -> vk::PFN_vkVoidFunction {
    const HOOKS: [(CreateObject, DestroyObject); 3] = [
        (create::<BUFFER>, destroy::<BUFFER>),
        (create::<IMAGE>, destroy::<IMAGE>),
        (create::<MEMORY>, destroy::<MEMORY>),
    ];
    let is_concealed = addresses == Addresses::Concealed;
    match name.to_bytes().strip_suffix(b"KHR").unwrap_or(name.to_bytes()) {
        b"vkCreateBuffer" if is_concealed => erase!(create_unreplayable_buffer, CreateObject),
        b"vkAllocateMemory" if is_concealed => erase!(allocate_unreplayable_memory, CreateObject),
        b"vkGetBufferOpaqueCaptureAddress" | b"vkGetDeviceMemoryOpaqueCaptureAddress"
            if is_concealed =>
        {
            erase!(no_address, unsafe extern "system" fn(vk::Device, *const c_void) -> u64)
        }
        _ => OBJECT_FUNCTIONS.into_iter().zip(HOOKS).find_map(
            |((creating, destroying), (create, destroy))| match name {
                _ if name == creating => erase!(create, CreateObject),
                _ if name == destroying => erase!(destroy, DestroyObject),
                _ => None,
            },
        ),
    }
}

unsafe extern "system" fn create<const KIND: usize>(
    device: vk::Device,
    info: *const c_void,
    _: *const c_void,
    out: *mut u64,
) -> vk::Result {
    // SAFETY: the device is live, and the other arguments go on as they came.
    unsafe {
        LOWER_DEVICES
            .get(device)
            .map_or(FAILED, |lower| lower.objects[KIND].0(device, info, null(), out))
    }
}

unsafe extern "system" fn destroy<const KIND: usize>(
    device: vk::Device,
    object: u64,
    _: *const c_void,
) {
    // SAFETY: the device is live, and the object was created without an allocator.
    unsafe {
        LOWER_DEVICES.get(device).inspect(|lower| lower.objects[KIND].1(device, object, null()))
    };
}

unsafe extern "system" fn no_address(_: vk::Device, _: *const c_void) -> u64 {
    0
}

unsafe extern "system" fn create_unreplayable_buffer(
    device: vk::Device,
    info: *const c_void,
    _: *const c_void,
    out: *mut u64,
) -> vk::Result {
    // SAFETY: RenderDoc passes a valid `VkBufferCreateInfo`, which stays valid without this flag.
    unsafe {
        let mut info = *info.cast::<vk::BufferCreateInfo>();
        info.flags &= !vk::BufferCreateFlags::DEVICE_ADDRESS_CAPTURE_REPLAY;
        create::<BUFFER>(device, (&raw const info).cast(), null(), out)
    }
}

unsafe extern "system" fn allocate_unreplayable_memory(
    device: vk::Device,
    info: *const c_void,
    _: *const c_void,
    out: *mut u64,
) -> vk::Result {
    // SAFETY: RenderDoc passes a valid `VkMemoryAllocateInfo`, and the edited chain outlives the call.
    unsafe {
        let mut info = *info.cast::<vk::MemoryAllocateInfo>();
        let mut chain = chain::Editor::new(info.p_next);
        if let Some(flags) = chain.edit::<vk::MemoryAllocateFlagsInfo>() {
            flags.flags &= !vk::MemoryAllocateFlags::DEVICE_ADDRESS_CAPTURE_REPLAY;
        }
        info.p_next = chain.head();
        create::<MEMORY>(device, (&raw const info).cast(), null(), out)
    }
}
