//! The layer, in real programs on real loaders, drivers and RenderDoc.

mod harness;

mod api;
mod control;
mod creation;
mod labels;
mod lifetimes;
mod process;
mod real_programs;
mod renderdoc;
mod settings;
mod sidecar;
mod switching_on;
mod timing;
mod trouble;
