//! Finds the GPU work that grew in a hitch.

use std::collections::HashMap;

use super::baseline::{Baseline, Blame};
use super::outline::Outline;
use super::pass_growth::{Change, PassGrowth, pass_growth};
use crate::analysis::group_name;
use crate::analysis::overlap::series_name;
use crate::engines::Engine;

const ALL_WORK: &str = "all the GPU work";
const UNNAMED_WORK: &str = "unnamed work";
/// A label around this share of the frame's work says nothing about where in it the time went.
const NEARLY_ALL: f64 = 0.95;
/// A pass stands out unless the rest of the frame grew, for its size, by this share of what the pass did.
const REST_KEEPS_UP: f64 = 0.5;
/// All the work was slower if [`MOST_WORK`] of it grew, for its size, by this share of what the frame did.
const PASS_KEEPS_UP: f64 = 1.0 / 3.0;
const MOST_WORK: f64 = 0.7;
/// Where several passes are named, each grew by at least one part in this many of what the worst did.
const NAMED_PARTS: u64 = 4;

/// The growth of the GPU's work during a hitch.
pub struct GpuGrowth<'a> {
    pub ns: u64,
    baseline: &'a Baseline<'a>,
    /// This frame's work grew most during the hitch, and by `slow_ns`.
    slow: &'a Outline,
    slow_ns: u64,
    total: Change,
}

/// What grew on the GPU.
pub enum Slower {
    Some(Blame),
    All(Blame),
}

impl<'a> GpuGrowth<'a> {
    /// The GPU runs behind, so the work that grew may be an earlier frame's. It is not enough that work ran during the
    /// hitch, because a queue that drains is busy too.
    pub fn of(baseline: &'a Baseline<'a>) -> Self {
        let usual = baseline.each(|place| baseline.frames[place].gpu.total_ns());
        let (usual_ns, hitch) = (baseline.usual_ns(&usual, |&ns| ns), baseline.hitch());
        let grown = baseline.frames.iter().map(|&frame| {
            let grown_ns = frame.gpu.total_ns().saturating_sub(usual_ns);
            (grown_ns.min(frame.gpu.within(&hitch.time_ns)), frame)
        });
        let ns = grown.clone().fold(0, |sum: u64, it| sum.saturating_add(it.0));
        let (slow_ns, slow) = grown.max_by_key(|it| it.0).unwrap_or((0, hitch));
        let total = Change { now_ns: slow.gpu.total_ns(), usual_ns };
        // The frames' work may overlap on different queues.
        Self { ns: ns.min(hitch.took_ns()), baseline, slow, slow_ns, total }
    }

    pub fn blame(&self, engine: Option<&'static Engine>) -> Slower {
        let passes = pass_growth(self.baseline, self.slow, engine);
        let culprit = self.innermost(&passes).filter(|pass| !self.only_encloses(pass));
        match culprit {
            Some(pass) if self.stands_out(pass) => Slower::Some(self.blame_one(pass)),
            _ if self.are_all_slower(&passes) => {
                Slower::All(self.blame_on(ALL_WORK.into(), self.slow_ns))
            }
            Some(pass) => Slower::Some(self.blame_one(pass)),
            None => Slower::Some(self.blame_several(&passes)),
        }
    }

    /// Returns the shortest pass that accounts for half of the growth, because whatever encloses it grew too.
    fn innermost<'p>(&self, passes: &'p [PassGrowth]) -> Option<&'p PassGrowth> {
        let grown_ns = |pass: &PassGrowth| pass.grown_ns(|it| it.whole);
        let grown = || passes.iter().filter(|pass| grown_ns(pass) >= (self.slow_ns / 2).max(1));
        // Every member with a new name seems to have grown, so only a family's worst counts.
        let is_worst = |pass: &&PassGrowth| {
            let mut family = grown().filter(|other| other.family.0 == pass.family.0);
            family.all(|other| other.changes.whole.grown_ns() <= pass.changes.whole.grown_ns())
        };
        // A child comes after its parent, and may be as long.
        grown().filter(is_worst).rev().min_by_key(|pass| pass.changes.whole.now_ns)
    }

    fn is_nearly_all(&self, part: Change) -> bool {
        part.now_ns as f64 >= NEARLY_ALL * self.total.now_ns as f64
            && part.usual_ns as f64 >= NEARLY_ALL * self.total.usual_ns as f64
    }

    fn only_encloses(&self, pass: &PassGrowth) -> bool {
        self.is_nearly_all(pass.changes.whole) && pass.grown_ns(|it| it.own) < self.slow_ns / 2
    }

    fn stands_out(&self, pass: &PassGrowth) -> bool {
        let change = pass.comparable();
        self.is_nearly_all(change)
            || !self.total.without(change).keeps_up_with(change, REST_KEEPS_UP)
    }

    fn are_all_slower(&self, passes: &[PassGrowth]) -> bool {
        let families = HashMap::<_, _>::from_iter(passes.iter().map(|pass| pass.family));
        let slower = families.values().filter(|it| it.own.keeps_up_with(self.total, PASS_KEEPS_UP));
        let slower_ns = slower.map(|it| it.own.usual_ns as f64).sum::<f64>();
        !self.baseline.places.is_empty() && slower_ns > MOST_WORK * self.total.usual_ns as f64
    }

    fn blame_one(&self, pass: &PassGrowth) -> Blame {
        self.blame_on(pass.name.clone(), pass.grown_ns(|it| it.whole))
    }

    /// Names the passes that grew most, unless work outside any pass grew more.
    fn blame_several(&self, passes: &[PassGrowth]) -> Blame {
        let grown_ns = |pass: &PassGrowth| pass.grown_ns(|it| it.own);
        let least_ns = passes.iter().map(grown_ns).max().unwrap_or(0) / NAMED_PARTS;
        let worst = Vec::from_iter(passes.iter().filter(|pass| grown_ns(pass) > least_ns));
        let mut by_family = HashMap::<usize, u64>::new();
        for pass in &worst {
            let ns = by_family.entry(pass.family.0).or_default();
            *ns = ns.saturating_add(grown_ns(pass)).min(pass.family.1.own.grown_ns());
        }
        // One of the passes may enclose another.
        let times_ns = worst.iter().flat_map(|pass| pass.times_ns.iter().cloned());
        let in_hitch_ns = self.slow.busy_ns(times_ns, &self.baseline.hitch().time_ns);
        let worst_ns = by_family.into_values().fold(0, u64::saturating_add).min(in_hitch_ns);

        let families = HashMap::<_, _>::from_iter(passes.iter().map(|pass| pass.family));
        let unnamed = families.values().fold(self.total, |rest, family| rest.without(family.own));
        let in_series =
            worst.iter().try_fold(0, |sum: u32, pass| sum.checked_add(pass.stands_for?));
        match (&worst[..], in_series) {
            _ if unnamed.grown_ns() >= worst_ns => {
                self.blame_on(UNNAMED_WORK.into(), unnamed.grown_ns())
            }
            ([first, .., last], Some(count)) => {
                self.blame_on(series_name(&first.name, &last.name, count), worst_ns)
            }
            _ => self.blame_on(group_name(worst.iter().map(|pass| &*pass.name)), worst_ns),
        }
    }

    fn blame_on(&self, name: String, ns: u64) -> Blame {
        Blame { name, ns: ns.min(self.slow_ns), thread: None }
    }
}
