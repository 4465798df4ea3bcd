//! Radeon GPU Profiler traces, from whichever driver the device has.

mod amd;
mod file;
mod radv;
mod radv_support;

pub use file::is_whole;

use std::ffi::OsString;

use crate::config::{Delimiter, Settings, ToolChoice};
use crate::model::Unavailable;
use crate::os;
use crate::tools::frame_capture::FrameCapture;
use crate::tools::vendor::{Attach, Vendor};
use crate::vk::{self, DeviceFacts};

const AMD: u32 = crate::model::GpuVendor::Amd as u32;

/// Passes each device to RADV's tracing or to AMD's library, according to its driver.
struct Rgp {
    /// This and `amd` are `None` where there can be no use for them.
    radv: Option<Box<dyn Vendor>>,
    amd: Option<Box<dyn Vendor>>,
    has_named_library: bool,
}

pub fn prepare(settings: &Settings) -> Box<dyn Vendor> {
    let (has_gpu, has_named_library) = (os::has_gpu_from(AMD), settings.devdriver_lib.is_some());
    // Tracing pins the GPU's clocks, so `auto` leaves it off for work that RADV can't trace anyway.
    let wants_no_frame =
        matches!(settings.delimiter, Delimiter::Submit | Delimiter::Wait | Delimiter::Label(_))
            || settings.frames.is_empty() && !settings.submits.is_empty();
    let radv = || match settings.tools {
        None | Some(ToolChoice::Auto) if wants_no_frame => Box::new(Unavailable::new(
            "RADV traces only from one present to the next",
            "ask for a whole frame",
        )),
        _ => radv::prepare(),
    };
    Box::new(Rgp {
        radv: (has_gpu && os::HAS_RADV).then(radv),
        amd: (has_gpu || has_named_library).then(|| amd::prepare(settings)),
        has_named_library,
    })
}

impl Rgp {
    /// A library that the user names is tried on any device but RADV's, which never talks to it.
    fn for_device(&self, device: &DeviceFacts) -> Result<&dyn Vendor, Unavailable> {
        let chosen = match device.driver_id {
            vk::DriverId::MESA_RADV => self.radv.as_deref(),
            _ => self.amd.as_deref().filter(|_| device.vendor_id == AMD || self.has_named_library),
        };
        chosen.ok_or_else(|| Unavailable::new("not an AMD device", "RGP traces need an AMD GPU"))
    }
}

impl Vendor for Rgp {
    fn variables(&self) -> Vec<(&'static str, OsString)> {
        self.radv.iter().chain(&self.amd).flat_map(|vendor| vendor.variables()).collect()
    }

    fn uses_markers(&self) -> bool {
        self.amd.as_ref().is_some_and(|amd| amd.uses_markers())
    }

    fn check(&self, device: &DeviceFacts) -> Result<String, Unavailable> {
        self.for_device(device)?.check(device)
    }

    fn attach(&self, attach: &Attach) -> Result<Box<dyn FrameCapture>, Unavailable> {
        self.for_device(attach.device)?.attach(attach)
    }
}
