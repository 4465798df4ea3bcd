//! An instance with RenderDoc directly beneath our hooks, and our [`lower`] half beneath RenderDoc.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;

use super::library::Library;
use super::lower;
use super::pending_call::{PendingCall, with_pending_call};
use super::refusals::{self, ProgramsVersion};
use super::views::{View, Views};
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
    pub(super) version: ProgramsVersion,
    /// No call goes down while this is locked.
    pub(super) views: Mutex<Views>,
}

impl Splice {
    /// Has RenderDoc take up an instance that exists already. If it could capture on none of the physical devices, it
    /// is made to let go again before the program has seen anything of it.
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
            let asked = vk::names(info.pp_enabled_extension_names, info.enabled_extension_count);
            let extensions = refusals::extensions_for_renderdoc(&asked);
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
            let version = ProgramsVersion::new(api_version, &upper);
            refusals::check_any_physical(driver, version).inspect_err(|_| {
                with_pending_call(PendingCall::KeepInstance, || {
                    (upper.functions.destroy_instance)(upper.handle, null())
                })
            })?;
            Ok(Self {
                library,
                upper,
                driver: *driver,
                api_version,
                has_device: AtomicBool::new(false),
                version,
                views: Mutex::default(),
            })
        }
    }

    /// Fails if RenderDoc can take no device on this physical device.
    ///
    /// # Safety
    /// `physical` is RenderDoc's, in this instance.
    pub(super) unsafe fn check_physical(
        &self,
        physical: vk::PhysicalDevice,
    ) -> Result<(), Unavailable> {
        // SAFETY: the unwrapped handle is the driver's.
        unsafe {
            let real = self.unwrap_physical(physical).ok_or_else(internal_fault)?;
            refusals::check_physical(&self.driver, real, self.version)
        }
    }

    /// Returns who is to answer the program's queries. RenderDoc hides nothing where it won't capture.
    ///
    /// # Safety
    /// `physical` is RenderDoc's, in this instance.
    pub(super) unsafe fn view(&self, physical: vk::PhysicalDevice) -> View {
        // SAFETY: `physical` is RenderDoc's.
        match unsafe { self.check_physical(physical) } {
            Ok(()) => self.views.lock().get(physical),
            Err(_) => View::Driver,
        }
    }

    /// Returns the driver's handle if the program's queries about this physical device go past RenderDoc.
    ///
    /// # Safety
    /// `physical` is RenderDoc's, in this instance.
    pub unsafe fn queried_past(&self, physical: vk::PhysicalDevice) -> Option<vk::PhysicalDevice> {
        // SAFETY: `physical` is RenderDoc's.
        unsafe { (self.view(physical) == View::Driver).then(|| self.unwrap_physical(physical))? }
    }

    /// Notes that the program lists a physical device's extensions.
    pub fn note_listing(&self, physical: vk::PhysicalDevice) {
        self.views.lock().note_listing(physical);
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

/// Turns RenderDoc's message into a reason and a remedy, for a refusal that could not be foreseen.
fn refusal(message: &str) -> Unavailable {
    let remedy = "for a .rdc, use a RenderDoc that supports it, or have the program do without it";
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
