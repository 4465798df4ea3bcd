//! What the program's threads tell the worker, in order.

use std::sync::Arc;
use std::time::SystemTime;

use super::extent::{CaptureId, EndReason, Ending, Extent};
use crate::config::Tool;
use crate::counters::SamplingGuard;
use crate::cpu::Call;
use crate::gpu::Readback;
use crate::model::TriggerKind;
use crate::process::requests::PendingCapture;
use crate::tools::PendingFile;
use crate::track::{Execution, LabelEdge};

/// One message to a device's worker.
pub enum WorkerMessage {
    Open(Opening, PendingCapture),
    /// Every frame from this one on is recorded, for the flight recorder or for `top`.
    StartContinuous {
        frame: u64,
        cpu_ns: u64,
    },
    StopContinuous,
    Submission(Submission),
    QueueLabel {
        queue: usize,
        edge: LabelEdge<Box<[u8]>>,
    },
    /// Stands for submissions and queue labels that the inbox had no room for.
    Dropped,
    /// The frame holds this tool's work, or `settling`.
    Disturbed(&'static str),
    /// The frame is to have counters, and the sampler runs until it is read.
    Counting(Option<SamplingGuard>),
    Warning(CaptureId, &'static str),
    /// The capture waits for the matching [`WorkerMessage::ToolEnded`].
    ToolStarted {
        id: CaptureId,
        tool: Tool,
    },
    ToolEnded {
        id: CaptureId,
        tool: Tool,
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
    /// The schedule is out of reach, so every open capture and the continuous recording end here.
    CloseAll(EndReason),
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

impl WorkerMessage {
    /// Roughly the memory that it holds on to.
    pub fn bytes(&self) -> usize {
        let held = match self {
            Self::Submission(submission) => submission
                .executions
                .iter()
                .map(|one| one.log.as_ref().map_or(0, |log| log.bytes()).saturating_add(256))
                .fold(0, usize::saturating_add),
            Self::QueueLabel { edge: LabelEdge::Open(name), .. } => name.len(),
            _ => 0,
        };
        // Notes that are shared count each time, so the sum has to be kept from overflowing.
        size_of::<Self>() + held.min(1 << 30)
    }
}
