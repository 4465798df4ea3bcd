//! Work whose use of the hardware is known, for checking counters against.
//!
//! Each frame copies 1 GiB, and then does arithmetic that hardly touches memory:
//!
//!     vkshutter run --frame 20 --tools none -- target/debug/examples/counters
//!
//! The one argument is the number of frames, 30 if it is left out.

#[path = "../common/mod.rs"]
mod common;

use ash::vk::MemoryPropertyFlags as Memory;
use common::{Binding, Gpu, Result, Scope, Use};

const COPY_BYTES: u32 = 1 << 30;
/// The shaders' `@workgroup_size`.
const GROUP_SIZE: u32 = 256;
/// Each thread of the copy moves 16 bytes, in rows of this many groups.
const ROW_GROUPS: u32 = 1024;
const ARITHMETIC_GROUPS: u32 = 8192;

fn main() -> std::process::ExitCode {
    common::report(run())
}

fn run() -> Result {
    let frames = std::env::args().nth(1).map_or(Ok(30), |text| text.parse::<u32>());
    let frames = frames.map_err(|_| "the argument is a number of frames")?;
    let gpu = Gpu::new(c"counters", &[])?;
    // SAFETY: this only asks about a device that the instance listed.
    let limits = unsafe { gpu.instance.get_physical_device_properties(gpu.physical) }.limits;
    if limits.max_storage_buffer_range < COPY_BYTES {
        return Err("this device's shaders can't address a buffer of 1 GiB".into());
    }
    let mut scope = Scope::new(&gpu);
    let source = scope.buffer("Source", COPY_BYTES.into(), Memory::DEVICE_LOCAL)?;
    let target = scope.buffer("Target", COPY_BYTES.into(), Memory::DEVICE_LOCAL)?;
    let copy = scope.compute_pipeline("Copy", include_str!("copy.wgsl"))?;
    let arithmetic = scope.compute_pipeline("Arithmetic", include_str!("arithmetic.wgsl"))?;
    let cmd = scope.commands()?;

    for _ in 0..frames {
        cmd.submit(&[], &[], || {
            cmd.use_buffer(&source, Use::COMPUTE_READ);
            cmd.use_buffer(&target, Use::COMPUTE_WRITE);
            cmd.label(c"Copy 1 GiB", || {
                cmd.bind(&copy, [0; 4], &[Binding::Buffer(&source), Binding::Buffer(&target)]);
                cmd.dispatch(ROW_GROUPS, COPY_BYTES / 16 / GROUP_SIZE / ROW_GROUPS);
            });
            cmd.use_buffer(&target, Use::COMPUTE_WRITE);
            cmd.label(c"Arithmetic", || {
                cmd.bind(&arithmetic, [0; 4], &[Binding::Buffer(&target)]);
                cmd.dispatch(ARITHMETIC_GROUPS, 1);
            });
        })?;
    }
    cmd.wait()?;
    println!("{frames} frames, each of which read and wrote {COPY_BYTES} bytes");
    Ok(())
}
