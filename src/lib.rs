//! The vkshutter layer, and the types that its command shares with it.
//!
//! `docs/architecture.md` explains the parts. This crate's Rust API serves the command only; programs
//! that talk to the layer use the C header or the crate in `api/`.

pub mod analysis;
pub mod capture;
pub mod config;
mod cpu;
mod gpu;
mod guard;
mod layer;
mod log;
pub mod model;
pub mod os;
pub mod perfetto;
pub mod probe;
mod process;
pub mod protocol;
mod session;
pub mod status;
mod track;
pub mod trigger;
pub mod vk;
