//! Platform calls. Nothing outside this module and the hotkey's back ends names an operating system.

mod float;
mod fork;
pub mod log_file;
mod portable;
pub mod steam;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use float::with_default_float_environment;
pub use fork::Owner;
pub use portable::{LayerKind, Room, bounded_bytes, executable_name, layers_above};
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
