//! The interfaces that a source of counters implements.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Number;

use crate::config::Settings;
use crate::gpu::{CounterPass, Gpu, Physical, Request};
use crate::model::{Counter, Unavailable};
use crate::track::Columns;
use crate::vk;

/// The remedy when one source is unavailable and the others may still work.
pub(super) const USE_OTHERS: &str = "use the counters that `vkshutter counters` lists";

/// Adds what the source needs to the request for a device, or says why it can't work there.
pub(super) type Prepare = fn(&DeviceSetup, &mut Request) -> Result<Open, SourceError>;
/// Called, if at all, once the device is made.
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
