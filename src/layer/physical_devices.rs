//! The hooks on physical devices: the extensions and features that we offer, and how we show up among tools.

use std::ffi::{CStr, c_char};

use crate::device::frame_boundaries;
use crate::guard::guard;
use crate::instance::{INSTANCES, extensions};
use crate::vk;

const LAYER_NAME: &CStr = c"VK_LAYER_VKSHUTTER_capture";

/// A function that was promoted to the core has two names, and goes down under the one by which it came.
pub const CORE: usize = 0;
pub const EXTENSION: usize = 1;

pub unsafe extern "system" fn get_properties(
    physical: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceProperties,
) {
    // SAFETY: the loader passes a live physical device and a place for the result.
    unsafe {
        if let Some(instance) = INSTANCES.get(physical) {
            let (layer, handle) = instance.queried(physical);
            (layer.functions.get_properties)(handle, out);
        }
        show_drivers_version(physical, &mut (*out).api_version);
    }
}

pub unsafe extern "system" fn get_properties2<const NAME: usize>(
    physical: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceProperties2,
) {
    let name = [c"vkGetPhysicalDeviceProperties2", c"vkGetPhysicalDeviceProperties2KHR"][NAME];
    // SAFETY: the loader passes a live physical device and a valid chain, and the name goes with the type.
    unsafe {
        let next = INSTANCES.get(physical).and_then(|instance| {
            instance.query_function::<vk::PFN_vkGetPhysicalDeviceProperties2>(physical, name)
        });
        next.inspect(|(next, handle)| next(*handle, out));
        show_drivers_version(physical, &mut (*out).properties.api_version);
    }
}

unsafe fn show_drivers_version(physical: vk::PhysicalDevice, version: &mut u32) {
    // SAFETY: `physical` is the live handle that the loader passed, which is RenderDoc's if the instance has a splice.
    let drivers = unsafe {
        INSTANCES
            .get(physical)
            .and_then(|instance| instance.renderdoc.splice()?.drivers_version(physical))
    };
    *version = drivers.unwrap_or(*version);
}

pub unsafe extern "system" fn get_features2<const NAME: usize>(
    physical: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceFeatures2,
) {
    let name = [c"vkGetPhysicalDeviceFeatures2", c"vkGetPhysicalDeviceFeatures2KHR"][NAME];
    // SAFETY: the loader passes a live physical device and a valid chain, and the name goes with the type.
    unsafe {
        let Some(instance) = INSTANCES.get(physical) else { return };
        let Some((next, handle)) =
            instance.query_function::<vk::PFN_vkGetPhysicalDeviceFeatures2>(physical, name)
        else {
            return;
        };
        frame_boundaries::answer_feature_query(out, || {
            next(handle, out);
            instance
                .renderdoc
                .splice()
                .inspect(|splice| splice.show_buffer_addresses(physical, out));
        });
    }
}

pub unsafe extern "system" fn enumerate_extensions(
    physical: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: the loader passes a live physical device, null or a layer's name, and room for `count` results.
    unsafe {
        let Some(instance) = INSTANCES.get(physical) else { return vk::FAILED };
        let layer_name = if layer.is_null() { c"" } else { CStr::from_ptr(layer) };
        let all = guard(|| {
            let mut all = match layer_name {
                _ if layer_name == LAYER_NAME => Vec::new(),
                _ if layer_name.is_empty() => extensions::beneath(instance, physical)?,
                _ => return None,
            };
            extensions::add_offered(&mut all);
            Some(all)
        });
        match all.flatten() {
            Some(all) => vk::answer(&all, count, out, |one, place| *place = *one),
            None => {
                (instance.next.functions.enumerate_device_extensions)(physical, layer, count, out)
            }
        }
    }
}

pub unsafe extern "system" fn get_tools<const NAME: usize>(
    physical: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::PhysicalDeviceToolProperties,
) -> vk::Result {
    let name =
        [c"vkGetPhysicalDeviceToolProperties", c"vkGetPhysicalDeviceToolPropertiesEXT"][NAME];
    // SAFETY: the loader passes valid arguments, and the name goes with the type.
    let answered = guard(|| unsafe {
        let instance = INSTANCES.get(physical)?;
        let next =
            instance.query_function::<vk::PFN_vkGetPhysicalDeviceToolProperties>(physical, name);
        let mut all = next
            .and_then(|(next, handle)| vk::enumerate(|count, out| next(handle, count, out)).ok())
            .unwrap_or_default();
        all.insert(0, ourselves()?);
        Some(vk::answer(&all, count, out, |one, place| {
            *place = vk::PhysicalDeviceToolProperties { p_next: place.p_next, ..*one }
        }))
    });
    answered.flatten().unwrap_or(vk::Result::ERROR_OUT_OF_HOST_MEMORY)
}

fn ourselves() -> Option<vk::PhysicalDeviceToolProperties<'static>> {
    use vk::ToolPurposeFlags as Purpose;
    vk::PhysicalDeviceToolProperties::default()
        .purposes(Purpose::PROFILING | Purpose::TRACING | Purpose::DEBUG_MARKERS_EXT)
        .name(c"vkshutter")
        .and_then(|tool| tool.version(vk::c_name(concat!(env!("CARGO_PKG_VERSION"), "\0"))))
        .and_then(|tool| tool.description(c"Captures frames, with the GPU time of every pass"))
        .and_then(|tool| tool.layer(LAYER_NAME))
        .ok()
}
