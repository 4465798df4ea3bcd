//! The layer, in real programs on real loaders, drivers and RenderDoc.

mod harness;

mod api;
mod by_label;
mod by_submission;
mod control;
mod counters;
mod creation;
mod cupti;
mod delimiters;
mod detail;
mod devdriver;
mod executions;
mod gpa;
mod hardware;
mod hotkey;
mod iree;
mod labels;
mod late_signals;
mod lifetimes;
mod more_programs;
mod naming;
mod nsight;
mod performance_queries;
mod process;
mod radv;
mod reading;
mod real_programs;
mod renderdoc;
mod settings;
mod shaders;
mod sidecar;
mod streams;
mod switching_on;
mod timing;
mod trouble;
