//! The types through which a device's session, on the program's threads, and its worker talk about captures.

mod context;
mod extent;
mod message;

pub use context::DeviceContext;
pub use extent::{CaptureId, EndReason, Ending, Extent};
pub use message::{Opening, Submission, ToolFile, WorkerMessage};
