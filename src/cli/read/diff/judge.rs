//! Chooses which figures of a timing to compare, and compares them.

use super::basis::Basis;
use super::change::{Change, Measure, Verdict};
use super::noise::{self, PLAIN_CHANGE};
use super::run::Run;
use super::side::{Both, Side};
use super::timing::{Estimate, Timing};
use crate::read::statistics::MIN_FRAMES;

/// A rare pass with too few calls to show its noise has to double.
const FEW_CALLS_NOISE: f64 = 1.0;

/// The rules of one comparison.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub sides: Both<&'a Side>,
    pub basis: Basis,
    /// How many times as much work the later side covers.
    pub amount: f64,
    /// The value of `--fail-over`.
    pub threshold: Option<f64>,
}

/// A timing in each of the runs that have it.
pub type Timings<'a> = Both<Vec<(&'a Run, &'a Timing)>>;

impl<'a> Judge<'a> {
    pub fn has_repeats(&self) -> bool {
        self.sides.iter().any(|side| side.runs.len() > 1)
    }

    pub fn timings(&self, timing: impl Fn(usize, &'a Run) -> Option<&'a Timing>) -> Timings<'a> {
        [0, 1].map(|nth| {
            self.sides[nth].runs.iter().filter_map(|run| Some((run, timing(nth, run)?))).collect()
        })
    }

    pub fn pass_timings(&self, pair: Both<Option<u32>>) -> Timings<'a> {
        self.timings(|nth, run| run.pass(pair[nth]?))
    }

    /// Returns the factor that makes a pass's earlier total cover as much work as its later one.
    pub fn scale(&self, pair: Both<Option<u32>>) -> f64 {
        if self.basis == Basis::Frame {
            return 1.0;
        }
        let [Some(old), Some(new)] = pair else { return self.amount };
        let [old, new] = [(0, old), (1, new)]
            .map(|(nth, pass)| self.sides[nth].typical_of(pass, |it| it.calls as f64));
        // A range of frames may end just before a call or just after it.
        let is_edge = (old - new).abs() <= 1.0 && !self.sides[1].first().is_range_of_submissions();
        if (self.amount != 1.0 || is_edge) && old.min(new) > 0.0 { new / old } else { 1.0 }
    }

    /// Returns a run's figure for the comparison with the other passes of that run.
    pub fn figure(&self, side: usize, run: &Run, timing: &Timing) -> Estimate {
        match self.basis {
            Basis::Frame => timing.bulk,
            Basis::Total => {
                Estimate { ns: self.basis.cost(self.sides[side], run, timing), ..timing.total }
            }
        }
    }

    /// Compares a timing. `scale` multiplies the earlier totals.
    pub fn change(&self, timings: &Timings, scale: f64) -> Change {
        let change = match self.basis {
            Basis::Total => self.sums(Measure::Total, timings, scale),
            Basis::Frame => {
                let usual = self.usual_frames(timings);
                self.hidden_growth(timings, &usual).unwrap_or(usual)
            }
        };
        let [before, after] = timings.each_ref().map(|runs| {
            let mut all = Vec::from_iter(runs.iter().map(|it| it.1.frames));
            all.sort_by(|a, b| a.median.total_cmp(&b.median));
            all.get(all.len().saturating_sub(1) / 2).copied()
        });
        Change { before, after, ..change }
    }

    /// Compares the GPU's busy time, which has to be judged even if it comes from a submission or two.
    pub fn gpu_busy(&self, scale: f64) -> Change {
        let timings = self.timings(|_, run| run.gpu_busy.as_ref());
        let change = self.change(&timings, scale);
        if self.basis == Basis::Frame || change.verdict != Verdict::TooFewFrames {
            return change;
        }
        let runs = self.estimates(&timings, |nth, run, timing| self.sum(nth, run, timing, scale));
        let plain =
            Change::new(Measure::Total, [&runs[0], &runs[1]], Some(PLAIN_CHANGE), self.threshold);
        Change { before: change.before, after: change.after, ..plain }
    }

    fn estimates(
        &self,
        timings: &Timings,
        figure: impl Fn(usize, &Run, &Timing) -> Estimate,
    ) -> Both<Vec<Estimate>> {
        [0, 1]
            .map(|nth| timings[nth].iter().map(|(run, timing)| figure(nth, run, timing)).collect())
    }

    fn usual_frames(&self, timings: &Timings) -> Change {
        if timings.iter().all(|runs| runs.len() < 2) {
            return Change::of_medians(
                timings.each_ref().map(|runs| Some(runs.first()?.1.frames)),
                self.threshold,
            );
        }
        let levels = self.estimates(timings, |_, _, timing| timing.level);
        Change::new(Measure::FasterFrames, [&levels[0], &levels[1]], None, self.threshold)
    }

    fn sum(&self, side: usize, run: &Run, timing: &Timing, scale: f64) -> Estimate {
        let ns = self.basis.cost(self.sides[side], run, timing);
        Estimate { ns: if side == 0 { ns * scale } else { ns }, ..timing.total }
    }

    fn sums(&self, measure: Measure, timings: &Timings, scale: f64) -> Change {
        let sums = self.estimates(timings, |nth, run, timing| self.sum(nth, run, timing, scale));
        let noise = timings[0].first().zip(timings[1].first()).and_then(|((_, old), (_, new))| {
            noise::within_runs([old.total.error, new.total.error], old.calls.min(new.calls))
        });
        Change::new(measure, [&sums[0], &sums[1]], noise, self.threshold)
    }

    /// Returns the change of the mean, if that grew where the usual frame doesn't show it: the pass runs in more of the
    /// frames, or a few of them are much heavier.
    fn hidden_growth(&self, timings: &Timings, usual: &Change) -> Option<Change> {
        let is_shown =
            usual.fails || (self.threshold.is_none() && usual.verdict == Verdict::Slower);
        let (&(old_run, old), &(new_run, new)) =
            timings[0].first().zip(timings[1].first()).filter(|_| !is_shown)?;
        if old_run.frames.min(new_run.frames) < MIN_FRAMES {
            return None;
        }
        let is_rare = old.frames.frames < old_run.frames || new.frames.frames < new_run.frames;
        let mut mean = self.sums(Measure::Mean, timings, 1.0);
        if mean.verdict == Verdict::TooFewFrames && is_rare && old.calls.min(new.calls) > 1 {
            let means = self.estimates(timings, |nth, run, timing| self.sum(nth, run, timing, 1.0));
            mean = Change::new(
                Measure::Mean,
                [&means[0], &means[1]],
                Some(FEW_CALLS_NOISE),
                self.threshold,
            );
        }
        // What comes every so often falls into a range of frames once more or once less, and so does a heavy frame.
        let is_same_range =
            old_run.frames == new_run.frames && old.frames.frames == new.frames.frames;
        let once = if is_rare && !is_same_range { 1.0 / old.frames.frames as f64 } else { 0.0 };
        let heaviest =
            (new.frames.max - new.frames.median) / new_run.frames as f64 / mean.before_ns?.max(1.0);
        let shown =
            if usual.verdict == Verdict::TooFewFrames { 0.0 } else { usual.growth()?.max(0.0) };
        let beyond = (1.0 + mean.growth()?) / (1.0 + shown) - 1.0;
        let least = (once + heaviest + mean.noise?).max(self.threshold.unwrap_or(0.0));
        (mean.verdict == Verdict::Slower && beyond > least).then_some(mean)
    }
}
