//! The structs by which the loader links layers, from `vk_layer.h`.

use std::ffi::{CStr, c_void};

use super::chain;
use ash::vk::{self, PFN_vkGetDeviceProcAddr, PFN_vkGetInstanceProcAddr, StructureType};

/// The version in which layers hand over their entry points by negotiation.
pub const INTERFACE_VERSION: u32 = 2;
pub const GET_PHYSICAL_DEVICE_PROC_ADDR: &CStr = c"vk_layerGetPhysicalDeviceProcAddr";

const NEGOTIATE_INTERFACE_STRUCT: u32 = 1;
const LAYER_LINK_INFO: u32 = 0;
const LOADER_DATA_CALLBACK: u32 = 1;

pub type Negotiate = unsafe extern "system" fn(*mut Negotiation) -> vk::Result;
pub type SetDeviceLoaderData = unsafe extern "system" fn(vk::Device, *mut c_void) -> vk::Result;

/// `VkNegotiateLayerInterface`, in which a layer hands over its entry points.
#[repr(C)]
pub struct Negotiation {
    s_type: u32,
    p_next: *mut c_void,
    pub version: u32,
    pub get_instance_proc_addr: Option<PFN_vkGetInstanceProcAddr>,
    pub get_device_proc_addr: Option<PFN_vkGetDeviceProcAddr>,
    pub get_physical_device_proc_addr: Option<PFN_vkGetInstanceProcAddr>,
}

impl Default for Negotiation {
    fn default() -> Self {
        Self {
            s_type: NEGOTIATE_INTERFACE_STRUCT,
            p_next: std::ptr::null_mut(),
            version: INTERFACE_VERSION,
            get_instance_proc_addr: None,
            get_device_proc_addr: None,
            get_physical_device_proc_addr: None,
        }
    }
}

/// The entry points of one layer, or of the loader's end of the chain.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Link<Second> {
    pub next: *mut Self,
    pub get_instance_proc_addr: PFN_vkGetInstanceProcAddr,
    pub second: Second,
}

/// A link of an instance's chain, whose `second` looks up physical device functions.
pub type InstanceLink = Link<Option<PFN_vkGetInstanceProcAddr>>;
/// A link of a device's chain, whose `second` looks up device functions.
pub type DeviceLink = Link<PFN_vkGetDeviceProcAddr>;

/// `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`, of whose union we need one pointer.
#[repr(C)]
pub struct LayerInfo<Payload> {
    s_type: StructureType,
    p_next: *const c_void,
    function: u32,
    pub payload: Payload,
}

impl LayerInfo<*mut InstanceLink> {
    /// Returns what the loader would chain to `VkInstanceCreateInfo` for a layer above `link`.
    pub fn leading_to(link: *mut InstanceLink, p_next: *const c_void) -> Self {
        let s_type = StructureType::LOADER_INSTANCE_CREATE_INFO;
        Self { s_type, p_next, function: LAYER_LINK_INFO, payload: link }
    }
}

/// Returns the head of the list of links. Each layer takes one off before it calls down.
///
/// # Safety
/// `chain` comes from the loader, and `s_type` is the loader's struct for links of this kind.
pub unsafe fn links<Second>(
    chain: *const c_void,
    s_type: StructureType,
) -> Option<*mut *mut Link<Second>> {
    // SAFETY: the chain is the loader's, whose link info of this `s_type` holds a pointer to a `Link<Second>`.
    unsafe { find(chain, s_type, LAYER_LINK_INFO).map(|info| &raw mut (*info).payload) }
}

/// # Safety
/// `chain` is that of a `VkDeviceCreateInfo` from the loader.
pub unsafe fn set_device_loader_data(chain: *const c_void) -> Option<SetDeviceLoaderData> {
    // SAFETY: the chain is the loader's, whose data callback info for a device holds a function of this type.
    unsafe {
        (*find(chain, StructureType::LOADER_DEVICE_CREATE_INFO, LOADER_DATA_CALLBACK)?).payload
    }
}

/// # Safety
/// `chain` is valid, and its struct with this `s_type` and `function` holds a `Payload`.
unsafe fn find<Payload>(
    chain: *const c_void,
    s_type: StructureType,
    function: u32,
) -> Option<*mut LayerInfo<Payload>> {
    // SAFETY: the chain is valid, and each struct of this `s_type` in it is a `LayerInfo`.
    unsafe {
        chain::walk(chain)
            .filter(|&header| (*header).s_type == s_type)
            .map(|header| header.cast::<LayerInfo<Payload>>().cast_mut())
            .find(|&info| (*info).function == function)
    }
}
