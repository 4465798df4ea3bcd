//! The interface through which a session drives a tool that captures a frame.

use std::path::{Path, PathBuf};
use std::task::Poll;

use crate::config::Tool;
use crate::model::Unavailable;
use crate::vk;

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

    /// Stops the capture. `scratch` starts the name of a hidden file in the capture folder that the tool may write.
    ///
    /// `held_queue` is null, or the queue of the program's call that this thread is inside. The tool may use
    /// that queue until it returns.
    fn end(&mut self, scratch: &Path, held_queue: vk::Queue) -> PendingFile;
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
