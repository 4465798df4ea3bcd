//! The same work in every frame, known by its path of names. A path leaves submissions out, and
//! its repeats in a frame add up.

use std::collections::BTreeMap;
use std::ops::Range;

use vkshutter::model::{Combine, SampleKind};

use super::capture::{Capture, Frame, Sample};
use super::frame_times::FrameTimeStats;
use super::names::{Name, NumberMap};
use super::numbering::steady_names;
use super::statistics::{Distribution, median};

pub struct Pass {
    /// It comes before this one.
    pub parent: Option<u32>,
    pub name: Name,
    pub kind: SampleKind,
    pub depth: u16,
    /// Its part of `Profile::members`.
    members: Range<u32>,
}

/// A capture, and what it comes to. A pass's figures are worked out when they are asked for.
pub struct Profile {
    pub capture: Capture,
    pub pace: FrameTimeStats,
    pub passes: Vec<Pass>,
    /// For each sample. A submission has the pass that encloses it.
    enclosing: Vec<Option<u32>>,
    /// The samples, pass by pass.
    members: Vec<u32>,
}

impl Profile {
    pub fn new(mut capture: Capture) -> Self {
        let steady = steady_names(&mut capture);
        let samples = &capture.samples;
        let mut finder = Finder {
            samples,
            steady: &steady,
            passes: Vec::new(),
            by_path: NumberMap::default(),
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
        Self { pace: FrameTimeStats::of(&capture), capture, passes, enclosing, members }
    }

    pub fn pass_of(&self, sample: usize) -> Option<u32> {
        self.enclosing[sample].filter(|_| self.capture.samples[sample].kind != SampleKind::Submit)
    }

    pub fn pass(&self, pass: u32) -> &Pass {
        &self.passes[pass as usize]
    }

    pub fn name(&self, pass: u32) -> &str {
        &self.capture.names[self.pass(pass).name]
    }

    /// From the outermost name in.
    pub fn path(&self, pass: u32) -> Vec<&str> {
        let upwards = std::iter::successors(Some(pass), |&pass| self.pass(pass).parent);
        let mut path: Vec<_> = upwards.map(|pass| self.name(pass)).collect();
        path.reverse();
        path
    }

    /// Every pass, each followed by those inside it.
    pub fn in_tree_order(&self) -> Vec<u32> {
        let mut sizes = vec![1; self.passes.len()];
        for (place, pass) in self.passes.iter().enumerate().rev() {
            if let Some(parent) = pass.parent {
                sizes[parent as usize] += sizes[place];
            }
        }
        // Where the next child of each pass goes, and the next root.
        let (mut next, mut next_root) = (vec![0; sizes.len()], 0);
        let mut order = vec![0; sizes.len()];
        for (place, pass) in self.passes.iter().enumerate() {
            let free = pass.parent.map_or(&mut next_root, |parent| &mut next[parent as usize]);
            let position: usize = std::mem::replace(free, *free + sizes[place]);
            (order[position], next[place]) = (place as u32, position + 1);
        }
        order
    }

    /// Its GPU time in each of the frames that timings come from, where it ran at all.
    pub fn time(&self, pass: u32) -> Option<Distribution> {
        let total =
            |samples: &[u32]| samples.iter().map(|&it| self.sample(it).gpu_ns() as f64).sum();
        Distribution::of(&mut self.timed(pass).map(total).collect::<Vec<_>>())
    }

    /// How often it runs in a frame that has it.
    pub fn calls(&self, pass: u32) -> Option<f64> {
        median(&mut self.timed(pass).map(|samples| samples.len() as f64).collect::<Vec<_>>())
    }

    /// The fraction of the GPU's busy time that goes into a pass, given its `time`.
    pub fn share(&self, pass: u32, time: &Distribution) -> Option<f64> {
        let busy = self.pace.gpu_busy?;
        let share = if time.frames == busy.frames {
            time.median / busy.median
        } else {
            // Its frames may be unlike the rest, above all where each submission is a frame.
            let busy = self.timed(pass).filter_map(|samples| self.frame(samples).gpu_busy_ns);
            let mut busy: Vec<_> = busy.map(|ns| ns as f64).collect();
            time.median / median(&mut busy)? * busy.iter().sum::<f64>() / self.pace.total_busy_ns
        };
        share.is_finite().then_some(share)
    }

    /// Each counter's median over the frames that have it, clean or not.
    pub fn counters(&self, pass: u32) -> Vec<(Name, f64)> {
        let mut values: BTreeMap<Name, Vec<f64>> = BTreeMap::new();
        for samples in self.by_frame(pass) {
            for (key, value) in self.combined(samples) {
                values.entry(key).or_default().push(value);
            }
        }
        values.into_iter().filter_map(|(key, mut all)| Some((key, median(&mut all)?))).collect()
    }

    /// The counters of one frame's repeats. One that some of them lack is not known for all.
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

    /// Of samples that `by_frame` gave.
    fn frame(&self, samples: &[u32]) -> &Frame {
        &self.capture.frames[self.sample(samples[0]).frame as usize]
    }

    fn timed(&self, pass: u32) -> impl Iterator<Item = &[u32]> {
        self.by_frame(pass).filter(|samples| self.pace.is_timed(self.frame(samples)))
    }
}

struct Finder<'a> {
    samples: &'a [Sample],
    steady: &'a [Name],
    /// Their `members` only count for now.
    passes: Vec<Pass>,
    by_path: NumberMap<(Option<u32>, Name), u32>,
    found: Vec<Option<Option<u32>>>,
}

impl Finder<'_> {
    /// Loading has limited how deep this goes.
    fn pass_of(&mut self, place: usize) -> Option<u32> {
        if let Some(known) = self.found[place] {
            return known;
        }
        let Sample { parent, name, kind, .. } = self.samples[place];
        let parent = parent.and_then(|parent| self.pass_of(parent as usize));
        let mut found = parent;
        if kind != SampleKind::Submit {
            let name = self.steady[name as usize];
            let pass = *self.by_path.entry((parent, name)).or_insert_with(|| {
                let depth = parent.map_or(0, |parent| self.passes[parent as usize].depth + 1);
                self.passes.push(Pass { parent, name, kind, depth, members: 0..0 });
                self.passes.len() as u32 - 1
            });
            self.passes[pass as usize].members.end += 1;
            found = Some(pass);
        }
        self.found[place] = Some(found);
        found
    }
}
