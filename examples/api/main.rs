//! Captures the second of three submissions, through the application API. `main.c` does the same.
//!
//!     vkshutter run -- target/debug/examples/api

#[path = "../common/mod.rs"]
mod common;

use std::time::Duration;

use ash::vk::MemoryPropertyFlags as Memory;
use common::{Gpu, Result, Scope};
use vkshutter_api as vkshutter;

fn main() -> std::process::ExitCode {
    common::report(run())
}

fn run() -> Result {
    let gpu = Gpu::new(c"api", &[])?;
    vkshutter::connect();

    let mut scope = Scope::new(&gpu);
    let buffer = scope.buffer("Scratch", 1 << 20, Memory::DEVICE_LOCAL)?;
    let cmd = scope.commands()?;
    let work = |label| cmd.submit(&[], &[], || cmd.label(label, || cmd.zero(&buffer)));

    work(c"Before")?;
    vkshutter::begin()?;
    work(c"Wanted")?;
    vkshutter::end()?;
    work(c"After")?;

    vkshutter::wait(Duration::from_secs(60))?;
    match vkshutter::last_capture() {
        Some(sidecar) => println!("captured {}", sidecar.display()),
        None => println!("nothing was captured"),
    }
    Ok(())
}
