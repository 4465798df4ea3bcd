//! Decides whether one timing changed between the two sides.

use serde::Serialize;

use super::noise::{self, BetweenRuns};
use super::side::Both;
use super::timing::Estimate;
use crate::read::statistics::Distribution;

/// Smaller changes count as noise. Two runs differ by about this much for reasons that the frames of neither show,
/// such as clock speeds.
const MIN_CHANGE: f64 = 0.02;
/// A time that grew by more than this fraction was nearly zero, and its ratio says nothing.
const MAX_CHANGE: f64 = 999.0;
/// Noise is given as no more than this fraction.
const MAX_NOISE: f64 = 9.99;

/// What happened to a timing between the two sides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Slower,
    Faster,
    /// Any change is within the noise.
    Same,
    #[default]
    TooFewFrames,
    Added,
    Removed,
    /// The two times cover different work, or only one of them was slowed by our timestamps.
    NotComparable,
}

/// Which figure of a run is compared.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// The median of the frames that have the pass.
    #[default]
    Median,
    /// The mean of the faster of those frames.
    FasterFrames,
    /// The mean of all frames, which shows the heavy ones that the other two hide.
    Mean,
    Total,
}

/// One timing on both sides, and how it changed.
#[derive(Default, Serialize)]
pub struct Change {
    /// The time per frame, in the side's middle run.
    pub before: Option<Distribution>,
    pub after: Option<Distribution>,
    pub measure: Measure,
    /// The figures that are compared.
    pub before_ns: Option<f64>,
    pub after_ns: Option<f64>,
    /// Each run's figure.
    pub before_runs_ns: Vec<f64>,
    pub after_runs_ns: Vec<f64>,
    /// This and the next three are fractions.
    pub change: Option<f64>,
    pub noise: Option<f64>,
    /// With repeated runs, the change against the other passes of the same runs.
    pub relative_change: Option<f64>,
    pub relative_noise: Option<f64>,
    pub verdict: Verdict,
    /// The timing grew by more than the threshold, and is large enough to count.
    pub fails: bool,
}

impl Change {
    /// Compares the runs' figures. `noise_within` is the noise where each side has only one.
    pub fn new(
        measure: Measure,
        runs: Both<&[Estimate]>,
        noise_within: Option<f64>,
        threshold: Option<f64>,
    ) -> Self {
        let [before_ns, after_ns] = runs.map(|runs| match runs {
            [] => None,
            [only] => Some(only.ns),
            _ => Some(
                ((runs.iter().map(|it| it.ns.max(1.0).ln()).sum::<f64>()) / runs.len() as f64)
                    .exp()
                    .round(),
            ),
        });
        let [before_runs_ns, after_runs_ns] =
            runs.map(|runs| runs.iter().map(|it| it.ns).collect());
        let plain =
            Self { measure, before_ns, after_ns, before_runs_ns, after_runs_ns, ..Self::default() };
        let (old, new) = match (before_ns, after_ns) {
            (Some(old), Some(new)) => (old.max(1.0), new.max(1.0)),
            (Some(_), None) => return Self { verdict: Verdict::Removed, ..plain },
            (None, Some(_)) => return Self { verdict: Verdict::Added, ..plain },
            (None, None) => return plain,
        };
        let change = (new - old) / old;
        let noise = BetweenRuns::of(runs).map(|runs| runs.noise()).or(noise_within);
        let noise = noise.map(|noise| whole_noise(noise, change, threshold));
        let verdict = noise.map_or(Verdict::TooFewFrames, |noise| verdict(change, noise));
        Self {
            change: (change <= MAX_CHANGE && (old > 1.0 || new == 1.0)).then_some(change),
            noise: noise.map(|noise| noise.min(MAX_NOISE)),
            verdict,
            fails: verdict == Verdict::Slower && threshold.is_some_and(|limit| change > limit),
            ..plain
        }
    }

    pub fn of_medians(both: Both<Option<Distribution>>, threshold: Option<f64>) -> Self {
        let runs = both.map(|it| it.map(|it| Estimate { ns: it.median, error: 0.0 }));
        let noise = both[0].zip(both[1]).and_then(|both| noise::of_medians(both.into()));
        Self::new(Measure::Median, runs.each_ref().map(Option::as_slice), noise, threshold)
    }

    /// Adds the change against the other passes, which may show what the machine's noise hid.
    pub fn add_relative(&mut self, change: f64, noise: f64, threshold: Option<f64>) {
        let noise = whole_noise(noise, change, threshold);
        (self.relative_change, self.relative_noise) =
            (Some(change.min(MAX_CHANGE)), Some(noise.min(MAX_NOISE)));
        // The other passes may be what changed, so the time itself has to have moved the same way.
        let least = threshold.unwrap_or(MIN_CHANGE);
        let fastest = |runs: &[f64]| runs.iter().copied().fold(f64::INFINITY, f64::min).max(1.0);
        let own = self.growth().unwrap_or(0.0);
        let best = fastest(&self.after_runs_ns) / fastest(&self.before_runs_ns) - 1.0;
        match verdict(change, noise) {
            Verdict::Slower if own > 0.0 && own.max(best) > least => {
                self.verdict = Verdict::Slower;
                self.fails |= threshold.is_some_and(|limit| change > limit);
            }
            Verdict::Faster if own < -least => self.verdict = Verdict::Faster,
            _ => {}
        }
    }

    /// Returns the change, even if it is from nearly zero.
    pub fn growth(&self) -> Option<f64> {
        let (old, new) =
            self.before_ns.zip(self.after_ns).filter(|_| self.verdict != Verdict::NotComparable)?;
        Some((new.max(1.0) - old.max(1.0)) / old.max(1.0))
    }

    pub fn not_comparable(self) -> Self {
        Self { change: None, noise: None, verdict: Verdict::NotComparable, fails: false, ..self }
    }
}

/// Adds the allowance for whole runs to a noise, and turns it the way of the change.
fn whole_noise(noise: f64, change: f64, threshold: Option<f64>) -> f64 {
    let noise = noise.hypot(threshold.map_or(MIN_CHANGE, |threshold| threshold.min(MIN_CHANGE)));
    // A fall to half is as large as a rise to double.
    if change < 0.0 { 1.0 - 1.0 / (1.0 + noise) } else { noise }
}

fn verdict(change: f64, noise: f64) -> Verdict {
    match change {
        _ if change > noise => Verdict::Slower,
        _ if change < -noise => Verdict::Faster,
        _ => Verdict::Same,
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
            is_alarm(Change::of_medians([before, after], Some(0.05)))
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
        assert_eq!(Change::of_medians([mixed(10), mixed(11)], Some(0.05)).verdict, Verdict::Same);
    }
}
