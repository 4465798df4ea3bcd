//! A test double for a driver's device functions, for the unit tests of `src/gpu/recorder`.
//!
//! It runs nothing. It hands out handles, and logs each command as text such as `timestamp 3` or
//! `reset 0..2`. Queries are numbered across all pools of their type, in the order of the pools'
//! creation. The state is per thread, so tests can run in parallel.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};

use ash::vk::{self, Handle};

pub const PROGRAMS_BUFFER: u64 = 1;
/// Every allocation returns this command buffer. Its commands are logged after `helper: `.
const HELPER_BUFFER: u64 = 2;
/// A query pool's handle is one of these tags, plus the number of its first query.
const TIMESTAMP_POOL: u64 = 1 << 32;
const STATISTICS_POOL: u64 = 2 << 32;

#[derive(Default)]
pub struct State {
    pub calls: Vec<String>,
    /// `vkCreateQueryPool` fails once it has created this many pools.
    pub max_query_pools: Option<usize>,
    pub refuses_command_buffers: bool,
    /// Each pool's tag and size.
    query_pools: Vec<(u64, u32)>,
}

thread_local! {
    pub static STATE: RefCell<State> = RefCell::default();
}

pub fn log(call: impl Into<String>) {
    STATE.with_borrow_mut(|state| state.calls.push(call.into()));
}

fn log_in(buffer: vk::CommandBuffer, call: &str) {
    log(if buffer.as_raw() == HELPER_BUFFER { format!("helper: {call}") } else { call.into() });
}

fn number(pool: vk::QueryPool, query: u32) -> u32 {
    pool.as_raw() as u32 + query
}

fn range(pool: vk::QueryPool, first: u32, count: u32) -> String {
    let kind = if pool.as_raw() & STATISTICS_POOL != 0 { "statistics " } else { "" };
    format!("{kind}{}..{}", number(pool, first), number(pool, first + count))
}

pub extern "system" fn set_loader_data(_: vk::Device, _: *mut c_void) -> vk::Result {
    vk::Result::SUCCESS
}

extern "system" fn unexpected() {
    panic!("the recorder called a function that the double does not implement");
}

/// Defines the functions, and a `get_proc_addr` that finds each by the name of its pointer type.
macro_rules! functions {
    ($($type:ident($($name:tt: $argument:ty),*) $(-> $result:ty)? $body:block)*) => {
        pub unsafe extern "system" fn get_proc_addr(_: vk::Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
            // SAFETY: a function's name is a C string.
            let name = unsafe { CStr::from_ptr(name) }.to_str().ok();
            $(if stringify!($type).strip_prefix("PFN_") == name {
                unsafe extern "system" fn function($($name: $argument),*) $(-> $result)? $body
                // SAFETY: whoever asked for the function by its name casts it back to this type.
                return Some(unsafe { std::mem::transmute::<vk::$type, unsafe extern "system" fn()>(function) });
            })*
            Some(unexpected)
        }
    };
}

type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

/// # Safety
/// `out` is valid for a write.
unsafe fn create<T: Handle>(out: *mut T, handle: u64) -> vk::Result {
    // SAFETY: `out` is valid for a write.
    unsafe { out.write(T::from_raw(handle)) };
    vk::Result::SUCCESS
}

functions! {
    PFN_vkCmdWriteTimestamp(buffer: vk::CommandBuffer, _: vk::PipelineStageFlags, pool: vk::QueryPool, query: u32) {
        log_in(buffer, &format!("timestamp {}", number(pool, query)));
    }
    PFN_vkCmdBeginQuery(buffer: vk::CommandBuffer, pool: vk::QueryPool, query: u32, _: vk::QueryControlFlags) {
        log_in(buffer, &format!("begin query {}", number(pool, query)));
    }
    PFN_vkCmdEndQuery(buffer: vk::CommandBuffer, pool: vk::QueryPool, query: u32) {
        log_in(buffer, &format!("end query {}", number(pool, query)));
    }
    PFN_vkCmdResetQueryPool(buffer: vk::CommandBuffer, pool: vk::QueryPool, first: u32, count: u32) {
        log_in(buffer, &format!("reset {}", range(pool, first, count)));
    }
    PFN_vkCmdCopyQueryPoolResults(
        buffer: vk::CommandBuffer, pool: vk::QueryPool, first: u32, count: u32,
        _: vk::Buffer, _: u64, _: u64, _: vk::QueryResultFlags
    ) {
        log_in(buffer, &format!("save {}", range(pool, first, count)));
    }
    PFN_vkCmdPipelineBarrier(
        buffer: vk::CommandBuffer, _: vk::PipelineStageFlags, _: vk::PipelineStageFlags, _: vk::DependencyFlags,
        _: u32, _: *const vk::MemoryBarrier, _: u32, _: *const vk::BufferMemoryBarrier,
        _: u32, _: *const vk::ImageMemoryBarrier
    ) {
        log_in(buffer, "our barrier");
    }
    PFN_vkAllocateCommandBuffers(
        _: vk::Device, _: *const vk::CommandBufferAllocateInfo, out: *mut vk::CommandBuffer
    ) -> vk::Result {
        if STATE.with_borrow(|state| state.refuses_command_buffers) {
            return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
        }
        // SAFETY: Vulkan requires a valid pointer for the handle.
        unsafe { create(out, HELPER_BUFFER) }
    }
    PFN_vkBeginCommandBuffer(buffer: vk::CommandBuffer, info: *const vk::CommandBufferBeginInfo) -> vk::Result {
        // SAFETY: Vulkan requires a valid begin info.
        if unsafe { *info }.flags.contains(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE) {
            log_in(buffer, "simultaneous");
        }
        vk::Result::SUCCESS
    }
    PFN_vkEndCommandBuffer(_: vk::CommandBuffer) -> vk::Result {
        vk::Result::SUCCESS
    }
    PFN_vkCreateQueryPool(
        _: vk::Device, info: *const vk::QueryPoolCreateInfo, _: Allocator, out: *mut vk::QueryPool
    ) -> vk::Result {
        // SAFETY: Vulkan requires a valid create info.
        let info = unsafe { *info };
        let tag = if info.query_type == vk::QueryType::TIMESTAMP { TIMESTAMP_POOL } else { STATISTICS_POOL };
        STATE.with_borrow_mut(|state| {
            if state.max_query_pools == Some(state.query_pools.len()) {
                return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
            }
            let first: u32 = state.query_pools.iter().filter(|pool| pool.0 == tag).map(|pool| pool.1).sum();
            state.query_pools.push((tag, info.query_count));
            // SAFETY: Vulkan requires a valid pointer for the handle.
            unsafe { create(out, tag + u64::from(first)) }
        })
    }
    PFN_vkCreateBuffer(_: vk::Device, _: *const vk::BufferCreateInfo, _: Allocator, out: *mut vk::Buffer) -> vk::Result {
        // SAFETY: Vulkan requires a valid pointer for the handle.
        unsafe { create(out, 1) }
    }
    PFN_vkGetBufferMemoryRequirements(_: vk::Device, _: vk::Buffer, out: *mut vk::MemoryRequirements) {
        // SAFETY: Vulkan requires a valid pointer for the requirements.
        unsafe { out.write(vk::MemoryRequirements::default().memory_type_bits(1)) };
    }
    PFN_vkAllocateMemory(
        _: vk::Device, _: *const vk::MemoryAllocateInfo, _: Allocator, out: *mut vk::DeviceMemory
    ) -> vk::Result {
        // SAFETY: Vulkan requires a valid pointer for the handle.
        unsafe { create(out, 1) }
    }
    PFN_vkBindBufferMemory(_: vk::Device, _: vk::Buffer, _: vk::DeviceMemory, _: u64) -> vk::Result {
        vk::Result::SUCCESS
    }
    // The recorder never touches the memory, so the pointer is left as it is.
    PFN_vkMapMemory(
        _: vk::Device, _: vk::DeviceMemory, _: u64, _: u64, _: vk::MemoryMapFlags, _: *mut *mut c_void
    ) -> vk::Result {
        vk::Result::SUCCESS
    }
}
