//! Reduces one timing of one run to the few figures that a comparison needs.

use crate::read::statistics::Distribution;

/// Other load on the machine only ever adds time, so a run's level comes from this share of its frames, the fastest.
const FAST_SHARE: f64 = 0.6;
/// Load adds to each pass in proportion to its length, so the passes' ratios are steadiest over all but the spikes.
const BULK_SHARE: f64 = 0.9;
/// A pattern of calls is looked for among this many of the latest.
const PATTERN_WINDOW: usize = 768;
const MAX_PERIOD: usize = 256;

/// A figure, and its standard error as a fraction of it.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
    pub ns: f64,
    pub error: f64,
}

/// What one run says of a pass, or of the GPU's busy time.
#[derive(Clone, Copy)]
pub struct Timing {
    /// The time per frame, over the frames that have any.
    pub frames: Distribution,
    /// The mean of the faster of those frames.
    pub level: Estimate,
    /// The mean of all but the slowest few.
    pub bulk: Estimate,
    /// The sum of all calls, without what first uses took beyond the later ones.
    pub total: Estimate,
    pub calls: usize,
}

/// The times of a timing's frames and calls, in their order.
#[derive(Default)]
pub struct Series {
    pub frames: Vec<f64>,
    /// These two leave out the extra time of first uses.
    pub warm_frames: Vec<f64>,
    pub warm_calls: Vec<f64>,
}

impl Series {
    pub fn of_frames(frames: Vec<f64>) -> Self {
        Self { warm_frames: frames.clone(), warm_calls: frames.clone(), frames }
    }

    pub fn timing(mut self) -> Option<Timing> {
        let frames = Distribution::of(&mut self.frames)?;
        let ns: f64 = self.warm_frames.iter().sum();
        let by_frames = (self.warm_frames.len() > 4).then(|| sum_error(&self.warm_frames));
        let error = sum_error(&self.warm_calls).min(by_frames.unwrap_or(f64::INFINITY));
        Some(Timing {
            frames,
            level: mean_of_fastest(&self.frames, FAST_SHARE),
            bulk: mean_of_fastest(&self.frames, BULK_SHARE),
            total: Estimate { ns, error: error / ns.max(1.0) },
            calls: self.warm_calls.len(),
        })
    }
}

fn mean_of_fastest(sorted: &[f64], share: f64) -> Estimate {
    let count = sorted.len() as f64;
    let fast = &sorted[..(count * share).ceil() as usize];
    let ns = fast.iter().sum::<f64>() / fast.len() as f64;
    // The error of a trimmed mean comes from the winsorised values.
    let clamped = || sorted.iter().map(|value| value.min(fast[fast.len() - 1]));
    let mean = clamped().sum::<f64>() / count;
    let variance = clamped().map(|it| (it - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0);
    Estimate { ns, error: (variance / count).sqrt() / share / ns.max(1.0) }
}

/// Returns the standard error of a sum. Calls may differ by design, in a pattern that repeats, so each is compared with
/// the call one period earlier.
fn sum_error(values: &[f64]) -> f64 {
    fn variance(values: &[f64], period: usize) -> f64 {
        let squares = values.iter().zip(&values[period..]).map(|(a, b)| (a - b) * (a - b));
        squares.sum::<f64>() / 2.0 / (values.len() - period) as f64
    }
    let window = &values[values.len().saturating_sub(PATTERN_WINDOW)..];
    let periods = (1..=MAX_PERIOD.min(window.len() / 2)).map(|it| (variance(window, it), it));
    let best = periods.min_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or(0.0, |(_, period)| (variance(values, period) * values.len() as f64).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_of_unlike_calls_is_no_noise_but_a_spike_is() {
        let mut calls = [1.0, 30.0, 4.0].repeat(10);
        assert_eq!(sum_error(&calls), 0.0);
        calls[12] += 100.0;
        assert!(sum_error(&calls) > 70.0);
    }

    #[test]
    fn slow_frames_leave_the_level_alone() {
        let timing = Series::of_frames(vec![10.0, 90.0, 10.0, 40.0, 10.0]).timing().unwrap();
        assert_eq!((timing.level.ns, timing.level.error, timing.total.ns), (10.0, 0.0, 160.0));
    }
}
