//! Buffer addresses on a driver that can't replay them, such as lavapipe.
//!
//! RenderDoc hides the feature there, so a program that needs it would not start, and it refuses a
//! device that has it. So the program is shown the feature, RenderDoc is not told that it is on, and
//! the driver is not asked for replayable addresses. The capture replays unless addresses are used.

use std::ffi::CStr;

use super::pending_call::Addresses;
use super::splice::Splice;
use crate::gpu::Request;
use crate::vk::{self, InstanceDispatch, TaggedStructure, chain};

type Core<'a> = vk::PhysicalDeviceVulkan12Features<'a>;
type Ext<'a> = vk::PhysicalDeviceBufferDeviceAddressFeaturesEXT<'a>;
type Khr<'a> = vk::PhysicalDeviceBufferDeviceAddressFeatures<'a>;

pub const CONCEALED_ADDRESSES_WARNING: &str = "the program enabled buffer addresses, which this driver can't \
    replay: if it uses them, a .rdc holds its calls but does not replay";

/// RenderDoc hides these where the driver can't replay addresses, but it accepts them.
pub const EXTENSIONS: [&CStr; 2] =
    [vk::KHR_BUFFER_DEVICE_ADDRESS_NAME, vk::EXT_BUFFER_DEVICE_ADDRESS_NAME];

/// Asks the driver what it supports of buffer addresses, in an instance of this Vulkan version.
///
/// # Safety
/// `physical` is a live handle of `driver`'s.
pub unsafe fn drivers_features(
    driver: &InstanceDispatch,
    api_version: u32,
    physical: vk::PhysicalDevice,
) -> Option<Khr<'static>> {
    let mut real = Khr::default();
    let name = match api_version >= vk::API_VERSION_1_1 {
        true => c"vkGetPhysicalDeviceFeatures2",
        false => c"vkGetPhysicalDeviceFeatures2KHR",
    };
    // SAFETY: the name goes with the type, and a driver skips a struct that it doesn't know.
    unsafe {
        let get: vk::PFN_vkGetPhysicalDeviceFeatures2 = vk::load(|name| driver.lookup(name), name)?;
        get(physical, &mut vk::PhysicalDeviceFeatures2::default().push_next(&mut real));
    }
    Some(real)
}

/// # Safety
/// `physical` is RenderDoc's, in this instance.
unsafe fn real_features(splice: &Splice, physical: vk::PhysicalDevice) -> Option<Khr<'static>> {
    // SAFETY: `physical` is RenderDoc's, so it unwraps to the driver's.
    unsafe {
        drivers_features(&splice.driver, splice.api_version, splice.unwrap_physical(physical)?)
    }
}

impl Splice {
    /// Puts the feature back into RenderDoc's answer to the program's query.
    ///
    /// # Safety
    /// `physical` is RenderDoc's, in this instance, and `out` is the query's valid chain.
    pub unsafe fn show_buffer_addresses(
        &self,
        physical: vk::PhysicalDevice,
        out: *mut vk::PhysicalDeviceFeatures2,
    ) {
        // SAFETY: the chain is for output, so it can be written to, and a struct's `sType` says what it is.
        unsafe {
            if let Some(shown) =
                chain::walk(out.cast()).find(|&header| (*header).s_type == Core::STRUCTURE_TYPE)
                && let Some(real) = real_features(self, physical)
            {
                (*shown.cast::<Core>().cast_mut()).buffer_device_address =
                    real.buffer_device_address;
            }
        }
    }
}

/// Takes the feature out of what RenderDoc is asked for, if the driver can't replay addresses.
///
/// # Safety
/// `physical` is RenderDoc's, in this instance.
pub unsafe fn conceal(
    splice: &Splice,
    physical: vk::PhysicalDevice,
    request: &mut Request,
) -> Addresses {
    // SAFETY: `physical` is RenderDoc's, in the instance of this splice.
    let real = unsafe { real_features(splice, physical) };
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
    if let Some(features) = request.chain.edit::<Khr>() {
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
    } else if request.chain.has::<Khr>() {
        Some(&mut request.chain.edit::<Khr>()?.buffer_device_address)
    } else {
        Some(&mut request.chain.edit::<Ext>()?.buffer_device_address)
    }
}
