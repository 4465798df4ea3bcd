//! Follows a command buffer as the program records it, adds timestamps and counter queries to it, and
//! logs what it holds.
//!
//! An *edge* is the begin or end of a sample, such as a label or a render pass. A *segment* is the
//! work that one counter query covers.
//!
//! # Safety
//! Each `unsafe` method may be called only inside the hook of the program's call that it follows.
//! There the command buffer is recording (except in `free`), and the program's own synchronisation
//! keeps other threads from using the buffer and its pool.

mod breadcrumbs;
mod command;
mod counting;
mod edges;
mod handlers;
mod lifecycle;
mod secondaries;
mod segments;
mod state;
#[cfg(test)]
mod tests;
mod timestamps;

pub use command::{BeginInfo, Command, NameSource, Subpass, Timing};
pub use handlers::FollowUp;
pub use state::Recorder;
