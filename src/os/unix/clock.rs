//! The CPU clock that every time in a capture is put on.

use ash::vk;

/// Vulkan's name for the clock behind [`now_ns`].
pub const TIME_DOMAIN: vk::TimeDomainKHR = vk::TimeDomainKHR::CLOCK_MONOTONIC;

pub fn now_ns() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Turns a value of [`TIME_DOMAIN`] into the time that [`now_ns`] would have given.
pub fn calibrated_ns(value: u64) -> u64 {
    value
}
