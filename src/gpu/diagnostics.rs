//! The extensions that help to explain a hang or a lost device, and the details of a fault.

use std::ffi::CStr;

use super::{Gpu, Physical, Request};
use crate::model::{DeviceFault, FaultAddress, VendorFault};
use crate::vk;

/// A driver's counts are cut to this many.
const MAX_FAULT_ENTRIES: u32 = 256;
const KHR_DEVICE_FAULT: &CStr = c"VK_KHR_device_fault";

/// What a device was created with.
#[derive(Clone, Copy, Debug, Default)]
pub struct Diagnostics {
    pub has_breadcrumbs: bool,
    pub has_buffer_markers: bool,
    /// The GPU's writes to such memory stay in none of its caches, so a reset can't lose them.
    pub has_coherent_memory: bool,
    pub has_fault_details: bool,
}

impl Diagnostics {
    /// Adds what serves breadcrumbs to a request, as far as the device has it.
    pub fn request_for_breadcrumbs(&mut self, physical: &Physical, request: &mut Request) {
        let mut coherent = vk::PhysicalDeviceCoherentMemoryFeaturesAMD::default();
        if physical.has_extension(vk::AMD_BUFFER_MARKER_NAME) {
            request.add_extension(vk::AMD_BUFFER_MARKER_NAME);
            self.has_buffer_markers = true;
        }
        if physical.has_extension(vk::AMD_DEVICE_COHERENT_MEMORY_NAME) {
            read_features(physical, &mut coherent);
        }
        // A program that lists the feature has made its own choice.
        if coherent.device_coherent_memory == vk::TRUE
            && !request.chain.has::<vk::PhysicalDeviceCoherentMemoryFeaturesAMD>()
        {
            request.add_extension(vk::AMD_DEVICE_COHERENT_MEMORY_NAME);
            request.chain.push_front(coherent);
            self.has_coherent_memory = true;
        }
    }

    /// Adds `VK_EXT_device_fault` to a request, if the device has it.
    pub fn request_fault_details(&mut self, physical: &Physical, request: &mut Request) {
        let mut fault = vk::PhysicalDeviceFaultFeaturesEXT::default();
        // The newer extension gives each fault only once, and we must not take one from the program.
        if physical.has_extension(vk::EXT_DEVICE_FAULT_NAME)
            && !request.extensions.contains(&KHR_DEVICE_FAULT)
        {
            read_features(physical, &mut fault);
        }
        if fault.device_fault == vk::TRUE {
            request.add_extension(vk::EXT_DEVICE_FAULT_NAME);
            if !request.chain.has::<vk::PhysicalDeviceFaultFeaturesEXT>() {
                request.chain.push_front(vk::PhysicalDeviceFaultFeaturesEXT::default());
            }
            let chained = request.chain.edit::<vk::PhysicalDeviceFaultFeaturesEXT>();
            self.has_fault_details = chained.map(|it| it.device_fault = vk::TRUE).is_some();
        }
    }
}

/// Leaves the features as they are in an instance of Vulkan 1.0.
fn read_features(physical: &Physical, features: &mut impl vk::ExtendsPhysicalDeviceFeatures2) {
    // SAFETY: the name goes with the type, the instance has the function, and the device knows the struct.
    unsafe {
        if physical.instance_version >= vk::API_VERSION_1_1
            && let Some(get) = vk::load::<vk::PFN_vkGetPhysicalDeviceFeatures2>(
                physical.lookup,
                c"vkGetPhysicalDeviceFeatures2",
            )
        {
            get(physical.handle, &mut vk::PhysicalDeviceFeatures2::default().push_next(features));
        }
    }
}

impl Gpu {
    /// Asks the driver why the device was lost. Returns `None` if it has nothing to say.
    ///
    /// # Safety
    /// The device is lost (VUID-vkGetDeviceFaultInfoEXT-device-07336).
    pub unsafe fn fault(&self) -> Option<DeviceFault> {
        if !self.capabilities.diagnostics.has_fault_details {
            return None;
        }
        let mut counts = vk::DeviceFaultCountsEXT::default();
        // SAFETY: the feature is enabled, and the name goes with the type.
        let get = unsafe {
            let lookup = |name: &CStr| (self.get_proc_addr)(self.device, name.as_ptr());
            let get: vk::PFN_vkGetDeviceFaultInfoEXT =
                vk::load(lookup, c"vkGetDeviceFaultInfoEXT")?;
            get(self.device, &mut counts, std::ptr::null_mut()).result().ok()?;
            get
        };
        counts.address_info_count = counts.address_info_count.min(MAX_FAULT_ENTRIES);
        counts.vendor_info_count = counts.vendor_info_count.min(MAX_FAULT_ENTRIES);
        counts.vendor_binary_size = 0;
        let mut addresses =
            vec![vk::DeviceFaultAddressInfoEXT::default(); counts.address_info_count as usize];
        let mut vendors =
            vec![vk::DeviceFaultVendorInfoEXT::default(); counts.vendor_info_count as usize];
        let mut info = vk::DeviceFaultInfoEXT::default();
        if !addresses.is_empty() {
            info.p_address_infos = addresses.as_mut_ptr();
        }
        if !vendors.is_empty() {
            info.p_vendor_infos = vendors.as_mut_ptr();
        }
        // SAFETY: the arrays have as many entries as the counts say.
        let result = unsafe { get(self.device, &mut counts, &mut info) };
        let address = |one: &vk::DeviceFaultAddressInfoEXT| FaultAddress {
            kind: format!("{:?}", one.address_type).to_lowercase(),
            address: format!("{:#x}", one.reported_address),
            precision: one.address_precision,
        };
        let vendor = |one: &vk::DeviceFaultVendorInfoEXT| VendorFault {
            description: vk::text(one.description_as_c_str()),
            code: format!("{:#x}", one.vendor_fault_code),
            data: format!("{:#x}", one.vendor_fault_data),
        };
        let fault = DeviceFault {
            description: vk::text(info.description_as_c_str()),
            addresses: addresses
                .iter()
                .take(counts.address_info_count as usize)
                .map(address)
                .collect(),
            vendor_faults: vendors
                .iter()
                .take(counts.vendor_info_count as usize)
                .map(vendor)
                .collect(),
        };
        let says_nothing =
            fault.description.is_empty() && addresses.is_empty() && vendors.is_empty();
        (matches!(result, vk::Result::SUCCESS | vk::Result::INCOMPLETE) && !says_nothing)
            .then_some(fault)
    }
}
