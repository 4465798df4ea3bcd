//! What command buffers and queues hold, and the samples that follow from it. No Vulkan calls.

mod action;
mod clock;
mod interner;
mod ledger;
mod notes;
mod problem;
mod recorded;
mod splits;
mod timeline;
mod tree;
mod waits;
mod watch;

pub use action::{Action, BindPoint, Role, Signature};
pub use clock::{Calibration, QueueClock, Ticks};
pub use interner::Interner;
pub use ledger::Columns;
pub use notes::{Event, LONGEST_NAME, Notes, Secondary};
pub use problem::{Problem, Problems};
pub use recorded::Recorded;
pub use timeline::{Execution, MISSING, SUBMIT_STAMPS, Size, Timeline, Values};
pub use waits::{Operation, Waits};
pub use watch::LabelWatch;
