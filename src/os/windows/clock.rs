//! The CPU clock that every time in a capture is put on.

use std::sync::LazyLock;

use ash::vk;
use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};

/// Vulkan's name for the clock behind [`now_ns`].
pub const TIME_DOMAIN: vk::TimeDomainKHR = vk::TimeDomainKHR::QUERY_PERFORMANCE_COUNTER;

pub fn now_ns() -> u64 {
    calibrated_ns(query(QueryPerformanceCounter))
}

/// Turns a value of [`TIME_DOMAIN`] into the time that [`now_ns`] would have given.
pub fn calibrated_ns(ticks: u64) -> u64 {
    static PER_SECOND: LazyLock<u64> = LazyLock::new(|| query(QueryPerformanceFrequency));
    (u128::from(ticks) * 1_000_000_000 / u128::from(*PER_SECOND)) as u64
}

fn query(function: unsafe extern "system" fn(*mut i64) -> i32) -> u64 {
    let mut value = 0;
    // SAFETY: `value` is a valid place for the result. Neither function can fail.
    unsafe { function(&mut value) };
    value.cast_unsigned()
}
