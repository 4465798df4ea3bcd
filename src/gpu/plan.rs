//! Adds our command buffers to a submission, inside the program's own batches, so that whatever
//! tells the program that its work is done covers ours too.
//!
//! A timed batch runs as: resets, begin stamp, the program's buffers, end stamp and copies.

use std::sync::Arc;

use super::kit::Kit;
use super::ops::{Op, Source};
use super::readback::Part;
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
        let stretch = &batch[start..end];
        // All resets come first: later there may be a suspended pass, and a label to distort.
        entries.extend(
            stretch.iter().flatten().filter_map(|recording| recording.resetter).map(Entry::Ours),
        );
        if start == 0 {
            entries.extend(helper(Gap::Before, &[])?.map(Entry::Ours));
        }
        entries.extend((start..end).map(Entry::Program));
        entries.extend(
            helper(if end == batch.len() { Gap::After } else { Gap::Between }, stretch)?
                .map(Entry::Ours),
        );
        start = end;
    }
    Some(entries)
}

/// Only resets: buffers that can be resubmitted write their queries whether or not anyone looks.
pub(super) fn untimed(batches: &[Batch]) -> Vec<Vec<Entry>> {
    batches.iter().map(|batch| plan_batch(batch, |_, _| Some(None)).unwrap_or_default()).collect()
}

/// Also fills in where the values will be, and counts them.
///
/// # Safety
/// As [`Kit::helper`].
pub(super) unsafe fn timed(
    gpu: &Gpu,
    path: ResultPath,
    pool: vk::CommandPool,
    kit: &mut Kit,
    batches: &[Batch],
    parts: &mut Vec<Part>,
    value_count: &mut usize,
) -> Option<Vec<Vec<Entry>>> {
    let first = batches.iter().position(|batch| !batch.is_empty());
    let last = batches.iter().rposition(|batch| !batch.is_empty());
    let mut ops = Vec::new();
    let mut helper = |batch: usize, gap: Gap, stretch: &[Option<Arc<Recording>>]| {
        let mut collect =
            |kit: &mut Kit, source, at: &mut usize, ops: &mut Vec<Op>| match (path, source) {
                (ResultPath::Host, Source::Queries(run)) => {
                    parts.push(Part::Queries(run, *at));
                    *at += run.count as usize;
                    Some(())
                }
                _ => kit.copy_out(gpu, source, at, ops, parts),
            };
        if gap == Gap::Before && Some(batch) == first {
            match path {
                ResultPath::Commands => ops.push(Op::Reset(kit.stamps)),
                // SAFETY: the kit is free.
                ResultPath::Host => unsafe { gpu.reset_from_host(kit.stamps) },
            }
            ops.push(kit.begin_stamp());
        }
        if gap == Gap::After && Some(batch) == last {
            ops.push(kit.end_stamp());
            collect(kit, Source::Queries(kit.stamps), &mut 0, &mut ops)?;
        }
        for &source in stretch.iter().flatten().flat_map(|recording| &recording.slots.sources) {
            collect(kit, source, value_count, &mut ops)?;
        }
        if matches!(ops.last(), Some(Op::Copy(..))) {
            ops.push(Op::HostBarrier);
        }
        if ops.is_empty() {
            return Some(None);
        }
        // SAFETY: passed on to the caller.
        unsafe { kit.helper(gpu, pool, &mut ops) }.map(Some)
    };
    batches
        .iter()
        .enumerate()
        .map(|(index, batch)| plan_batch(batch, |gap, stretch| helper(index, gap, stretch)))
        .collect()
}
