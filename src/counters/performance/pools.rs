//! Lends the queries of shared pools to command buffers.
//!
//! On RADV a query takes over 2 kB, so a pool for each buffer would cost hundreds of megabytes. A buffer may use only
//! one pool (VUID-vkCmdBeginQuery-queryPool-03226), so it starts in one that still has much room.

use std::ops::Range;
use std::ptr::null;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::gpu::Gpu;
use crate::track::Problem;
use crate::vk;

/// A buffer takes this many queries at a time, which is enough for the views of any multiview pass.
const CHUNK: u32 = 16;

/// The pools of one counter pass.
pub struct Pools {
    gpu: Arc<Gpu>,
    family: u32,
    indices: Vec<u32>,
    /// A buffer starts in a pool that has this many queries free. A pool has twice as many.
    room: u32,
    all: Mutex<Vec<Weak<Pool>>>,
}

/// A pool is destroyed once no buffer has a part of it.
struct Pool {
    gpu: Arc<Gpu>,
    handle: vk::QueryPool,
    /// These are the first queries of the free chunks.
    free: Mutex<Vec<u32>>,
}

/// One buffer's queries, which return to their pool when this is dropped.
pub struct Lease {
    pool: Arc<Pool>,
    /// This is the used part of each chunk.
    pub used: Vec<Range<u32>>,
}

impl Pools {
    pub fn new(gpu: Arc<Gpu>, family: u32, indices: Vec<u32>, room: u32) -> Self {
        Self { gpu, family, indices, room, all: Mutex::default() }
    }

    pub fn lease(&self) -> Result<Lease, Problem> {
        let mut all = self.all.lock();
        all.retain(|pool| pool.strong_count() > 0);
        let has_room = |pool: &Arc<Pool>| pool.free.lock().len() as u32 * CHUNK >= self.room;
        let pool = match all.iter().filter_map(Weak::upgrade).find(has_room) {
            Some(pool) => pool,
            None => {
                let pool = Arc::new(self.create().map_err(|_| Problem::OutOfResources)?);
                all.push(Arc::downgrade(&pool));
                pool
            }
        };
        Ok(Lease { pool, used: Vec::new() })
    }

    fn create(&self) -> vk::Fallible<Pool> {
        let (gpu, size) = (self.gpu.clone(), 2 * self.room);
        let mut counters = vk::QueryPoolPerformanceCreateInfoKHR::default()
            .queue_family_index(self.family)
            .counter_indices(&self.indices);
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::PERFORMANCE_QUERY_KHR)
            .query_count(size)
            .push_next(&mut counters);
        // SAFETY: the device is live, and has the feature.
        let handle =
            vk::make(|out| unsafe { (gpu.vk.create_query_pool)(gpu.device, &info, null(), out) })?;
        let free = (0..size / CHUNK).rev().map(|chunk| chunk * CHUNK).collect();
        Ok(Pool { gpu, handle, free: Mutex::new(free) })
    }
}

impl Lease {
    pub fn pool(&self) -> vk::QueryPool {
        self.pool.handle
    }

    /// Takes consecutive queries, and returns the first.
    pub fn take(&mut self, count: u32) -> Result<u32, Problem> {
        let fits = |used: &Range<u32>| used.len() as u32 + count <= CHUNK;
        if !self.used.last().is_some_and(fits) {
            let first = self.pool.free.lock().pop().ok_or(Problem::TooManyQueries)?;
            self.used.push(first..first);
        }
        let used = self.used.last_mut().filter(|used| fits(used)).ok_or(Problem::TooManyQueries)?;
        used.end += count;
        Ok(used.end - count)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.pool.free.lock().extend(self.used.iter().map(|used| used.start));
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: a lease is dropped only once its command buffer is not pending, and none is left.
        unsafe { (self.gpu.vk.destroy_query_pool)(self.gpu.device, self.handle, null()) }
    }
}
