//! Instances: their creation, and the functions that are fetched through them.

use std::ffi::{CStr, c_char};
use std::sync::atomic::AtomicBool;

use super::forwarding::{self, Forwarded};
use super::hook::{Need, erase};
use super::links::{self, Links};
use super::lower::Errand;
use super::setup::{self, Setup};
use super::splice::{self, RenderDoc};
use super::vendors::Vendors;
use super::{api, commands, device, device_calls, lower, physical, surfaces};
use crate::config::Tool;
use crate::guard::guard;
use crate::vk::loader::{self, InstanceLink};
use crate::vk::{self, Registry};
use crate::{gpu, os};

pub static INSTANCES: Registry<Instance> = Registry::empty();

/// An instance as one layer shows it.
#[derive(Clone, Copy)]
pub struct Level {
    pub handle: vk::Instance,
    pub get_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    pub get_physical_device_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    pub functions: vk::InstanceFunctions,
    pub optional: physical::OptionalFunctions,
}

pub struct Instance {
    /// `None` if the layer is idle.
    pub setup: Option<&'static Setup>,
    /// Where the program's calls go: RenderDoc if we spliced it in, or else the same as `driver`.
    pub next: Level,
    /// The layers that the loader put beneath us.
    pub driver: Level,
    pub renderdoc: RenderDoc,
    pub forwarded: Forwarded,
    /// RenderDoc takes only one live device in an instance.
    pub renderdoc_has_device: AtomicBool,
    pub vendors: Vendors,
    pub version: u32,
    pub application_name: String,
    pub engine_name: String,
}

impl Level {
    /// Functions are looked up now: once the instance is made, the loader's end of the chain answers
    /// from its own table, which leads back to the top.
    ///
    /// # Safety
    /// `handle` was just made by the layer that `link` names.
    pub unsafe fn new(handle: vk::Instance, link: InstanceLink) -> Option<Self> {
        // SAFETY: passed on to the caller.
        let lookup = |name: &CStr| unsafe { (link.get_instance_proc_addr)(handle, name.as_ptr()) };
        Some(Self {
            handle,
            get_proc_addr: link.get_instance_proc_addr,
            get_physical_device_proc_addr: link.second,
            functions: vk::InstanceFunctions::load(lookup)?,
            optional: physical::OptionalFunctions::load(lookup),
        })
    }

    pub fn lookup(&self, name: &CStr) -> vk::PFN_vkVoidFunction {
        // SAFETY: the handle goes with the function.
        self.optional
            .get(name)
            .unwrap_or_else(|| unsafe { (self.get_proc_addr)(self.handle, name.as_ptr()) })
    }
}

impl Instance {
    /// Runs `work` on a physical device, which is named by the driver's handle.
    pub fn with_physical<T>(
        &self,
        handle: vk::PhysicalDevice,
        work: impl FnOnce(gpu::Physical) -> T,
    ) -> T {
        let lookup = |name: &CStr| self.driver.lookup(name);
        work(gpu::Physical {
            instance: self.driver.handle,
            handle,
            functions: &self.driver.functions,
            lookup: &lookup,
            instance_version: self.version,
        })
    }
}

pub unsafe extern "system" fn get_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the loader passes a C string.
    let name = unsafe { CStr::from_ptr(name) };
    match name.to_bytes() {
        b"vkGetInstanceProcAddr" => return erase!(get_proc_addr, vk::PFN_vkGetInstanceProcAddr),
        b"vkGetDeviceProcAddr" => {
            return erase!(device::get_proc_addr, vk::PFN_vkGetDeviceProcAddr);
        }
        b"vkCreateInstance" => return erase!(create, vk::PFN_vkCreateInstance),
        b"vkDestroyInstance" => return erase!(destroy, vk::PFN_vkDestroyInstance),
        b"vkDestroyDevice" => return erase!(device::destroy, vk::PFN_vkDestroyDevice),
        b"vkCreateDevice" => return erase!(device::create, vk::PFN_vkCreateDevice),
        _ if name == loader::GET_PHYSICAL_DEVICE_PROC_ADDR => {
            return erase!(get_physical_device_proc_addr, vk::PFN_vkGetInstanceProcAddr);
        }
        _ if instance == vk::Instance::null() => return None,
        _ => {}
    }
    // SAFETY: the loader passes a live instance.
    let instance = unsafe { INSTANCES.get(instance)? };
    let next = forwarding::instance_function(instance, name);
    let Some(hook) =
        device_calls::HOOKS.iter().chain(&commands::HOOKS).find(|hook| hook.name == name)
    else {
        return physical::hook(instance, name, next);
    };
    // Older loaders fill a device's label functions from here. The hooks serve any device.
    match hook.need {
        Need::Active | Need::Marker if instance.setup.is_some() => next.and(hook.pointer()),
        _ => next,
    }
}

pub unsafe extern "system" fn get_physical_device_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the loader passes a live instance and a C string.
    unsafe {
        let (instance, name) = (INSTANCES.get(instance)?, CStr::from_ptr(name));
        physical::hook(instance, name, forwarding::unknown_physical_device_function(instance, name))
    }
}

unsafe extern "system" fn create(
    info: *const vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: the loader passes valid arguments.
    let create = || unsafe { make(&*info, allocator, &mut *out) };
    let made = os::with_default_float_environment(|| guard(create));
    made.flatten().unwrap_or(vk::Result::ERROR_INITIALIZATION_FAILED)
}

/// The instance is always made beneath first, and RenderDoc is then shown it. So a RenderDoc that
/// refuses costs nothing, and it never sees the failed creation on which it would crash.
///
/// Each step that the program could do without has a guard of its own, so a panic in it fails nothing.
unsafe fn make(
    info: &vk::InstanceCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: &mut vk::Instance,
) -> Option<vk::Result> {
    os::stay_loaded();
    let setup = setup::get();
    let wanted = setup.filter(|setup| setup.settings.wanted_tools().contains(&Tool::RenderDoc));
    // SAFETY: the caller passes on the loader's arguments.
    unsafe {
        let mut renderdoc = guard(|| RenderDoc::find(wanted.map(|setup| &setup.settings)))
            .unwrap_or(RenderDoc::NotWanted);
        let is_splicing = matches!(renderdoc, RenderDoc::Spliced(_));
        let mut links =
            Links::take(info.p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO, is_splicing)?;
        // A layer without this function is linked to that of the next layer that has one.
        links.repair(|get: &mut Option<vk::PFN_vkGetInstanceProcAddr>, below| {
            if get.is_some_and(|get| links::is_left_out(get as _, is_splicing)) {
                *get = below;
            }
        });
        if links.had_renderdoc && matches!(renderdoc, RenderDoc::NotWanted) {
            renderdoc = RenderDoc::Unused;
        }
        let next = links.next();
        let create: vk::PFN_vkCreateInstance = vk::load(
            |name| (next.get_instance_proc_addr)(vk::Instance::null(), name.as_ptr()),
            c"vkCreateInstance",
        )?;

        let application = info.p_application_info.as_ref();
        let version =
            application.map_or(0, |application| application.api_version).max(vk::API_VERSION_1_0);
        let asked = vk::names(info.pp_enabled_extension_names, info.enabled_extension_count);
        let vendors = guard(|| Vendors::prepare(setup)).unwrap_or_default();
        // Calibrated timestamps depend on the first. RenderDoc counts on the others.
        let added = [
            (
                setup.is_some() && version < vk::API_VERSION_1_1,
                vk::KHR_GET_PHYSICAL_DEVICE_PROPERTIES2_NAME,
            ),
            (is_splicing || vendors.use_markers(), vk::EXT_DEBUG_UTILS_NAME),
            (is_splicing, vk::EXT_DEBUG_REPORT_NAME),
        ];
        let added = added
            .into_iter()
            .filter(|(is_needed, name)| *is_needed && !asked.contains(name))
            .map(|(_, name)| name);
        let extensions: Vec<_> = asked.iter().copied().chain(added).map(CStr::as_ptr).collect();
        links.lead_down(info.p_next);
        let result =
            vendors.around(|| create(&info.enabled_extension_names(&extensions), allocator, out));
        if result != vk::Result::SUCCESS {
            return Some(result);
        }

        let driver = Level::new(*out, next)?;
        let mut next = driver;
        if let RenderDoc::Spliced(library) = renderdoc {
            match guard(|| splice::instance(library, &driver, info, allocator))
                .unwrap_or_else(|| Err(splice::internal_fault()))
            {
                Ok(level) => next = level,
                Err(why) => renderdoc = RenderDoc::Refused(why),
            }
        }
        *out = next.handle;
        let names = application
            .map_or([std::ptr::null(); 2], |one| [one.p_application_name, one.p_engine_name]);
        let [application_name, engine_name] =
            names.map(|name| String::from_utf8_lossy(os::bounded_bytes(name, 256)).into_owned());
        INSTANCES.insert(
            vk::dispatch_key(*out),
            Instance {
                setup,
                next,
                driver,
                renderdoc,
                forwarded: Forwarded::default(),
                renderdoc_has_device: AtomicBool::new(false),
                vendors,
                version,
                application_name,
                engine_name,
            },
        );
        crate::status::count(crate::status::Event::InstanceCreated);
        if setup.is_some() {
            api::activate();
        }
        Some(result)
    }
}

unsafe extern "system" fn destroy(handle: vk::Instance, allocator: *const vk::AllocationCallbacks) {
    if handle == vk::Instance::null() {
        return;
    }
    // SAFETY: the loader passes a live instance, which nothing else uses now.
    unsafe {
        let key = vk::dispatch_key(handle);
        guard(|| surfaces::forget_instance(handle));
        if let Some(instance) = INSTANCES.get(handle) {
            lower::with_errand(Errand::Destroy(allocator), || {
                (instance.next.functions.destroy_instance)(handle, allocator)
            });
        }
        lower::forget_instance(key);
        INSTANCES.remove(key);
    }
}
