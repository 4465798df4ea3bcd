//! Whether the worker goes on waiting for the GPU and the tools.

/// Whether the worker still waits for results and files that are not ready.
#[derive(Clone, Copy, PartialEq)]
pub enum Waiting {
    GoesOn,
    /// A thread is waiting for the captures to be written, and nothing has arrived for too long.
    GivenUp,
}
