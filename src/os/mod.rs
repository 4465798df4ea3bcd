//! Platform calls. Nothing outside this module and the hotkey's back ends names an operating system.

pub mod logbook;
mod portable;
pub mod steam;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use portable::{
    LayerKind, bounded_bytes, executable_name, keeping_environment, with_variables,
};
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
