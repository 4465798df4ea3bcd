//! The hooks that hand out functions, and those that create and destroy instances and devices.

use std::ffi::{CStr, c_char};
use std::sync::atomic::Ordering;

use super::physical_devices::{self as physical, CORE, EXTENSION};
use super::{api, surfaces, tables};
use crate::device::{self, DEVICES};
use crate::gpu::quirks::{is_unknown_command, may_do_work};
use crate::guard::guard;
use crate::instance::{self, INSTANCES, Instance};
use crate::os;
use crate::process::setup;
use crate::renderdoc::{self, DeviceArguments};
use crate::vk::{self, FAILED, erase, loader};

pub unsafe extern "system" fn get_instance_proc_addr(
    handle: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the loader passes a C string.
    let name = unsafe { CStr::from_ptr(name) };
    match name.to_bytes() {
        b"vkGetInstanceProcAddr" => {
            return erase!(get_instance_proc_addr, vk::PFN_vkGetInstanceProcAddr);
        }
        b"vkGetDeviceProcAddr" => return erase!(get_device_proc_addr, vk::PFN_vkGetDeviceProcAddr),
        b"vkCreateInstance" => return erase!(create_instance, vk::PFN_vkCreateInstance),
        b"vkDestroyInstance" => return erase!(destroy_instance, vk::PFN_vkDestroyInstance),
        b"vkCreateDevice" => return erase!(create_device, vk::PFN_vkCreateDevice),
        b"vkDestroyDevice" => return erase!(destroy_device, vk::PFN_vkDestroyDevice),
        _ if name == loader::GET_PHYSICAL_DEVICE_PROC_ADDR => {
            return erase!(get_physical_device_proc_addr, vk::PFN_vkGetInstanceProcAddr);
        }
        _ if handle == vk::Instance::null() => return None,
        _ => {}
    }
    // SAFETY: the loader passes a live instance.
    let instance = unsafe { INSTANCES.get(handle)? };
    let next = match instance.renderdoc.splice() {
        Some(splice) => renderdoc::instance_function(splice, name),
        None => instance.next.lookup(name),
    };
    match tables::find(name) {
        // Older loaders fill in a device's label functions from here. Those hooks serve any device.
        Some((hook, _)) if instance.setup.is_some() && hook.need.is_met_by_any_active_device() => {
            next.and(hook.pointer())
        }
        Some(_) => next,
        None => instance_hook(instance, name, next),
    }
}

pub unsafe extern "system" fn get_physical_device_proc_addr(
    handle: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the loader passes a live instance and a C string, and the driver's handle goes with its lookup.
    let (instance, driver, name) = unsafe {
        let instance = INSTANCES.get(handle)?;
        let driver = instance
            .driver
            .get_physical_device_proc_addr
            .and_then(|get| get(instance.driver.handle, name));
        (instance, driver, CStr::from_ptr(name))
    };
    let next = instance
        .renderdoc
        .splice()
        .map_or(driver, |splice| renderdoc::unknown_physical_device_function(splice, name, driver));
    instance_hook(instance, name, next)
}

/// Returns what the program gets for a function of an instance or a physical device, given what the next layer has.
fn instance_hook(
    instance: &Instance,
    name: &CStr,
    next: vk::PFN_vkVoidFunction,
) -> vk::PFN_vkVoidFunction {
    match name.to_bytes() {
        _ if instance.setup.is_none() => next,
        b"vkEnumerateDeviceExtensionProperties" => {
            erase!(physical::enumerate_extensions, vk::PFN_vkEnumerateDeviceExtensionProperties)
        }
        b"vkGetPhysicalDeviceToolProperties" => {
            erase!(physical::get_tools::<CORE>, vk::PFN_vkGetPhysicalDeviceToolProperties)
        }
        b"vkGetPhysicalDeviceToolPropertiesEXT" => {
            erase!(physical::get_tools::<EXTENSION>, vk::PFN_vkGetPhysicalDeviceToolProperties)
        }
        // A program may call this unchecked, so it is there even if the extension was kept from RenderDoc.
        b"vkCreateWaylandSurfaceKHR" if next.is_some() || instance.has_wayland => {
            erase!(surfaces::create, surfaces::Create<vk::WaylandSurfaceCreateInfoKHR>)
        }
        _ if next.is_none() => next,
        b"vkCreateWin32SurfaceKHR" => {
            erase!(surfaces::create, surfaces::Create<vk::Win32SurfaceCreateInfoKHR>)
        }
        b"vkCreateXcbSurfaceKHR" => {
            erase!(surfaces::create, surfaces::Create<vk::XcbSurfaceCreateInfoKHR>)
        }
        b"vkCreateXlibSurfaceKHR" => {
            erase!(surfaces::create, surfaces::Create<vk::XlibSurfaceCreateInfoKHR>)
        }
        b"vkDestroySurfaceKHR" => erase!(surfaces::destroy, vk::PFN_vkDestroySurfaceKHR),
        b"vkGetPhysicalDeviceFeatures2" => {
            erase!(physical::get_features2::<CORE>, vk::PFN_vkGetPhysicalDeviceFeatures2)
        }
        b"vkGetPhysicalDeviceFeatures2KHR" => {
            erase!(physical::get_features2::<EXTENSION>, vk::PFN_vkGetPhysicalDeviceFeatures2)
        }
        _ if instance.renderdoc.splice().is_none() => next,
        b"vkGetPhysicalDeviceProperties" => {
            erase!(physical::get_properties, vk::PFN_vkGetPhysicalDeviceProperties)
        }
        b"vkGetPhysicalDeviceProperties2" => {
            erase!(physical::get_properties2::<CORE>, vk::PFN_vkGetPhysicalDeviceProperties2)
        }
        b"vkGetPhysicalDeviceProperties2KHR" => {
            erase!(physical::get_properties2::<EXTENSION>, vk::PFN_vkGetPhysicalDeviceProperties2)
        }
        _ => next,
    }
}

pub unsafe extern "system" fn get_device_proc_addr(
    handle: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the loader passes a live device and a C string.
    let (device, wanted) = unsafe { (DEVICES.get(handle)?, CStr::from_ptr(name)) };
    match (wanted.to_bytes(), tables::find(wanted)) {
        (b"vkGetDeviceProcAddr", _) => erase!(get_device_proc_addr, vk::PFN_vkGetDeviceProcAddr),
        (b"vkDestroyDevice", _) => erase!(destroy_device, vk::PFN_vkDestroyDevice),
        (_, Some((hook, (table, slot)))) => hook.choose(device, device.next[table][slot]),
        (unhooked, None) => {
            // SAFETY: the device is live, and this is the lookup of the layer that its handle belongs to.
            let next = unsafe { (device.get_proc_addr)(handle, name) };
            if next.is_some() && is_unknown_command(unhooked) {
                device.has_unknown_commands.store(true, Ordering::Relaxed);
                if may_do_work(unhooked) {
                    device.gpu.expect_unknown_work();
                }
            }
            next
        }
    }
}

unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::Instance,
) -> vk::Result {
    set_up(|| {
        // SAFETY: the loader passes a valid create info with its links, and a place for the handle.
        unsafe { instance::create(&*info, allocator, &mut *out) }?;
        setup::get().inspect(|_| api::activate());
        Ok(())
    })
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::Device,
) -> vk::Result {
    // SAFETY: the loader passes a live physical device, a valid create info with its links, and a place for the handle.
    set_up(|| unsafe {
        device::create(
            DeviceArguments { physical, info: &*info, allocator: allocator.cast(), out: &mut *out },
            tables::load_next,
        )
    })
}

/// Tools are loaded and started during a creation, and are not written to run with floating-point traps on.
fn set_up(create: impl FnOnce() -> vk::Fallible<()>) -> vk::Result {
    os::with_default_float_environment(|| guard(create))
        .unwrap_or(Err(FAILED))
        .err()
        .unwrap_or(vk::Result::SUCCESS)
}

unsafe extern "system" fn destroy_instance(
    handle: vk::Instance,
    allocator: *const vk::AllocationCallbacks,
) {
    if handle != vk::Instance::null() {
        // SAFETY: the loader passes a live instance, which nothing else uses now.
        unsafe { instance::destroy(handle, allocator) };
    }
}

unsafe extern "system" fn destroy_device(
    handle: vk::Device,
    allocator: *const vk::AllocationCallbacks,
) {
    if handle != vk::Device::null() {
        // SAFETY: the loader passes a live device, whose work is complete.
        unsafe { device::destroy(handle, allocator) };
    }
}
