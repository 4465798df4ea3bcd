//! The instances and physical devices that RenderDoc is certain to refuse, whatever the program goes on to do.

use std::ffi::CStr;

use super::known_extensions::unknown_among;
use super::library::LIBRARY;
use crate::model::Unavailable;
use crate::os;
use crate::vk::{self, InstanceDispatch};

const API_VERSION_1_4: u32 = vk::make_api_version(0, 1, 4, 0);

/// What a program needs of an instance.
pub struct Demands<'a> {
    pub extensions: &'a [&'a CStr],
    pub engine: &'a str,
    /// The engine refuses a GPU that lacks any of these.
    pub device_extensions: &'a [&'a CStr],
}

/// Returns those of the program's instance extensions that RenderDoc is to hear of.
pub fn extensions_for_renderdoc<'a>(asked: &[&'a CStr]) -> Vec<&'a CStr> {
    let mut extensions = asked.to_vec();
    // Only the loader acts on the portability extension, and RenderDoc 1.24 doesn't know it.
    extensions.retain(|&name| name != vk::KHR_PORTABILITY_ENUMERATION_NAME);
    // Zink and wgpu enable every kind of surface there is, whichever they go on to use.
    let has_x11 = [vk::KHR_XCB_SURFACE_NAME, vk::KHR_XLIB_SURFACE_NAME]
        .iter()
        .any(|name| extensions.contains(name));
    if has_x11 && !os::has_wayland_compositor() && !os::has_gamescope_wsi() {
        extensions.retain(|&name| name != vk::KHR_WAYLAND_SURFACE_NAME);
    }
    extensions
}

/// Fails if RenderDoc would refuse an instance for which the program asks for these extensions.
pub fn check_instance(asked: &[&CStr]) -> Result<(), Unavailable> {
    let unknown = unknown_among(&extensions_for_renderdoc(asked)).unwrap_or_default();
    let Some(mut why) = unsupported_extensions("instance", &unknown) else { return Ok(()) };
    if unknown.contains(&vk::KHR_WAYLAND_SURFACE_NAME) {
        why.remedy = wayland_remedy().into();
    }
    Err(why)
}

fn wayland_remedy() -> &'static str {
    match os::has_gamescope_wsi() {
        true => "for a .rdc, switch gamescope's WSI layer off with DISABLE_GAMESCOPE_WSI=1",
        false => {
            "for a .rdc, run the program through XWayland, for most by starting it with an empty WAYLAND_DISPLAY="
        }
    }
}

/// Fails if RenderDoc would hide an extension without which the engine finds no GPU.
pub fn check_engine(demands: &Demands) -> Result<(), Unavailable> {
    let unknown = unknown_among(demands.device_extensions).unwrap_or_default();
    unsupported_extensions("device", &unknown).map_or(Ok(()), |why| {
        Err(Unavailable::new(
            format!("{}, without which {} refuses the GPU", why.reason, demands.engine),
            "for a .rdc, use a newer RenderDoc; VK_CAPTURE_TOOLS=renderdoc loads this one regardless",
        ))
    })
}

/// Says that RenderDoc lacks these extensions of an instance or a device. Returns `None` if there are none.
pub fn unsupported_extensions(owner: &str, unknown: &[&CStr]) -> Option<Unavailable> {
    let (plural, them) = match unknown.len() {
        0 => return None,
        1 => ("", "it"),
        _ => ("s", "them"),
    };
    let names = Vec::from_iter(unknown.iter().map(|name| name.to_string_lossy())).join(", ");
    Some(Unavailable::new(
        format!("RenderDoc does not support the {owner} extension{plural} {names}"),
        format!(
            "for a .rdc, use a RenderDoc that supports {them}, or have the program do without {them}"
        ),
    ))
}

/// Whether RenderDoc knows the Vulkan version that the program asked for.
///
/// RenderDoc hands a device function that it doesn't know straight to the driver, which then crashes on RenderDoc's
/// handles. It hides unknown extensions for that reason, but not unknown versions.
#[derive(Clone, Copy, PartialEq)]
pub enum ProgramsVersion {
    Known,
    TooNew,
}

impl ProgramsVersion {
    /// `upper` is the instance as RenderDoc shows it, since RenderDoc names its functions only for an instance of its own.
    pub fn new(api_version: u32, upper: &InstanceDispatch) -> Self {
        let knows_1_4 = || {
            let function = upper.lookup(c"vkMapMemory2");
            let owner = function.and_then(|function| os::code_owner(function as usize));
            owner.is_some_and(|owner| owner.is(LIBRARY))
        };
        if api_version < API_VERSION_1_4 || knows_1_4() { Self::Known } else { Self::TooNew }
    }
}

/// Fails if RenderDoc can take no device on this physical device.
///
/// # Safety
/// `physical` is a live handle of `driver`'s.
pub unsafe fn check_physical(
    driver: &InstanceDispatch,
    physical: vk::PhysicalDevice,
    version: ProgramsVersion,
) -> Result<(), Unavailable> {
    let mut properties = vk::PhysicalDeviceProperties::default();
    // SAFETY: the handle belongs to the layers whose functions these are.
    let families = unsafe {
        if version == ProgramsVersion::TooNew {
            (driver.functions.get_properties)(physical, &mut properties);
        }
        vk::enumerate(|count, out| {
            (driver.functions.get_queue_families)(physical, count, out);
            vk::Result::SUCCESS
        })
    };
    check_device_facts(properties.api_version, &families.unwrap_or_default(), version)
}

fn check_device_facts(
    drivers_version: u32,
    families: &[vk::QueueFamilyProperties],
    version: ProgramsVersion,
) -> Result<(), Unavailable> {
    if version == ProgramsVersion::TooNew && drivers_version >= API_VERSION_1_4 {
        return Err(Unavailable::new(
            "the program uses Vulkan 1.4, which this RenderDoc does not know",
            "for a .rdc, use a newer RenderDoc, or have the program ask for Vulkan 1.3",
        ));
    }
    let needed = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
    if !families.iter().any(|family| family.queue_flags.contains(needed)) {
        return Err(Unavailable::new(
            "RenderDoc needs a queue for both graphics and compute, and this GPU has none",
            "for a .rdc, run the program on another GPU",
        ));
    }
    Ok(())
}

/// Fails if the instance has physical devices, and RenderDoc can take a device on none of them.
///
/// # Safety
/// `driver` is still being created, so that an old loader answers with its own functions.
pub unsafe fn check_any_physical(
    driver: &InstanceDispatch,
    version: ProgramsVersion,
) -> Result<(), Unavailable> {
    // SAFETY: the name goes with the type, and the handles belong to the layers whose functions these are.
    unsafe {
        let list: Option<vk::PFN_vkEnumeratePhysicalDevices> =
            vk::load(|name| driver.lookup(name), c"vkEnumeratePhysicalDevices");
        let all =
            list.and_then(|list| vk::enumerate(|count, out| list(driver.handle, count, out)).ok());
        let checks = all.into_iter().flatten().map(|one| check_physical(driver, one, version));
        checks.reduce(|earlier, later| later.or(earlier)).unwrap_or(Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_is_refused_for_its_version_or_for_its_queues() {
        let family = |flags| vk::QueueFamilyProperties::default().queue_flags(flags);
        let compute = family(vk::QueueFlags::COMPUTE);
        let both = [compute, family(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE)];
        let reason = |drivers, families: &[_], version| {
            check_device_facts(drivers, families, version).err().map(|why| why.reason)
        };
        assert_eq!(reason(API_VERSION_1_4, &both, ProgramsVersion::Known), None);
        assert_eq!(reason(vk::API_VERSION_1_3, &both, ProgramsVersion::TooNew), None);
        assert!(reason(API_VERSION_1_4, &both, ProgramsVersion::TooNew).unwrap().contains("1.4"));
        assert!(
            reason(API_VERSION_1_4, &[compute], ProgramsVersion::Known).unwrap().contains("queue")
        );
    }
}
