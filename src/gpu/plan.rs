//! Adds our command buffers to a submission, inside the program's own batches, so that whatever
//! tells the program that its work is done covers ours too.
//!
//! At most, a timed batch runs our resets, the begin timestamp, the program's buffers, the end
//! timestamp and our copies. Nothing is added if the host resets and reads the queries, and the buffers
//! have their own begin and end timestamps.

use std::sync::Arc;

use super::ops::{Op, Queries, Source};
use super::readback::Part;
use super::submit_resources::SubmitResources;
use super::{Gpu, Recording, ResultPath};
use crate::track::SUBMIT_STAMPS;
use crate::vk;

/// One of the program's batches: the recording of each buffer in it.
pub type Batch = Vec<Option<Arc<Recording>>>;

/// A command buffer of a batch as it is to be submitted.
#[derive(Clone, Copy)]
pub enum Entry {
    /// The program's buffer at this index of its batch.
    Program(usize),
    Ours(vk::CommandBuffer),
}

/// Where a buffer of ours may go. A batch is split into groups, in which no buffer runs twice.
#[derive(Clone, Copy, PartialEq)]
enum Gap {
    Before,
    Between,
    After,
}

/// Lays out one batch. `helper` gets each gap and the group that ends there, and returns the buffer to
/// insert, if any. Its outer `None` is a failure.
fn plan_batch(
    batch: &Batch,
    mut helper: impl FnMut(Gap, &[Option<Arc<Recording>>]) -> Option<Option<vk::CommandBuffer>>,
) -> Option<Vec<Entry>> {
    let mut entries = Vec::with_capacity(batch.len() * 2 + 2);
    let mut start = 0;
    while start < batch.len() {
        let runs_again = |index: usize| {
            let is_same = |earlier: &Arc<Recording>| {
                batch[index].as_ref().is_some_and(|this| Arc::ptr_eq(this, earlier))
            };
            batch[index].as_ref().is_some_and(|this| this.repeatable)
                && batch[start..index].iter().flatten().any(is_same)
        };
        let end = (start + 1..batch.len()).find(|&index| runs_again(index)).unwrap_or(batch.len());
        let group = &batch[start..end];
        // All resets come first, because later they could fall inside a suspended pass or add to a
        // label's time.
        entries.extend(
            group.iter().flatten().filter_map(|recording| recording.resetter).map(Entry::Ours),
        );
        if start == 0 {
            entries.extend(helper(Gap::Before, &[])?.map(Entry::Ours));
        }
        entries.extend((start..end).map(Entry::Program));
        entries.extend(
            helper(if end == batch.len() { Gap::After } else { Gap::Between }, group)?
                .map(Entry::Ours),
        );
        start = end;
    }
    Some(entries)
}

/// Plans a submission that is not timed. It still needs resets, because reusable buffers write their
/// queries whether or not anyone reads them.
pub(super) fn untimed(batches: &[Batch]) -> Option<Vec<Vec<Entry>>> {
    let has_resetter =
        batches.iter().flatten().flatten().any(|recording| recording.resetter.is_some());
    has_resetter
        .then(|| batches.iter().map(|batch| plan_batch(batch, |_, _| Some(None))).collect())?
}

pub(super) fn adds_any(batches: &[Vec<Entry>]) -> bool {
    batches.iter().flatten().any(|entry| matches!(entry, Entry::Ours(_)))
}

/// Returns the timestamps inside the program's buffers that come before and after all of a submission's work.
fn embedded_bounds(batches: &[Batch]) -> [Option<Queries>; 2] {
    let ends = [batches.iter().flatten().next(), batches.iter().flatten().next_back()];
    [0, 1].map(|edge| ends[edge]?.as_ref()?.bounds[edge])
}

/// Handles the usual case on a GPU, in which the host reads every value from the program's own buffers, and nothing is
/// added to the submission. Returns the values' locations and their number.
#[inline]
pub(super) fn timed_as_it_is(batches: &[Batch]) -> Option<(Vec<Part>, usize)> {
    let [begin, end] = embedded_bounds(batches);
    begin.and(end)?;
    let mut parts = Vec::with_capacity(2);
    let mut value_count = SUBMIT_STAMPS;
    for recording in batches.iter().flatten().flatten() {
        if recording.path != ResultPath::Host || recording.slots.vendor_queries.is_some() {
            return None;
        }
        for &source in &recording.slots.sources {
            let Source::Queries(range) = source else {
                return None;
            };
            parts.push(Part::Queries(range, 1, value_count));
            value_count += range.count as usize;
        }
    }
    // The bounds are the first and the last of these values, so they need no calls of their own.
    parts.push(Part::Bounds);
    Some((parts, value_count))
}

/// Plans a timed submission. It also adds the values' locations to `parts`, and their number to
/// `value_count`.
///
/// # Safety
/// `resources` are not in flight, and no other thread uses `pool`.
pub(super) unsafe fn timed(
    gpu: &Gpu,
    path: ResultPath,
    pool: vk::CommandPool,
    resources: &mut SubmitResources,
    batches: &[Batch],
    parts: &mut Vec<Part>,
    value_count: &mut usize,
) -> Option<Vec<Vec<Entry>>> {
    let first = batches.iter().position(|batch| !batch.is_empty());
    let last = batches.iter().rposition(|batch| !batch.is_empty());
    let embedded = embedded_bounds(batches);
    let mut ops = Vec::new();
    let mut helper = |batch: usize, gap: Gap, group: &[Option<Arc<Recording>>]| {
        let collect = |resources: &mut SubmitResources,
                       path,
                       source: Source,
                       at: &mut usize,
                       ops: &mut Vec<Op>,
                       parts: &mut Vec<Part>| match (path, source) {
            (ResultPath::Host, Source::Queries(range) | Source::Statistics(range, _)) => {
                parts.push(Part::Queries(range, source.width(), *at));
                *at += source.count() as usize;
                Some(())
            }
            _ => resources.copy_out(gpu, source, at, ops, parts),
        };
        let edge = [(Gap::Before, first), (Gap::After, last)]
            .iter()
            .position(|&edge| edge == (gap, Some(batch)));
        if let Some(edge) = edge.filter(|&edge| embedded[edge].is_none()) {
            match path {
                ResultPath::Commands => ops.push(Op::Reset(resources.stamp(edge))),
                // SAFETY: the resources are not in flight, so no pending command uses this query.
                ResultPath::Host => unsafe { gpu.reset_from_host(resources.stamp(edge)) },
            }
            ops.push(Op::Stamp(resources.stamp(edge)));
        }
        // Copying waits for the GPU, so even the begin timestamp is copied only at the end.
        for (mut at, own) in embedded.into_iter().enumerate().filter(|_| edge == Some(1)) {
            collect(
                resources,
                path,
                Source::Queries(own.unwrap_or(resources.stamp(at))),
                &mut at,
                &mut ops,
                parts,
            )?;
        }
        for recording in group.iter().flatten() {
            for &source in &recording.slots.sources {
                collect(resources, recording.path, source, value_count, &mut ops, parts)?;
            }
            if let Some(vendor_queries) = &recording.slots.vendor_queries {
                parts.push(Part::VendorQueries(vendor_queries.clone(), *value_count));
                *value_count += vendor_queries.value_count;
            }
        }
        if matches!(ops.last(), Some(Op::Copy(..))) {
            ops.push(Op::HostBarrier);
        }
        if ops.is_empty() {
            return Some(None);
        }
        // SAFETY: the resources are not in flight, and no other thread uses `pool`.
        unsafe { resources.helper(gpu, pool, &mut ops) }.map(Some)
    };
    batches
        .iter()
        .enumerate()
        .map(|(index, batch)| plan_batch(batch, |gap, group| helper(index, gap, group)))
        .collect()
}
