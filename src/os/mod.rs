//! Platform calls. Nothing outside this module names an operating system.

#[cfg(unix)]
mod unix;
#[cfg(unix)]
pub use unix::*;
