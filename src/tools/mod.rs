//! The interface of a tool that captures a frame, and the GPU vendors' tools. RenderDoc has a module of its own.

mod nsight;
mod rgp;

use std::cell::Cell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::task::Poll;

use crate::config::{Settings, Tool};
use crate::gpu::Markers;
use crate::model::Unavailable;
use crate::vk;
pub use crate::vk::DeviceFacts;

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

    /// How many presents before its frame it must be told.
    fn lead(&self) -> u64 {
        1
    }

    /// The tool's frame starts once [`Self::lead`] more presents have returned. The first of them is
    /// about to be made.
    fn announce(&mut self) {}

    fn begin(&mut self) -> Result<(), String>;

    /// In place of [`Self::begin`], for work that is not a whole frame.
    fn begin_partial(&mut self) -> Result<(), String> {
        self.begin()
    }

    /// Comes once, for a tool that must name its files before [`Self::end`]. They may start so.
    fn use_scratch(&mut self, _scratch: &Path) {}

    /// Comes once, if a vendor [uses them](Vendor::uses_markers) and the device has them.
    fn use_markers(&mut self, _markers: &Arc<Markers>) {}

    /// `scratch` starts the name of a hidden file in the capture folder that the tool may write.
    fn end(&mut self, scratch: &Path) -> PendingFile;
}

/// How soon a tool has to stop.
#[derive(Clone, Copy, PartialEq)]
pub enum Urgency {
    /// The call that follows idles the device in any case, so there is nothing to gain by waiting.
    Now,
    /// The stop is put off while it could deadlock, or collide with another thread's use of a queue.
    WhenSafe,
}

/// Asked by the worker until it gives the tool's file, whole and in the capture folder, or the
/// reason why there is none.
pub type PendingFile = Box<dyn FnMut() -> Poll<Result<PathBuf, String>> + Send>;

/// A tool that was asked for, as one device has it.
pub type Attached = (Tool, Result<Box<dyn FrameCapture>, Unavailable>);

/// A GPU vendor's tool, made ready before an instance exists.
pub trait Vendor: Send + Sync {
    /// For the driver to find while the instance and its devices are made, and only then.
    fn variables(&self) -> Vec<(&'static str, OsString)> {
        Vec::new()
    }

    /// Whether its tools need [`Markers`], and so the instance `VK_EXT_debug_utils`.
    fn uses_markers(&self) -> bool {
        false
    }

    /// Says what would be used for such a device.
    fn check(&self, device: &DeviceFacts) -> Result<String, Unavailable>;

    fn attach(&self, device: &DeviceFacts) -> Result<Box<dyn FrameCapture>, Unavailable>;
}

/// Loads nothing for a GPU that isn't there. `None` for RenderDoc, which goes into the layer chain.
pub fn prepare(tool: Tool, settings: &Settings) -> Option<Box<dyn Vendor>> {
    match tool {
        Tool::RenderDoc => None,
        Tool::Rgp => Some(rgp::prepare(settings)),
        Tool::Nsight => Some(nsight::prepare(settings)),
    }
}

/// A tool that can't work on any device.
impl Vendor for Unavailable {
    fn check(&self, _: &DeviceFacts) -> Result<String, Unavailable> {
        Err(self.clone())
    }

    fn attach(&self, _: &DeviceFacts) -> Result<Box<dyn FrameCapture>, Unavailable> {
        Err(self.clone())
    }
}

thread_local! {
    static HELD_QUEUE: Cell<vk::Queue> = const { Cell::new(vk::Queue::null()) };
}

/// Runs `work` inside a call of the program's on `queue`, which a tool that ends may therefore use.
#[inline]
pub fn holding_queue(queue: vk::Queue, work: impl FnOnce()) {
    HELD_QUEUE.set(queue);
    work();
    HELD_QUEUE.set(vk::Queue::null());
}

/// Null outside [`holding_queue`].
fn held_queue() -> vk::Queue {
    HELD_QUEUE.get()
}

/// Says why a tool can't take work that is not a whole frame between two presents.
pub fn needs_presents(tool: Tool) -> Unavailable {
    match tool == Tool::RenderDoc {
        true => Unavailable::new(
            "as it was started, the tool captures only from one present to the next",
            "ask for such a frame, or start the program without it, and vkshutter loads it",
        ),
        false => Unavailable::new(
            "with this driver or library, the tool captures only from one present to the next",
            "ask for a whole frame of a program that presents",
        ),
    }
}
