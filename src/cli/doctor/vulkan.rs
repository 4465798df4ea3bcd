//! What the Vulkan loader and its devices say of themselves.

use std::ffi::{CStr, FromBytesUntilNulError};

use ash::{Entry, Instance, ext, khr, vk};
use vkshutter::capture::DeviceFacts;
use vkshutter::model::Unavailable;

use super::{Check, Device};

const GET_LOADER: &str = "install the Vulkan loader (Debian and Ubuntu: apt install libvulkan1)";
const GET_DRIVER: &str = "install your GPU's Vulkan driver (Debian and Ubuntu: apt install \
                          mesa-vulkan-drivers, which also works without a GPU)";

/// The two clocks that the layer aligns.
const CLOCKS: [vk::TimeDomainKHR; 2] =
    [vk::TimeDomainKHR::DEVICE, vk::TimeDomainKHR::CLOCK_MONOTONIC];

pub struct Survey {
    pub loader: Check,
    pub driver: Check,
    /// With no tools filled in.
    pub devices: Vec<Device>,
}

pub fn survey() -> Survey {
    let no_driver = |reason| Check::Unavailable(Unavailable::new(reason, GET_DRIVER));
    // SAFETY: this is the system's loader, and it outlives everything made from it.
    let entry = match unsafe { Entry::load() } {
        Ok(entry) => entry,
        Err(error) => {
            return Survey {
                loader: Check::Unavailable(Unavailable::new(error.to_string(), GET_LOADER)),
                driver: no_driver("none can be found without a loader".into()),
                devices: Vec::new(),
            };
        }
    };
    // SAFETY: the call has no preconditions.
    let version = unsafe { entry.try_enumerate_instance_version() };
    let version = version.ok().flatten().unwrap_or(vk::API_VERSION_1_0);

    let (driver, devices) = match devices(&entry, version) {
        Ok(devices) if devices.is_empty() => (no_driver("no device was found".into()), devices),
        Ok(devices) => {
            let plural = if devices.len() == 1 { "" } else { "s" };
            (Check::Available { detail: format!("{} device{plural}", devices.len()) }, devices)
        }
        Err(error) => (no_driver(format!("no device was found (VK_{error:?})")), Vec::new()),
    };
    Survey { loader: Check::Available { detail: dotted(version) }, driver, devices }
}

fn devices(entry: &Entry, version: u32) -> Result<Vec<Device>, vk::Result> {
    let version = version.min(vk::API_VERSION_1_2);
    let application = vk::ApplicationInfo::default().api_version(version);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    // SAFETY: `info` is valid, and the handles are used only until the instance is destroyed.
    unsafe {
        let instance = entry.create_instance(&info, None)?;
        let devices = instance.enumerate_physical_devices().map(|handles| {
            let gpu = |handle| Gpu { entry, instance: &instance, version, handle };
            handles.into_iter().map(|handle| gpu(handle).describe()).collect()
        });
        instance.destroy_instance(None);
        devices
    }
}

/// A physical device of a live instance of that version.
struct Gpu<'a> {
    entry: &'a Entry,
    instance: &'a Instance,
    version: u32,
    handle: vk::PhysicalDevice,
}

impl Gpu<'_> {
    fn describe(&self) -> Device {
        // SAFETY: the handle belongs to the instance.
        let properties = unsafe { self.instance.get_physical_device_properties(self.handle) };
        let (driver, driver_id) = self.driver(&properties);
        Device {
            name: text(properties.device_name_as_c_str()),
            driver,
            api_version: dotted(properties.api_version),
            timestamps: self.timestamps(&properties).into(),
            calibrated_timestamps: self.calibrated_timestamps().into(),
            tools: Vec::new(),
            facts: DeviceFacts {
                vendor_id: properties.vendor_id,
                driver_id,
                driver_version: properties.driver_version,
            },
        }
    }

    fn driver(&self, properties: &vk::PhysicalDeviceProperties) -> (String, vk::DriverId) {
        if self.version.min(properties.api_version) < vk::API_VERSION_1_2 {
            return (format!("version {:#x}", properties.driver_version), Default::default());
        }
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
        // SAFETY: the function and the struct are both part of Vulkan 1.2.
        unsafe { self.instance.get_physical_device_properties2(self.handle, &mut all) };
        let [name, info] = [driver.driver_name_as_c_str(), driver.driver_info_as_c_str()].map(text);
        (format!("{name} {info}"), driver.driver_id)
    }

    fn timestamps(&self, properties: &vk::PhysicalDeviceProperties) -> Result<String, Unavailable> {
        // SAFETY: the handle belongs to the instance.
        let all = unsafe { self.instance.get_physical_device_queue_family_properties(self.handle) };
        let timed = all.iter().map(|family| family.timestamp_valid_bits).filter(|&bits| bits > 0);
        let bits = timed.clone().min().ok_or_else(|| {
            Unavailable::new(
                "no queue has timestamps",
                "use another device or driver for GPU times",
            )
        })?;
        Ok(format!(
            "{bits} bits, {} ns a tick, on {} of {} queue families",
            properties.limits.timestamp_period,
            timed.count(),
            all.len()
        ))
    }

    fn calibrated_timestamps(&self) -> Result<String, Unavailable> {
        let unavailable = |reason| {
            let remedy =
                "a newer driver may align GPU with CPU times; durations don't depend on it";
            Unavailable::new(reason, remedy)
        };
        let (entry, instance, handle) = (self.entry, self.instance, self.handle);
        // SAFETY: the handle belongs to the instance, and only an offered extension is called.
        let (name, domains) = unsafe {
            let offered =
                instance.enumerate_device_extension_properties(handle).unwrap_or_default();
            let has = |name| offered.iter().any(|it| it.extension_name_as_c_str() == Ok(name));
            if has(ext::calibrated_timestamps::NAME) {
                let calls = ext::calibrated_timestamps::Instance::new(entry, instance);
                let domains = calls.get_physical_device_calibrateable_time_domains(handle);
                (ext::calibrated_timestamps::NAME, domains)
            } else if has(khr::calibrated_timestamps::NAME) {
                let calls = khr::calibrated_timestamps::Instance::new(entry, instance);
                let domains = calls.get_physical_device_calibrateable_time_domains(handle);
                (khr::calibrated_timestamps::NAME, domains)
            } else {
                return Err(unavailable("the driver lacks VK_EXT_calibrated_timestamps"));
            }
        };
        let domains = domains.unwrap_or_default();
        if CLOCKS.iter().all(|clock| domains.contains(clock)) {
            Ok(name.to_string_lossy().into_owned())
        } else {
            Err(unavailable("the driver can't read the GPU's clock together with the CPU's"))
        }
    }
}

fn text(name: Result<&CStr, FromBytesUntilNulError>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

fn dotted(version: u32) -> String {
    let (major, minor) = (vk::api_version_major(version), vk::api_version_minor(version));
    format!("{major}.{minor}.{}", vk::api_version_patch(version))
}
