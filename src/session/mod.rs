//! One device's captures: its schedule, its tools, and the messages to its worker.
//!
//! This runs on the program's threads, inside our hooks. A trigger's thread and the exit thread also
//! come here to end captures, and so does the worker, through [`crate::worker::SessionLink`].

mod all;
mod events;
mod forecast;
mod framer;
mod schedule;
mod startup;
mod state;
mod tools;
mod unreached;

pub use all::{AllSessions, start};
pub use events::{Presentation, Session, SubmitRole, Submitted};
pub use tools::{QUEUE_TIMEOUT, ReadCounter};
