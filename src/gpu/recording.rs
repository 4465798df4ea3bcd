//! What is kept of a command buffer once it is recorded.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Readback;
use super::ops::{Queries, Source};
use super::pages::{Lease, ResultPage};
use crate::track::Notes;
use crate::vk;

/// The queries that a command buffer writes, its secondaries' included.
#[derive(Default)]
pub(super) struct Slots {
    /// To be reset before each execution.
    pub resets: Vec<Queries>,
    /// Where the values that its notes name are afterwards, in order.
    pub sources: Vec<Source>,
    pub queries: Lease<vk::QueryPool>,
    pub saved: Lease<ResultPage>,
    /// Keeps their queries from being lent again.
    pub secondaries: Vec<Arc<Recording>>,
}

impl Slots {
    #[inline]
    pub fn add(&mut self, written: Queries) {
        written.append_to(&mut self.resets);
        let absorbed = match self.sources.last_mut() {
            Some(Source::Queries(last)) => last.absorb(&written),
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
    pub notes: Arc<Notes>,
    pub(super) slots: Slots,
    /// A buffer of ours that resets the queries, and is submitted before this one.
    pub(super) resetter: Option<vk::CommandBuffer>,
    /// It may run again before an execution is read back, and begins with a command before which
    /// ours are legal.
    pub(super) repeatable: bool,
    pub(super) starts: Suspension,
    pub(super) ends: Suspension,
    /// The latest timed execution, and its queue.
    pub(super) latest: Mutex<Option<(vk::Queue, Weak<Readback>)>>,
}

impl Recording {
    /// Whether a submission of this buffer needs our help even when nothing is captured.
    #[inline]
    pub fn has_queries(&self) -> bool {
        !self.slots.resets.is_empty() || !self.slots.sources.is_empty()
    }
}
