//! Analyses frames for both the layer and the command. It works on the sidecar's types, and does no I/O.

mod busy;
mod hitch;
mod live;
mod passes;

pub use busy::Busy;
pub use hitch::{Detector, explain};
pub use live::Live;
pub use passes::passes;

/// The upper of two middle values, and 0 of none.
fn median(values: impl Iterator<Item = u64>) -> u64 {
    let mut values = Vec::from_iter(values);
    match values.len() {
        0 => 0,
        count => *values.select_nth_unstable(count / 2).1,
    }
}
