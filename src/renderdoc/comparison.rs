//! Compares what RenderDoc shows the program of a physical device with what the driver has.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use super::buffer_address;
use super::hidden::{Count, Differences, Hidden, PlacedBy};
use super::known_extensions::unknown_among;
use super::placement::{Placement, Side};
use super::splice::Splice;
use super::views::View;
use crate::log::log;
use crate::vk::{self, InstanceDispatch, StructureType as Type};

/// What makes a struct of features legal to ask for.
enum Needs {
    MinorVersion(u32),
    Extension(&'static CStr),
}

/// The core's features, and the other structs in which some RenderDoc is known to clear a feature.
const FEATURE_STRUCTS: [(Type, Needs); 8] = [
    (Type::PHYSICAL_DEVICE_PROTECTED_MEMORY_FEATURES, Needs::MinorVersion(1)),
    (Type::PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, Needs::MinorVersion(2)),
    (Type::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, Needs::MinorVersion(2)),
    (Type::PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, Needs::MinorVersion(3)),
    (PHYSICAL_DEVICE_VULKAN_1_4_FEATURES, Needs::MinorVersion(4)),
    (
        Type::PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR,
        Needs::Extension(vk::KHR_ACCELERATION_STRUCTURE_NAME),
    ),
    (
        Type::PHYSICAL_DEVICE_EXTENDED_DYNAMIC_STATE_3_FEATURES_EXT,
        Needs::Extension(vk::EXT_EXTENDED_DYNAMIC_STATE3_NAME),
    ),
    (Type::PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT, Needs::Extension(vk::EXT_MESH_SHADER_NAME)),
];
const PHYSICAL_DEVICE_VULKAN_1_4_FEATURES: Type = Type::from_raw(55);
/// The largest struct, that of Vulkan 1.2, has 47.
const MAX_FEATURES: usize = 64;

/// Stands for any struct of features, since each is a header and then booleans.
#[repr(C)]
struct AnyFeatures {
    header: vk::BaseOutStructure<'static>,
    features: [vk::Bool32; MAX_FEATURES],
}

/// A physical device on which the program has just created a device.
pub struct Chosen<'a> {
    /// This is the handle that the program's call reached us with.
    pub physical: vk::PhysicalDevice,
    /// These are the layers that the loader put beneath us.
    pub driver: &'a InstanceDispatch,
    /// The Vulkan version that the program asked for.
    pub api_version: u32,
    pub placed_by: PlacedBy,
    /// Returns whether we offer an extension ourselves.
    pub is_offered: fn(&CStr) -> bool,
}

impl Chosen<'_> {
    /// Returns what RenderDoc hides of the physical device, if anything.
    ///
    /// # Safety
    /// The physical device is live, in the instance that has this `placement`.
    pub unsafe fn hidden_by(&self, placement: &Placement) -> Option<Hidden> {
        // SAFETY: the handle is RenderDoc's if there is a splice, and else the driver's.
        unsafe {
            match placement {
                Placement::Spliced(splice) if splice.view(self.physical) == View::RenderDoc => {
                    self.compare(splice)
                }
                Placement::Above(_) | Placement::Unused(Side::Above) => self.infer(),
                // The driver's own lists are out of our reach.
                Placement::Unused(Side::Beneath) => {
                    self.describe(Differences { count: Count::Unknown, ..Default::default() })
                }
                _ => None,
            }
        }
    }

    /// Asks both RenderDoc and the driver. The versions are the same, since the program is shown the driver's.
    unsafe fn compare(&self, splice: &Splice) -> Option<Hidden> {
        // SAFETY: each handle goes to the functions of the layer that it belongs to.
        unsafe {
            let real = splice.unwrap_physical(self.physical)?;
            let lists = [extensions(self.driver, real), extensions(&splice.upper, self.physical)];
            let [drivers, shown] = lists.each_ref().map(|list| names(list));
            let version = splice.drivers_version(self.physical)?.min(self.api_version);
            let legal = FEATURE_STRUCTS.iter().filter(|(_, needs)| match needs {
                Needs::MinorVersion(minor) => vk::api_version_minor(version) >= *minor,
                Needs::Extension(name) => version >= vk::API_VERSION_1_1 && shown.contains(name),
            });
            let cleared = |&(s_type, _): &(Type, Needs)| {
                let in_driver = features(self.driver, real, s_type, |_| ())?;
                let restore = |out| splice.show_buffer_addresses(self.physical, out);
                let in_view = features(&splice.upper, self.physical, s_type, restore)?;
                Some(in_driver.iter().zip(in_view).filter(|&(&real, shown)| real > shown).count())
            };
            self.describe(Differences {
                extensions: drivers.iter().copied().filter(|name| !shown.contains(name)).collect(),
                drivers_extensions: drivers.len(),
                features: legal.filter_map(cleared).sum(),
                ..Default::default()
            })
        }
    }

    /// Works out what a RenderDoc above us hides, since we lack its handle to ask it with.
    unsafe fn infer(&self) -> Option<Hidden> {
        let mut properties = vk::PhysicalDeviceProperties::default();
        // SAFETY: the handle is the driver's, since RenderDoc has unwrapped it.
        let (list, addresses) = unsafe {
            (self.driver.functions.get_properties)(self.physical, &mut properties);
            (
                extensions(self.driver, self.physical),
                buffer_address::drivers_features(self.driver, self.api_version, self.physical),
            )
        };
        let drivers = names(&list);
        let Some(mut extensions) = unknown_among(&drivers) else {
            return self.describe(Differences { count: Count::Unknown, ..Default::default() });
        };
        // Where addresses can't be replayed, RenderDoc hides them, and with them Vulkan 1.3, which requires them.
        let hides_addresses = addresses.is_some_and(|real| {
            real.buffer_device_address > real.buffer_device_address_capture_replay
        });
        if hides_addresses {
            extensions
                .extend(buffer_address::EXTENSIONS.iter().filter(|name| drivers.contains(name)));
        }
        let version = properties.api_version.min(self.api_version);
        self.describe(Differences {
            count: Count::AtLeast,
            extensions,
            drivers_extensions: drivers.len(),
            features: usize::from(hides_addresses && version >= vk::API_VERSION_1_2),
            lowers_version: hides_addresses && version >= vk::API_VERSION_1_3,
        })
    }

    fn describe(&self, mut differences: Differences) -> Option<Hidden> {
        differences.extensions.retain(|name| !(self.is_offered)(name));
        if !differences.extensions.is_empty() {
            log!(Debug, "device extensions that RenderDoc hides: {:?}", differences.extensions);
        }
        Hidden::new(&differences, self.placed_by)
    }
}

/// # Safety
/// `physical` is a live handle of `layer`'s.
unsafe fn extensions(
    layer: &InstanceDispatch,
    physical: vk::PhysicalDevice,
) -> Vec<vk::ExtensionProperties> {
    // SAFETY: the handle belongs to the layer whose function this is.
    let all = vk::enumerate(|count, out| unsafe {
        (layer.functions.enumerate_device_extensions)(physical, null(), count, out)
    });
    all.unwrap_or_default()
}

fn names(extensions: &[vk::ExtensionProperties]) -> Vec<&CStr> {
    extensions.iter().filter_map(|one| one.extension_name_as_c_str().ok()).collect()
}

/// Returns one struct's features, as they are once `amend` has seen the answer.
///
/// # Safety
/// `physical` is a live handle of `layer`'s, which has Vulkan 1.1 and the struct.
unsafe fn features(
    layer: &InstanceDispatch,
    physical: vk::PhysicalDevice,
    s_type: Type,
    amend: impl FnOnce(*mut vk::PhysicalDeviceFeatures2<'static>),
) -> Option<[vk::Bool32; MAX_FEATURES]> {
    let header = vk::BaseOutStructure { s_type, p_next: null_mut(), ..Default::default() };
    let mut any = AnyFeatures { header, features: [vk::FALSE; MAX_FEATURES] };
    let mut all =
        vk::PhysicalDeviceFeatures2 { p_next: (&raw mut any).cast(), ..Default::default() };
    // SAFETY: the name goes with the type, and `any` is larger than the struct that it stands for.
    unsafe {
        let get: vk::PFN_vkGetPhysicalDeviceFeatures2 =
            vk::load(|name| layer.lookup(name), c"vkGetPhysicalDeviceFeatures2")?;
        get(physical, &mut all);
    }
    amend(&mut all);
    Some(any.features)
}
