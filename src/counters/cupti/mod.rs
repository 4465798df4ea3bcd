//! NVIDIA's CUPTI, whose PM sampling reads the whole GPU's counters every few microseconds.

mod abi;
mod advice;
mod catalogue;
mod defaults;
mod engine;
mod history;
mod host;
mod interval;
mod library;
mod passes;
mod reservation;
mod sampler;
mod stream;

use std::sync::Arc;

pub use catalogue::SOURCE;

use super::source::{CounterSource, DeviceSetup, Open, PassPlan, SourceError};
use crate::config::CounterChoice;
use crate::gpu::{Physical, Request};
use crate::model::{Counter, Unavailable};
use crate::{tools, vk};
use catalogue::{Catalogue, DefaultSet};
use engine::SamplerConfig;
use sampler::SamplerHandle;

const NVIDIA: u32 = crate::model::GpuVendor::Nvidia as u32;

/// Starts CUPTI on its own thread while the driver creates the device, since each takes a good part of a second.
pub fn prepare(setup: &DeviceSetup, _: &mut Request) -> Result<Open, SourceError> {
    let (vendor, uuid) = identify(&setup.physical);
    let path = setup.settings.cupti_lib.clone();
    if path.is_none() && vendor != NVIDIA {
        return Err(Unavailable::new("the device is not NVIDIA's", "use another source").into());
    }
    let choice = setup.settings.wanted_counters();
    check_may_start(setup)?;
    let handle = SamplerHandle::start(SamplerConfig {
        path,
        uuid,
        is_default: *choice == CounterChoice::Default,
        default_set: if setup.is_headless { DefaultSet::ForKernels } else { DefaultSet::Full },
    })?;
    Ok(Box::new(move |_| Ok(Box::new(Source { catalogue: handle.catalogue()?, handle }))))
}

/// Fails where CUPTI should not start. It takes the GPU's counters for itself, so it gives way to other users of
/// them unless the list may name one of its counters.
fn check_may_start(setup: &DeviceSetup) -> Result<(), Unavailable> {
    // Each of NVIDIA's names has underscores, so a purely alphanumeric name is another source's.
    let is_of_other_source = |item: &String| {
        item.chars().all(char::is_alphanumeric) && !item.eq_ignore_ascii_case("default")
    };
    let is_unasked = setup.may_stay_idle && setup.settings.cupti_lib.is_none();
    let reason = match setup.settings.wanted_counters() {
        CounterChoice::Named(items) if items.iter().all(is_of_other_source) => {
            "the list has none of its counters"
        }
        CounterChoice::Named(_) => return Ok(()),
        _ if is_unasked => "it takes 270 MB, and no frame or submission was asked for",
        _ if library::program_has_cuda() => "the program uses CUDA, and may want CUPTI itself",
        _ if tools::is_under_gpu_trace() => "Nsight's GPU Trace needs the GPU's counters",
        _ => return Ok(()),
    };
    Err(Unavailable::new(
        reason,
        "to use it, name some in VK_CAPTURE_COUNTERS, such as dram__bytes*.sum",
    ))
}

/// Returns the device's vendor ID and its UUID.
fn identify(physical: &Physical) -> (u32, [u8; vk::UUID_SIZE]) {
    let name = match physical.instance_version >= vk::API_VERSION_1_1 {
        true => c"vkGetPhysicalDeviceProperties2",
        false => c"vkGetPhysicalDeviceProperties2KHR",
    };
    let mut properties = vk::PhysicalDeviceProperties::default();
    let mut ids = vk::PhysicalDeviceIDProperties::default();
    // SAFETY: the name goes with the type, and the struct is chained only where it is known.
    unsafe {
        (physical.functions.get_properties)(physical.handle, &mut properties);
        let get = vk::load::<vk::PFN_vkGetPhysicalDeviceProperties2>(physical.lookup, name);
        if let Some(get) = get.filter(|_| properties.api_version >= vk::API_VERSION_1_1) {
            get(physical.handle, &mut vk::PhysicalDeviceProperties2::default().push_next(&mut ids));
        }
    }
    (properties.vendor_id, ids.device_uuid)
}

/// CUPTI's counters on one device, and the thread that samples them.
struct Source {
    catalogue: Arc<Catalogue>,
    handle: Arc<SamplerHandle>,
}

impl CounterSource for Source {
    fn counters(&self) -> &[Counter] {
        &self.catalogue.counters
    }

    fn defaults(&self) -> Vec<&str> {
        self.catalogue.defaults.iter().map(|&index| &*self.catalogue.counters[index].name).collect()
    }

    fn arrange(&self, chosen: &[usize]) -> PassPlan {
        self.handle.arrange(chosen)
    }

    unsafe fn destroy(&self) {
        self.handle.close();
    }
}
