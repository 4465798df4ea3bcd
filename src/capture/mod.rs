//! The tools that capture a frame. A new one is a file here, and a line in [`probe`].

mod rdc;
pub mod renderdoc;

use std::path::{Path, PathBuf};
use std::task::Poll;

use crate::config::{Settings, Tool};
use crate::model::Unavailable;

/// A tool, attached to one device. All but [`PendingFile`] runs on the program's threads.
pub trait FrameCapture: Send {
    /// What its files end in.
    fn extension(&self) -> &'static str;

    /// Whether it can only take whole frames, from one present to the next.
    fn needs_presents(&self) -> bool {
        false
    }

    /// Whether [`Self::begin`] and [`Self::end`] wait for the device to idle.
    fn idles_device(&self) -> bool {
        false
    }

    /// The present that is about to be made is the last before the tool's frame.
    fn announce(&mut self) {}

    fn begin(&mut self) -> Result<(), String>;

    /// `scratch` starts the name of a hidden file in the capture folder that the tool may write.
    fn end(&mut self, scratch: &Path) -> PendingFile;
}

/// Asked by the worker until it gives the tool's file, whole and in the capture folder, or the
/// reason why there is none.
pub type PendingFile = Box<dyn FnMut() -> Poll<Result<PathBuf, String>> + Send>;

/// A tool that was asked for, as one device has it.
pub type Attached = (Tool, Result<Box<dyn FrameCapture>, Unavailable>);

/// Loads a tool, as the layer would, and says what was found.
pub fn probe(tool: Tool, settings: &Settings) -> Result<String, Unavailable> {
    match tool {
        Tool::RenderDoc => renderdoc::Library::get(settings).map(renderdoc::Library::description),
    }
}
