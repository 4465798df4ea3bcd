//! What is kept of a command buffer once it is recorded.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::counter_pass::SharedVendorQueries;
use super::ops::{Queries, Source};
use super::pages::{Lease, ResultPage};
use super::{Readback, ResultPath};
use crate::track::{CommandLog, Event};
use crate::vk;

/// The queries that a command buffer writes, its secondaries' included.
#[derive(Default)]
pub(super) struct Slots {
    /// To be reset before each execution.
    pub resets: Vec<Queries>,
    /// Where the values that its notes name are afterwards, in order.
    pub sources: Vec<Source>,
    pub queries: Lease<vk::QueryPool>,
    pub statistics: Lease<vk::QueryPool>,
    pub saved: Lease<ResultPage>,
    /// Its values come after those of the sources.
    pub vendor_queries: Option<Arc<SharedVendorQueries>>,
    /// Keeps their queries from being lent again.
    pub secondaries: Vec<Arc<Recording>>,
}

impl Slots {
    /// The timestamps that come before and after all of the buffer's work, where it has such.
    pub fn bounds(&self, log: &CommandLog) -> [Option<Queries>; 2] {
        let is_edge = |event: &&Event| {
            matches!(
                event,
                Event::OpenLabel { .. }
                    | Event::CloseLabel
                    | Event::OpenPass(_)
                    | Event::OpenRun(_)
                    | Event::ClosePass
            )
        };
        let mut events = log.events.iter().filter(|event| !is_edge(event));
        let first = match (events.clone().next(), self.sources.first()) {
            (Some(Event::Stamp(_)), Some(&Source::Queries(range))) => {
                Some(Queries { count: 1, ..range })
            }
            _ => None,
        };
        let last = match (events.next_back(), self.sources.last()) {
            (Some(Event::Stamp(_)), Some(&Source::Queries(range))) => {
                Some(Queries { first: range.first + range.count - 1, count: 1, ..range })
            }
            _ => None,
        };
        [first, last]
    }

    /// One timestamp, with a query for each view. Only the first is read: the others may hold 0, and
    /// validation can take them for unwritten (08752).
    #[inline]
    pub fn add(&mut self, written: Queries) {
        written.append_to(&mut self.resets);
        let written = Queries { count: 1, ..written };
        let absorbed = match self.sources.last_mut() {
            Some(Source::Queries(last)) => last.try_extend(&written),
            _ => false,
        };
        if !absorbed {
            self.sources.push(Source::Queries(written));
        }
    }
}

/// Whether a render pass is suspended, in which case nothing of ours may be recorded (06015).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Suspension {
    No,
    Yes,
    /// Nothing has been recorded yet that shows it.
    Maybe,
}

/// Shared by the buffer and its executions in flight, so the last of them frees its queries.
pub struct Recording {
    pub log: Arc<CommandLog>,
    pub(super) slots: Slots,
    pub(super) path: ResultPath,
    /// Its own first and last timestamps, where they can stand for its submission's.
    pub(super) bounds: [Option<Queries>; 2],
    pub(super) runs_once: bool,
    /// A buffer of ours that resets the queries, and is submitted before this one.
    pub(super) resetter: Option<vk::CommandBuffer>,
    /// It may run again before an execution is read back, and begins with a command before which
    /// ours are legal.
    pub(super) repeatable: bool,
    pub(super) starts: Suspension,
    pub(super) ends: Suspension,
    pub(super) latest: Mutex<Option<Latest>>,
}

/// A buffer's latest execution, if that was timed.
pub(super) struct Latest {
    pub queue: vk::Queue,
    pub path: ResultPath,
    pub readback: Weak<Readback>,
}

impl Recording {
    /// For the buffer's next recording, which is likely to be as large.
    pub(super) fn into_empty_log(self: Arc<Self>) -> CommandLog {
        let log = Arc::try_unwrap(self).map_or_else(|shared| shared.log.clone(), |alone| alone.log);
        Arc::try_unwrap(log)
            .map_or_else(|shared| CommandLog::with_room_for(&shared), CommandLog::cleared)
    }

    /// Such a buffer can't tell whether a pass is suspended, so its labels need others' timestamps.
    pub(super) fn holds_only_labels(&self) -> bool {
        let is_label = |event: &Event| matches!(event, Event::OpenLabel { .. } | Event::CloseLabel);
        !self.log.events.is_empty() && self.log.events.iter().all(is_label)
    }

    /// Whether a submission of this buffer needs our help even when nothing is captured.
    #[inline]
    pub fn has_queries(&self) -> bool {
        !self.slots.resets.is_empty()
            || !self.slots.sources.is_empty()
            || self.slots.vendor_queries.is_some()
    }
}
