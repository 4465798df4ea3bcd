//! lavapipe's own queue, with query results that come back late, as a GPU's do.
//!
//! lavapipe waits for its queue in `vkGetQueryPoolResults`, so a lock keeps the two apart.

use std::cell::Cell;
use std::ffi::c_void;

use ash::vk;
use parking_lot::Mutex;

use crate::hardware::device;

static QUEUE: Mutex<()> = Mutex::new(());

// `thread::current` would leave a destructor on the thread, which may outlive this library.
thread_local! {
    static USES_QUEUE: Cell<bool> = const { Cell::new(false) };
    static POLLS: Cell<u64> = const { Cell::new(0) };
}

/// Uses the queue on behalf of the calling thread.
fn with_queue(call: impl FnOnce() -> vk::Result) -> vk::Result {
    let _queue = QUEUE.lock();
    USES_QUEUE.set(true);
    call()
}

unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    infos: *const vk::SubmitInfo,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: the caller keeps to Vulkan's rules.
    with_queue(|| unsafe { (device().fp_v1_0().queue_submit)(queue, count, infos, fence) })
}

unsafe extern "system" fn submit2(
    queue: vk::Queue,
    count: u32,
    infos: *const vk::SubmitInfo2,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: the caller keeps to Vulkan's rules.
    with_queue(|| unsafe { (device().fp_v1_3().queue_submit2)(queue, count, infos, fence) })
}

/// For a queue or for the device.
unsafe extern "system" fn wait_idle(_: *const c_void) -> vk::Result {
    // SAFETY: the lock is held, and the device has no other queue.
    with_queue(|| unsafe { (device().fp_v1_0().device_wait_idle)(device().handle()) })
}

/// The thread that submits may know that its work is complete. Any other is put off every second
/// time, so it falls behind, and gets a submission's results in pieces.
unsafe extern "system" fn get_results(
    handle: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    size: usize,
    data: *mut c_void,
    stride: u64,
    flags: vk::QueryResultFlags,
) -> vk::Result {
    assert!(!flags.contains(vk::QueryResultFlags::WAIT), "this wait may never end");
    if !USES_QUEUE.get() && POLLS.replace(POLLS.get() + 1).is_multiple_of(2) {
        return vk::Result::NOT_READY;
    }
    let _queue = QUEUE.lock();
    let get = device().fp_v1_0().get_query_pool_results;
    // SAFETY: the caller keeps to Vulkan's rules.
    unsafe { get(handle, pool, first, count, size, data, stride, flags) }
}

pub fn hook(name: &[u8]) -> Option<*const ()> {
    Some(match name {
        b"vkQueueSubmit" => submit as _,
        b"vkQueueSubmit2" => submit2 as _,
        b"vkQueueWaitIdle" | b"vkDeviceWaitIdle" => wait_idle as _,
        b"vkGetQueryPoolResults" => get_results as _,
        _ => return None,
    })
}
