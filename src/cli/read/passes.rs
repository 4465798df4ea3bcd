//! Groups the samples of all frames into a tree of passes, each identified by its path of names. A path leaves
//! submissions out, and the repeats of a path in one frame add up.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use vkshutter::analysis::median;
use vkshutter::model::{Combine, SampleKind};

use super::capture::{Capture, Frame, Sample};
use super::frame_times::FrameTimeStats;
use super::names::Name;
use super::numbering::stable_names;
use super::statistics::Distribution;

/// A label, render pass or command that is recognised across frames by its path.
pub struct PassNode {
    /// The parent always has a lower index than this node.
    pub parent: Option<u32>,
    pub name: Name,
    pub kind: SampleKind,
    pub depth: u16,
    /// The range of this node's samples in `Profile::members`.
    members: Range<u32>,
}

/// A capture with its frame statistics and its tree of passes. A pass's figures are computed on demand.
pub struct Profile {
    pub capture: Capture,
    pub frame_stats: FrameTimeStats,
    pub passes: Vec<PassNode>,
    /// The pass of each sample. A submission has the pass that encloses it.
    enclosing: Vec<Option<u32>>,
    /// The indices of the samples, grouped by pass.
    members: Vec<u32>,
}

impl Profile {
    pub fn new(mut capture: Capture) -> Self {
        let stable = stable_names(&mut capture);
        let samples = &capture.samples;
        let mut finder = PassFinder {
            samples,
            stable: &stable,
            passes: Vec::new(),
            by_path: FxHashMap::default(),
            found: vec![None; samples.len()],
        };
        let enclosing: Vec<_> = (0..samples.len()).map(|sample| finder.pass_of(sample)).collect();
        let mut passes = finder.passes;

        let mut start = 0;
        for pass in &mut passes {
            let count = pass.members.end;
            pass.members = start..start;
            start += count;
        }
        let mut members = vec![0; start as usize];
        for ((place, sample), pass) in (0..).zip(samples).zip(&enclosing) {
            if let Some(pass) = pass.filter(|_| sample.kind != SampleKind::Submit) {
                let end = &mut passes[pass as usize].members.end;
                members[*end as usize] = place;
                *end += 1;
            }
        }
        Self { frame_stats: FrameTimeStats::of(&capture), capture, passes, enclosing, members }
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
        median(&mut self.timed(pass).map(|samples| samples.len() as f64).collect::<Vec<_>>())
    }

    /// Returns the fraction of the GPU's busy time that goes into a pass, given its `time`.
    pub fn share(&self, pass: u32, time: &Distribution) -> Option<f64> {
        let busy = self.frame_stats.gpu_busy?;
        let share = if time.frames == busy.frames {
            time.median / busy.median
        } else {
            // The frames that have the pass may be unlike the rest, above all where each submission is a frame.
            let busy = self.timed(pass).filter_map(|samples| self.frame(samples).gpu_busy_ns);
            let mut busy: Vec<_> = busy.map(|ns| ns as f64).collect();
            time.median / median(&mut busy)? * busy.iter().sum::<f64>()
                / self.frame_stats.total_busy_ns
        };
        share.is_finite().then_some(share)
    }

    /// Returns each counter's median over the frames that have it, clean or not.
    pub fn counters(&self, pass: u32) -> Vec<(Name, f64)> {
        let mut values: BTreeMap<Name, Vec<f64>> = BTreeMap::new();
        for samples in self.by_frame(pass) {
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

    fn sample(&self, place: u32) -> &Sample {
        &self.capture.samples[place as usize]
    }

    fn by_frame(&self, pass: u32) -> impl Iterator<Item = &[u32]> {
        let Range { start, end } = self.pass(pass).members;
        let members = &self.members[start as usize..end as usize];
        members.chunk_by(|&a, &b| self.sample(a).frame == self.sample(b).frame)
    }

    /// Returns the frame of a group of samples from `by_frame`.
    fn frame(&self, samples: &[u32]) -> &Frame {
        &self.capture.frames[self.sample(samples[0]).frame as usize]
    }

    fn timed(&self, pass: u32) -> impl Iterator<Item = &[u32]> {
        self.by_frame(pass).filter(|samples| self.frame_stats.is_timed(self.frame(samples)))
    }
}

/// Assigns each sample to a pass, and creates the passes as it goes.
struct PassFinder<'a> {
    samples: &'a [Sample],
    stable: &'a [Name],
    /// At this stage, each `members` range holds only a count.
    passes: Vec<PassNode>,
    by_path: FxHashMap<(Option<u32>, Name), u32>,
    found: Vec<Option<Option<u32>>>,
}

impl PassFinder<'_> {
    /// Returns a sample's pass. The recursion is bounded, because loading limits how deeply samples nest.
    fn pass_of(&mut self, place: usize) -> Option<u32> {
        if let Some(known) = self.found[place] {
            return known;
        }
        let Sample { parent, name, kind, .. } = self.samples[place];
        let parent = parent.and_then(|parent| self.pass_of(parent as usize));
        let mut found = parent;
        if kind != SampleKind::Submit {
            let name = self.stable[name as usize];
            let pass = *self.by_path.entry((parent, name)).or_insert_with(|| {
                let depth = parent.map_or(0, |parent| self.passes[parent as usize].depth + 1);
                self.passes.push(PassNode { parent, name, kind, depth, members: 0..0 });
                self.passes.len() as u32 - 1
            });
            self.passes[pass as usize].members.end += 1;
            found = Some(pass);
        }
        self.found[place] = Some(found);
        found
    }
}
