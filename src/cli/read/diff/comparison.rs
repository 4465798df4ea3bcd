//! Compares two sides pass by pass.

use serde::Serialize;
use vkshutter::model::SampleKind;

use super::basis::{self, Basis};
use super::change::{Change, Measure, Verdict};
use super::judge::Judge;
use super::matching::{Likeness, Matching};
use super::reference::Reference;
use super::run::Splitting;
use super::side::{Both, CounterValue, Side};

/// `--fail-over` ignores a pass that has less than this share of the GPU's time on both sides.
pub const MIN_SHARE: f64 = 0.01;

/// A pass's index on each side that has it.
pub type Pair = Both<Option<u32>>;

/// The comparison of one pass.
#[derive(Serialize)]
pub struct Row<'a> {
    pub path: Vec<&'a str>,
    /// The path that the pass had before, if that was another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub former_path: Option<Vec<&'a str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matched: Option<Likeness>,
    /// The pass's share of the GPU's time, on the side where that is larger.
    pub share: f64,
    #[serde(flatten)]
    pub time: Change,
    /// Only the counters that both sides have are listed.
    pub counters: Vec<CounterChange<'a>>,
    /// On either side, the time is that of work that ran together.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub overlapped: bool,
    #[serde(skip)]
    pub pair: Pair,
}

#[derive(Serialize)]
pub struct CounterChange<'a> {
    pub name: &'a str,
    pub unit: &'a str,
    pub before: f64,
    pub after: f64,
}

/// Two sides whose passes have been matched.
pub struct Comparison<'a> {
    pub judge: Judge<'a>,
    pub matching: Matching,
    /// This side's timestamps split work that the other's let overlap, so their totals can't be compared.
    pub only_split: Option<usize>,
    /// The GPU's busy time, which also covers new passes and work outside any pass.
    pub gpu_busy: Change,
    /// The later side's passes in tree order, and then the removed ones.
    pub pairs: Vec<Pair>,
    /// The comparable passes that hold no other such.
    pub innermost: Vec<Both<u32>>,
    facts: Both<Vec<PassFacts>>,
    reference: Option<Reference>,
}

#[derive(Clone, Copy, Default)]
struct PassFacts {
    /// The pass is, or holds, work whose time depends on whether our timestamps split it.
    can_be_split: bool,
    /// Work moved into the pass, or out of it.
    has_other_work: bool,
}

impl<'a> Comparison<'a> {
    pub fn new(sides: &'a mut Both<Side>, threshold: Option<f64>) -> Self {
        let matching = Matching::new(sides.each_ref());
        let amount = basis::amount(sides.each_ref(), &matching);
        let basis = Basis::of(sides.each_ref(), amount);
        sides.iter_mut().for_each(|side| basis.drop_outlier(side));
        let sides = sides.each_ref();

        let kept =
            sides[1].in_tree_order().into_iter().map(|new| [matching.partner(1, new), Some(new)]);
        let removed =
            sides[0].in_tree_order().into_iter().filter(|&old| matching.partner(0, old).is_none());
        let is_split = [[0, 1], [1, 0]].map(|[own, other]| {
            let other = sides[other].first();
            match sides[own].first().splitting {
                // The other side shows whether the program lets work overlap.
                Splitting::Unknown => other.has_overlap || other.splitting == Splitting::Split,
                splitting => splitting == Splitting::Split,
            }
        });
        let mut this = Self {
            judge: Judge { sides, basis, amount, threshold },
            pairs: kept.chain(removed.map(|old| [Some(old), None])).collect(),
            facts: pass_facts(sides, &matching),
            only_split: (0..2).find(|&nth| is_split[nth] && !is_split[1 - nth]),
            gpu_busy: Change::default(),
            innermost: Vec::new(),
            reference: None,
            matching,
        };
        this.innermost = this.find_innermost();
        this.gpu_busy = this.total(this.judge.gpu_busy(this.total_scale()));
        if this.judge.has_repeats() {
            let large = this
                .innermost
                .iter()
                .copied()
                .filter(|pair| this.share(pair.map(Some)) >= MIN_SHARE);
            this.reference = Some(Reference::new(&this.judge, &Vec::from_iter(large)));
        }
        this
    }

    fn find_innermost(&self) -> Vec<Both<u32>> {
        let after = self.judge.sides[1];
        let (mut holds_another, mut found) = (vec![false; after.passes.len()], Vec::new());
        for new in (0..after.passes.len() as u32).rev() {
            let old = self
                .matching
                .partner(1, new)
                .filter(|&old| self.is_comparable([Some(old), Some(new)]));
            let old = old.filter(|_| self.share([old, Some(new)]) > 0.0);
            found.extend(old.filter(|_| !holds_another[new as usize]).map(|old| [old, new]));
            if let Some(parent) = after.pass(new).parent {
                holds_another[parent as usize] |= old.is_some() || holds_another[new as usize];
            }
        }
        found
    }

    /// Returns a pass's whole time on a side, for each frame or in all. The earlier side's is scaled.
    pub fn cost(&self, side: usize, pair: Pair) -> f64 {
        let Judge { sides, basis, .. } = self.judge;
        let cost = sides[side].typical(|run| {
            pair[side]
                .and_then(|pass| run.pass(pass))
                .map_or(0.0, |timing| basis.cost(sides[side], run, timing))
        });
        if side == 0 { cost * self.judge.scale(pair) } else { cost }
    }

    /// Returns the same for the GPU's busy time, without scaling it.
    pub fn unscaled_total(&self, side: usize) -> f64 {
        let Judge { sides, basis, .. } = self.judge;
        sides[side]
            .typical(|run| run.gpu_busy.map_or(0.0, |busy| basis.cost(sides[side], run, &busy)))
    }

    /// Returns the factor for the earlier side's total. Set-up doesn't grow with a run, so each pass has its own.
    pub fn total_scale(&self) -> f64 {
        let Judge { basis, amount, .. } = self.judge;
        if basis == Basis::Frame || amount == 1.0 {
            return 1.0;
        }
        let pairs = self.innermost.iter().map(|pair| pair.map(Some));
        let extra: f64 =
            pairs.map(|pair| self.cost(0, pair) * (1.0 - amount / self.judge.scale(pair))).sum();
        (amount + extra / self.unscaled_total(0).max(1.0)).max(amount.min(1.0))
    }

    /// Compares the frame times. They never fail `--fail-over`, since a display or a busy machine may set them.
    pub fn frame_time(&self) -> Change {
        let judge = Judge { threshold: None, ..self.judge };
        self.total(
            judge.change(&judge.timings(|_, run| run.frame_time.as_ref()), self.total_scale()),
        )
    }

    fn total(&self, change: Change) -> Change {
        if self.only_split.is_some() { change.not_comparable() } else { change }
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'a>> {
        self.pairs.iter().map(|&pair| self.row(pair))
    }

    pub fn row(&self, pair: Pair) -> Row<'a> {
        let [before, after] = self.judge.sides;
        let share = self.share(pair);
        let [former_path, path] = [0, 1].map(|nth| Some(self.judge.sides[nth].path_of(pair[nth]?)));
        let counters = pair[0].zip(pair[1]).map(|(old, new)| {
            let change = |new: &CounterValue| {
                let name = before.names.find(&after.names[new.name])?;
                let old = before.pass(old).counters.iter().find(|it| it.name == name)?;
                let (name, unit) = (&after.names[new.name], &after.names[new.unit]);
                Some(CounterChange { name, unit, before: old.value, after: new.value })
            };
            after.pass(new).counters.iter().filter_map(change).collect()
        });
        Row {
            former_path: former_path
                .clone()
                .filter(|former| path.as_ref().is_some_and(|path| path != former)),
            path: path.or(former_path).unwrap_or_default(),
            matched: pair[1].and_then(|new| self.matching.likenesses.get(&new).copied()),
            share,
            time: self.time(pair, share),
            counters: counters.unwrap_or_default(),
            overlapped: self
                .present(pair)
                .any(|(_, side, pass)| side.pass(pass).grouping.is_overlapped),
            pair,
        }
    }

    fn time(&self, pair: Pair, share: f64) -> Change {
        let Judge { basis, threshold, .. } = self.judge;
        let mut time = self.judge.change(&self.judge.pass_timings(pair), self.judge.scale(pair));
        if !self.is_comparable(pair) {
            return time.not_comparable();
        }
        let [Some(old), Some(new)] = pair else {
            return Change {
                verdict: if pair[0].is_none() { Verdict::Added } else { Verdict::Removed },
                ..time
            };
        };
        if time.growth().is_none() {
            // The pass ran only in frames that timings don't come from.
            return Change { verdict: Verdict::TooFewFrames, ..time };
        }
        let reference =
            self.reference.as_ref().filter(|_| time.measure != Measure::Mean && share >= MIN_SHARE);
        if let Some((change, noise)) =
            reference.and_then(|it| it.change(&self.judge, [old, new], share))
        {
            // A pass that is only as much slower as the rest leaves the verdict to the GPU's busy time.
            time.fails &= self.gpu_busy.verdict == Verdict::Slower
                || threshold.is_some_and(|limit| change > limit.max(noise / 2.0));
            time.add_relative(change, noise, threshold);
        }
        // One pair of runs can't tell the machine's speed from a pass's, and it is the total that the user waits for.
        let is_outweighed = basis == Basis::Total
            && !self.judge.has_repeats()
            && self.gpu_busy.verdict == Verdict::Faster;
        time.fails &= share >= MIN_SHARE && !is_outweighed;
        time
    }

    pub fn share(&self, pair: Pair) -> f64 {
        self.present(pair).map(|(_, side, pass)| side.pass(pass).share).fold(0.0, f64::max)
    }

    /// Returns each side that has the pass, with that side's position and the pass's index there.
    pub fn present(&self, pair: Pair) -> impl Iterator<Item = (usize, &'a Side, u32)> {
        (0..2).filter_map(move |nth| Some((nth, self.judge.sides[nth], pair[nth]?)))
    }

    /// Returns whether a pass's times cover the same work, measured in the same way.
    pub fn is_comparable(&self, pair: Pair) -> bool {
        let [Some(old), Some(new)] = pair else {
            // A group is neither new nor gone if the other side has any of its members.
            return self.present(pair).all(|(nth, side, pass)| {
                side.pass(pass)
                    .members
                    .iter()
                    .all(|&member| self.matching.partner(nth, member).is_none())
            });
        };
        let facts = [self.facts[0][old as usize], self.facts[1][new as usize]];
        self.judge.sides[0].pass(old).grouping == self.judge.sides[1].pass(new).grouping
            && !facts
                .iter()
                .any(|it| it.has_other_work || (it.can_be_split && self.only_split.is_some()))
    }
}

fn pass_facts(sides: Both<&Side>, matching: &Matching) -> Both<Vec<PassFacts>> {
    let mut facts = sides.map(|side| {
        let mut facts = vec![PassFacts::default(); side.passes.len()];
        for (place, pass) in side.passes.iter().enumerate().rev() {
            let is_command = !matches!(pass.kind, SampleKind::Label | SampleKind::Pass);
            facts[place].can_be_split |= is_command || pass.grouping.is_overlapped;
            if let Some(parent) = pass.parent {
                facts[parent as usize].can_be_split |= facts[place].can_be_split;
            }
        }
        facts
    });
    let moved = matching.likenesses.iter().filter(|it| *it.1 == Likeness::Moved);
    for pair in moved.filter_map(|(&new, _)| Some([matching.partner(1, new)?, new])) {
        for (own, other) in
            [(0, 1), (1, 0)].into_iter().filter(|it| sides[it.0].pass(pair[it.0]).share > 0.0)
        {
            let moved_share = sides[own].pass(pair[own]).share;
            for outer in sides[own].upwards(pair[own]).skip(1) {
                let holds_it_there = sides[other]
                    .upwards(pair[other])
                    .any(|it| Some(it) == matching.partner(own, outer));
                let matters = moved_share >= MIN_SHARE * sides[own].pass(outer).share;
                facts[own][outer as usize].has_other_work |= !holds_it_there && matters;
            }
        }
    }
    facts
}
