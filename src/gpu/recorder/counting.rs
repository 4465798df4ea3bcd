//! The state of a command buffer that measures counters.

use crate::gpu::counter_pass::{BufferCounters, CounterBackend};
use crate::gpu::ops::Queries;
use crate::model::Combine;
use crate::track::Problem;

/// Whether the program has a pipeline statistics query of its own active. In a secondary, `Active`
/// also means that its primary may have one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AppQuery {
    Active,
    Inactive,
}

/// The counters of one command buffer, and the segments that have measured them so far.
pub(super) struct Counting {
    pub(super) counters: BufferCounters,
    pub(super) segment: Segment,
    pub(super) app_query: AppQuery,
    /// Why no further segment may begin.
    pub(super) stopped: Option<Problem>,
    /// Some counter is weighted by time, so each segment lies between two timestamps.
    pub(super) is_timed: bool,
    /// How many rows of counts one execution yields.
    pub(super) rows: u32,
    pub(super) resets: Vec<Queries>,
    pub(super) reads: Vec<Queries>,
}

/// The state of the current segment.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Segment {
    Closed,
    /// The segment is open. It has a query of ours, unless the vendor's backend measures it.
    Open(Option<Queries>),
    /// Work has gone uncounted since the last edge, so counting is useless until the next edge.
    Gap,
}

impl Counting {
    pub fn new(counters: BufferCounters, app_query: AppQuery) -> Box<Self> {
        let is_timed = counters
            .columns
            .iter()
            .any(|it| it.combine() == Combine::ByTime || it.is_fraction_of_time);
        Box::new(Self {
            counters,
            segment: Segment::Closed,
            app_query,
            stopped: None,
            is_timed,
            rows: 0,
            resets: Vec::new(),
            reads: Vec::new(),
        })
    }

    pub fn is_statistics(&self) -> bool {
        matches!(self.counters.backend, CounterBackend::Statistics(..))
    }
}
