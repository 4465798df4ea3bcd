//! Describes what command buffers and queues hold, and turns that into samples. It makes no Vulkan
//! calls.

mod action;
mod clock;
mod command_log;
mod counter_segments;
mod dxvk_labels;
mod interner;
mod label_matcher;
mod problem;
mod recording_times;
mod timeline;
mod tree;
mod values;
mod waits;

pub use action::{Action, BindPoint, Role, Signature};
pub use clock::{Calibration, QueueClock, Ticks};
pub use command_log::{CommandLog, Event, LabelEdge, MAX_NAME_BYTES, Secondary};
pub use counter_segments::Columns;
pub use interner::Interner;
pub use label_matcher::LabelMatcher;
pub use problem::{Problem, Problems};
pub use recording_times::RecordingTimes;
pub use timeline::{Execution, Size, Timeline};
pub use values::{MISSING, SUBMIT_STAMPS, Values};
pub use waits::{Operation, Waits};
