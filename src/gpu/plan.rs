//! Adds our command buffers to a submission, inside the program's own batches, so that whatever
//! tells the program that its work is done covers ours too.
//!
//! At most, a timed batch runs as: resets, begin stamp, the program's buffers, end stamp and copies.
//! Where the host resets and reads, and the buffers bring their own stamps, nothing is added.

use std::sync::Arc;

use super::ops::{Op, Source};
use super::readback::Part;
use super::submit_resources::SubmitResources;
use super::{Gpu, Recording, ResultPath};
use crate::vk;

/// One of the program's batches: the recording of each buffer in it.
pub type Batch = Vec<Option<Arc<Recording>>>;

/// A command buffer of a batch as it is to be submitted.
#[derive(Clone, Copy)]
pub enum Entry {
    /// This one of the program's.
    Program(usize),
    Ours(vk::CommandBuffer),
}

/// Where a buffer of ours may go, beside a stretch of the program's in which none runs twice.
#[derive(Clone, Copy, PartialEq)]
enum Gap {
    Before,
    Between,
    After,
}

/// `helper` is asked about each gap, with the stretch that ends there. It fails with `None`.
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
        // All resets come first: later there may be a suspended pass, and a label to distort.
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

/// Only resets: buffers that can be resubmitted write their queries whether or not anyone looks.
pub(super) fn untimed(batches: &[Batch]) -> Option<Vec<Vec<Entry>>> {
    let has_resetter =
        batches.iter().flatten().flatten().any(|recording| recording.resetter.is_some());
    has_resetter
        .then(|| batches.iter().map(|batch| plan_batch(batch, |_, _| Some(None))).collect())?
}

pub(super) fn adds_any(batches: &[Vec<Entry>]) -> bool {
    batches.iter().flatten().any(|entry| matches!(entry, Entry::Ours(_)))
}

/// Also fills in where the values will be, and counts them.
///
/// # Safety
/// As [`SubmitResources::helper`].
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
    let ends = [
        first.and_then(|batch| batches[batch].first()),
        last.and_then(|batch| batches[batch].last()),
    ];
    let embedded = [0, 1].map(|edge| ends[edge]?.as_ref()?.bounds[edge]);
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
                // SAFETY: the kit is free.
                ResultPath::Host => unsafe { gpu.reset_from_host(resources.stamp(edge)) },
            }
            ops.push(Op::Stamp(resources.stamp(edge)));
        }
        // Copying waits for the GPU, so even the begin is copied only at the end.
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
        // SAFETY: passed on to the caller.
        unsafe { resources.helper(gpu, pool, &mut ops) }.map(Some)
    };
    batches
        .iter()
        .enumerate()
        .map(|(index, batch)| plan_batch(batch, |gap, group| helper(index, gap, group)))
        .collect()
}
