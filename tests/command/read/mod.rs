//! Reading sidecars.

mod diff;
mod export;
mod groups;
mod input;
mod measuring;
mod page;
mod report;
mod synthetic;
mod verdicts;
