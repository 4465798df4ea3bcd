//! Turns each group of samples that ran together into one sample.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use super::grouping::{Group, Grouping, Node, Timing};
use super::overlap::{group_name, group_name_across_frames};
use crate::model::Sample;

/// A frame's samples with one for each group. The children of a group's members are the group's children.
pub struct Folded<'a> {
    /// If the frame has an overlapped sample, each id is the sample's index here. Otherwise these are the frame's own.
    pub samples: Cow<'a, [Sample]>,
    unfolded: &'a [Sample],
    grouping: Option<Grouping>,
}

impl<'a> Folded<'a> {
    pub fn new(unfolded: &'a [Sample]) -> Self {
        if !unfolded.iter().any(|sample| sample.overlapped) {
            return Self { samples: unfolded.into(), unfolded, grouping: None };
        }
        let places: HashMap<_, _> = unfolded.iter().map(|sample| sample.id).zip(0..).collect();
        let node = |sample: &Sample| Node {
            parent: sample.parent.and_then(|id| places.get(&id).copied()),
            kind: sample.kind,
            queue: sample.queue,
            time_ns: sample.gpu_begin_ns..sample.gpu_end_ns,
            timing: if sample.overlapped { Timing::Overlapped } else { Timing::Exact },
        };
        let grouping = Grouping::new(&Vec::from_iter(unfolded.iter().map(node)));
        let samples = (0..).zip(&grouping.groups).map(|(id, group)| Sample {
            id,
            parent: group.parent,
            ..merge(group, grouping.members(group), unfolded)
        });
        Self { samples: samples.collect(), unfolded, grouping: Some(grouping) }
    }

    /// Returns the frame's samples that one of `samples` was made from. Most were made from one.
    pub fn members(&self, place: usize) -> impl ExactSizeIterator<Item = &'a Sample> + Clone {
        let members = self.grouping.as_ref().map(|it| it.members(&it.groups[place]));
        let unfolded = self.unfolded;
        (0..members.map_or(1, <[_]>::len))
            .map(move |nth| &unfolded[members.map_or(place, |members| members[nth] as usize)])
    }

    /// Returns the name under which one of `samples` adds up over frames.
    pub fn name_across_frames(&self, place: usize) -> Arc<str> {
        match self.members(place) {
            members if members.len() == 1 => self.samples[place].name.clone(),
            members => group_name_across_frames(members.map(|member| &*member.name)).into(),
        }
    }
}

fn merge(group: &Group, members: &[u32], unfolded: &[Sample]) -> Sample {
    let all = || members.iter().map(|&member| &unfolded[member as usize]);
    let first = &unfolded[members[0] as usize];
    if members.len() == 1 {
        return first.clone();
    }
    let mut pipelines = Vec::from_iter(all().flat_map(|member| member.pipelines.iter().cloned()));
    pipelines.sort_unstable();
    pipelines.dedup();
    // A query keeps work apart, so the only counters of an overlapped sample are device-wide.
    let counters = group.spanning_member.map(|member| unfolded[member as usize].counters.clone());
    Sample {
        kind: group.kind,
        name: group_name(all().map(|member| &*member.name)).into(),
        gpu_begin_ns: group.time_ns.start,
        gpu_end_ns: group.time_ns.end,
        open: all().any(|member| member.open),
        stands_for: None,
        calls: None,
        pipeline: None,
        arguments: Default::default(),
        counters: counters.unwrap_or_default(),
        group: None,
        cpu_ns: all().try_fold(0, |sum: u64, member| sum.checked_add(member.cpu_ns?)),
        pipelines,
        ..*first
    }
}

#[cfg(test)]
#[path = "folded_tests.rs"]
mod tests;
