//! The ways in which a capture is asked for while the program runs.

pub(crate) mod control;
pub mod hotkey;

use std::sync::Arc;

use parking_lot::Mutex;

use crate::analysis::LiveBuilder;
use crate::model::TriggerKind;
pub use crate::process::requests::{Outcome, Reply, Ticket};

/// Shows a waiting command whether the program is making progress.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    /// This changes with every submission and present.
    pub work: u64,
    /// A tool is starting or stopping, or a capture waits for the GPU or the disk.
    pub is_writing: bool,
}

/// The interface through which triggers ask for captures. It stands for all of the process's devices.
pub trait Target: Sync {
    /// Queues a capture of at least `frames` frames. The first device to continue its work takes it, among
    /// those that present if any does. Fails, with the reason, if too many are queued.
    fn request(&self, kind: TriggerKind, frames: u64, reply: Reply) -> Result<Ticket, String>;

    /// Returns whether the request was still queued. If so, its reply is never called.
    fn withdraw(&self, ticket: Ticket) -> bool;

    fn activity(&self) -> Activity;

    /// Every frame is recorded and added to the result, until that is given to [`Self::unsubscribe`].
    fn subscribe(&self) -> Arc<Mutex<LiveBuilder>>;

    fn unsubscribe(&self, live: Arc<Mutex<LiveBuilder>>);

    /// Ends the open captures, and waits until they are on disk.
    fn finish_open_captures(&self);
}
