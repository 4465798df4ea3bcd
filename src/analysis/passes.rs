//! Lists a frame's labels and passes under the names that a user would know them by.

use std::collections::HashMap;

use super::folded::Folded;
use crate::model::{Sample, SampleKind};

/// Returns each label and pass with its exclusive GPU time, which leaves out the labels and passes inside it. A pass
/// that is a label's only child counts as that label.
///
/// Each sample's id must be its index in the frame, as it is in every frame that the layer builds.
pub fn passes<'a>(frame: &'a Folded) -> impl Iterator<Item = (&'a Sample, u64)> {
    let is_named = |sample: &&Sample| matches!(sample.kind, SampleKind::Label | SampleKind::Pass);
    let parent = |sample: &Sample| frame.samples.get(sample.parent? as usize);
    let owner =
        move |sample| std::iter::successors(parent(sample), |&one| parent(one)).find(is_named);

    let mut children = HashMap::<u32, u32>::new();
    for owner in frame.samples.iter().filter(is_named).filter_map(owner) {
        *children.entry(owner.id).or_default() += 1;
    }
    let is_alone = |owner: &Sample| owner.kind == SampleKind::Label && children[&owner.id] == 1;
    let named: Vec<_> = (frame.samples.iter().filter(is_named))
        .filter(|sample| sample.kind == SampleKind::Label || !owner(sample).is_some_and(is_alone))
        .collect();

    let mut inner_ns = HashMap::<u32, u64>::new();
    for &sample in &named {
        if let Some(owner) = owner(sample) {
            *inner_ns.entry(owner.id).or_default() += sample.gpu_ns();
        }
    }
    named.into_iter().map(move |sample| {
        (sample, sample.gpu_ns().saturating_sub(inner_ns.get(&sample.id).copied().unwrap_or(0)))
    })
}
