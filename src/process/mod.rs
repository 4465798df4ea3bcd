//! State that exists once in the program's process. Any thread may use it.

pub mod environment;
pub mod exit;
pub mod requests;
pub mod setup;
