//! Platform calls. Nothing outside this module and the hotkey's back ends names an operating system.

mod environment;
mod float;
pub mod logbook;
mod portable;
pub mod steam;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use environment::{keeping_variables, users_variable, with_variables};
pub use float::with_default_float_environment;
pub use portable::{LayerKind, Room, bounded_bytes, executable_name};
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
