//! The performance queries of one command buffer.

use std::ptr::null;
use std::sync::Arc;

use super::lock::Share;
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
    pub capacity: u32,
    pub indices: Vec<u32>,
    pub storages: Vec<Storage>,
    pub columns: Columns,
}

/// The query pool of one recording of a command buffer, with a query for each view of each segment.
pub struct Queries {
    layout: Arc<Layout>,
    buffer: vk::CommandBuffer,
    /// The pool is created for the first segment.
    pool: Option<vk::QueryPool>,
    /// How many queries each segment has: one for each view.
    views: Vec<u32>,
    used: u32,
    /// This is released after the pool is destroyed, which leaves the command buffer unable to run.
    _lock: Share,
}

impl Layout {
    fn create_pool(&self) -> vk::Fallible<vk::QueryPool> {
        let mut counters = vk::QueryPoolPerformanceCreateInfoKHR::default()
            .queue_family_index(self.family)
            .counter_indices(&self.indices);
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::PERFORMANCE_QUERY_KHR)
            .query_count(self.capacity)
            .push_next(&mut counters);
        // SAFETY: the device is live, and has the feature.
        vk::make(|out| unsafe {
            (self.gpu.vk.create_query_pool)(self.gpu.device, &info, null(), out)
        })
    }
}

impl Queries {
    pub fn new(layout: Arc<Layout>, buffer: vk::CommandBuffer, lock: Share) -> Self {
        Self { layout, buffer, pool: None, views: Vec::new(), used: 0, _lock: lock }
    }
}

impl VendorQueries for Queries {
    unsafe fn begin_segment(&mut self, views: u32) -> Result<(), Problem> {
        if self.used + views > self.layout.capacity {
            return Err(Problem::TooManyQueries);
        }
        self.pool = self.pool.or_else(|| self.layout.create_pool().ok());
        let pool = self.pool.ok_or(Problem::OutOfResources)?;
        // SAFETY: the command buffer is recording, within the counters' scope. The query is in the pool, and is
        // reset before each submission.
        unsafe {
            (self.layout.gpu.vk.cmd_begin_query)(self.buffer, pool, self.used, Default::default())
        };
        self.views.push(views);
        self.used += views;
        Ok(())
    }

    unsafe fn end_segment(&mut self) {
        if let Some((pool, views)) = self.pool.zip(self.views.last()) {
            // SAFETY: the command buffer is recording, and this is the query that the last segment began.
            unsafe { (self.layout.gpu.vk.cmd_end_query)(self.buffer, pool, self.used - views) }
        }
    }

    unsafe fn rewind(&mut self) {
        if let Some(pool) = self.pool {
            // SAFETY: the previous execution is complete, so none of these queries is in use.
            unsafe { (self.layout.reset)(self.layout.gpu.device, pool, 0, self.used) }
        }
    }

    fn read(&mut self, values: &mut [u64]) -> Result<(), Problem> {
        let Some(pool) = self.pool else { return Ok(()) };
        let Layout { gpu, storages, columns, .. } = &*self.layout;
        let width = columns.len();
        let mut results = vec![Value { uint64: 0 }; self.used as usize * width];
        // SAFETY: the queries have run, and there is room for each. No flag is allowed but to wait.
        let result = unsafe {
            (gpu.vk.get_query_pool_results)(
                gpu.device,
                pool,
                0,
                self.used,
                size_of_val(&*results),
                results.as_mut_ptr().cast(),
                (width * size_of::<Value>()) as u64,
                Default::default(),
            )
        };
        result.result().map_err(|_| Problem::CountsNeverArrived)?;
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

impl Drop for Queries {
    fn drop(&mut self) {
        if let Some(pool) = self.pool {
            // SAFETY: `VendorQueries` are dropped only once their command buffer is not pending.
            unsafe { (self.layout.gpu.vk.destroy_query_pool)(self.layout.gpu.device, pool, null()) }
        }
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
