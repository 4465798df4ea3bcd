//! Counts primes on the GPU, with no window, and checks the answer on the CPU.
//!
//! Submission 0 clears the sums, 1 to 4 each take a batch of numbers, and 5 hands the sums to
//! the CPU. With no swapchain each submission is a frame, so this captures the last batch:
//!
//!     vkshutter run --frame 4 -- target/debug/examples/compute

#[path = "../common/mod.rs"]
mod common;

use std::ffi::CString;

use ash::vk::{self, MemoryPropertyFlags as Memory};
use common::{Binding, Gpu, Result, Scope, Use};

const BATCHES: u32 = 4;
const BATCH_SIZE: u32 = 1 << 16;
const LIMIT: u32 = BATCHES * BATCH_SIZE;
/// The shaders' `@workgroup_size`.
const GROUP_SIZE: u32 = 64;

fn main() -> std::process::ExitCode {
    common::report(run())
}

fn run() -> Result {
    let (found, expected) = (count_on_gpu()?, count_on_cpu());
    if found != expected {
        return Err(format!("the GPU counted {found} primes, the CPU {expected}").into());
    }
    println!("{found} primes below {LIMIT}; the CPU agrees");
    Ok(())
}

fn count_on_gpu() -> Result<u32> {
    let gpu = Gpu::new(c"compute", &[])?;
    let mut scope = Scope::new(&gpu);
    let marks = scope.buffer("Marks", u64::from(BATCH_SIZE) * 4, Memory::DEVICE_LOCAL)?;
    let readable = Memory::HOST_VISIBLE | Memory::HOST_COHERENT;
    let sums = scope.buffer("Subtotals", u64::from(GROUP_SIZE) * 4, readable)?;
    let mark = scope.compute_pipeline("Mark primes", include_str!("mark.wgsl"))?;
    let sum = scope.compute_pipeline("Sum marks", include_str!("sum.wgsl"))?;
    let cmd = scope.commands()?;

    cmd.submit(&[], &[], || cmd.label(c"Clear", || cmd.zero(&sums)))?;
    for batch in 0..BATCHES {
        let name = CString::new(format!("Batch {batch}"))?;
        let constants = [batch * BATCH_SIZE, 0, 0, 0];
        cmd.submit(&[], &[], || {
            cmd.label(&name, || {
                cmd.label(c"Mark primes", || {
                    cmd.use_buffer(&marks, Use::COMPUTE_WRITE);
                    cmd.bind(&mark, constants, &[Binding::Buffer(&marks)]);
                    cmd.dispatch(BATCH_SIZE / GROUP_SIZE, 1);
                });
                cmd.label(c"Sum marks", || {
                    cmd.use_buffer(&marks, Use::COMPUTE_READ);
                    cmd.use_buffer(&sums, Use::COMPUTE_WRITE);
                    cmd.bind(&sum, constants, &[Binding::Buffer(&marks), Binding::Buffer(&sums)]);
                    cmd.dispatch(1, 1);
                });
            });
        })?;
    }
    cmd.submit(&[], &[], || cmd.label(c"Read back", || cmd.use_buffer(&sums, Use::HOST_READ)))?;
    cmd.wait()?;

    // SAFETY: the memory is coherent, holds a `u32` for each lane, and the GPU has finished with it.
    unsafe {
        let mapped =
            gpu.device.map_memory(sums.memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?;
        let count = mapped.cast::<[u32; GROUP_SIZE as usize]>().read().iter().sum();
        gpu.device.unmap_memory(sums.memory);
        Ok(count)
    }
}

/// A sieve, so that the check shares no method with the shader.
fn count_on_cpu() -> u32 {
    let mut composite = vec![false; LIMIT as usize];
    let mut count = 0;
    for number in 2..composite.len() {
        if !composite[number] {
            count += 1;
            composite.iter_mut().step_by(number).for_each(|multiple| *multiple = true);
        }
    }
    count
}
