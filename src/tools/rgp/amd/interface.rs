//! What AMD's two trace libraries have in common.

use std::path::Path;
use std::task::Poll;

use crate::model::Unavailable;
use crate::os;

pub const HOW_TO_GET_IT: &str = os::linux_or_windows(
    "name libDevDriverAPI.so or libRdpCaptureApi.so, from AMD's Radeon developer tools, in VK_CAPTURE_DEVDRIVER_LIB",
    "name DevDriverAPI-x64.dll or RdpCaptureApi.dll, from AMD's Radeon developer tools, in VK_CAPTURE_DEVDRIVER_LIB",
);

/// What tells the driver where a trace starts and ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Bounds {
    Presents,
    Markers,
}

/// One of AMD's interfaces, initialised. It lives on our own thread, since any call may block.
pub trait Interface {
    fn name(&self) -> String;

    /// Returns whether the library can start and end a trace at such bounds.
    fn takes(&self, bounds: Bounds) -> bool;

    /// Asks for a trace, which is to end up at `path`.
    fn trigger(&mut self, path: &Path, bounds: Bounds) -> Result<(), String>;

    /// Returns `Ready` once the library has finished with `path`.
    fn poll(&mut self, path: &Path) -> Poll<Result<(), String>>;

    fn abort(&mut self) {}
}

/// Returns the reason for a library that loads, but fails to initialise.
pub fn refused_to_start(code: i32) -> Unavailable {
    Unavailable::new(
        format!("AMD's library could not be initialised (status {code})"),
        "close Radeon Developer Panel, its service, and any other program that is being traced",
    )
}

pub fn refused_to_trace(code: i32) -> String {
    format!(
        "AMD's library refused to trace (status {code}); check that the program runs on AMD's own driver, and that \
         no earlier trace is under way"
    )
}
