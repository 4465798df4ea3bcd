//! Lists a frame's labels and passes under the names that a user would know them by.

use super::folded::Folded;
use super::grouping::{Node, Timing};
use super::own_time::{name_owners, own_times};
use crate::model::Sample;

/// Returns each label and pass with the GPU time that goes by its name, which leaves out the labels and passes inside
/// it. A pass that goes by its label's name is not listed.
///
/// Each sample's id must be its index in the frame, as it is in every frame that the layer builds.
pub fn passes<'a>(frame: &'a Folded) -> impl Iterator<Item = (&'a Sample, u64)> {
    let node = |sample: &Sample| Node {
        parent: sample.parent,
        kind: sample.kind,
        queue: sample.queue,
        time_ns: sample.gpu_begin_ns..sample.gpu_end_ns.max(sample.gpu_begin_ns),
        timing: Timing::Exact,
    };
    let nodes = Vec::from_iter(frame.samples.iter().map(node));
    let mut totals = vec![None; nodes.len()];
    for (owner, own_ns) in
        name_owners(&nodes, |it| &frame.samples[it].name).into_iter().zip(own_times(&nodes))
    {
        owner.inspect(|&owner| *totals[owner].get_or_insert(0) += own_ns);
    }
    frame.samples.iter().zip(totals).filter_map(|(sample, total_ns)| Some((sample, total_ns?)))
}
