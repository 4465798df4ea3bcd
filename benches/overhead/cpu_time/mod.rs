//! The sections on CPU time, whole frames and memory.

mod report;
mod workloads;

pub use report::{ROUNDS, calls, flight_recorder, memory, recording, scopes};
pub use workloads::{SERVE, serve};
