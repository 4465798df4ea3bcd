//! Queries the Vulkan loader and its devices for `doctor`.

use ash::{ext, khr};
use vkshutter::config::{CounterChoice, Settings};
use vkshutter::counters::CounterPlan;
use vkshutter::model::Unavailable;
use vkshutter::tools::DeviceFacts;
use vkshutter::{os, vk};

use super::checks::{Check, Device, NamedCheck};
use crate::devices::{GET_DRIVER, Gpu, Loader};

/// The layer needs both of these time domains to align GPU with CPU times.
const CLOCKS: [vk::TimeDomainKHR; 2] = [vk::TimeDomainKHR::DEVICE, os::TIME_DOMAIN];

/// The checks that need a Vulkan instance.
pub struct Survey {
    pub loader: Check,
    pub driver: Check,
    /// The caller fills in each device's `tools`.
    pub devices: Vec<Device>,
}

pub fn survey(settings: &Settings) -> Survey {
    let loader = match Loader::load() {
        Ok(loader) => loader,
        Err(why) => {
            let driver = Check::Unavailable(Unavailable::new(
                "none can be found without a loader",
                GET_DRIVER,
            ));
            return Survey { loader: Check::Unavailable(why), driver, devices: Vec::new() };
        }
    };
    let (driver, devices) = match loader.each_device(|gpu| gpu.describe(settings)) {
        Ok(devices) => {
            let plural = if devices.len() == 1 { "" } else { "s" };
            (Check::Available { detail: format!("{} device{plural}", devices.len()) }, devices)
        }
        Err(why) => (Check::Unavailable(why), Vec::new()),
    };
    Survey {
        loader: Check::Available { detail: vk::version_text(loader.version) },
        driver,
        devices,
    }
}

impl Gpu<'_> {
    fn describe(&self, settings: &Settings) -> Device {
        let properties = self.properties();
        let (driver, driver_id) = self.driver(&properties);
        Device {
            name: vk::text(properties.device_name_as_c_str()),
            driver,
            api_version: vk::version_text(properties.api_version),
            timestamps: self.timestamps(&properties).into(),
            calibrated_timestamps: self.calibrated_timestamps().into(),
            tools: Vec::new(),
            counters: self.counter_sources(settings),
            facts: DeviceFacts {
                vendor_id: properties.vendor_id,
                driver_id,
                driver_version: properties.driver_version,
            },
        }
    }

    fn counter_sources(&self, settings: &Settings) -> Vec<NamedCheck> {
        let check = |plan: &CounterPlan| {
            let sources = plan.sources().map(|(name, counters)| {
                let detail = counters.map(|counters| format!("{} counters", counters.len()));
                NamedCheck { name, check: detail.map_err(Clone::clone).into() }
            });
            sources.collect()
        };
        self.with_counters(settings, &CounterChoice::None, check).unwrap_or_else(|why| {
            vec![NamedCheck { name: "counters", check: Check::Unavailable(why) }]
        })
    }

    fn driver(&self, properties: &vk::PhysicalDeviceProperties) -> (String, vk::DriverId) {
        if self.version.min(properties.api_version) < vk::API_VERSION_1_2 {
            return (format!("version {:#x}", properties.driver_version), Default::default());
        }
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
        // SAFETY: the function and the struct are both part of Vulkan 1.2.
        unsafe { self.instance.get_physical_device_properties2(self.handle, &mut all) };
        let [name, info] =
            [driver.driver_name_as_c_str(), driver.driver_info_as_c_str()].map(vk::text);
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
