//! The profiling lock, which is held only while some command buffer needs it, because it keeps other profilers out,
//! and on RADV pins the GPU's clocks.

use std::ffi::CStr;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::gpu::Gpu;
use crate::track::Problem;
use crate::vk;

/// A device's profiling lock, which is acquired for the first [`Share`] and released with the last.
pub struct Lock {
    device: vk::Device,
    acquire: vk::PFN_vkAcquireProfilingLockKHR,
    release: vk::PFN_vkReleaseProfilingLockKHR,
    shares: Mutex<usize>,
}

/// Keeps the profiling lock held for as long as it lives.
pub struct Share(Arc<Lock>);

impl Lock {
    pub fn new(gpu: &Gpu) -> Option<Arc<Self>> {
        // SAFETY: the device is live, and each name goes with its field's type.
        unsafe {
            let lookup = |name: &CStr| (gpu.get_proc_addr)(gpu.device, name.as_ptr());
            Some(Arc::new(Self {
                device: gpu.device,
                acquire: vk::load(lookup, c"vkAcquireProfilingLockKHR")?,
                release: vk::load(lookup, c"vkReleaseProfilingLockKHR")?,
                shares: Mutex::new(0),
            }))
        }
    }

    /// Acquires the lock unless we hold it already. This never waits for another process.
    pub fn share(self: &Arc<Self>) -> Result<Share, Problem> {
        let mut shares = self.shares.lock();
        if *shares == 0 {
            let at_once = vk::AcquireProfilingLockInfoKHR::default().timeout(0);
            // SAFETY: the device is live, and has the extension.
            let result = unsafe { (self.acquire)(self.device, &at_once) };
            result.result().map_err(|_| Problem::NoProfilingLock)?;
        }
        *shares += 1;
        Ok(Share(self.clone()))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut shares = self.0.shares.lock();
        *shares -= 1;
        if *shares == 0 {
            // SAFETY: we hold the lock, and the device outlives its command buffers' queries, which own the shares.
            unsafe { (self.0.release)(self.0.device) }
        }
    }
}
