//! Groups the samples of all frames into a tree of passes, each identified by its path of names. A path leaves
//! submissions out, and the repeats of a path in one frame add up. Samples that ran together are one pass.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use vkshutter::analysis::{median, own_times};
use vkshutter::model::{Combine, SampleKind};

use super::capture::{Capture, Frame, Overlap, Sample};
use super::folding::{Unfolded, fold};
use super::frame_times::FrameTimeStats;
use super::members::{Member, find_members};
use super::names::Name;
use super::renames::Renames;
use super::stable_names::stable_names;
use super::statistics::Distribution;
use super::unclosed::unnest;

/// A label, render pass or command that is recognised across frames by its path.
pub struct PassNode {
    /// The parent always has a lower index than this node.
    pub parent: Option<u32>,
    pub name: Name,
    pub kind: SampleKind,
    pub depth: u16,
    /// The range of this node's samples in `Profile::by_pass`. It is empty for a label that is always in a group.
    samples: Range<u32>,
}

/// A folded capture with its frame statistics and its tree of passes. A pass's figures are computed on demand.
pub struct Profile {
    pub capture: Capture,
    /// This is absent if the capture has no overlapped sample, and so is as the sidecar has it.
    pub unfolded: Option<Unfolded>,
    pub frame_stats: FrameTimeStats,
    pub passes: Vec<PassNode>,
    /// The pass of each sample. A submission has the pass that encloses it.
    enclosing: Vec<Option<u32>>,
    /// The indices of the samples, sorted by pass.
    by_pass: Vec<u32>,
    members: FxHashMap<u32, Vec<Member>>,
    /// For a pass that has calls in a group, the first other pass that those became.
    folded_into: FxHashMap<u32, u32>,
    /// The name under which each of the sidecar's names adds up.
    stable: Vec<Name>,
    /// The time in which each sample was the innermost one.
    own_ns: Vec<u64>,
    /// The GPU's busy time in each pass and those inside it, in all the timed frames.
    busy_ns: Vec<f64>,
}

impl Profile {
    pub fn new(capture: Capture) -> Self {
        Self::renamed(capture, &Renames::default())
    }

    pub fn renamed(mut capture: Capture, renames: &Renames) -> Self {
        let stable = stable_names(&mut capture, renames);
        unnest(&mut capture, &stable);
        let frame_stats = FrameTimeStats::of(&capture);
        let unfolded = fold(&mut capture, &stable);
        let samples = &capture.samples;
        let mut tree = PassTree::default();
        let mut finder = PassFinder::new(samples, |place| match &unfolded {
            Some(unfolded) => unfolded.pass_names[place],
            None => stable[samples[place].name as usize],
        });
        // Where frames differ in their groups, the passes are listed in the order of a timed one.
        let mut frames = Vec::from_iter(0..capture.frames.len());
        if unfolded.is_some() {
            frames.sort_by_key(|&frame| !frame_stats.is_timed(&capture.frames[frame]));
        }
        let mut enclosing = vec![None; samples.len()];
        for sample in frames.iter().flat_map(|&frame| capture.frames[frame].samples.clone()) {
            enclosing[sample] = finder.pass_of(sample, &mut tree);
        }

        let members = unfolded.as_ref().map(|unfolded| {
            let name = |place: usize| stable[unfolded.samples[place].name as usize];
            let mut finder = PassFinder::new(&unfolded.samples, name);
            find_members(unfolded, &enclosing, frames.into_iter(), |place| {
                Some((finder.pass_of(place, &mut tree)?, name(place)))
            })
        });
        let mut passes = tree.passes;
        let mut profile = Self {
            by_pass: sort_by_pass(samples, &enclosing, &mut passes),
            members: members.unwrap_or_default(),
            folded_into: FxHashMap::default(),
            own_ns: capture
                .frames
                .iter()
                .flat_map(|frame| own_times(&capture.nodes(frame)))
                .collect(),
            busy_ns: Vec::new(),
            stable,
            capture,
            unfolded,
            frame_stats,
            passes,
            enclosing,
        };
        profile.folded_into = profile.find_folded_into();
        profile.busy_ns = profile.add_up_busy_time();
        profile
    }

    fn add_up_busy_time(&self) -> Vec<f64> {
        let own =
            |pass| self.timed(pass).flatten().map(|&it| self.own_ns[it as usize] as f64).sum();
        let mut busy_ns: Vec<f64> = (0..self.passes.len() as u32).map(own).collect();
        for (place, pass) in self.passes.iter().enumerate().rev() {
            pass.parent.inspect(|&parent| busy_ns[parent as usize] += busy_ns[place]);
        }
        busy_ns
    }

    /// Returns the time in which a sample was the innermost one on a busy queue.
    pub fn own_ns(&self, sample: usize) -> u64 {
        self.own_ns[sample]
    }

    /// Returns the form in which one of the sidecar's names adds up.
    pub fn stable_name(&self, name: Name) -> &str {
        &self.capture.names[self.stable.get(name as usize).copied().unwrap_or(name)]
    }

    /// Returns the name of a sample's pass. A submission has its own.
    pub fn pass_name(&self, sample: usize) -> Name {
        self.pass_of(sample).map_or(self.capture.samples[sample].name, |pass| self.pass(pass).name)
    }

    /// Returns whether a pass has no time in the timed frames and counts nothing, like an empty label.
    pub fn holds_nothing(&self, pass: u32) -> bool {
        self.time(pass).is_some_and(|time| time.max == 0.0)
            && self.counters(pass).iter().all(|it| it.1 == 0.0)
    }

    /// Returns whether a pass is the dispatches in a run, which say nothing that the run doesn't.
    pub fn is_calls_of_run(&self, pass: u32) -> bool {
        let node = self.pass(pass);
        node.kind == SampleKind::Dispatch
            && node.parent.is_some_and(|it| self.pass(it).kind == SampleKind::Pass)
    }

    fn find_folded_into(&self) -> FxHashMap<u32, u32> {
        let mut passes = Vec::from_iter(self.members.keys().map(|&it| (!self.is_timed(it), it)));
        passes.sort_unstable();
        let mut folded_into = FxHashMap::default();
        for (is_untimed, pass) in passes {
            for origin in self.members(pass).iter().flat_map(|member| &member.origins) {
                // A group that only disturbed frames have does not speak for a pass with samples of its own.
                if origin.pass != pass && (!is_untimed || self.pass(origin.pass).samples.is_empty())
                {
                    folded_into.entry(origin.pass).or_insert(pass);
                }
            }
        }
        folded_into
    }

    /// Returns what a pass was folded from. There is nothing if folding left it as it was.
    pub fn members(&self, pass: u32) -> &[Member] {
        self.members.get(&pass).map_or(&[], Vec::as_slice)
    }

    /// Returns a pass that holds some or all of this one's calls, because they ran in a group.
    pub fn folded_into(&self, pass: u32) -> Option<u32> {
        self.folded_into.get(&pass).copied()
    }

    /// Returns whether a pass has no time because it is, or lies in, a member of a group that has the time.
    pub fn is_folded_away(&self, pass: u32) -> bool {
        let upwards = std::iter::successors(Some(pass), |&pass| self.pass(pass).parent);
        !self.folded_into.is_empty()
            && upwards.take_while(|&it| !self.is_timed(it)).any(|it| self.folded_into(it).is_some())
    }

    /// Returns what else a pass's time covers, in any of the timed frames.
    pub fn overlap(&self, pass: u32) -> Overlap {
        self.timed(pass).flatten().map(|&it| self.sample(it).overlap).max().unwrap_or(Overlap::None)
    }

    /// Returns the median number of short labels and passes that a stand-in stands for in a frame.
    pub fn stands_for(&self, pass: u32) -> Option<f64> {
        let count = |samples: &[u32]| {
            samples
                .iter()
                .filter_map(|&it| self.sample(it).stands_for)
                .map(f64::from)
                .reduce(|a, b| a + b)
        };
        median(&mut Vec::from_iter(self.timed(pass).filter_map(count)))
    }

    fn is_timed(&self, pass: u32) -> bool {
        self.timed(pass).next().is_some()
    }

    pub fn pass_of(&self, sample: usize) -> Option<u32> {
        self.enclosing[sample].filter(|_| self.capture.samples[sample].kind != SampleKind::Submit)
    }

    pub fn pass(&self, pass: u32) -> &PassNode {
        &self.passes[pass as usize]
    }

    pub fn name(&self, pass: u32) -> &str {
        &self.capture.names[self.pass(pass).name]
    }

    /// Returns the names on a pass's path, outermost first.
    pub fn path(&self, pass: u32) -> Vec<&str> {
        let upwards = std::iter::successors(Some(pass), |&pass| self.pass(pass).parent);
        let mut path: Vec<_> = upwards.map(|pass| self.name(pass)).collect();
        path.reverse();
        path
    }

    /// Returns every pass, each followed by those inside it.
    pub fn in_tree_order(&self) -> Vec<u32> {
        let mut sizes = vec![1; self.passes.len()];
        for (place, pass) in self.passes.iter().enumerate().rev() {
            if let Some(parent) = pass.parent {
                sizes[parent as usize] += sizes[place];
            }
        }
        // These hold the position of each pass's next child, and of the next root.
        let (mut next, mut next_root) = (vec![0; sizes.len()], 0);
        let mut order = vec![0; sizes.len()];
        for (place, pass) in self.passes.iter().enumerate() {
            let free = pass.parent.map_or(&mut next_root, |parent| &mut next[parent as usize]);
            let position: usize = std::mem::replace(free, *free + sizes[place]);
            (order[position], next[place]) = (place as u32, position + 1);
        }
        order
    }

    /// Returns the distribution of a pass's GPU time per frame, over the timed frames in which it ran.
    pub fn time(&self, pass: u32) -> Option<Distribution> {
        let total =
            |samples: &[u32]| samples.iter().map(|&it| self.sample(it).gpu_ns() as f64).sum();
        Distribution::of(&mut self.timed(pass).map(total).collect::<Vec<_>>())
    }

    /// Returns the median number of times that a pass runs in a frame that has it.
    pub fn calls(&self, pass: u32) -> Option<f64> {
        let calls =
            |samples: &[u32]| samples.iter().map(|&it| f64::from(self.sample(it).calls)).sum();
        median(&mut self.timed(pass).map(calls).collect::<Vec<_>>())
    }

    /// Returns the fraction of the GPU's busy time that goes into a pass.
    pub fn share(&self, pass: u32) -> Option<f64> {
        self.frame_stats.share_of_busy(self.busy_ns[pass as usize]).filter(|_| self.is_timed(pass))
    }

    /// Returns each counter's median over the frames that have it, clean or not.
    pub fn counters(&self, pass: u32) -> Vec<(Name, f64)> {
        self.counters_of(self.by_frame(pass))
    }

    /// Returns each counter's median over some frames, given the samples to combine in each.
    pub fn counters_of<'a>(&self, frames: impl Iterator<Item = &'a [u32]>) -> Vec<(Name, f64)> {
        let mut values: BTreeMap<Name, Vec<f64>> = BTreeMap::new();
        for samples in frames {
            for (key, value) in self.combined(samples) {
                values.entry(key).or_default().push(value);
            }
        }
        values.into_iter().filter_map(|(key, mut all)| Some((key, median(&mut all)?))).collect()
    }

    /// Combines the counters of a pass's repeats in one frame. A counter that some repeats lack is left out.
    fn combined(&self, samples: &[u32]) -> Vec<(Name, f64)> {
        let counters = &self.capture.counters;
        if let [only] = *samples {
            return counters.of(only as usize).collect();
        }
        let (mut totals, mut time) = (Vec::<(Name, (usize, f64, f64))>::new(), 0.0);
        for &sample in samples {
            let weight = self.sample(sample).gpu_ns() as f64;
            time += weight;
            for (nth, (key, value)) in counters.of(sample as usize).enumerate() {
                // Repeats nearly always have the same counters, in the same order.
                let place = match totals.get(nth) {
                    Some(total) if total.0 == key => Some(nth),
                    _ => totals.iter().position(|total| total.0 == key),
                };
                let place = place.unwrap_or_else(|| {
                    totals.push((key, Default::default()));
                    totals.len() - 1
                });
                let (count, sum, weighted) = &mut totals[place].1;
                (*count, *sum, *weighted) = (*count + 1, *sum + value, *weighted + value * weight);
            }
        }
        let combine = |(key, (count, sum, weighted))| match self.capture.counter(key).combine() {
            _ if count != samples.len() => None,
            Combine::Sum => Some((key, sum)),
            Combine::ByTime => (time > 0.0).then(|| (key, weighted / time)),
            Combine::Never => None,
        };
        totals.into_iter().filter_map(combine).collect()
    }

    pub fn sample(&self, place: u32) -> &Sample {
        &self.capture.samples[place as usize]
    }

    /// Returns a pass's samples, in a slice for each frame that has any.
    pub fn by_frame(&self, pass: u32) -> impl Iterator<Item = &[u32]> {
        let Range { start, end } = self.pass(pass).samples;
        let samples = &self.by_pass[start as usize..end as usize];
        samples.chunk_by(|&a, &b| self.sample(a).frame == self.sample(b).frame)
    }

    /// Returns the frame of a slice from `by_frame`.
    pub fn frame(&self, samples: &[u32]) -> &Frame {
        &self.capture.frames[self.sample(samples[0]).frame as usize]
    }

    fn timed(&self, pass: u32) -> impl Iterator<Item = &[u32]> {
        self.by_frame(pass).filter(|samples| self.frame_stats.is_timed(self.frame(samples)))
    }
}

/// Returns the samples' indices sorted by pass, and gives each pass its range of them.
fn sort_by_pass(
    samples: &[Sample],
    enclosing: &[Option<u32>],
    passes: &mut [PassNode],
) -> Vec<u32> {
    let named = (0..).zip(samples).zip(enclosing).filter_map(|((place, sample), pass)| {
        Some((place, pass.filter(|_| sample.kind != SampleKind::Submit)? as usize))
    });
    named.clone().for_each(|(_, pass)| passes[pass].samples.end += 1);
    let mut start = 0;
    for pass in &mut *passes {
        start += std::mem::replace(&mut pass.samples, start..start).end;
    }
    let mut sorted = vec![0; start as usize];
    for (place, pass) in named {
        let end = &mut passes[pass].samples.end;
        sorted[*end as usize] = place;
        *end += 1;
    }
    sorted
}

/// The passes that have been found so far.
#[derive(Default)]
struct PassTree {
    passes: Vec<PassNode>,
    by_path: FxHashMap<(Option<u32>, Name), u32>,
}

/// Assigns each sample to a pass, and creates the passes as it goes.
struct PassFinder<'a, F> {
    samples: &'a [Sample],
    /// This gives the name of a sample's pass.
    name: F,
    found: Vec<Option<Option<u32>>>,
}

impl<'a, F: Fn(usize) -> Name> PassFinder<'a, F> {
    fn new(samples: &'a [Sample], name: F) -> Self {
        Self { samples, name, found: vec![None; samples.len()] }
    }

    /// Returns a sample's pass. The recursion is bounded, because loading limits how deeply samples nest.
    fn pass_of(&mut self, place: usize, tree: &mut PassTree) -> Option<u32> {
        if let Some(known) = self.found[place] {
            return known;
        }
        let Sample { parent, kind, .. } = self.samples[place];
        let parent = parent.and_then(|parent| self.pass_of(parent as usize, tree));
        let mut found = parent;
        if kind != SampleKind::Submit {
            let name = (self.name)(place);
            found = Some(*tree.by_path.entry((parent, name)).or_insert_with(|| {
                let depth = parent.map_or(0, |parent| tree.passes[parent as usize].depth + 1);
                tree.passes.push(PassNode { parent, name, kind, depth, samples: 0..0 });
                tree.passes.len() as u32 - 1
            }));
        }
        self.found[place] = Some(found);
        found
    }
}
