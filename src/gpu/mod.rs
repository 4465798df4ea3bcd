//! The timestamps and queries that the layer adds, and how they get back to the CPU.
//!
//! Everything here uses the driver's own handles and functions, beneath RenderDoc, so none of it
//! shows in a `.rdc`. Nothing here waits for the GPU until the device is destroyed.

mod capabilities;
mod counter_pass;
mod injection;
mod markers;
mod ops;
mod pages;
mod pipeline_statistics;
mod plan;
mod queue;
mod queue_lock;
pub mod quirks;
mod readback;
mod recorder;
mod recording;
mod submit_info;
mod submit_resources;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

pub use capabilities::{Capabilities, Family, Physical, Request, ResultPath};
pub use counter_pass::{
    BeginGuard, BufferCounters, CounterPass, QueryScope, Statistics, VendorQueries,
};
pub use injection::Injection;
pub use markers::{Marker, Markers};
pub use pipeline_statistics::{
    Executables, PipelineCreateInfo, PipelineStatistics, pipeline_create_flags,
};
pub use plan::Batch;
pub use queue::Queue;
pub use queue_lock::QueueLock;
pub use readback::{Measured, Readback};
pub use recorder::{BeginInfo, Command, DriverCommandBuffer, NameSource, Recorder, Subpass};
pub use recording::Recording;
pub use submit_info::SubmitInfo;

use crate::track::Calibration;
use crate::vk::loader::SetDeviceLoaderData;
use crate::{os, vk};
use pages::{ChunkAllocator, ResultPage};

/// Clocks drift apart by some parts in a million, which is nothing within this time.
const CALIBRATION_LIFE_NS: u64 = 100_000_000;

/// One device.
pub struct Gpu {
    pub device: vk::Device,
    pub capabilities: Capabilities,
    pub vk: vk::DeviceFunctions,
    /// Of the layers beneath.
    pub get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    get_calibrated_timestamps: Option<vk::PFN_vkGetCalibratedTimestampsKHR>,
    pub reset_query_pool: Option<vk::PFN_vkResetQueryPool>,
    /// Of the layers beneath. Older ones hand it out only by instance.
    pub set_object_tag: Option<vk::PFN_vkSetDebugUtilsObjectTagEXT>,
    set_loader_data: Option<SetDeviceLoaderData>,
    queries: Arc<ChunkAllocator<vk::QueryPool>>,
    statistics: Mutex<Vec<Arc<ChunkAllocator<vk::QueryPool>>>>,
    results: Arc<ChunkAllocator<ResultPage>>,
    placeholders: OnceLock<quirks::Placeholders>,
    calibration: Mutex<Option<Calibration>>,
    lost: AtomicBool,
}

impl Gpu {
    /// # Safety
    /// `device` was made as `capabilities` says, and lives until [`Self::destroy`].
    pub unsafe fn new(
        device: vk::Device,
        get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
        set_loader_data: Option<SetDeviceLoaderData>,
        capabilities: Capabilities,
    ) -> Option<Self> {
        // SAFETY: the device is live, and each name goes with its field's type.
        unsafe {
            let lookup = |name: &std::ffi::CStr| get_proc_addr(device, name.as_ptr());
            Some(Self {
                device,
                vk: vk::DeviceFunctions::load(lookup)?,
                get_calibrated_timestamps: capabilities
                    .calibrate_by
                    .and_then(|name| vk::load(lookup, name)),
                reset_query_pool: capabilities
                    .host_reset_by
                    .and_then(|name| vk::load(lookup, name)),
                set_object_tag: vk::load(lookup, c"vkSetDebugUtilsObjectTagEXT"),
                capabilities,
                set_loader_data,
                get_proc_addr,
                queries: Arc::new(ChunkAllocator::of(Default::default())),
                statistics: Mutex::default(),
                results: Arc::new(ChunkAllocator::of(())),
                placeholders: OnceLock::new(),
                calibration: Mutex::new(None),
                lost: AtomicBool::new(false),
            })
        }
    }

    /// From now on, timestamps that have not come back are not waited for.
    pub fn mark_lost(&self) {
        self.lost.store(true, Ordering::Relaxed);
    }

    /// # Safety
    /// Each queue is destroyed, and nothing is recorded or submitted afterwards.
    pub unsafe fn destroy(&self) {
        // SAFETY: passed on to the caller.
        unsafe {
            self.queries.destroy(self);
            self.statistics.lock().iter().for_each(|allocator| allocator.destroy(self));
            self.results.destroy(self);
            self.placeholders.get().inspect(|placeholders| placeholders.destroy(self));
        }
    }

    fn calibration(&self) -> Option<Calibration> {
        let get = self.get_calibrated_timestamps?;
        let mut latest = self.calibration.lock();
        if latest
            .is_none_or(|latest| os::now_ns().saturating_sub(latest.cpu_ns) > CALIBRATION_LIFE_NS)
        {
            let domains = [vk::TimeDomainKHR::DEVICE, os::TIME_DOMAIN]
                .map(|domain| vk::CalibratedTimestampInfoKHR::default().time_domain(domain));
            let (mut values, mut deviation_ns) = ([0; 2], 0);
            // SAFETY: both domains were listed by the device, and each has a place for its value.
            let result = unsafe {
                get(self.device, 2, domains.as_ptr(), values.as_mut_ptr(), &mut deviation_ns)
            };
            if result == vk::Result::SUCCESS {
                let cpu_ns = os::calibrated_ns(values[1]);
                *latest = Some(Calibration { ticks: values[0], cpu_ns });
            }
        }
        *latest
    }

    /// # Safety
    /// No other thread uses `pool` meanwhile.
    unsafe fn allocate_command_buffer(
        &self,
        pool: vk::CommandPool,
    ) -> vk::Fallible<vk::CommandBuffer> {
        use vk::Handle;
        let set_loader_data = self.set_loader_data.ok_or(vk::FAILED)?;
        let info =
            vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        // SAFETY: passed on to the caller. The loader never sees this buffer, so we give it the
        // table pointer that layers beneath us go by.
        unsafe {
            let buffer =
                vk::make(|out| (self.vk.allocate_command_buffers)(self.device, &info, out))?;
            set_loader_data(self.device, buffer.as_raw() as _).result_with_success(buffer)
        }
    }
}
