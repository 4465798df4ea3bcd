//! The interface through which a session drives a tool that captures a frame.

use std::path::{Path, PathBuf};
use std::task::Poll;

use crate::config::Tool;
use crate::model::Unavailable;
use crate::vk;

/// A tool that is attached to one device. The session calls its methods, mostly on the program's threads, and the
/// worker polls the [`PendingFile`].
pub trait FrameCapture: Send {
    /// Returns the extension of the tool's files, without the dot.
    fn extension(&self) -> &'static str;

    /// Returns whether the tool can take only whole frames, from one present to the next.
    fn needs_presents(&self) -> bool {
        false
    }

    /// Returns whether [`Self::begin`] and [`Self::end`] wait for the device to idle.
    fn idles_device(&self) -> bool {
        false
    }

    /// Returns how many presents before its frame the tool must be told of it.
    fn lead(&self) -> u64 {
        1
    }

    /// Tells the tool that its frame starts once [`Self::lead`] more presents have returned. The first of them is
    /// about to be made.
    fn announce(&mut self) {}

    /// Starts the capture of a whole frame. The error tells the user why there will be no file.
    fn begin(&mut self) -> Result<(), String>;

    /// Starts the capture of work that is not a whole frame, in place of [`Self::begin`].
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

/// A tool's file that may still be being written. The worker polls it until it gives the path of the whole file, in
/// the capture folder, or the reason why there is none.
pub type PendingFile = Box<dyn FnMut() -> Poll<Result<PathBuf, String>> + Send>;

/// A tool that was asked for, with its capture interface on one device or the reason why it can't work there.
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
