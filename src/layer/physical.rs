//! Physical devices: the extensions that we offer, and how we show up among tools.

use std::ffi::{CStr, c_char};

use super::forwarding::DEBUG_CALLBACK_FUNCTIONS;
use super::hook::erase;
use super::instance::{INSTANCES, Instance};
use super::{boundary, splice, surfaces};
use crate::guard::guard;
use crate::{os, vk};

const LAYER_NAME: &CStr = c"VK_LAYER_VKSHUTTER_capture";

/// Engines emit labels and frame boundaries only if some tool has these.
const OFFERED: [(&CStr, u32); 3] = [
    (vk::EXT_FRAME_BOUNDARY_NAME, vk::EXT_FRAME_BOUNDARY_SPEC_VERSION),
    (vk::EXT_DEBUG_MARKER_NAME, vk::EXT_DEBUG_MARKER_SPEC_VERSION),
    (vk::EXT_TOOLING_INFO_NAME, vk::EXT_TOOLING_INFO_SPEC_VERSION),
];

const OPTIONAL: [&CStr; 12] = [
    c"vkCreateDevice",
    c"vkEnumeratePhysicalDeviceQueueFamilyPerformanceQueryCountersKHR",
    c"vkGetPhysicalDeviceFeatures2",
    c"vkGetPhysicalDeviceFeatures2KHR",
    c"vkGetPhysicalDeviceCalibrateableTimeDomainsEXT",
    c"vkGetPhysicalDeviceCalibrateableTimeDomainsKHR",
    c"vkGetPhysicalDeviceProperties2",
    c"vkGetPhysicalDeviceProperties2KHR",
    c"vkGetPhysicalDeviceQueueFamilyPerformanceQueryPassesKHR",
    c"vkGetPhysicalDeviceSurfaceCapabilitiesKHR",
    c"vkGetPhysicalDeviceToolProperties",
    c"vkGetPhysicalDeviceToolPropertiesEXT",
];

/// The next layer's functions that we call later, and that it may lack.
#[derive(Clone, Copy)]
pub struct OptionalFunctions(
    [vk::PFN_vkVoidFunction;
        OPTIONAL.len() + surfaces::FUNCTIONS.len() + DEBUG_CALLBACK_FUNCTIONS.len()],
);

impl OptionalFunctions {
    fn names() -> impl Iterator<Item = &'static CStr> {
        OPTIONAL.into_iter().chain(surfaces::FUNCTIONS).chain(DEBUG_CALLBACK_FUNCTIONS)
    }

    pub fn load(lookup: impl Fn(&CStr) -> vk::PFN_vkVoidFunction) -> Self {
        let mut names = Self::names();
        Self(std::array::from_fn(|_| names.next().and_then(&lookup)))
    }

    pub fn get(&self, name: &CStr) -> Option<vk::PFN_vkVoidFunction> {
        Self::names().position(|known| known == name).map(|index| self.0[index])
    }
}

pub fn is_offered(extension: &CStr) -> bool {
    OFFERED.iter().any(|offered| offered.0 == extension)
}

/// What the program gets for an instance's function, given what the next layer has.
pub fn hook(
    instance: &Instance,
    name: &CStr,
    next: vk::PFN_vkVoidFunction,
) -> vk::PFN_vkVoidFunction {
    match name.to_bytes() {
        _ if instance.setup.is_none() => next,
        b"vkEnumerateDeviceExtensionProperties" => {
            erase!(enumerate_extensions, vk::PFN_vkEnumerateDeviceExtensionProperties)
        }
        b"vkGetPhysicalDeviceToolProperties" => {
            erase!(get_tools::<false>, vk::PFN_vkGetPhysicalDeviceToolProperties)
        }
        b"vkGetPhysicalDeviceToolPropertiesEXT" => {
            erase!(get_tools::<true>, vk::PFN_vkGetPhysicalDeviceToolProperties)
        }
        _ if next.is_none() => next,
        _ if let Some(hook) = surfaces::hook(name) => Some(hook),
        b"vkGetPhysicalDeviceFeatures2" => {
            erase!(boundary::get_features::<false>, vk::PFN_vkGetPhysicalDeviceFeatures2)
        }
        b"vkGetPhysicalDeviceFeatures2KHR" => {
            erase!(boundary::get_features::<true>, vk::PFN_vkGetPhysicalDeviceFeatures2)
        }
        _ if !instance.renderdoc.is_spliced() => next,
        b"vkGetPhysicalDeviceProperties" => {
            erase!(get_properties, vk::PFN_vkGetPhysicalDeviceProperties)
        }
        b"vkGetPhysicalDeviceProperties2" => {
            erase!(get_properties2::<false>, vk::PFN_vkGetPhysicalDeviceProperties2)
        }
        b"vkGetPhysicalDeviceProperties2KHR" => {
            erase!(get_properties2::<true>, vk::PFN_vkGetPhysicalDeviceProperties2)
        }
        _ => next,
    }
}

/// RenderDoc reports Vulkan 1.2 for a device on which it can't replay buffer addresses, and so would
/// turn away every program that needs 1.3.
unsafe extern "system" fn get_properties(
    physical: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceProperties,
) {
    // SAFETY: the loader passes valid arguments.
    unsafe {
        if let Some(instance) = INSTANCES.get(physical) {
            (instance.next.functions.get_properties)(physical, out);
            (*out).api_version =
                splice::real_version(instance, physical).unwrap_or((*out).api_version);
        }
    }
}

unsafe extern "system" fn get_properties2<const IS_KHR: bool>(
    physical: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceProperties2,
) {
    let name = if IS_KHR {
        c"vkGetPhysicalDeviceProperties2KHR"
    } else {
        c"vkGetPhysicalDeviceProperties2"
    };
    // SAFETY: the loader passes valid arguments, and the name goes with the type.
    unsafe {
        let Some(instance) = INSTANCES.get(physical) else { return };
        if let Some(next) = vk::load::<vk::PFN_vkGetPhysicalDeviceProperties2>(
            |name| instance.next.lookup(name),
            name,
        ) {
            next(physical, out);
            let version = &mut (*out).properties.api_version;
            *version = splice::real_version(instance, physical).unwrap_or(*version);
        }
    }
}

unsafe extern "system" fn enumerate_extensions(
    physical: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: the loader passes valid arguments.
    unsafe {
        let Some(instance) = INSTANCES.get(physical) else {
            return vk::Result::ERROR_INITIALIZATION_FAILED;
        };
        let is_about_us = !layer.is_null() && CStr::from_ptr(layer) == LAYER_NAME;
        let is_about_all = layer.is_null() || *layer == 0;
        let all = guard(|| {
            let mut all = match (is_about_us, is_about_all) {
                (true, _) => Vec::new(),
                (_, true) => extensions_beneath(instance, physical)?,
                _ => return None,
            };
            for (name, version) in OFFERED {
                if !all.iter().any(|one| one.extension_name_as_c_str() == Ok(name)) {
                    all.push(
                        vk::ExtensionProperties::default()
                            .extension_name(name)
                            .ok()?
                            .spec_version(version),
                    );
                }
            }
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

/// RenderDoc hides the extensions that it doesn't know, which keeps a program that asks capturable.
/// The loader checks `vkCreateDevice` against the same list, though, and would fail a program that
/// needs one of them. It gets the driver's list, and such a device is made beneath RenderDoc.
unsafe fn extensions_beneath(
    instance: &Instance,
    physical: vk::PhysicalDevice,
) -> Option<Vec<vk::ExtensionProperties>> {
    let is_loaders_check =
        || os::callers().any(|caller| caller.is("vulkan") && caller.is_inside("vkCreateDevice"));
    // SAFETY: each handle goes with its level's functions.
    unsafe {
        let (level, physical) = match instance.renderdoc.is_spliced() && is_loaders_check() {
            true => (&instance.driver, splice::unwrap_physical(instance, physical)?),
            false => (&instance.next, physical),
        };
        vk::enumerate(|count, out| {
            (level.functions.enumerate_device_extensions)(physical, std::ptr::null(), count, out)
        })
        .ok()
    }
}

unsafe extern "system" fn get_tools<const IS_EXT: bool>(
    physical: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::PhysicalDeviceToolProperties,
) -> vk::Result {
    let name = if IS_EXT {
        c"vkGetPhysicalDeviceToolPropertiesEXT"
    } else {
        c"vkGetPhysicalDeviceToolProperties"
    };
    // SAFETY: the loader passes valid arguments, and the name goes with the type.
    let answered = guard(|| unsafe {
        let instance = INSTANCES.get(physical)?;
        let next = vk::load::<vk::PFN_vkGetPhysicalDeviceToolProperties>(
            |name| instance.next.lookup(name),
            name,
        );
        let mut all = next
            .and_then(|next| vk::enumerate(|count, out| next(physical, count, out)).ok())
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
        .and_then(|tool| {
            tool.version(super::hook::c_name(concat!(env!("CARGO_PKG_VERSION"), "\0")))
        })
        .and_then(|tool| tool.description(c"Captures frames, with the GPU time of every pass"))
        .and_then(|tool| tool.layer(LAYER_NAME))
        .ok()
}
