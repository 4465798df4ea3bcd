//! The sidecar's types. Their doc comments become the descriptions in the JSON Schema.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

#[cfg(feature = "cli")]
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The version that this release writes.
pub const FORMAT_VERSION: u32 = 1;

/// One capture: what ran, which tool files lie beside it, and the GPU time of each frame's work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct Sidecar {
    #[serde(flatten)]
    pub head: Head,
    pub frames: Vec<Frame>,
}

/// Everything in a sidecar but its frames.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct Head {
    /// Raised only when a reader of the earlier version would misread the file.
    pub format_version: u32,
    /// When the capture began, in RFC 3339 and UTC.
    pub started_at: String,
    pub application: Application,
    pub device: Device,
    pub trigger: Trigger,
    /// What became of each tool that was asked for.
    pub tools: Vec<ToolReport>,
    /// The tools that were in the process. A loaded tool slows every frame, clean ones too.
    pub loaded_tools: Vec<String>,
    pub queues: Vec<Queue>,
    /// The counters that samples may carry.
    pub counters: Vec<Counter>,
    /// Why something is absent or less exact than usual.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct Application {
    /// The name that the program gave Vulkan, or else its executable's.
    pub name: String,
    /// The executable's file name.
    pub executable: String,
    pub pid: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct Device {
    pub name: String,
    /// The driver's name and version.
    pub driver: String,
    /// The newest Vulkan version that the device supports.
    pub api_version: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct Trigger {
    pub kind: TriggerKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum TriggerKind {
    Frame,
    Submit,
    Label,
    Hotkey,
    Command,
    Api,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct ToolReport {
    pub name: String,
    #[serde(flatten)]
    pub outcome: ToolOutcome,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum ToolOutcome {
    /// The tool wrote a file.
    Captured {
        /// Relative to the sidecar.
        file: String,
        /// The frame that the file holds.
        frame: u64,
    },
    /// The tool can't work here.
    Unavailable { reason: String },
    /// The tool was tried, and left no file.
    Failed { reason: String },
}

/// Why something can't work here, and what the user can do about it.
///
/// The log, the sidecar and `doctor` all print this same value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unavailable {
    pub reason: String,
    pub remedy: String,
}

impl Unavailable {
    pub fn new(reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { reason: reason.into(), remedy: remedy.into() }
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.reason, self.remedy)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct Queue {
    pub family: u32,
    pub index: u32,
    /// The most capable kind of work that the queue takes: graphics, compute, transfer or other.
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct Counter {
    pub name: String,
    pub description: String,
    #[serde(rename = "type")]
    pub data_type: String,
    pub unit: String,
    pub source: String,
}

/// Times are nanoseconds from the capture's start, CPU and GPU on one clock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct Frame {
    /// Counted from 0, per device.
    pub index: u64,
    pub cpu_begin_ns: u64,
    pub cpu_end_ns: u64,
    /// What the frame held besides timestamps: a tool's name, or `settling`. Empty in a clean frame.
    pub disturbed_by: Vec<String>,
    /// A parent comes before its children.
    pub samples: Vec<Sample>,
}

/// One execution of a stretch of GPU work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct Sample {
    /// Unique in its frame.
    pub id: u32,
    /// The innermost sample that wholly encloses this one in its queue's command order.
    pub parent: Option<u32>,
    pub kind: SampleKind,
    pub name: Arc<str>,
    /// An index into `queues`.
    pub queue: u32,
    pub gpu_begin_ns: u64,
    pub gpu_end_ns: u64,
    /// A label that was still open at the frame's end, and was cut there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub open: bool,
    /// The pipeline that a draw or dispatch used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pipeline: Option<Arc<str>>,
    /// The numbers that a draw, dispatch or copy was called with.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub arguments: BTreeMap<Cow<'static, str>, i64>,
}

impl Sample {
    pub fn gpu_ns(&self) -> u64 {
        self.gpu_end_ns.saturating_sub(self.gpu_begin_ns)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum SampleKind {
    Submit,
    Label,
    Pass,
    Draw,
    Dispatch,
    Copy,
}
