//! Counters that are measured by commands in the program's own buffers.

use std::sync::Arc;

use parking_lot::Mutex;

use super::pages::{ChunkAllocator, Lease};
use super::{DriverCommandBuffer, Gpu};
use crate::track::{Columns, Problem};
use crate::vk;

/// A set of counters that can be measured together.
pub trait CounterPass: Send + Sync {
    fn columns(&self) -> &Columns;

    /// Returns whether it can measure a frame that a GPU vendor's tool traces.
    fn shares_hardware(&self) -> bool {
        false
    }

    /// Runs before the program's `vkBeginCommandBuffer`. The guard is held until after [`Self::start`],
    /// which is called only if this succeeds.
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
    /// The buffer has just been begun, and no other thread uses it or its pool.
    unsafe fn start(
        &self,
        target: &DriverCommandBuffer,
        usage: vk::CommandBufferUsageFlags,
    ) -> Result<BufferCounters, Problem>;
}

/// Whatever a counter pass must hold while a command buffer is begun.
pub type BeginGuard = Box<dyn Send>;

/// Where a segment may lie. None is open across `vkCmdExecuteCommands` or a suspended pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueryScope {
    /// A segment lies within one subpass or outside any, as Vulkan's queries must. So no segment covers
    /// a render pass's loads and stores.
    Subpass,
    /// A segment may also span the begin and end of a render pass.
    Anywhere,
    OutsidePasses,
}

/// The queries of one recording, for a counter source that reads its results back itself. The buffer is
/// a primary that can't be pending twice.
///
/// It is dropped once the buffer can't run again and is not pending, perhaps in mid-segment.
pub trait VendorQueries: Send + Sync {
    /// Begins a segment. `views` is above 1 only in a multiview render pass.
    ///
    /// # Safety
    /// The buffer is recording, at a place that the source's [`QueryScope`] allows.
    unsafe fn begin_segment(&mut self, views: u32) -> Result<(), Problem>;

    /// # Safety
    /// The buffer is recording, and has a segment open within its [`QueryScope`].
    unsafe fn end_segment(&mut self);

    /// Runs before `vkEndCommandBuffer`, unless a render pass may be suspended there.
    ///
    /// # Safety
    /// The buffer is recording, outside any render pass.
    unsafe fn finish(&mut self) {}

    /// Runs before each submission, whether or not its results will be read.
    ///
    /// # Safety
    /// The previous execution is complete.
    unsafe fn rewind(&mut self);

    /// Fills in a row of columns for each segment, once an execution is complete. A value that it
    /// leaves unchanged counts as missing. It never waits, because the program's thread may be the
    /// caller.
    fn read(&mut self, values: &mut [u64]) -> Result<(), Problem>;
}

/// The vendor queries of a finished recording, shared with the execution that is being read back.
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
    /// The buffer's previous execution is complete.
    pub unsafe fn rewind(&self) {
        // SAFETY: the buffer's previous execution is complete.
        self.vendor_queries
            .lock()
            .iter_mut()
            .for_each(|vendor_queries| unsafe { vendor_queries.rewind() });
    }

    /// Reads the counts, and drops the queries of a buffer that can't run again. The program may keep
    /// such a buffer for long, and vendor queries can pin the GPU's clocks.
    ///
    /// Returns `None` if the counts are not there yet and `may_retry` holds.
    pub fn read(&self, values: &mut [u64], may_retry: bool) -> Option<Result<(), Problem>> {
        let mut vendor_queries = self.vendor_queries.lock();
        let read = vendor_queries
            .as_mut()
            .map_or(Ok(()), |vendor_queries| vendor_queries.read(&mut values[..self.value_count]));
        if may_retry && read == Err(Problem::CountsNeverArrived) {
            return None;
        }
        vendor_queries.take_if(|_| self.runs_once);
        Some(read)
    }
}

/// How one buffer is counted as it is recorded.
pub struct BufferCounters {
    pub(super) columns: Columns,
    pub(super) query_scope: QueryScope,
    pub(super) backend: CounterBackend,
}

pub(super) enum CounterBackend {
    /// Pipeline statistics, which are read back in the same ways as timestamps.
    Statistics(Statistics, Lease<vk::QueryPool>),
    VendorQueries(Box<dyn VendorQueries>),
}

/// An allocator of pipeline statistics queries that all count the same statistics.
#[derive(Clone)]
pub struct Statistics(pub(super) Arc<ChunkAllocator<vk::QueryPool>>);

impl BufferCounters {
    /// `columns` has one counter for each bit of the statistics, lowest bit first.
    pub fn of_statistics(columns: Columns, statistics: Statistics) -> Self {
        Self {
            columns,
            query_scope: QueryScope::Subpass,
            backend: CounterBackend::Statistics(statistics, Lease::default()),
        }
    }

    pub fn of_vendor_queries(
        columns: Columns,
        query_scope: QueryScope,
        vendor_queries: Box<dyn VendorQueries>,
    ) -> Self {
        Self { columns, query_scope, backend: CounterBackend::VendorQueries(vendor_queries) }
    }
}

impl DriverCommandBuffer {
    /// Checks that the buffer can have the [`VendorQueries`] of a source that counts on `family`.
    pub fn accepts_vendor_queries(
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
    /// Creates an allocator of queries for these statistics. The device must have
    /// `pipelineStatisticsQuery` enabled.
    pub fn statistics(&self, bits: vk::QueryPipelineStatisticFlags) -> Statistics {
        let allocator = Arc::new(ChunkAllocator::of(bits));
        self.statistics.lock().push(allocator.clone());
        Statistics(allocator)
    }
}
