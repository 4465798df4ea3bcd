//! Reads what a capture says about the cost of its own measuring.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;

/// The part of a sidecar that is needed. Skipping the samples makes it much faster to read.
#[derive(Default, Deserialize)]
pub struct Sidecar {
    frames: Vec<Frame>,
}

#[derive(Deserialize)]
struct Frame {
    index: u64,
    disturbed_by: Vec<String>,
    gpu_busy_ns: Option<u64>,
    #[serde(default)]
    measuring_ns: u64,
    #[serde(default)]
    lost_overlap_ns: u64,
    #[serde(default)]
    max_lost_overlap_ns: u64,
}

/// What some frames say of themselves. The shares are of the GPU's busy time.
pub struct Estimate {
    pub share: f64,
    /// This includes the most overlap that can have been lost.
    pub max_share: f64,
    pub frames: usize,
    pub clean_frames: usize,
    pub disturbed_by: BTreeSet<String>,
}

impl Sidecar {
    pub fn read(path: &Path) -> Self {
        serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
    }

    /// Returns `None` if any of these frames is missing, or lacks its GPU time.
    pub fn estimate(&self, indices: &BTreeSet<u64>) -> Option<Estimate> {
        let frames: Vec<_> =
            self.frames.iter().filter(|frame| indices.contains(&frame.index)).collect();
        let busy_ns = frames.iter().map(|frame| frame.gpu_busy_ns).sum::<Option<u64>>()?;
        let share = |ns: fn(&Frame) -> u64| {
            (frames.iter().map(|frame| ns(frame)).sum::<u64>() as f64 / busy_ns as f64).min(1.0)
        };
        (frames.len() == indices.len() && busy_ns > 0).then(|| Estimate {
            share: share(|frame| frame.measuring_ns + frame.lost_overlap_ns),
            max_share: share(|frame| frame.measuring_ns + frame.max_lost_overlap_ns),
            frames: frames.len(),
            clean_frames: frames.iter().filter(|frame| frame.disturbed_by.is_empty()).count(),
            disturbed_by: frames.iter().flat_map(|frame| frame.disturbed_by.clone()).collect(),
        })
    }
}

impl Estimate {
    /// Returns what is wrong with it, given the ratio of the frames' true time to the bare program's.
    pub fn fault(&self, ratio: f64) -> Option<&'static str> {
        const MAX_CLEAN_RATIO: f64 = 1.10;
        let truth = true_share(ratio);
        // An estimate may be off by 5 points, or by a fifth where it is large.
        let tolerance = (truth / 5.0).max(0.05);
        if self.clean_frames > 0 && ratio > MAX_CLEAN_RATIO {
            Some("wrongly clean")
        } else if self.share < truth - tolerance {
            Some("too low")
        } else {
            (self.share > truth + tolerance).then_some("too high")
        }
    }
}

pub fn true_share(ratio: f64) -> f64 {
    1.0 - 1.0 / ratio
}
