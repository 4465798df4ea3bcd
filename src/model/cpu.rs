//! Describes what the program's threads did, and why a frame was long.

use std::ops::Range;
use std::sync::Arc;

#[cfg(feature = "cli")]
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One of the program's threads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct Thread {
    /// The operating system's id for the thread.
    pub id: u64,
    pub name: String,
}

/// The processor time of the thread that ended a frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct ThreadTime {
    /// The operating system's id for the thread.
    pub thread: u64,
    /// How long the thread ran, leaving out what it ran inside Vulkan's waits, acquires and presents.
    pub running_ns: u64,
}

/// The processor time of all the program's threads over a span, which ends soon after the frame that has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct ThreadUsage {
    pub span_ns: u64,
    /// The sum of every thread's `running_ns`. It includes the driver's threads, and not ours.
    pub total_ns: u64,
    /// The busiest threads, busiest first.
    pub busiest: Vec<BusyThread>,
}

/// One thread's part in a span's processor time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct BusyThread {
    #[serde(flatten)]
    pub thread: Thread,
    /// How long the thread ran, leaving out what it ran inside Vulkan's waits, acquires and presents.
    pub running_ns: u64,
    /// How long it was ready to run, but had no processor. It is absent where the system doesn't say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preempted_ns: Option<u64>,
}

/// A call, recording, label or scope on one thread. Recordings and labels may overlap other events without nesting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct CpuEvent {
    /// The id of one of `threads`.
    pub thread: u64,
    pub kind: CpuKind,
    /// The Vulkan function, or the program's name for a label or scope.
    pub name: Arc<str>,
    /// This is 0 if the event began before the capture.
    pub begin_ns: u64,
    pub end_ns: u64,
    /// The number of a submission. Its sample has the same number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub submission: Option<u64>,
    /// Numbers that identify recordings of command buffers. A recording has its own, and a submission has those that
    /// it ran.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recordings: Vec<u64>,
    /// A scope's colour, as 0xRRGGBB.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub colour: Option<u32>,
    /// Scopes and labels with the same group belong to one piece of work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<u64>,
}

impl CpuEvent {
    pub fn new(thread: u64, kind: CpuKind, name: Arc<str>, time_ns: Range<u64>) -> Self {
        Self {
            thread,
            kind,
            name,
            begin_ns: time_ns.start,
            end_ns: time_ns.end,
            submission: None,
            recordings: Vec::new(),
            colour: None,
            group: None,
        }
    }

    pub fn duration_ns(&self) -> u64 {
        self.end_ns.saturating_sub(self.begin_ns)
    }
}

/// What a thread did during an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum CpuKind {
    Submit,
    Present,
    /// The thread waited for a swapchain's image, or for a present to be shown.
    Acquire,
    /// The thread waited for a fence, a semaphore, query results, or an idle queue or device.
    Wait,
    /// The thread created a pipeline or a shader.
    Compile,
    /// The thread allocated or freed device memory, or created a swapchain.
    Allocation,
    /// The thread recorded a command buffer, from its begin to its end.
    Recording,
    /// The thread recorded the commands inside a debug label.
    Label,
    /// The thread was in a scope that the program marked through the API.
    Scope,
}

impl CpuKind {
    /// Returns whether the thread waits for the GPU or the display, even if the driver keeps it running meanwhile.
    pub fn is_waiting(self) -> bool {
        matches!(self, Self::Wait | Self::Acquire | Self::Present)
    }
}

/// The explanation of a long frame: the work that grew most, compared with the frames before it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct Hitch {
    pub cause: Cause,
    /// The name of the label, pass, Vulkan function or scope that grew.
    pub name: String,
    /// All the GPU's work grew alike, so no label or pass is to blame.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub all_slower: bool,
    /// How much longer the frame took than the recent median.
    pub excess_ns: u64,
    /// How much more time than usual went into what `name` names. It is never more than that took during the frame.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause_ns: Option<u64>,
    /// How many usual frames the hitch was compared with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compared_frames: Option<u32>,
    /// The id of the thread that the cause was on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<u64>,
    /// The compilation that ran during the frame, and that the frame is not known to have waited for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub concurrent: Vec<Concurrent>,
}

impl Hitch {
    /// Describes the hitch in one sentence, given the frame, how long it took, and the name of the cause's thread.
    pub fn describe(&self, frame: u64, took_ns: u64, thread: Option<&str>) -> String {
        let ms = |ns: u64| format!("{:.*} ms", usize::from(ns < 10_000_000), ns as f64 / 1e6);
        let name = &self.name;
        let cause = match (self.cause, thread) {
            (Cause::Gpu, _) if self.all_slower => "because all the GPU work was slower".into(),
            (Cause::Gpu, _) => format!("in {name} on the GPU"),
            (_, Some(thread)) => format!("in {name} on thread {thread}"),
            (_, None) => format!("in {name}"),
        };
        let share = ms(self.cause_ns.unwrap_or(self.excess_ns));
        format!("frame {frame} took {}; {share} of it {cause}", ms(took_ns))
    }
}

/// The kind of work that caused a hitch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Gpu,
    PipelineCompile,
    Allocation,
    Wait,
    Present,
    /// The time went into the program's own work, outside Vulkan's calls.
    Cpu,
}

/// The time that a background thread spent compiling during a hitch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct Concurrent {
    pub thread: u64,
    /// The Vulkan function.
    pub name: String,
    pub duration_ns: u64,
}
