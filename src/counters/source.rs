//! The interfaces that a source of counters implements.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Number;

use super::clock_lock::ClockLock;
use super::short_samples::ShortSamples;
use crate::config::Settings;
use crate::gpu::{CounterPass, Gpu, Physical, Request};
use crate::model::{Counter, Unavailable};
use crate::track::Columns;
use crate::vk;

/// The remedy when one source is unavailable and the others may still work.
pub(super) const USE_OTHERS: &str = "use the counters that `vkshutter counters` lists";

/// Adds what the source needs to the request for a device, or says why it can't work there.
pub(super) type Prepare = fn(&DeviceSetup, &mut Request) -> Result<Open, SourceError>;
/// Opens the source. It is called, if at all, once the device has been created.
pub(super) type Open = Box<dyn FnOnce(&Arc<Gpu>) -> Result<Box<dyn CounterSource>, SourceError>>;

/// Why a source gives no counters on a device, and so whether the user is warned.
pub(super) enum SourceError {
    /// Most devices lack some source, so this deserves no warning of its own.
    Unavailable(Unavailable),
    /// The user has named the source's library and so expects its counters, which calls for a warning.
    NamedLibraryUnused(Unavailable),
}

impl SourceError {
    pub fn why(&self) -> &Unavailable {
        let (Self::Unavailable(why) | Self::NamedLibraryUnused(why)) = self;
        why
    }
}

impl From<Unavailable> for SourceError {
    fn from(why: Unavailable) -> Self {
        Self::Unavailable(why)
    }
}

/// What a source may know of a device that is about to be created.
pub(crate) struct DeviceSetup<'a> {
    pub physical: Physical<'a>,
    /// The create info as the program gave it.
    pub info: &'a vk::DeviceCreateInfo<'a>,
    pub settings: &'a Settings,
    /// No capture is certain to come, so an expensive source might be opened for nothing.
    pub may_stay_idle: bool,
    /// The device has no swapchain, so it probably runs compute kernels, which are much shorter than render passes.
    pub is_headless: bool,
}

/// A source of counters, on one device.
pub(crate) trait CounterSource: Send + Sync {
    fn counters(&self) -> &[Counter];

    /// Returns the names of a small set that takes one counter pass. Those that this device lacks are skipped.
    fn defaults(&self) -> Vec<&str>;

    /// Returns the present name of a counter that users know by an older one.
    fn renamed(&self, _old: &str) -> Option<&str> {
        None
    }

    /// Sorts counters, given by their indices in [`Self::counters`], into counter passes. It is called at most once.
    fn arrange(&self, chosen: &[usize]) -> PassPlan;

    /// # Safety
    /// The device is idle and about to be destroyed, and none of the source's `VendorQueries` is left.
    unsafe fn destroy(&self) {}
}

/// How one source measures the counters that were chosen from it.
#[derive(Default)]
pub(crate) struct PassPlan {
    /// The counter passes that are measured by commands in the program's command buffers.
    pub query_passes: Vec<Box<dyn CounterPass>>,
    pub sampler: Option<Arc<dyn Sampler>>,
    /// The query passes hold this, if they pin the GPU's clocks.
    pub clock_lock: Option<Arc<ClockLock>>,
    /// These say why a chosen counter is in no counter pass.
    pub warnings: Vec<String>,
}

/// Samples the whole device's counters over time, with nothing added to any command buffer.
pub(crate) trait Sampler: Send + Sync {
    /// Returns the counters of each counter pass. The sampler moves on to the next once it has measured a frame.
    fn passes(&self) -> Vec<Columns>;

    /// Returns a guard that keeps the sampler running. Sampling starts soon after the first guard is made. Neither
    /// making nor dropping one waits, since the program's threads do both.
    fn hold(&self) -> SamplingGuard;

    /// Waits, with a timeout, until a guard has taken effect. This is for a device's creation, and for whoever asks
    /// for a capture that may begin at once.
    fn await_start(&self);

    /// Returns whether the samples up to this time of `os::now_ns` have arrived, or never will. This method and the
    /// three below are for the worker.
    fn has_reached(&self, ns: u64) -> bool;

    /// Returns the counters over a pass sample's time, or why there are none.
    fn over(&self, time_ns: Range<u64>) -> Result<Vec<(Arc<str>, Number)>, NoValue>;

    /// Returns the warning about a capture's short samples, if it has any, with the counters that would suit them.
    fn warning_about(&self, short: &ShortSamples) -> Option<String>;

    /// Tells the sampler that [`Self::over`] has been called for every pass sample of the frame whose GPU work took
    /// this time.
    fn frame_is_done(&self, time_ns: Range<u64>);
}

/// Why a [`Sampler`] has no counters for some time.
#[derive(Debug, PartialEq)]
pub(crate) enum NoValue {
    TooShort {
        interval_ns: u64,
    },
    /// Some of the time was not sampled, and this warning says why.
    Gap(&'static str),
}

/// Keeps a [`Sampler`] running for as long as it lives.
pub(crate) type SamplingGuard = Arc<dyn Send + Sync>;
