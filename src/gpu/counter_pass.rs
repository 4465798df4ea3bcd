//! Counters that are measured by commands in the program's own buffers.

use std::sync::Arc;

use parking_lot::Mutex;

use super::pages::{ChunkAllocator, Lease};
use super::{DriverCommandBuffer, Gpu};
use crate::track::{Columns, Problem};
use crate::vk;

/// One pass: counters that can be measured together.
pub trait CounterPass: Send + Sync {
    fn columns(&self) -> &Columns;

    /// Whether it can measure a frame that a GPU vendor's tool traces.
    fn shares_hardware(&self) -> bool {
        false
    }

    /// Comes before the program's `vkBeginCommandBuffer`. What it gives is kept until after
    /// [`Self::start`], which follows only if this succeeds.
    fn begin_guard(
        &self,
        _target: &DriverCommandBuffer,
        _usage: vk::CommandBufferUsageFlags,
    ) -> Result<Option<BeginGuard>, Problem> {
        Ok(None)
    }

    /// Follows the program's `vkBeginCommandBuffer`. Nothing has been recorded yet.
    ///
    /// # Safety
    /// The caller is inside that hook.
    unsafe fn start(
        &self,
        target: &DriverCommandBuffer,
        usage: vk::CommandBufferUsageFlags,
    ) -> Result<BufferCounters, Problem>;
}

pub type BeginGuard = Box<dyn Send>;

/// Where a segment may lie. None is open across `vkCmdExecuteCommands` or a suspended pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueryScope {
    /// Within one subpass, or outside any, as Vulkan's queries must. A pass's loads and stores lie
    /// in no segment.
    Subpass,
    /// Across the begin and end of a pass too.
    Anywhere,
    OutsidePasses,
}

/// The counters of one recording of a primary buffer that can't be pending twice, where a source
/// reads them back by itself.
///
/// It is dropped once the buffer can't run again and is not pending, perhaps in mid-segment.
pub trait VendorQueries: Send + Sync {
    /// In a multiview pass there are several `views`.
    ///
    /// # Safety
    /// The buffer is recording, at a place within the tape's [`QueryScope`]. So too for the next two.
    unsafe fn begin_segment(&mut self, views: u32) -> Result<(), Problem>;

    /// # Safety
    /// See [`Self::begin_segment`].
    unsafe fn end_segment(&mut self);

    /// Comes before `vkEndCommandBuffer`, unless a pass may be suspended there.
    ///
    /// # Safety
    /// See [`Self::begin_segment`].
    unsafe fn finish(&mut self) {}

    /// Comes before each submission, whether or not that is read.
    ///
    /// # Safety
    /// The previous execution is complete.
    unsafe fn rewind(&mut self);

    /// Fills in a row of columns for each segment, once an execution is complete. What it leaves
    /// alone is missing. Never waits, as the program's thread may be the caller.
    fn read(&mut self, values: &mut [u64]) -> Result<(), Problem>;
}

/// A finished tape, which its recording shares with an execution that is on its way back.
pub(super) struct SharedVendorQueries {
    vendor_queries: Mutex<Option<Box<dyn VendorQueries>>>,
    runs_once: bool,
    pub value_count: usize,
}

impl SharedVendorQueries {
    pub fn new(
        vendor_queries: Box<dyn VendorQueries>,
        usage: vk::CommandBufferUsageFlags,
        value_count: usize,
    ) -> Arc<Self> {
        let runs_once = usage.contains(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        Arc::new(Self { vendor_queries: Mutex::new(Some(vendor_queries)), runs_once, value_count })
    }

    /// # Safety
    /// As [`VendorQueries::rewind`].
    pub unsafe fn rewind(&self) {
        // SAFETY: passed on to the caller.
        self.vendor_queries
            .lock()
            .iter_mut()
            .for_each(|vendor_queries| unsafe { vendor_queries.rewind() });
    }

    /// A buffer may lie unused for long, and what a tape holds can pin the GPU's clocks. So one that
    /// can't run again is dropped here.
    pub fn read(&self, values: &mut [u64]) -> Result<(), Problem> {
        let mut vendor_queries = self.vendor_queries.lock();
        let read = vendor_queries
            .as_mut()
            .map_or(Ok(()), |vendor_queries| vendor_queries.read(&mut values[..self.value_count]));
        vendor_queries.take_if(|_| self.runs_once);
        read
    }
}

/// How one buffer is counted as it is recorded.
pub struct BufferCounters {
    pub(super) columns: Columns,
    pub(super) query_scope: QueryScope,
    pub(super) backend: CounterBackend,
}

pub(super) enum CounterBackend {
    /// They come back by the same ways as timestamps.
    Statistics(Statistics, Lease<vk::QueryPool>),
    VendorQueries(Box<dyn VendorQueries>),
}

/// A supply of pipeline statistics queries.
#[derive(Clone)]
pub struct Statistics(pub(super) Arc<ChunkAllocator<vk::QueryPool>>);

impl BufferCounters {
    /// `columns` go with the supply's bits, lowest first.
    pub fn of_statistics(columns: Columns, statistics: Statistics) -> Self {
        Self {
            columns,
            query_scope: QueryScope::Subpass,
            backend: CounterBackend::Statistics(statistics, Lease::default()),
        }
    }

    pub fn on_tape(
        columns: Columns,
        query_scope: QueryScope,
        vendor_queries: Box<dyn VendorQueries>,
    ) -> Self {
        Self { columns, query_scope, backend: CounterBackend::VendorQueries(vendor_queries) }
    }
}

impl DriverCommandBuffer {
    /// Whether it can have a [`VendorQueries`] of a source that counts on this family.
    pub fn takes_tape(
        &self,
        family: u32,
        usage: vk::CommandBufferUsageFlags,
    ) -> Result<(), Problem> {
        if self.family.index != family {
            Err(Problem::NoCountersOnQueue)
        } else if self.is_secondary || usage.contains(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE)
        {
            Err(Problem::NoCountersInBuffer)
        } else {
            Ok(())
        }
    }
}

impl Gpu {
    /// The device must have `pipelineStatisticsQuery` on.
    pub fn statistics(&self, bits: vk::QueryPipelineStatisticFlags) -> Statistics {
        let allocator = Arc::new(ChunkAllocator::of(bits));
        self.statistics.lock().push(allocator.clone());
        Statistics(allocator)
    }
}
