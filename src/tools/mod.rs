//! The interface of a tool that captures a frame, and the GPU vendors' tools. RenderDoc has a module of its own.
//!
//! A new vendor's tool implements [`Vendor`] and [`FrameCapture`], and gets an arm in [`prepare`]. It also needs a
//! variant of [`Tool`] and any settings of its own in `config`, its file extension in `journal::stem` and in the
//! command's summary, and a step in `process::exit` if its library must be shut down.

pub(crate) mod call_thread;
mod frame_capture;
pub(crate) mod loader;
mod nsight;
mod rgp;
mod vendor;

pub use frame_capture::{Attached, FrameCapture, PendingFile, Urgency, needs_presents};
pub(crate) use nsight::is_under_gpu_trace;
pub use rgp::is_whole as is_whole_rgp;
pub use vendor::{Attach, Vendor};

use crate::config::{Settings, Tool};
pub use crate::vk::DeviceFacts;

/// Makes a vendor's tool ready, and loads nothing for a GPU that isn't there. Returns `None` for RenderDoc, which
/// goes into the layer chain instead.
pub fn prepare(tool: Tool, settings: &Settings) -> Option<Box<dyn Vendor>> {
    match tool {
        Tool::RenderDoc => None,
        Tool::Rgp => Some(rgp::prepare(settings)),
        Tool::Nsight => Some(nsight::prepare(settings)),
    }
}
