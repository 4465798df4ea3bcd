//! The worker's only way back to its session.

use crate::capture::{CaptureId, EndReason};
use crate::model::SemaphoreWait;

/// How long the program has gone without submitting work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pause {
    /// The program has submitted nothing for 2 seconds.
    Short,
    /// The program has submitted nothing for 10 seconds.
    Long,
}

/// What the worker may ask of the session. Only the session can end a capture, since it drives the tools.
pub trait SessionLink: Send + Sync {
    /// Has the session end this capture when the program next submits work.
    fn cut_soon(&self, id: CaptureId, why: EndReason);

    /// Returns the signal that a queue waits for, if neither the program nor its submitted work has given it.
    fn unmet_wait(&self, queue: usize) -> Option<SemaphoreWait>;

    /// Lets the session close the captures that are waiting for frames which may never come.
    fn went_quiet(&self, pause: Pause);
}
