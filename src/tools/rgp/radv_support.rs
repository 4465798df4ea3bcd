//! Finds out whether RADV can trace this machine's GPUs, before an instance is made with tracing on.
//!
//! With tracing on, RADV aborts as a device is made on a GPU that it can't trace.

use std::ffi::CStr;
use std::ptr::null;
use std::sync::LazyLock;

use crate::{os, vk};

/// These are the kernel's families of GFX11.5, such as Strix, and of GFX12.
const GFX11_5: u32 = 150;
const GFX12: u32 = 152;

pub fn traces_every_gpu() -> bool {
    static VERSION: LazyLock<Option<u32>> = LazyLock::new(driver_version);
    let is_from =
        |major, minor| VERSION.is_some_and(|it| it >= vk::make_api_version(0, major, minor, 0));
    os::amdgpu_families().into_iter().all(|family| match family {
        // These are GFX8 to GFX11.0.
        130..=149 | 151 => true,
        GFX11_5 => is_from(25, 0),
        GFX12 => is_from(26, 1),
        _ => false,
    })
}

/// Asks the driver through an instance of its own, which the loader and the layers never see. The loader has opened the
/// driver by the time that it calls a layer's `vkCreateInstance`.
fn driver_version() -> Option<u32> {
    let driver = os::open_if_loaded("libvulkan_radeon.so")?;
    // SAFETY: each name goes with its type, and the instance is used only until it is destroyed here.
    unsafe {
        let get =
            *driver.get::<vk::PFN_vkGetInstanceProcAddr>(b"vk_icdGetInstanceProcAddr").ok()?;
        let by = |instance| move |name: &CStr| get(instance, name.as_ptr());
        let create: vk::PFN_vkCreateInstance =
            vk::load(by(vk::Instance::null()), c"vkCreateInstance")?;
        let instance = vk::make(|out| create(&Default::default(), null(), out)).ok()?;
        let destroy: vk::PFN_vkDestroyInstance = vk::load(by(instance), c"vkDestroyInstance")?;
        let ask = || {
            let list: vk::PFN_vkEnumeratePhysicalDevices =
                vk::load(by(instance), c"vkEnumeratePhysicalDevices")?;
            let describe: vk::PFN_vkGetPhysicalDeviceProperties =
                vk::load(by(instance), c"vkGetPhysicalDeviceProperties")?;
            let first = *vk::enumerate(|count, out| list(instance, count, out)).ok()?.first()?;
            let mut properties = vk::PhysicalDeviceProperties::default();
            describe(first, &mut properties);
            Some(properties.driver_version)
        };
        let version = ask();
        destroy(instance, null());
        version
    }
}
