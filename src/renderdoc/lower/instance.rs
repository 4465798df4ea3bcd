//! The lower half's hooks on an instance and its physical devices, and the links that lead RenderDoc to them.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

use super::device::{create_device, get_device_proc_addr};
use super::tables::LOWER_INSTANCES;
use crate::renderdoc::pending_call::{PendingCall, pending_call, programs_allocator};
use crate::vk::loader::{self, DeviceLink, InstanceLink};
use crate::vk::{self, FAILED, InstanceDispatch, erase};

pub fn device_link() -> DeviceLink {
    DeviceLink { next: null_mut(), get_instance_proc_addr, second: get_device_proc_addr }
}

pub fn instance_link(driver: &InstanceDispatch) -> InstanceLink {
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

unsafe extern "system" fn create_instance(
    _: *const vk::InstanceCreateInfo,
    _: *const vk::AllocationCallbacks,
    out: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: RenderDoc passes a place for the handle.
    unsafe {
        let Some(PendingCall::CreateInstance(driver)) = pending_call() else { return FAILED };
        *out = driver.handle;
        LOWER_INSTANCES.insert(vk::dispatch_key(driver.handle), **driver);
    }
    vk::Result::SUCCESS
}

unsafe extern "system" fn destroy_instance(
    instance: vk::Instance,
    allocator: *const vk::AllocationCallbacks,
) {
    // SAFETY: RenderDoc passes a live instance, which was created with the program's allocator.
    unsafe {
        if matches!(pending_call(), Some(PendingCall::KeepInstance)) {
            return;
        }
        LOWER_INSTANCES.get(instance).inspect(|driver| {
            (driver.functions.destroy_instance)(instance, programs_allocator(allocator))
        })
    };
}

unsafe extern "system" fn get_features(
    physical: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceFeatures,
) {
    // SAFETY: RenderDoc passes valid arguments.
    unsafe {
        if let Some(PendingCall::Physical(real)) = pending_call() {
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
        if let Some(PendingCall::Surface(real)) = pending_call() {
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
