//! The section on GPU time: how much the layer slows the GPU's work, and whether its captures say so.
//!
//! The program times each frame with a first and a last timestamp of its own, so the figures don't depend on the layer's.

mod estimate;
mod headless;
mod measure;
mod program;
mod report;
mod resources;
mod setups;
mod stand_in;
mod workloads;

pub use program::{SERVE, serve};
pub use report::print;
pub use workloads::matching;
