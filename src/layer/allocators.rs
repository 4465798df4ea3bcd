//! Keeps the program's `VkAllocationCallbacks` consistent beneath RenderDoc.
//!
//! RenderDoc 1.24 creates some buffers, images and memory with the program's allocator and destroys
//! them with none, which hands the program's blocks to `free`. So those objects get no allocator at
//! either end, as in later versions of RenderDoc. The driver then uses the device's.

use std::ffi::{CStr, c_void};
use std::ptr::null;

use super::hook::erase;
use super::lower;
use crate::vk::{self, FAILED};

pub const BUFFER: usize = 0;
const IMAGE: usize = 1;
pub const MEMORY: usize = 2;
const NAMES: [(&CStr, &CStr); 3] = [
    (c"vkCreateBuffer", c"vkDestroyBuffer"),
    (c"vkCreateImage", c"vkDestroyImage"),
    (c"vkAllocateMemory", c"vkFreeMemory"),
];

type Create =
    unsafe extern "system" fn(vk::Device, *const c_void, *const c_void, *mut u64) -> vk::Result;
type Destroy = unsafe extern "system" fn(vk::Device, u64, *const c_void);

/// The driver's functions that create and destroy each kind of object, in the order of [`NAMES`].
pub struct ObjectFunctions([(Create, Destroy); 3]);

impl ObjectFunctions {
    pub fn load(lookup: impl Fn(&CStr) -> vk::PFN_vkVoidFunction + Copy) -> Option<Self> {
        // SAFETY: the functions of each pair have these types, apart from what their pointers point to.
        let [buffer, image, memory] = NAMES.map(|(create, destroy)| unsafe {
            vk::load(lookup, create).zip(vk::load(lookup, destroy))
        });
        Some(Self([buffer?, image?, memory?]))
    }
}

/// The lower half's hook for this function, if it has one here.
pub fn hook(name: &CStr) -> vk::PFN_vkVoidFunction {
    const HOOKS: [(Create, Destroy); 3] = [
        (create::<BUFFER>, destroy::<BUFFER>),
        (create::<IMAGE>, destroy::<IMAGE>),
        (create::<MEMORY>, destroy::<MEMORY>),
    ];
    NAMES.into_iter().zip(HOOKS).find_map(|((create_name, destroy_name), (create, destroy))| {
        match name {
            _ if name == create_name => erase!(create, Create),
            _ if name == destroy_name => erase!(destroy, Destroy),
            _ => None,
        }
    })
}

/// # Safety
/// The arguments are valid for the function that creates this kind of object.
pub unsafe extern "system" fn create<const KIND: usize>(
    device: vk::Device,
    info: *const c_void,
    _: *const c_void,
    out: *mut u64,
) -> vk::Result {
    // SAFETY: the device is live, and the other arguments go on as they came.
    unsafe {
        lower::object_functions(device)
            .map_or(FAILED, |next| next.0[KIND].0(device, info, null(), out))
    }
}

unsafe extern "system" fn destroy<const KIND: usize>(
    device: vk::Device,
    object: u64,
    _: *const c_void,
) {
    // SAFETY: the device is live, and the object was created without an allocator.
    unsafe {
        lower::object_functions(device).inspect(|next| next.0[KIND].1(device, object, null()))
    };
}
