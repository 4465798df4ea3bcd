//! Robust statistics of timings, which have long tails and few values.

use serde::Serialize;
use vkshutter::analysis::median;

/// With fewer frames, the quartiles say nothing of the noise.
pub const MIN_FRAMES: usize = 5;

/// The spread of one timing over frames, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Distribution {
    pub frames: usize,
    #[serde(rename = "median_ns")]
    pub median: f64,
    /// Half the distance between the quartiles.
    #[serde(rename = "spread_ns")]
    pub spread: f64,
    #[serde(rename = "min_ns")]
    pub min: f64,
    #[serde(rename = "p95_ns")]
    pub p95: f64,
    #[serde(rename = "p99_ns")]
    pub p99: f64,
    #[serde(rename = "max_ns")]
    pub max: f64,
}

impl Distribution {
    /// Returns `None` if there are no values. Leaves the values sorted.
    pub fn of(values: &mut [f64]) -> Option<Self> {
        let median = median(values)?;
        values.sort_unstable_by(f64::total_cmp);
        Some(Self {
            frames: values.len(),
            min: *values.first()?,
            max: *values.last()?,
            median,
            spread: (quantile(values, 0.75) - quantile(values, 0.25)) / 2.0,
            p95: quantile(values, 0.95).round(),
            p99: quantile(values, 0.99).round(),
        })
    }
}

fn quantile(sorted: &[f64], fraction: f64) -> f64 {
    let place = fraction * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    below + (above - below) * place.fract()
}

/// Returns the frame rate over the slowest frames, which are one in `one_in` of all, and at least one.
pub fn low_fps(sorted_ns: &[f64], one_in: usize) -> Option<f64> {
    let slowest = &sorted_ns[sorted_ns.len().checked_sub((sorted_ns.len() / one_in).max(1))?..];
    Some(1e9 * slowest.len() as f64 / slowest.iter().sum::<f64>()).filter(|fps| fps.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_spike_moves_neither_the_median_nor_the_spread() {
        let it = Distribution::of(&mut [900.0, 10.0, 30.0, 20.0, 40.0]).unwrap();
        assert_eq!((it.median, it.spread, it.min, it.max), (30.0, 10.0, 10.0, 900.0));
        assert_eq!(median(&mut [4.0, 1.0]), Some(2.5));
        assert_eq!(median(&mut []), None);
    }

    #[test]
    fn a_low_is_the_rate_of_the_slowest_frames() {
        let times = [vec![1e7; 198], vec![3e7, 5e7]].concat();
        assert_eq!((low_fps(&times, 100), low_fps(&times, 1000)), (Some(25.0), Some(20.0)));
        assert_eq!((low_fps(&[], 100), low_fps(&[0.0], 100)), (None, None));
    }
}
