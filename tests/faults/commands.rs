//! Aborts at a command that its buffer's family doesn't allow. Validation can't tell, as it sees
//! only lavapipe's one family.

use std::collections::BTreeMap;
use std::{ptr, slice};

use ash::vk::{self, QueueFlags as Flags};
use parking_lot::Mutex;

use crate::hardware::{device, families, word};
use crate::{Pointer, timestamps};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Origin {
    pub family: u32,
    pub is_protected: bool,
}

static POOLS: Mutex<BTreeMap<vk::CommandPool, Origin>> = Mutex::new(BTreeMap::new());
static BUFFERS: Mutex<BTreeMap<vk::CommandBuffer, Origin>> = Mutex::new(BTreeMap::new());

pub fn origin(buffer: vk::CommandBuffer) -> Origin {
    BUFFERS.lock()[&buffer]
}

#[track_caller]
fn require(buffer: vk::CommandBuffer, rule: impl Fn(&vk::QueueFamilyProperties) -> bool) {
    let origin = origin(buffer);
    let is_allowed = !origin.is_protected && rule(&families()[origin.family as usize]);
    assert!(is_allowed, "this command is not allowed in a buffer from {origin:?}");
}

fn runs_shaders(family: &vk::QueueFamilyProperties) -> bool {
    family.queue_flags.intersects(Flags::GRAPHICS | Flags::COMPUTE)
}

unsafe extern "system" fn create_pool(
    handle: vk::Device,
    info: &vk::CommandPoolCreateInfo,
    _allocator: Pointer,
    pool: &mut vk::CommandPool,
) -> vk::Result {
    let protected = vk::CommandPoolCreateFlags::PROTECTED;
    let real = info.queue_family_index(0).flags(info.flags & !protected);
    // SAFETY: the caller keeps to Vulkan's rules.
    let result =
        unsafe { (device().fp_v1_0().create_command_pool)(handle, &real, ptr::null(), pool) };
    let is_protected = info.flags.contains(protected);
    POOLS.lock().insert(*pool, Origin { family: info.queue_family_index, is_protected });
    result
}

unsafe extern "system" fn allocate(
    handle: vk::Device,
    info: &vk::CommandBufferAllocateInfo,
    out: *mut vk::CommandBuffer,
) -> vk::Result {
    let origin = POOLS.lock()[&info.command_pool];
    // SAFETY: the caller keeps to Vulkan's rules.
    unsafe {
        let result = (device().fp_v1_0().allocate_command_buffers)(handle, info, out);
        let made = slice::from_raw_parts(out, info.command_buffer_count as usize);
        BUFFERS.lock().extend(made.iter().map(|&buffer| (buffer, origin)));
        result
    }
}

unsafe extern "system" fn reset_queries(
    buffer: vk::CommandBuffer,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
) {
    require(buffer, runs_shaders);
    // SAFETY: the caller keeps to Vulkan's other rules.
    unsafe { device().cmd_reset_query_pool(buffer, pool, first, count) }
}

unsafe extern "system" fn write_timestamp(
    buffer: vk::CommandBuffer,
    stage: vk::PipelineStageFlags,
    pool: vk::QueryPool,
    query: u32,
) {
    require(buffer, |family| family.timestamp_valid_bits > 0);
    // SAFETY: the caller keeps to Vulkan's other rules.
    unsafe {
        device().cmd_write_timestamp(buffer, stage, pool, query);
        if word("discrete").is_some() {
            // A GPU takes its timestamps on time. lavapipe has to be made to.
            let all = vk::PipelineStageFlags::ALL_COMMANDS;
            device().cmd_pipeline_barrier(buffer, all, all, Default::default(), &[], &[], &[]);
        }
    }
}

unsafe extern "system" fn copy_queries(
    buffer: vk::CommandBuffer,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    target: vk::Buffer,
    offset: u64,
    stride: u64,
    flags: vk::QueryResultFlags,
) {
    require(buffer, runs_shaders);
    if timestamps::valid_bits().is_some() {
        assert_eq!(stride, 8);
        return timestamps::defer(
            buffer,
            timestamps::Transfer { pool, first, count, target, offset },
        );
    }
    let copy = device().fp_v1_0().cmd_copy_query_pool_results;
    // SAFETY: the caller keeps to Vulkan's other rules.
    unsafe { copy(buffer, pool, first, count, target, offset, stride, flags) }
}

pub fn hook(name: &[u8]) -> Option<*const ()> {
    Some(match name {
        b"vkCreateCommandPool" => create_pool as _,
        b"vkAllocateCommandBuffers" => allocate as _,
        b"vkCmdResetQueryPool" => reset_queries as _,
        b"vkCmdWriteTimestamp" => write_timestamp as _,
        b"vkCmdCopyQueryPoolResults" => copy_queries as _,
        _ => return None,
    })
}

extern "system" fn wait() -> vk::Result {
    std::thread::sleep(std::time::Duration::from_millis(2));
    vk::Result::SUCCESS
}

/// Stands for a function that lavapipe lacks. Of the commands, only those that end in `TEST` may be called.
pub fn newer(name: &[u8]) -> Option<*const ()> {
    word("newer")?;
    match name {
        b"vkCmdPushConstantsTEST" => Some(device().fp_v1_0().cmd_push_constants as _),
        b"vkCmdDispatchTEST" => Some(device().fp_v1_0().cmd_dispatch as _),
        b"vkWaitForPresent2KHR" | b"vkLatencySleepNV" | b"vkAntiLagUpdateAMD" => Some(wait as _),
        _ => name.starts_with(b"vkCmd").then_some(std::process::abort as _),
    }
}
