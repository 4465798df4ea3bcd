//! Counts the timestamps and queries in each submitted command buffer, as the driver would run them.

use std::collections::BTreeMap;
use std::{env, slice};

use ash::vk;
use parking_lot::Mutex;

use crate::{NEXT, cast};

/// Each command buffer's timestamps and queries.
static RECORDED: Mutex<BTreeMap<vk::CommandBuffer, [u32; 2]>> = Mutex::new(BTreeMap::new());

/// # Safety
/// `Function` is the type of the function of this name.
unsafe fn next<Function>(name: &str) -> Function {
    // SAFETY: the next layer's function was stored under its own name.
    unsafe { cast(NEXT.lock()[name]) }
}

unsafe extern "system" fn begin(
    buffer: vk::CommandBuffer,
    info: *const vk::CommandBufferBeginInfo,
) -> vk::Result {
    RECORDED.lock().insert(buffer, [0; 2]);
    // SAFETY: the caller keeps to Vulkan's rules.
    unsafe { next::<vk::PFN_vkBeginCommandBuffer>("vkBeginCommandBuffer")(buffer, info) }
}

unsafe extern "system" fn write_timestamp(
    buffer: vk::CommandBuffer,
    stage: vk::PipelineStageFlags,
    pool: vk::QueryPool,
    query: u32,
) {
    RECORDED.lock().entry(buffer).or_default()[0] += 1;
    // SAFETY: the caller keeps to Vulkan's rules.
    unsafe {
        next::<vk::PFN_vkCmdWriteTimestamp>("vkCmdWriteTimestamp")(buffer, stage, pool, query)
    }
}

unsafe extern "system" fn begin_query(
    buffer: vk::CommandBuffer,
    pool: vk::QueryPool,
    query: u32,
    flags: vk::QueryControlFlags,
) {
    RECORDED.lock().entry(buffer).or_default()[1] += 1;
    // SAFETY: the caller keeps to Vulkan's rules.
    unsafe { next::<vk::PFN_vkCmdBeginQuery>("vkCmdBeginQuery")(buffer, pool, query, flags) }
}

unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: the caller passes `count` valid batches.
    unsafe {
        if count > 0 {
            let buffers = slice::from_raw_parts(batches, count as usize).iter().flat_map(|batch| {
                slice::from_raw_parts(batch.p_command_buffers, batch.command_buffer_count as usize)
            });
            let recorded = RECORDED.lock();
            let [timestamps, queries] = [0, 1]
                .map(|kind| buffers.clone().map(|buffer| recorded[buffer][kind]).sum::<u32>());
            eprintln!("faults: submitted {timestamps} {queries}");
        }
        next::<vk::PFN_vkQueueSubmit>("vkQueueSubmit")(queue, count, batches, fence)
    }
}

/// These hooks are on while `FAULTS_COUNT` is set.
pub fn hook(name: &[u8]) -> Option<(&'static str, *const ())> {
    env::var_os("FAULTS_COUNT")?;
    let hooks: [(_, *const ()); 4] = [
        ("vkBeginCommandBuffer", begin as _),
        ("vkCmdWriteTimestamp", write_timestamp as _),
        ("vkCmdBeginQuery", begin_query as _),
        ("vkQueueSubmit", submit as _),
    ];
    hooks.into_iter().find(|hook| hook.0.as_bytes() == name)
}
