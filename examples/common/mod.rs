//! The Vulkan boilerplate that the examples share. None of it knows about vkshutter: the names and
//! labels in a capture come from plain `VK_EXT_debug_utils`.

#![allow(dead_code, unused_imports, reason = "each example uses only a part")]

mod commands;
mod gpu;
mod pipelines;
mod resources;

pub use commands::*;
pub use gpu::*;
pub use pipelines::*;
pub use resources::*;

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Turns an example's error into a line and an exit status.
pub fn report(result: Result) -> std::process::ExitCode {
    match result {
        Ok(()) => std::process::ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            std::process::ExitCode::FAILURE
        }
    }
}
