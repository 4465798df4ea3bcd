//! RenderDoc, put into the chain directly beneath our hooks, with our [`lower`] half beneath it.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use super::instance::{Instance, Level};
use super::lower::{self, Errand, with_errand};
use crate::capture::renderdoc::{self, Library};
use crate::config::Settings;
use crate::model::Unavailable;
use crate::vk::loader::{InstanceLink, LayerInfo};
use crate::{guard, os, vk};

/// Where RenderDoc is in an instance.
pub enum RenderDoc {
    NotWanted,
    /// Not wanted by us, but the user put it into the chain.
    Unused,
    Missing(Unavailable),
    /// Loaded, but not in the chain.
    Refused(Unavailable),
    Spliced(&'static Library),
    /// The user started the program under it.
    Above(&'static Library),
}

impl RenderDoc {
    /// Called inside `vkCreateInstance`, where a RenderDoc above us shows in the call stack.
    pub fn find(wanted_with: Option<&Settings>) -> Self {
        guard::fault_point("renderdoc");
        let is_above = os::callers().any(|caller| caller.is(renderdoc::LIBRARY));
        match wanted_with.map(Library::get) {
            None if is_above => Self::Unused,
            None => Self::NotWanted,
            Some(Err(why)) => Self::Missing(why),
            Some(Ok(library)) if is_above => Self::Above(library),
            Some(Ok(library)) => Self::Spliced(library),
        }
    }

    pub fn is_spliced(&self) -> bool {
        matches!(self, Self::Spliced(_))
    }
}

/// Has RenderDoc take up an instance that is already made.
///
/// # Safety
/// `driver` was just made from `info` and `allocator`.
pub unsafe fn instance(
    library: &Library,
    driver: &Level,
    info: &vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
) -> Result<Level, Unavailable> {
    guard::fault_point("splice");
    let mut lower = lower::instance_link(driver);
    let upper = InstanceLink {
        next: null_mut(),
        get_instance_proc_addr: library.get_instance_proc_addr,
        second: library.get_physical_device_proc_addr,
    };
    // RenderDoc complains to any messenger in the chain. The program's might abort, so it gets ours.
    let mut complaint = String::new();
    let messenger = vk::DebugUtilsMessengerCreateInfoEXT::default()
        .pfn_user_callback(Some(keep_complaint))
        .user_data((&raw mut complaint).cast());
    let chain = LayerInfo::leading_to(&mut lower, (&raw const messenger).cast());
    // SAFETY: passed on to the caller.
    unsafe {
        // Only the loader acts on this one, and RenderDoc 1.24 doesn't know it.
        let mut extensions =
            vk::names(info.pp_enabled_extension_names, info.enabled_extension_count);
        extensions.retain(|&name| name != vk::KHR_PORTABILITY_ENUMERATION_NAME);
        // Zink and wgpu enable every kind of surface there is, whichever they go on to use.
        let has_x11 = [vk::KHR_XCB_SURFACE_NAME, vk::KHR_XLIB_SURFACE_NAME]
            .iter()
            .any(|name| extensions.contains(name));
        if has_x11 && !os::has_wayland_compositor() {
            extensions.retain(|&name| name != vk::KHR_WAYLAND_SURFACE_NAME);
        }
        let extensions: Vec<_> = extensions.into_iter().map(CStr::as_ptr).collect();
        let info = vk::InstanceCreateInfo { p_next: (&raw const chain).cast(), ..*info }
            .flags(Default::default())
            .enabled_extension_names(&extensions);

        let create = vk::load::<vk::PFN_vkCreateInstance>(
            |name| (library.get_instance_proc_addr)(vk::Instance::null(), name.as_ptr()),
            c"vkCreateInstance",
        );
        let made = create.and_then(|create| {
            with_errand(Errand::ShowInstance(driver), || {
                vk::make(|out| create(&info, allocator, out))
            })
            .ok()
        });
        made.and_then(|handle| Level::new(handle, upper)).ok_or_else(|| refusal(&complaint))
    }
}

/// Why RenderDoc is left out after a panic of ours.
pub fn internal_fault() -> Unavailable {
    Unavailable::new("vkshutter had an internal fault", "please report it")
}

fn refusal(complaint: &str) -> Unavailable {
    let remedy = match complaint.contains("wayland") {
        true => {
            "for a .rdc, run the program through XWayland, for most by starting it with an empty WAYLAND_DISPLAY="
        }
        false => "for a .rdc, use a RenderDoc that supports it, or have the program do without it",
    };
    let reason = if complaint.is_empty() {
        "RenderDoc refused the program's instance"
    } else {
        complaint.trim_end_matches('.')
    };
    Unavailable::new(reason, remedy)
}

unsafe extern "system" fn keep_complaint(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT,
    complaint: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: RenderDoc passes a valid message, and the pointer that `instance` gave it.
    unsafe {
        *complaint.cast::<String>() =
            String::from_utf8_lossy(os::bounded_bytes((*data).p_message, 1024)).into_owned()
    };
    vk::FALSE
}

/// The driver's handle, seen on its way down through a harmless call.
///
/// # Safety
/// `physical` is RenderDoc's, in this instance.
pub unsafe fn unwrap_physical(
    instance: &Instance,
    physical: vk::PhysicalDevice,
) -> Option<vk::PhysicalDevice> {
    let mut real = vk::PhysicalDevice::null();
    // SAFETY: passed on to the caller.
    with_errand(Errand::Physical(&mut real), || unsafe {
        (instance.next.functions.get_features)(physical, &mut Default::default())
    });
    (real != vk::PhysicalDevice::null()).then_some(real)
}

/// # Safety
/// As [`unwrap_physical`], for both handles.
pub unsafe fn unwrap_surface(
    renderdoc: &Level,
    physical: vk::PhysicalDevice,
    surface: vk::SurfaceKHR,
) -> vk::SurfaceKHR {
    let mut real = surface;
    // SAFETY: passed on to the caller. The name goes with the type.
    unsafe {
        if let Some(get) = vk::load::<vk::PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR>(
            |name| renderdoc.lookup(name),
            c"vkGetPhysicalDeviceSurfaceCapabilitiesKHR",
        ) {
            let _ = with_errand(Errand::Surface(&mut real), || {
                get(physical, surface, &mut Default::default())
            });
        }
    }
    real
}

/// # Safety
/// As [`unwrap_physical`].
pub unsafe fn real_version(instance: &Instance, physical: vk::PhysicalDevice) -> Option<u32> {
    let mut properties = vk::PhysicalDeviceProperties::default();
    // SAFETY: passed on to the caller.
    unsafe {
        (instance.driver.functions.get_properties)(
            unwrap_physical(instance, physical)?,
            &mut properties,
        )
    };
    Some(properties.api_version)
}

/// RenderDoc hands a function that it doesn't know straight to the driver, which then crashes on its
/// handles. It hides unknown extensions for that reason, but not unknown versions.
///
/// # Safety
/// As [`unwrap_physical`].
pub unsafe fn check_version(
    instance: &Instance,
    physical: vk::PhysicalDevice,
) -> Result<(), Unavailable> {
    guard::fault_point("device-check");
    // SAFETY: passed on to the caller.
    let version = unsafe { real_version(instance, physical) }.unwrap_or(0).min(instance.version);
    let owner = instance
        .next
        .lookup(c"vkMapMemory2")
        .and_then(|function| os::code_owner(function as usize));
    if version < vk::make_api_version(0, 1, 4, 0)
        || owner.is_some_and(|owner| owner.is(renderdoc::LIBRARY))
    {
        return Ok(());
    }
    Err(Unavailable::new(
        "the program uses Vulkan 1.4, which this RenderDoc does not know",
        "for a .rdc, use a newer RenderDoc, or have the program ask for Vulkan 1.3",
    ))
}
