//! The performance queries of one command buffer.

use std::sync::Arc;

use super::pools::{Lease, Pools};
use crate::counters::clock_lock::Share;
use crate::gpu::{Gpu, VendorQueries};
use crate::model::{Combine, Counter};
use crate::track::{Columns, MISSING, Problem};
use crate::vk::{
    self, PerformanceCounterResultKHR as Value, PerformanceCounterStorageKHR as Storage,
};

/// What the command buffers of one counter pass have in common.
pub struct Layout {
    pub gpu: Arc<Gpu>,
    pub reset: vk::PFN_vkResetQueryPool,
    pub family: u32,
    pub pools: Pools,
    pub storages: Vec<Storage>,
    pub columns: Columns,
}

/// The queries of one recording of a command buffer, with one for each view of each segment.
pub struct Queries {
    layout: Arc<Layout>,
    buffer: vk::CommandBuffer,
    /// The lease is taken for the first segment.
    lease: Option<Lease>,
    /// How many queries each segment has: one for each view.
    views: Vec<u32>,
    /// This is the first query of the latest segment.
    latest: u32,
    _lock: Share,
}

impl Queries {
    pub fn new(layout: Arc<Layout>, buffer: vk::CommandBuffer, lock: Share) -> Self {
        Self { layout, buffer, lease: None, views: Vec::new(), latest: 0, _lock: lock }
    }
}

impl VendorQueries for Queries {
    unsafe fn begin_segment(&mut self, views: u32) -> Result<(), Problem> {
        let lease = match &mut self.lease {
            Some(lease) => lease,
            none => none.insert(self.layout.pools.lease()?),
        };
        self.latest = lease.take(views)?;
        // SAFETY: the command buffer is recording, within the counters' scope. The query is in the pool, and is
        // reset before each submission.
        unsafe {
            (self.layout.gpu.vk.cmd_begin_query)(
                self.buffer,
                lease.pool(),
                self.latest,
                Default::default(),
            )
        };
        self.views.push(views);
        Ok(())
    }

    unsafe fn end_segment(&mut self) {
        if let Some(lease) = &self.lease {
            // SAFETY: the command buffer is recording, and this is the query that the last segment began.
            unsafe { (self.layout.gpu.vk.cmd_end_query)(self.buffer, lease.pool(), self.latest) }
        }
    }

    unsafe fn rewind(&mut self) {
        let Some(lease) = &self.lease else { return };
        for used in lease.used.iter().filter(|used| !used.is_empty()) {
            // SAFETY: the previous execution is complete, so none of these queries is in use.
            unsafe {
                (self.layout.reset)(
                    self.layout.gpu.device,
                    lease.pool(),
                    used.start,
                    used.len() as u32,
                )
            }
        }
    }

    fn read(&mut self, values: &mut [u64]) -> Result<(), Problem> {
        let Some(lease) = &self.lease else { return Ok(()) };
        let Layout { gpu, storages, columns, .. } = &*self.layout;
        let (width, mut results) = (columns.len(), Vec::new());
        for used in lease.used.iter().filter(|used| !used.is_empty()) {
            let mut chunk = vec![Value { uint64: 0 }; used.len() * width];
            // SAFETY: the queries have run, and there is room for each. No flag is allowed but to wait.
            let result = unsafe {
                (gpu.vk.get_query_pool_results)(
                    gpu.device,
                    lease.pool(),
                    used.start,
                    used.len() as u32,
                    size_of_val(&*chunk),
                    chunk.as_mut_ptr().cast(),
                    (width * size_of::<Value>()) as u64,
                    Default::default(),
                )
            };
            result.result().map_err(|_| Problem::CountsNeverArrived)?;
            results.append(&mut chunk);
        }
        let mut rest = &*results;
        for (row, &views) in values.chunks_mut(width).zip(&self.views) {
            let own;
            (own, rest) = rest.split_at(views as usize * width);
            for (column, value) in row.iter_mut().enumerate() {
                let each_view = own[column..].iter().step_by(width);
                let each_view = each_view.map(|&one| widened(one, storages[column]));
                *value = of_all_views(each_view, &columns[column]);
            }
        }
        Ok(())
    }
}

/// Returns the value as a `uint64` if it is unsigned, and otherwise as the bits of a `float64`.
fn widened(value: Value, storage: Storage) -> u64 {
    // SAFETY: the storage names the field, and any bits are a number.
    unsafe {
        match storage {
            Storage::UINT32 => value.uint32.into(),
            Storage::UINT64 => value.uint64,
            Storage::INT32 => f64::from(value.int32).to_bits(),
            Storage::INT64 => (value.int64 as f64).to_bits(),
            Storage::FLOAT32 => f64::from(value.float32).to_bits(),
            Storage::FLOAT64 => value.float64.to_bits(),
            _ => MISSING,
        }
    }
}

/// Combines the results of a segment's views. A driver spreads a count among the views as it likes, so counts are
/// added. How it spreads a ratio can't be known, so that is missing if there are several views.
fn of_all_views(each_view: impl Iterator<Item = u64>, counter: &Counter) -> u64 {
    let add = |sum: u64, one: u64| match counter.combine() {
        Combine::Sum if counter.is_float() => (f64::from_bits(sum) + f64::from_bits(one)).to_bits(),
        Combine::Sum => sum.saturating_add(one),
        _ => MISSING,
    };
    each_view.reduce(add).unwrap_or(MISSING)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_views_counts_add_up_and_their_ratios_are_left_out() {
        let counter = |combine| Counter::new("test", "", "", "", combine);
        let floats = || [1.5, 2.0].map(f64::to_bits).into_iter();
        assert_eq!(of_all_views([3, 0, 4].into_iter(), &counter(Combine::Sum)), 7);
        assert_eq!(f64::from_bits(of_all_views(floats(), &counter(Combine::Sum).float())), 3.5);
        let share = counter(Combine::ByTime).float();
        assert_eq!(of_all_views(floats(), &share), MISSING);
        assert_eq!(f64::from_bits(of_all_views(floats().take(1), &share)), 1.5);
    }
}
