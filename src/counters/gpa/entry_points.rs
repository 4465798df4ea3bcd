//! The Vulkan functions that GPUPerfAPI is given: those beneath us, and beneath RenderDoc.
//!
//! The library can't be left to ask the next layer for an instance's functions. Once the instance is created, the
//! loader's answers lead back to the top of the chain, and the library asks only for the `KHR` names.

use std::ffi::{CStr, c_char};
use std::sync::OnceLock;

use crate::counters::source::USE_OTHERS;
use crate::gpu::{Gpu, Physical};
use crate::model::Unavailable;
use crate::vk;

/// The names of the functions. The last two are device functions: the library asks the instance for the first, and
/// the second only serves to tell whether a later device has the same driver.
const NAMES: [&CStr; 8] = [
    c"vkGetPhysicalDeviceProperties",
    c"vkGetPhysicalDeviceQueueFamilyProperties",
    c"vkGetPhysicalDeviceMemoryProperties",
    c"vkGetPhysicalDeviceFeatures",
    c"vkGetPhysicalDeviceProperties2KHR",
    c"vkGetPhysicalDeviceFeatures2KHR",
    c"vkGetBufferMemoryRequirements",
    c"vkCreateGpaSessionAMD",
];

/// The library keeps the first device's functions for good.
static GIVEN: OnceLock<[usize; NAMES.len()]> = OnceLock::new();

/// The handles and the instance functions that are gathered before the device is created.
pub struct EntryPoints {
    instance: vk::Instance,
    physical: vk::PhysicalDevice,
    addresses: [usize; NAMES.len()],
}

/// The library's `GpaVkContextOpenInfo2`.
#[repr(C)]
pub struct OpenInfo {
    instance: vk::Instance,
    physical: vk::PhysicalDevice,
    device: vk::Device,
    get_instance_proc_addr: unsafe extern "system" fn(vk::Instance, *const c_char) -> usize,
    get_device_proc_addr: vk::PFN_vkGetDeviceProcAddr,
}

impl EntryPoints {
    pub fn of(physical: &Physical) -> Self {
        let [properties2, features2] = match physical.instance_version >= vk::API_VERSION_1_1 {
            true => [c"vkGetPhysicalDeviceProperties2", c"vkGetPhysicalDeviceFeatures2"],
            false => [NAMES[4], NAMES[5]],
        }
        .map(|name| address((physical.lookup)(name)));
        let functions = physical.functions;
        let addresses = [
            functions.get_properties as usize,
            functions.get_queue_families as usize,
            functions.get_memory_properties as usize,
            functions.get_features as usize,
            properties2,
            features2,
            0,
            0,
        ];
        Self { instance: physical.instance, physical: physical.handle, addresses }
    }

    /// Adds the device's functions, and returns what the library needs to open a context. Fails if the library would
    /// call another driver, or one that has since been unloaded.
    pub fn hand_over(self, gpu: &Gpu) -> Result<OpenInfo, Unavailable> {
        let Self { instance, physical, mut addresses } = self;
        for (slot, name) in addresses.iter_mut().zip(NAMES).skip(6) {
            // SAFETY: the device is live.
            *slot = address(unsafe { (gpu.get_proc_addr)(gpu.device, name.as_ptr()) });
        }
        if *GIVEN.get_or_init(|| addresses) != addresses {
            let reason = "GPUPerfAPI is bound to the driver of an earlier device in this process";
            return Err(Unavailable::new(reason, USE_OTHERS));
        }
        Ok(OpenInfo {
            instance,
            physical,
            device: gpu.device,
            get_instance_proc_addr,
            get_device_proc_addr: gpu.get_proc_addr,
        })
    }
}

fn address(function: vk::PFN_vkVoidFunction) -> usize {
    function.map_or(0, |function| function as usize)
}

unsafe extern "system" fn get_instance_proc_addr(_: vk::Instance, name: *const c_char) -> usize {
    // SAFETY: the library passes a C string.
    let name = unsafe { CStr::from_ptr(name) };
    let index = NAMES.iter().position(|&known| known == name);
    GIVEN.get().zip(index).map_or(0, |(addresses, index)| addresses[index])
}
