//! What the program's threads tell the worker, in order.

use std::sync::Arc;
use std::time::SystemTime;

use super::hub::Promise;
use super::schedule::{CaptureId, Ending, Extent};
use crate::capture::PendingFile;
use crate::cpu::Call;
use crate::gpu::Readback;
use crate::model::TriggerKind;
use crate::probe::Hold;
use crate::track::Execution;

pub(super) enum Note {
    Open(Opening, Promise),
    /// Every frame from this one on is recorded, for the flight recorder or for `top`.
    Watch {
        frame: u64,
        cpu_ns: u64,
    },
    Unwatch,
    Submission(Submission),
    /// A label opens on a queue, or with `None` closes.
    QueueLabel {
        queue: usize,
        name: Option<Box<[u8]>>,
    },
    /// Stands for submissions and queue labels that the inbox had no room for.
    Dropped,
    /// The frame holds this tool's work, or `settling`.
    Disturbed(&'static str),
    /// The frame is to have counters, and the sampler runs until it is read.
    Counting(Option<Hold>),
    Warning(CaptureId, &'static str),
    /// The capture waits for the matching [`Note::ToolEnded`].
    ToolStarted {
        id: CaptureId,
        tool: &'static str,
    },
    ToolEnded {
        id: CaptureId,
        tool: &'static str,
        file: Result<ToolFile, String>,
    },
    EndFrame {
        cpu_ns: u64,
    },
    Close {
        id: CaptureId,
        cpu_ns: u64,
        ending: Ending,
    },
    /// The schedule is out of reach, so every open capture and the watch end here, with this warning.
    CloseAll(&'static str),
}

pub struct Opening {
    pub id: CaptureId,
    pub kind: TriggerKind,
    pub extent: Extent,
    pub frame: u64,
    pub cpu_ns: u64,
    pub time: SystemTime,
}

pub struct Submission {
    pub number: u64,
    pub queue: usize,
    pub call: &'static Call,
    pub thread: u32,
    pub cpu_ns: u64,
    pub executions: Vec<Execution>,
    pub readback: Arc<Readback>,
}

pub struct ToolFile {
    pub frame: u64,
    pub extension: &'static str,
    pub pending: PendingFile,
}

impl Note {
    /// Roughly the memory that it holds on to.
    pub fn bytes(&self) -> usize {
        let held = match self {
            Self::Submission(submission) => submission
                .executions
                .iter()
                .map(|one| one.notes.as_ref().map_or(0, |notes| notes.bytes()).saturating_add(256))
                .fold(0, usize::saturating_add),
            Self::QueueLabel { name: Some(name), .. } => name.len(),
            _ => 0,
        };
        // Notes that are shared count each time, so the sum has to be kept from overflowing.
        size_of::<Self>() + held.min(1 << 30)
    }
}
