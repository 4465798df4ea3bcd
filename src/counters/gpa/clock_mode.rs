//! The driver's profiling clock mode. From RDNA 3 on, some blocks' counters have no clock without it, and read 0.

use std::ffi::c_void;

use crate::counters::clock_lock::Switch;
use crate::gpu::Gpu;
use crate::log::log;
use crate::track::Problem;
use crate::vk;

const DEFAULT: u32 = 0;
const PROFILING: u32 = 2;
/// These are values of `GpaHwGeneration`. The ones between them are compute cards, which derive from GFX9.
const GFX11: u32 = 9;
const GFX12: u32 = 13;

/// `VkGpaDeviceClockModeInfoAMD`, which ash lacks.
#[repr(C)]
struct Info {
    s_type: vk::StructureType,
    p_next: *const c_void,
    mode: u32,
    ratios_to_peak: [f32; 2],
}

/// The clock mode of one device.
pub struct ClockMode {
    device: vk::Device,
    set: Option<unsafe extern "system" fn(vk::Device, *mut Info) -> vk::Result>,
}

impl ClockMode {
    /// Returns `None` if a GPU of this generation counts in any mode.
    ///
    /// # Safety
    /// The device has `clockModes` enabled, and the result is not used after it is destroyed.
    pub unsafe fn new(gpu: &Gpu, generation: Option<u32>) -> Option<Self> {
        // SAFETY: the device is live, and the name goes with the type.
        generation.is_none_or(|it| matches!(it, GFX11 | GFX12..)).then(|| unsafe {
            let lookup = |name: &std::ffi::CStr| (gpu.get_proc_addr)(gpu.device, name.as_ptr());
            Self { device: gpu.device, set: vk::load(lookup, c"vkSetGpaDeviceClockModeAMD") }
        })
    }

    fn set(&self, mode: u32) -> vk::Fallible<()> {
        let s_type = vk::StructureType::from_raw(1_000_133_004);
        let mut info = Info { s_type, p_next: std::ptr::null(), mode, ratios_to_peak: [0.0; 2] };
        // SAFETY: the device is live, and has the feature.
        let result = self.set.map_or(vk::FAILED, |set| unsafe { set(self.device, &mut info) });
        log!(Debug, "setting clock mode {mode} gave {result:?}");
        result.result()
    }
}

impl Switch for ClockMode {
    fn acquire(&mut self) -> Result<(), Problem> {
        self.set(PROFILING).map_err(|_| Problem::NoClockMode)
    }

    fn release(&mut self) {
        let _ = self.set(DEFAULT);
    }
}
