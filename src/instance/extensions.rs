//! The device extensions that we offer, and the list that the program is shown.

use std::ffi::CStr;

use super::state::Instance;
use crate::{os, vk};

/// Engines emit labels and frame boundaries only if some tool has these.
const OFFERED: [(&CStr, u32); 3] = [
    (vk::EXT_FRAME_BOUNDARY_NAME, vk::EXT_FRAME_BOUNDARY_SPEC_VERSION),
    (vk::EXT_DEBUG_MARKER_NAME, vk::EXT_DEBUG_MARKER_SPEC_VERSION),
    (vk::EXT_TOOLING_INFO_NAME, vk::EXT_TOOLING_INFO_SPEC_VERSION),
];

pub fn is_offered(extension: &CStr) -> bool {
    OFFERED.iter().any(|offered| offered.0 == extension)
}

/// Adds the extensions that we offer to a list that may lack them.
pub fn add_offered(all: &mut Vec<vk::ExtensionProperties>) {
    for (name, version) in OFFERED {
        if !all.iter().any(|one| one.extension_name_as_c_str() == Ok(name)) {
            all.extend(
                vk::ExtensionProperties::default().spec_version(version).extension_name(name),
            );
        }
    }
}

/// Returns the extensions of the layers beneath us.
///
/// RenderDoc hides the extensions that it doesn't know, which keeps a program that asks capturable. But the
/// loader checks `vkCreateDevice` against the same list, and would fail a program that needs one of them.
/// So the loader gets the driver's list, and such a device is created beneath RenderDoc.
///
/// # Safety
/// `physical` is one of this instance's, as the program has it.
pub unsafe fn beneath(
    instance: &Instance,
    physical: vk::PhysicalDevice,
) -> Option<Vec<vk::ExtensionProperties>> {
    let is_loaders_check =
        || os::callers().any(|caller| caller.is("vulkan") && caller.is_inside("vkCreateDevice"));
    // SAFETY: each handle goes to the functions of the layer that it belongs to.
    unsafe {
        let (dispatch, physical) = match instance.renderdoc.splice() {
            Some(splice) if is_loaders_check() => {
                (&splice.driver, splice.unwrap_physical(physical)?)
            }
            splice => {
                splice.inspect(|splice| splice.note_listing(physical));
                instance.queried(physical)
            }
        };
        vk::enumerate(|count, out| {
            (dispatch.functions.enumerate_device_extensions)(physical, std::ptr::null(), count, out)
        })
        .ok()
    }
}
