//! Says how far two sides' figures may differ by chance. The constants were set on real runs, with `benches/gate.py`.

use super::side::Both;
use super::timing::Estimate;
use crate::read::statistics::{Distribution, MIN_FRAMES};

/// Chance gives this many standard errors once in 2,000 times, which allows for dozens of passes.
const ERRORS: f64 = 3.5;
/// A handful of frames may lie close together by luck, but hardly this far from the others.
pub const PLAIN_CHANGE: f64 = 0.25;

/// Returns the fraction by which one median may exceed the other by chance, or `None` with too few frames to say.
pub fn of_medians(both: Both<Distribution>) -> Option<f64> {
    // For normal noise, the spread is 0.674 σ and the median's error 1.253 σ / √n.
    let errors =
        both.map(|it| 1.253 / 0.674 * it.spread / it.median.max(1.0) / (it.frames as f64).sqrt());
    within_runs(errors, both[0].frames.min(both[1].frames))
}

/// Does the same for any two figures of single runs, given their errors and how many values each comes from.
pub fn within_runs([before, after]: Both<f64>, values: usize) -> Option<f64> {
    (values >= MIN_FRAMES).then(|| {
        let error = before.hypot(after);
        // As with Student's t, an error that was itself measured on few values is trusted less.
        let doubt = 20.0 / (values - 1) as f64;
        let wary = ((ERRORS + doubt) * error).exp_m1();
        wary.min((ERRORS * error).exp_m1().max(PLAIN_CHANGE))
    })
}

/// How the figures of repeated runs differ between the sides and within them. All of it is in logarithms.
pub struct BetweenRuns {
    pub difference: f64,
    /// The standard deviation of one run's figure.
    pub deviation: f64,
    error: f64,
    freedom: f64,
}

impl BetweenRuns {
    /// Returns `None` unless both sides have a run and either has two.
    pub fn of(runs: Both<&[Estimate]>) -> Option<Self> {
        let [old, new] = runs.map(|runs| runs.len() as f64);
        let freedom = old + new - 2.0;
        if freedom < 1.0 || old.min(new) == 0.0 {
            return None;
        }
        let log = |run: &Estimate| run.ns.max(1.0).ln();
        let means = runs.map(|runs| runs.iter().map(log).sum::<f64>() / runs.len() as f64);
        let squares =
            (0..2).flat_map(|nth| runs[nth].iter().map(move |run| (log(run) - means[nth]).powi(2)));
        let between = squares.sum::<f64>() / freedom;
        // A few runs may agree by luck, which the noise within each then shows.
        let within =
            runs.into_iter().flatten().map(|run| run.error.powi(2)).sum::<f64>() / (old + new);
        let deviation = between.max(between.midpoint(within)).sqrt();
        let error = deviation * (1.0 / old + 1.0 / new).sqrt();
        Some(Self { difference: means[1] - means[0], deviation, error, freedom })
    }

    /// Returns the noise of times as they were measured. A machine's load drifts, so one side's runs may all be slow.
    pub fn noise(&self) -> f64 {
        ((3.5 + 8.0 / self.freedom) * self.error).exp_m1()
    }

    /// Returns the noise of times that are relative to the other passes of their runs, which cancels that drift.
    pub fn relative_noise(&self) -> f64 {
        ((2.25 + 6.0 / self.freedom) * self.error).exp_m1()
    }
}
