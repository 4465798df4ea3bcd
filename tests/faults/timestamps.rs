//! Narrow timestamps. No command can mask a value, so the host does the copies of query results,
//! once their submission has finished.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};
use std::slice;
use std::sync::OnceLock;

use ash::vk;
use parking_lot::Mutex;

use crate::cast;
use crate::hardware::{device, word};

const TICKS_TO_FIRST_WRAP: u64 = 10_000_000;

pub const CALIBRATE_BY: &CStr = c"vkGetCalibratedTimestampsEXT";
pub static CALIBRATE: OnceLock<vk::PFN_vkVoidFunction> = OnceLock::new();

#[derive(Clone, Copy)]
pub struct Transfer {
    pub pool: vk::QueryPool,
    pub first: u32,
    pub count: u32,
    pub target: vk::Buffer,
    pub offset: u64,
}

static TRANSFERS: Mutex<BTreeMap<vk::CommandBuffer, Vec<Transfer>>> = Mutex::new(BTreeMap::new());
static BOUND: Mutex<BTreeMap<vk::Buffer, (vk::DeviceMemory, u64)>> = Mutex::new(BTreeMap::new());
/// The address of each mapped memory's first byte.
static MAPPED: Mutex<BTreeMap<vk::DeviceMemory, u64>> = Mutex::new(BTreeMap::new());

pub fn valid_bits() -> Option<u32> {
    word("bits=").map(|bits| bits.parse().unwrap())
}

pub fn narrow(value: &mut u64) {
    static WRAPS_AT: OnceLock<u64> = OnceLock::new();
    let wraps_at = *WRAPS_AT.get_or_init(|| *value + TICKS_TO_FIRST_WRAP);
    eprintln!("faults: {} the wrap", if *value < wraps_at { "before" } else { "after" });
    *value = value.wrapping_sub(wraps_at) & ((1 << valid_bits().unwrap()) - 1);
}

pub fn defer(buffer: vk::CommandBuffer, transfer: Transfer) {
    TRANSFERS.lock().entry(buffer).or_default().push(transfer);
}

/// Follows the submission of `buffers`.
pub unsafe fn deliver(queue: vk::Queue, buffers: &[vk::CommandBuffer]) {
    let of = |buffer| TRANSFERS.lock().get(buffer).cloned().unwrap_or_default();
    for Transfer { pool, first, count, target, offset } in buffers.iter().flat_map(of) {
        let (memory, start) = BOUND.lock()[&target];
        let slots = (MAPPED.lock()[&memory] + start + offset) as *mut u64;
        let mut values = vec![0u64; count as usize];
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: the caller holds the queue, and the slots are those that the command named.
        unsafe {
            device().queue_wait_idle(queue).unwrap();
            device().get_query_pool_results(pool, first, &mut values, flags).unwrap();
            values.iter_mut().for_each(narrow);
            (0..).zip(values).for_each(|(at, value)| slots.add(at).write_volatile(value));
        }
    }
}

unsafe extern "system" fn begin(
    buffer: vk::CommandBuffer,
    info: &vk::CommandBufferBeginInfo,
) -> vk::Result {
    TRANSFERS.lock().remove(&buffer);
    // SAFETY: the caller keeps to Vulkan's rules.
    unsafe { (device().fp_v1_0().begin_command_buffer)(buffer, info) }
}

unsafe extern "system" fn bind(
    handle: vk::Device,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    offset: u64,
) -> vk::Result {
    BOUND.lock().insert(buffer, (memory, offset));
    // SAFETY: the caller keeps to Vulkan's rules.
    unsafe { (device().fp_v1_0().bind_buffer_memory)(handle, buffer, memory, offset) }
}

unsafe extern "system" fn map(
    handle: vk::Device,
    memory: vk::DeviceMemory,
    offset: u64,
    size: u64,
    flags: vk::MemoryMapFlags,
    out: &mut *mut c_void,
) -> vk::Result {
    // SAFETY: the caller keeps to Vulkan's rules.
    let result =
        unsafe { (device().fp_v1_0().map_memory)(handle, memory, offset, size, flags, out) };
    MAPPED.lock().insert(memory, *out as u64 - offset);
    result
}

unsafe extern "system" fn calibrate(
    handle: vk::Device,
    count: u32,
    infos: *const vk::CalibratedTimestampInfoKHR,
    values: *mut u64,
    deviation: *mut u64,
) -> vk::Result {
    // SAFETY: the caller keeps to Vulkan's rules.
    unsafe {
        let next: vk::PFN_vkGetCalibratedTimestampsKHR = cast(CALIBRATE.get().unwrap().unwrap());
        let result = next(handle, count, infos, values, deviation);
        for (at, info) in slice::from_raw_parts(infos, count as usize).iter().enumerate() {
            if info.time_domain == vk::TimeDomainKHR::DEVICE {
                narrow(&mut *values.add(at));
            }
        }
        result
    }
}

pub fn hook(name: &[u8]) -> Option<*const ()> {
    valid_bits()?;
    Some(match name {
        b"vkBeginCommandBuffer" => begin as _,
        b"vkBindBufferMemory" => bind as _,
        b"vkMapMemory" => map as _,
        _ if name == CALIBRATE_BY.to_bytes() => calibrate as _,
        _ => return None,
    })
}
