//! The sources of GPU counters, and the plan of which counters a device measures in which counter pass.
//!
//! A new source implements `CounterSource`, with a `CounterPass` or a `Sampler`, and is listed in `prepared`.
//! It may also need a setting for its library in `config`, variants of `track::Problem` for its warnings, and
//! a step in `process::exit` if its library must be stopped.

mod clock_lock;
mod cupti;
mod gpa;
mod grouping;
mod performance;
mod plan;
mod prepared;
mod select;
mod short_samples;
mod source;
mod statistics;
#[cfg(feature = "cli")]
mod survey;

pub(crate) use clock_lock::Share as ClockShare;
pub use plan::CounterPlan;
pub(crate) use plan::OpenSources;
pub(crate) use prepared::PreparedSources;
pub(crate) use short_samples::ShortSamples;
pub(crate) use source::{DeviceSetup, NoValue, Sampler, SamplingGuard};
#[cfg(feature = "cli")]
pub use survey::survey;
