//! An instance with RenderDoc directly beneath our hooks, and our [`lower`] half beneath RenderDoc.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicBool;

use super::library::Library;
use super::lower;
use super::pending_call::{PendingCall, with_pending_call};
use crate::model::Unavailable;
use crate::vk::loader::{InstanceLink, LayerInfo};
use crate::vk::{self, InstanceDispatch};
use crate::{guard, os};

/// RenderDoc's place in one instance. The program holds RenderDoc's handles, which wrap the driver's.
pub struct Splice {
    pub(super) library: &'static Library,
    /// This is the instance as RenderDoc shows it.
    pub upper: InstanceDispatch,
    /// This is the instance in the layers beneath RenderDoc.
    pub driver: InstanceDispatch,
    /// The Vulkan version that the program asked for.
    pub(super) api_version: u32,
    /// RenderDoc takes only one live device in an instance.
    pub(super) has_device: AtomicBool,
}

impl Splice {
    /// Has RenderDoc take up an instance that exists already.
    ///
    /// # Safety
    /// `driver` was just created from `info` and `allocator`.
    pub(super) unsafe fn new(
        library: &'static Library,
        driver: &InstanceDispatch,
        api_version: u32,
        info: &vk::InstanceCreateInfo,
        allocator: *const vk::AllocationCallbacks,
    ) -> Result<Self, Unavailable> {
        guard::fault_point("splice");
        let mut lower = lower::instance_link(driver);
        let upper = InstanceLink {
            next: null_mut(),
            get_instance_proc_addr: library.get_instance_proc_addr,
            second: library.get_physical_device_proc_addr,
        };
        // RenderDoc reports a refusal to any messenger in the chain. The program's might abort on it, so RenderDoc gets
        // only ours.
        let mut message = String::new();
        let messenger = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .pfn_user_callback(Some(store_message))
            .user_data((&raw mut message).cast());
        let chain = LayerInfo::leading_to(&mut lower, (&raw const messenger).cast());
        // SAFETY: `info` and `allocator` are valid, and the link, the messenger and `message` outlive RenderDoc's call.
        unsafe {
            // Only the loader acts on the portability extension, and RenderDoc 1.24 doesn't know it.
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
                with_pending_call(PendingCall::CreateInstance(driver), || {
                    vk::make(|out| create(&info, allocator, out))
                })
                .ok()
            });
            let upper = made
                .and_then(|handle| InstanceDispatch::new(handle, upper))
                .ok_or_else(|| refusal(&message))?;
            Ok(Self {
                library,
                upper,
                driver: *driver,
                api_version,
                has_device: AtomicBool::new(false),
            })
        }
    }

    /// Returns the driver's handle, which the lower half sees on its way down through a harmless call.
    ///
    /// # Safety
    /// `physical` is RenderDoc's, in this instance.
    pub unsafe fn unwrap_physical(
        &self,
        physical: vk::PhysicalDevice,
    ) -> Option<vk::PhysicalDevice> {
        let mut real = vk::PhysicalDevice::null();
        // SAFETY: the handle belongs to RenderDoc, whose function this is.
        let query =
            || unsafe { (self.upper.functions.get_features)(physical, &mut Default::default()) };
        with_pending_call(PendingCall::Physical(&mut real), query);
        (real != vk::PhysicalDevice::null()).then_some(real)
    }

    /// Returns the driver's handle for a surface, which the lower half sees on its way down through a query.
    ///
    /// # Safety
    /// Both handles are RenderDoc's, in this instance.
    pub unsafe fn unwrap_surface(
        &self,
        physical: vk::PhysicalDevice,
        surface: vk::SurfaceKHR,
    ) -> vk::SurfaceKHR {
        let mut real = surface;
        // SAFETY: the name goes with the type, and the handles belong to RenderDoc, whose function it is.
        unsafe {
            let get: Option<vk::PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR> = vk::load(
                |name| self.upper.lookup(name),
                c"vkGetPhysicalDeviceSurfaceCapabilitiesKHR",
            );
            with_pending_call(PendingCall::Surface(&mut real), || {
                get.map(|get| get(physical, surface, &mut Default::default()))
            });
        }
        real
    }

    /// Returns the Vulkan version that the driver reports. RenderDoc reports 1.2 for a device on which it
    /// can't replay buffer addresses, and so would turn away every program that needs 1.3.
    ///
    /// # Safety
    /// `physical` is RenderDoc's, in this instance.
    pub unsafe fn drivers_version(&self, physical: vk::PhysicalDevice) -> Option<u32> {
        let mut properties = vk::PhysicalDeviceProperties::default();
        // SAFETY: the unwrapped handle belongs to the layers whose function this is.
        unsafe {
            (self.driver.functions.get_properties)(self.unwrap_physical(physical)?, &mut properties)
        };
        Some(properties.api_version)
    }
}

/// Returns the reason why RenderDoc is left out after a panic of ours.
pub fn internal_fault() -> Unavailable {
    Unavailable::new("vkshutter had an internal fault", "please report it")
}

/// Turns RenderDoc's message into a reason and a remedy. Only the message's text names the extension that RenderDoc
/// refused.
fn refusal(message: &str) -> Unavailable {
    let remedy = match message.contains("VK_KHR_wayland_surface") {
        true => {
            "for a .rdc, run the program through XWayland, for most by starting it with an empty WAYLAND_DISPLAY="
        }
        false => "for a .rdc, use a RenderDoc that supports it, or have the program do without it",
    };
    let reason = if message.is_empty() {
        "RenderDoc refused the program's instance"
    } else {
        message.trim_end_matches('.')
    };
    Unavailable::new(reason, remedy)
}

unsafe extern "system" fn store_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT,
    message: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: RenderDoc passes a valid message, and the pointer that `Splice::new` gave it.
    unsafe {
        *message.cast::<String>() =
            String::from_utf8_lossy(os::bounded_bytes((*data).p_message, 1024)).into_owned()
    };
    vk::FALSE
}
