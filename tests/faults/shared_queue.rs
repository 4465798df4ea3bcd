//! Plays a driver with `VK_KHR_internally_synchronized_queues`, which lavapipe lacks.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ash::vk;
use parking_lot::Mutex;

use crate::{NEXT, cast};

const FLAG: vk::DeviceQueueCreateFlags = vk::DeviceQueueCreateFlags::from_raw(0x4);

static IS_ON: AtomicBool = AtomicBool::new(false);

/// The device's queues as lavapipe is to make them.
pub unsafe fn without_flag<'a>(
    info: &vk::DeviceCreateInfo<'a>,
) -> Vec<vk::DeviceQueueCreateInfo<'a>> {
    // SAFETY: the caller passes a valid request, which has at least one queue.
    let queues = unsafe {
        std::slice::from_raw_parts(info.p_queue_create_infos, info.queue_create_info_count as usize)
    };
    IS_ON.store(queues.iter().any(|queue| queue.flags.contains(FLAG)), Ordering::Relaxed);
    queues.iter().map(|queue| queue.flags(queue.flags & !FLAG)).collect()
}

/// Runs a submission under the driver's own lock. It then dawdles, so that other threads overtake it.
pub fn submit(call: impl FnOnce() -> vk::Result) -> vk::Result {
    static QUEUE: Mutex<()> = Mutex::new(());
    if !IS_ON.load(Ordering::Relaxed) {
        return call();
    }
    let result = (QUEUE.lock(), call()).1;
    std::thread::sleep(Duration::from_micros(fastrand::u64(..400)));
    result
}

pub unsafe extern "system" fn get_queue(
    device: vk::Device,
    info: &vk::DeviceQueueInfo2,
    out: *mut vk::Queue,
) {
    let next = NEXT.lock()["vkGetDeviceQueue2"];
    // SAFETY: this is the next layer's function of the same name.
    unsafe {
        cast::<_, vk::PFN_vkGetDeviceQueue2>(next)(device, &info.flags(info.flags & !FLAG), out)
    }
}
