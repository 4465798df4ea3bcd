//! Analyses frames for both the layer and the command. It works on the sidecar's types, and does no I/O.

mod busy;
mod families;
mod folded;
mod grouping;
mod hitch;
mod live;
mod median;
mod overlap;
mod passes;
mod recurrence;

pub use busy::Busy;
pub use folded::Folded;
pub use grouping::{Group, Grouping, Node, Timing};
pub use hitch::{Detector, explain};
pub use live::Live;
pub use median::median;
pub use overlap::{group_name, group_name_across_frames};
pub use passes::passes;
pub use recurrence::Recurrence;
