//! Enumerates this machine's Vulkan devices for `doctor` and `counters`.

use ash::{Entry, Instance};
use vkshutter::config::{CounterChoice, DISABLE_VARIABLE, Settings};
use vkshutter::counters::{self, CounterPlan};
use vkshutter::model::Unavailable;
use vkshutter::vk;

const GET_LOADER: &str = "install the Vulkan loader (Debian and Ubuntu: apt install libvulkan1)";
pub const GET_DRIVER: &str = "install your GPU's Vulkan driver (Debian and Ubuntu: apt install \
                              mesa-vulkan-drivers, which also works without a GPU)";

/// The system's Vulkan loader, and the newest instance version that it supports.
pub struct Loader {
    entry: Entry,
    pub version: u32,
}

/// A physical device, with the live instance that it belongs to. `version` is that instance's API version.
pub struct Gpu<'a> {
    pub entry: &'a Entry,
    pub instance: &'a Instance,
    pub version: u32,
    pub handle: vk::PhysicalDevice,
}

impl Loader {
    /// Loads the loader, with the layer disabled so that it doesn't act in this process. This sets an environment
    /// variable, so call it before any other thread starts.
    pub fn load() -> Result<Self, Unavailable> {
        // SAFETY: the command has started no other thread yet, so nothing reads the environment at the same time.
        unsafe { std::env::set_var(DISABLE_VARIABLE, "1") };
        // SAFETY: this is the system's loader, and it outlives everything made from it.
        let entry = unsafe { Entry::load() };
        let entry = entry.map_err(|error| Unavailable::new(error.to_string(), GET_LOADER))?;
        // SAFETY: the call has no preconditions.
        let version = unsafe { entry.try_enumerate_instance_version() };
        Ok(Self { entry, version: version.ok().flatten().unwrap_or(vk::API_VERSION_1_0) })
    }

    /// Calls `look` on each physical device. Fails if there is no device.
    pub fn each_device<T>(&self, look: impl Fn(&Gpu) -> T) -> Result<Vec<T>, Unavailable> {
        let (entry, version) = (&self.entry, self.version.min(vk::API_VERSION_1_2));
        let application = vk::ApplicationInfo::default().api_version(version);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: `info` is valid, and the handles are used only until the instance is destroyed.
        let seen = unsafe {
            entry.create_instance(&info, None).and_then(|instance| {
                let look = |handle| look(&Gpu { entry, instance: &instance, version, handle });
                let handles = instance.enumerate_physical_devices();
                let seen = handles.map(|handles| Vec::from_iter(handles.into_iter().map(look)));
                instance.destroy_instance(None);
                seen
            })
        };
        let reason = match seen {
            Ok(seen) if !seen.is_empty() => return Ok(seen),
            Ok(_) => "no device was found".into(),
            Err(error) => format!("no device was found (VK_{error:?})"),
        };
        Err(Unavailable::new(reason, GET_DRIVER))
    }
}

impl Gpu<'_> {
    pub fn properties(&self) -> vk::PhysicalDeviceProperties {
        // SAFETY: the handle belongs to the instance.
        unsafe { self.instance.get_physical_device_properties(self.handle) }
    }

    pub fn with_counters<T>(
        &self,
        settings: &Settings,
        choice: &CounterChoice,
        look: impl FnOnce(&CounterPlan) -> T,
    ) -> Result<T, Unavailable> {
        let instance = (self.entry, self.instance, self.version);
        // SAFETY: the handle belongs to the instance.
        unsafe { counters::survey(instance, self.handle, (settings, choice), look) }.map_err(
            |error| Unavailable::new(format!("no device could be made (VK_{error:?})"), GET_DRIVER),
        )
    }
}
