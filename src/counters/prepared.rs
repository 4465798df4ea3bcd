//! Lists the sources, and lets each add what it needs to a device before that is created.

use super::source::{DeviceSetup, Open, Prepare, SourceError};
use super::{cupti, gpa, performance, statistics};
use crate::gpu::Request;
use crate::model::Unavailable;

/// The sources, with the best first, since `default` takes its counters from the first that works.
const SOURCES: &[(&str, Prepare)] = &[
    (gpa::SOURCE, gpa::prepare),
    (performance::SOURCE, performance::prepare),
    (cupti::SOURCE, cupti::prepare),
    (statistics::SOURCE, statistics::prepare),
];

/// Holds each source from the request for a device until that device has been created.
pub(crate) struct PreparedSources(pub(super) Vec<(&'static str, Result<Open, SourceError>)>);

impl PreparedSources {
    pub fn new(setup: &DeviceSetup, request: &mut Request) -> Self {
        Self(SOURCES.iter().map(|&(name, prepare)| (name, prepare(setup, request))).collect())
    }

    /// Marks every source as unavailable, for a device that had to be created without our additions.
    pub fn refused() -> Self {
        let why = Unavailable::new(
            "the driver refused the device with what counters need",
            "VK_CAPTURE_LOG=debug shows its error",
        );
        Self(SOURCES.iter().map(|&(name, _)| (name, Err(why.clone().into()))).collect())
    }
}
