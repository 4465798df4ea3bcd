//! Matches the passes of two captures, and decides which of them changed.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde::Serialize;
use vkshutter::model::SampleKind;

use super::capture::Overlap;
use super::passes::Profile;
use super::statistics::{Distribution, noise};

/// Smaller changes count as noise. Two runs differ by about this much for reasons that the frames of neither show,
/// such as clock speeds.
const MIN_CHANGE: f64 = 0.02;
/// `--fail-over` ignores a pass that has less than this share of the GPU's time in both captures.
pub const MIN_SHARE: f64 = 0.01;

/// What happened to a timing between the two captures.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Slower,
    Faster,
    /// Any change is within the noise.
    Same,
    TooFewFrames,
    Added,
    Removed,
    /// The two times cover different work, or only one of them was slowed by our timestamps.
    NotComparable,
}

/// One timing in both captures, and how it changed.
#[derive(Serialize)]
pub struct Change {
    pub before: Option<Distribution>,
    pub after: Option<Distribution>,
    /// The change of the median, as a fraction. `noise` is a fraction too.
    pub change: Option<f64>,
    pub noise: Option<f64>,
    pub verdict: Verdict,
    /// The timing grew by more than the threshold, and is large enough to count.
    pub fails: bool,
}

impl Change {
    fn new(
        before: Option<Distribution>,
        after: Option<Distribution>,
        threshold: Option<f64>,
    ) -> Self {
        let (Some(old), Some(new)) = (before, after) else {
            let verdict = match (before, after) {
                (Some(_), _) => Verdict::Removed,
                (_, Some(_)) => Verdict::Added,
                _ => Verdict::TooFewFrames,
            };
            return Self { before, after, change: None, noise: None, verdict, fails: false };
        };
        let (old_ns, new_ns) = (old.median.max(1.0), new.median.max(1.0));
        let floor = threshold.map_or(MIN_CHANGE, |threshold| threshold.min(MIN_CHANGE));
        let change = (new_ns - old_ns) / old_ns;
        // A fall to half is as large as a rise to double.
        let that_way = |noise: f64| if change < 0.0 { noise / (1.0 + noise) } else { noise };
        let noise = noise(&old, &new).map(|noise| that_way(noise.hypot(floor)));
        let verdict = match noise {
            None => Verdict::TooFewFrames,
            Some(noise) if change > noise => Verdict::Slower,
            Some(noise) if change < -noise => Verdict::Faster,
            Some(_) => Verdict::Same,
        };
        let fails = verdict == Verdict::Slower && threshold.is_some_and(|limit| change > limit);
        let change = (old.median > 0.0 || new.median == 0.0).then_some(change);
        Self { before, after, change, noise, verdict, fails }
    }

    fn not_comparable(self) -> Self {
        Self { change: None, noise: None, verdict: Verdict::NotComparable, fails: false, ..self }
    }
}

/// A pass's index in each capture that has it.
#[derive(Clone, Copy)]
struct Pair {
    before: Option<u32>,
    after: Option<u32>,
}

/// The comparison of one pass.
#[derive(Serialize)]
pub struct Row<'a> {
    pub path: Vec<&'a str>,
    /// The pass's share of the GPU's time, in the capture where that is larger.
    pub share: f64,
    #[serde(flatten)]
    pub time: Change,
    /// Only the counters that both captures have are listed.
    pub counters: Vec<CounterChange<'a>>,
    /// In either capture, the time is that of work that ran together.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub overlapped: bool,
    /// The pass is a member of a group in both captures, and so has no time to compare.
    #[serde(skip)]
    pub is_folded_away: bool,
}

#[derive(Serialize)]
pub struct CounterChange<'a> {
    pub name: &'a str,
    pub unit: &'a str,
    pub before: f64,
    pub after: f64,
}

/// Two captures whose passes have been matched by path. `threshold` is the value of `--fail-over`.
pub struct Comparison<'a> {
    pub before: &'a Profile,
    pub after: &'a Profile,
    pub threshold: Option<f64>,
    /// This capture's timestamps split work that the other's let overlap, so their totals can't be compared.
    pub only_split: Option<Side>,
    pairs: Vec<Pair>,
    /// What is known of each capture's passes.
    facts: [Vec<PassFacts>; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Before,
    After,
}

impl Side {
    pub fn ordinal(self) -> &'static str {
        if self == Self::Before { "first" } else { "second" }
    }
}

#[derive(Clone, Copy, Default)]
struct PassFacts {
    /// The other capture has the pass too.
    is_matched: bool,
    /// The pass is, or holds, work whose time depends on whether our timestamps split it.
    can_be_split: bool,
}

fn has_overlap(profile: &Profile) -> bool {
    profile.unfolded.is_some()
        && (0..profile.passes.len() as u32).any(|pass| profile.overlap(pass) != Overlap::None)
}

pub fn has_split_frames(Profile { capture, frame_stats, .. }: &Profile) -> bool {
    capture.frames.iter().any(|frame| frame_stats.is_timed(frame) && capture.is_split(frame))
}

/// Returns whether our timestamps split work in a capture's timed frames. A release that wrote no `measuring_ns` timed
/// every label by itself and didn't say so, so there the other capture shows whether the program lets work overlap.
fn is_split(profile: &Profile, other: &Profile) -> bool {
    let is_old = profile.unfolded.is_none()
        && !profile.passes.is_empty()
        && profile.capture.frames.iter().all(|frame| frame.measuring_ns == 0);
    has_split_frames(profile) || (is_old && (has_overlap(other) || has_split_frames(other)))
}

fn pass_facts(profile: &Profile, matched: impl Iterator<Item = u32>) -> Vec<PassFacts> {
    let mut facts = vec![PassFacts::default(); profile.passes.len()];
    matched.for_each(|pass| facts[pass as usize].is_matched = true);
    for (pass, node) in profile.passes.iter().enumerate().rev() {
        let is_command = !matches!(node.kind, SampleKind::Label | SampleKind::Pass);
        facts[pass].can_be_split |= is_command || profile.overlap(pass as u32) != Overlap::None;
        if let Some(parent) = node.parent {
            facts[parent as usize].can_be_split |= facts[pass].can_be_split;
        }
    }
    facts
}

impl<'a> Comparison<'a> {
    pub fn new(before: &'a Profile, after: &'a Profile, threshold: Option<f64>) -> Self {
        let paths = (0..).zip(&before.passes).map(|(id, pass)| ((pass.parent, pass.name), id));
        let mut unmatched: FxHashMap<_, u32> = paths.collect();
        let mut matches: Vec<Option<u32>> = Vec::new();
        for (id, pass) in (0..).zip(&after.passes) {
            let parent = pass.parent.map_or(Some(None), |it| matches[it as usize].map(Some));
            let path = parent.zip(before.capture.names.find(after.name(id)));
            matches.push(path.and_then(|path| unmatched.remove(&path)));
        }
        let removed: BTreeSet<_> = unmatched.into_values().collect();
        let kept = after.in_tree_order().into_iter();
        let kept = kept.map(|id| Pair { before: matches[id as usize], after: Some(id) });
        let removed = removed.into_iter().map(|id| Pair { before: Some(id), after: None });
        let pairs = Vec::from_iter(kept.chain(removed));
        let matched = pairs.iter().filter_map(|pair| pair.before.zip(pair.after));
        let facts = [
            pass_facts(before, matched.clone().map(|pair| pair.0)),
            pass_facts(after, matched.map(|pair| pair.1)),
        ];
        let only_split = match (is_split(before, after), is_split(after, before)) {
            (true, false) => Some(Side::Before),
            (false, true) => Some(Side::After),
            _ => None,
        };
        Self { before, after, threshold, only_split, pairs, facts }
    }

    /// Compares the frame times. They never fail `--fail-over`, since a display or a busy machine may set them.
    pub fn frame_time(&self) -> Change {
        self.total(Change::new(
            self.before.frame_stats.frame_time,
            self.after.frame_stats.frame_time,
            None,
        ))
    }

    /// Compares the GPU's busy times, which also cover new passes and work outside any pass.
    pub fn gpu_busy(&self) -> Change {
        let [before, after] = [self.before, self.after].map(|it| it.frame_stats.gpu_busy);
        self.total(Change::new(before, after, self.threshold))
    }

    fn total(&self, change: Change) -> Change {
        if self.only_split.is_some() { change.not_comparable() } else { change }
    }

    /// Returns the later capture's passes in tree order, and then the removed ones.
    pub fn rows(&self) -> impl Iterator<Item = Row<'a>> {
        self.pairs.iter().map(|&pair| self.row(pair))
    }

    /// Returns some of the rows. `is_chosen` has an entry for each item of `rows`.
    pub fn chosen_rows(&self, is_chosen: &[bool]) -> impl Iterator<Item = Row<'a>> {
        self.pairs.iter().zip(is_chosen).filter(|it| *it.1).map(|(&pair, _)| self.row(pair))
    }

    fn row(&self, pair: Pair) -> Row<'a> {
        let Self { before, after, .. } = *self;
        let old = pair.before.and_then(|pass| before.time(pass));
        let new = pair.after.and_then(|pass| after.time(pass));
        let sides = || self.sides(pair);
        let share =
            sides().filter_map(|(profile, pass, _)| profile.share(pass)).fold(0.0, f64::max);
        let mut time = Change::new(old, new, self.threshold);
        time.fails &= share >= MIN_SHARE;
        // A pass may have run only in frames that timings don't come from.
        time.verdict = match (pair.before, pair.after) {
            (None, _) => Verdict::Added,
            (_, None) => Verdict::Removed,
            _ if old.is_none() || new.is_none() => Verdict::TooFewFrames,
            _ => time.verdict,
        };
        if !self.is_comparable(pair) {
            time = time.not_comparable();
        }
        let path = pair.after.map(|it| after.path(it)).or(pair.before.map(|it| before.path(it)));
        let counters = pair.before.zip(pair.after).map(|(old, new)| self.counters(old, new));
        Row {
            path: path.unwrap_or_default(),
            share,
            time,
            counters: counters.unwrap_or_default(),
            overlapped: sides().any(|(profile, pass, _)| profile.overlap(pass) != Overlap::None),
            is_folded_away: sides()
                .filter(|(profile, pass, _)| profile.is_folded_away(*pass))
                .count()
                == 2,
        }
    }

    /// Returns the pass in each capture that has it, with that capture and its facts.
    fn sides(&self, pair: Pair) -> impl Iterator<Item = (&'a Profile, u32, &[PassFacts])> {
        let both =
            [(self.before, pair.before), (self.after, pair.after)].into_iter().zip(&self.facts);
        both.filter_map(|((profile, pass), facts)| Some((profile, pass?, &facts[..])))
    }

    /// Returns whether a pass's times cover the same work, measured in the same way.
    fn is_comparable(&self, pair: Pair) -> bool {
        let Some((old, new)) = pair.before.zip(pair.after) else {
            // A group is neither new nor gone if the other capture has any of its members.
            return self.sides(pair).all(|(profile, pass, facts)| {
                let mut origins = profile.members(pass).iter().flat_map(|member| &member.origins);
                !origins.any(|origin| facts[origin.pass as usize].is_matched)
            });
        };
        let grouping = |profile: &Profile, pass| {
            (
                profile.overlap(pass) != Overlap::None,
                profile.folded_into(pass).is_some(),
                profile.is_folded_away(pass),
            )
        };
        let can_be_split =
            self.sides(pair).any(|(_, pass, facts)| facts[pass as usize].can_be_split);
        grouping(self.before, old) == grouping(self.after, new)
            && !(can_be_split && self.only_split.is_some())
    }

    fn counters(&self, old: u32, new: u32) -> Vec<CounterChange<'a>> {
        let earlier = self.before.counters(old);
        let change = |(key, after)| {
            let counter = self.after.capture.counter(key);
            let key = self.before.capture.counters.names.find(&counter.name)?;
            let (_, before) = earlier[earlier.binary_search_by_key(&key, |it| it.0).ok()?];
            Some(CounterChange { name: &counter.name, unit: &counter.unit, before, after })
        };
        self.after.counters(new).into_iter().filter_map(change).collect()
    }

    /// Returns the reasons why the timings may differ even if the program's code doesn't.
    pub fn warnings(&self) -> Vec<String> {
        let describe = |profile: &Profile| {
            let head = &profile.capture.head;
            let tools = BTreeSet::from_iter(head.loaded_tools.iter().map(String::as_str));
            let tools = Vec::from_iter(tools).join(" + ");
            [
                ("programs", head.application.name.clone()),
                ("devices", head.device.name.clone()),
                ("drivers", head.device.driver.clone()),
                ("loaded tools", if tools.is_empty() { "none".into() } else { tools }),
            ]
        };
        let mut warnings = Vec::new();
        for ((what, old), (_, new)) in describe(self.before).into_iter().zip(describe(self.after)) {
            if old != new {
                warnings.push(format!("the {what} differ: {old} before, {new} after"));
            }
        }
        for (which, profile) in [("first", self.before), ("second", self.after)] {
            if profile.frame_stats.clean_frames == 0 && profile.frame_stats.frames > 0 {
                warnings.push(format!(
                    "the {which} capture has no clean frame, so its timings come from disturbed ones"
                ));
            }
            if profile.capture.samples.iter().any(|sample| sample.stands_for.is_some()) {
                warnings.push(format!(
                    "the {which} capture left short passes untimed, so a pass's time may lack some of its calls"
                ));
            }
        }
        let grouped = match (has_overlap(self.before), has_overlap(self.after)) {
            (true, false) => Some(Side::Before),
            (false, true) => Some(Side::After),
            _ => None,
        };
        if let Some(side) = self.only_split.map(Side::ordinal) {
            warnings.push(format!(
                "only the {side} capture timed each piece of overlapping work by itself, which slows the GPU; \
                 capture both with the same release, --isolate, --detail and --counters"
            ));
        } else if let Some(side) = grouped.map(Side::ordinal) {
            warnings.push(format!(
                "only the {side} capture has passes that ran together, so those are compared only as part of \
                 what encloses them"
            ));
        }
        warnings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PASSES: usize = 20;
    const TRIALS: usize = 500;

    /// Simulates a pass of a millisecond with normal jitter, a spike of up to double in one frame of twenty, and an
    /// offset of up to half a percent for the whole run.
    fn run(random: &mut fastrand::Rng, frames: usize, jitter: f64, scale: f64) -> Distribution {
        let level = 1e6 * scale * (0.995 + 0.01 * random.f64());
        let frame = |_| {
            let radius = (-2.0 * (1.0 - random.f64()).ln()).sqrt();
            let normal = radius * (std::f64::consts::TAU * random.f64()).cos();
            let spike = if random.usize(..20) == 0 { 1.0 + random.f64() } else { 1.0 };
            level * (1.0 + jitter * normal) * spike
        };
        Distribution::of(&mut (0..frames).map(frame).collect::<Vec<_>>()).unwrap()
    }

    /// Counts the comparisons in which `is_alarm` holds for any of `passes` passes.
    fn alarms(
        passes: usize,
        (frames, jitter, scale): (usize, f64, f64),
        is_alarm: impl Fn(Change) -> bool,
    ) -> usize {
        let mut random = fastrand::Rng::with_seed(8);
        let mut compare = || {
            let [before, after] = [1.0, scale].map(|it| Some(run(&mut random, frames, jitter, it)));
            is_alarm(Change::new(before, after, Some(0.05)))
        };
        let count = (0..TRIALS).filter(|_| (0..passes).any(|_| compare())).count();
        println!(
            "{passes} passes, {frames} frames, jitter {jitter}, × {scale}: {count} of {TRIALS}"
        );
        count
    }

    #[test]
    fn five_percent_is_caught_under_noise() {
        for (frames, jitter) in [(30, 0.015), (60, 0.02), (120, 0.03)] {
            let caught = alarms(1, (frames, jitter, 1.05), |it| it.verdict == Verdict::Slower);
            assert!(caught >= TRIALS * 98 / 100);
        }
    }

    #[test]
    fn under_one_comparison_in_a_hundred_raises_a_false_alarm() {
        for (frames, jitter) in [(30, 0.015), (60, 0.02), (120, 0.03)] {
            let changed = alarms(PASSES, (frames, jitter, 1.0), |it| it.verdict != Verdict::Same);
            assert!(changed < TRIALS / 100);
        }
    }

    #[test]
    fn five_frames_are_enough_for_a_large_change_and_cause_no_false_failures() {
        assert!(alarms(1, (5, 0.05, 2.0), |it| it.fails) >= TRIALS * 97 / 100);
        assert!(alarms(PASSES, (5, 0.015, 1.0), |it| it.fails) < TRIALS / 100);
    }

    #[test]
    fn a_median_that_flips_between_two_levels_is_noise() {
        let mixed =
            |slow| Distribution::of(&mut [vec![1e6; 21 - slow], vec![1.1e6; slow]].concat());
        assert_eq!(Change::new(mixed(10), mixed(11), Some(0.05)).verdict, Verdict::Same);
    }
}
