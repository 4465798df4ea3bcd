//! Reading sidecars.

mod diff;
mod export;
mod input;
mod page;
mod report;
mod synthetic;
