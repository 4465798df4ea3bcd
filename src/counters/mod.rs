//! The sources of counters. A new one is a file here, and a line in [`SOURCES`].

mod cupti;
mod gpa;
mod performance;
mod plan;
mod select;
mod statistics;
#[cfg(feature = "cli")]
mod survey;

use std::ops::Range;
use std::sync::Arc;

use serde_json::Number;

pub use plan::CounterPlan;
#[cfg(feature = "cli")]
pub use survey::survey;

use crate::config::Settings;
use crate::gpu::{CounterPass, Gpu, Physical, Request};
use crate::model::{Counter, Unavailable};
use crate::track::Columns;
use crate::vk;

/// The best first: `default` takes its counters from the first that works.
const SOURCES: &[(&str, Prepare)] = &[
    (gpa::SOURCE, gpa::prepare),
    (performance::SOURCE, performance::prepare),
    (cupti::SOURCE, cupti::prepare),
    (statistics::SOURCE, statistics::prepare),
];

/// Adds what the source needs to the request for a device, or says why it can't work there.
type Prepare = fn(&DeviceSetup, &mut Request) -> Result<Open, Unavailable>;
/// Called, if at all, once the device is made.
type Open = Box<dyn FnOnce(&Arc<Gpu>) -> Result<Box<dyn CounterSource>, Unavailable>>;

/// A device that is about to be made.
pub(crate) struct DeviceSetup<'a> {
    pub physical: Physical<'a>,
    /// As the program gave it.
    pub info: &'a vk::DeviceCreateInfo<'a>,
    pub settings: &'a Settings,
    /// No capture is certain to come, so a dear source would be opened for nothing.
    pub may_stay_idle: bool,
}

/// A source of counters, on one device.
pub(crate) trait CounterSource: Send + Sync {
    fn counters(&self) -> &[Counter];

    /// The names of a small set that takes one pass. Those that this device lacks are skipped.
    fn defaults(&self) -> Vec<&str>;

    /// What a counter that users know by an older name is called now.
    fn renamed(&self, _old: &str) -> Option<&str> {
        None
    }

    /// Sorts counters, given by their places in [`Self::counters`], into passes. Called once.
    fn arrange(&self, chosen: &[usize]) -> PassPlan;

    /// # Safety
    /// The device is idle and about to be destroyed, and no tape is left.
    unsafe fn destroy(&self) {}
}

#[derive(Default)]
pub(crate) struct PassPlan {
    /// One for each pass.
    pub query_passes: Vec<Box<dyn CounterPass>>,
    pub sampler: Option<Arc<dyn Sampler>>,
    /// Why a chosen counter is in no pass.
    pub warnings: Vec<String>,
}

/// Watches the whole device over time, with nothing added to any command buffer.
pub(crate) trait Sampler: Send + Sync {
    /// It moves on to the next once it has measured a frame.
    fn passes(&self) -> Vec<Columns>;

    /// It samples while any hold is alive, and starts soon after the first is made. Neither making
    /// nor dropping one waits, as the program's threads do both.
    fn hold(&self) -> SamplingGuard;

    /// Waits, within bounds, until a hold has taken effect. For a device's creation, and for
    /// whoever asks for a capture that may begin at once.
    fn await_start(&self);

    /// Whether the samples up to this time of `os::now_ns` are in, or never will be. This and the
    /// two below are for the worker.
    fn has_reached(&self, ns: u64) -> bool;

    /// The counters over a sample's time. Fails with the warning that says why there are none.
    fn over(&self, time_ns: Range<u64>) -> Result<Vec<(Arc<str>, Number)>, &'static str>;

    /// Every sample of a frame whose GPU work took this time has been asked about.
    fn frame_is_done(&self, time_ns: Range<u64>);
}

pub(crate) type SamplingGuard = Arc<dyn Send + Sync>;

/// Each source, between the request for a device and its making.
pub(crate) struct PreparedSources(Vec<(&'static str, Result<Open, Unavailable>)>);

impl PreparedSources {
    pub fn new(setup: &DeviceSetup, request: &mut Request) -> Self {
        Self(SOURCES.iter().map(|&(name, prepare)| (name, prepare(setup, request))).collect())
    }

    /// For a device that had to be made without our additions.
    pub fn refused() -> Self {
        let why = Unavailable::new(
            "the driver refused the device with what counters need",
            "VK_CAPTURE_LOG=debug shows its error",
        );
        Self(SOURCES.iter().map(|&(name, _)| (name, Err(why.clone()))).collect())
    }
}
