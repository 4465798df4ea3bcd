//! The profiling lock. It keeps other profilers out, and on RADV it pins the GPU's clocks.

use std::ffi::CStr;

use crate::counters::clock_lock::Switch;
use crate::gpu::Gpu;
use crate::os::ForcedLevel;
use crate::track::Problem;
use crate::vk;

/// What to do if the user has forced an AMD GPU's performance level, which releasing the lock would set to `auto`.
#[derive(Clone, Copy, PartialEq)]
pub enum OnForcedLevel {
    /// The driver is not RADV.
    Ignore,
    Refuse,
    /// The user has named the counters, and is warned that this needs the right to write the level.
    Restore,
}

/// A device's profiling lock.
pub struct ProfilingLock {
    device: vk::Device,
    acquire: vk::PFN_vkAcquireProfilingLockKHR,
    release: vk::PFN_vkReleaseProfilingLockKHR,
    on_forced_level: OnForcedLevel,
    to_restore: Vec<ForcedLevel>,
}

impl ProfilingLock {
    /// # Safety
    /// The result is not used after the device is destroyed.
    pub unsafe fn new(gpu: &Gpu, on_forced_level: OnForcedLevel) -> Option<Self> {
        // SAFETY: the device is live, and each name goes with its field's type.
        unsafe {
            let lookup = |name: &CStr| (gpu.get_proc_addr)(gpu.device, name.as_ptr());
            Some(Self {
                device: gpu.device,
                acquire: vk::load(lookup, c"vkAcquireProfilingLockKHR")?,
                release: vk::load(lookup, c"vkReleaseProfilingLockKHR")?,
                on_forced_level,
                to_restore: Vec::new(),
            })
        }
    }
}

impl Switch for ProfilingLock {
    fn acquire(&mut self) -> Result<(), Problem> {
        // The user may have changed the level since the device was created.
        if self.on_forced_level != OnForcedLevel::Ignore {
            self.to_restore = ForcedLevel::all();
        }
        if self.on_forced_level == OnForcedLevel::Refuse && !self.to_restore.is_empty() {
            return Err(Problem::ForcedClocks);
        }
        let at_once = vk::AcquireProfilingLockInfoKHR::default().timeout(0);
        // SAFETY: the device is live, and has the extension.
        let result = unsafe { (self.acquire)(self.device, &at_once) };
        result.result().map_err(|_| Problem::NoProfilingLock)
    }

    fn release(&mut self) {
        // SAFETY: we hold the lock, and the device is live.
        unsafe { (self.release)(self.device) };
        self.to_restore.iter().for_each(ForcedLevel::restore);
    }
}
