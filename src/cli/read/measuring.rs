//! Works out how much of the GPU time that a report shows is our own measuring.

use rustc_hash::FxHashSet;
use serde::Serialize;
use vkshutter::analysis::median;
use vkshutter::model::{self, SampleKind};

use super::capture::{Capture, Disturbance, Frame};

/// A share up to this is not reported.
const MAX_NEGLIGIBLE_SHARE: f64 = 0.02;
/// Some of the time is always the program's.
const MAX_SHARE: f64 = 0.999;

/// Our part of the GPU's busy time in the timed frames, as a fraction.
#[derive(Clone, Copy, Serialize)]
pub struct Measuring {
    pub share: f64,
    /// This is above `share` only if the lost overlap is estimated.
    pub max_share: f64,
    pub lost_overlap: LostOverlap,
}

/// What is known of the time that was lost where our timestamps split work that would have overlapped.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LostOverlap {
    None,
    /// It was measured against frames that were not split.
    Measured,
    /// The layer estimated it from the sizes of the dispatches.
    Estimated,
}

impl Measuring {
    /// Returns `None` if the share is negligible, or if the sidecar doesn't say. The capture must not be folded.
    pub fn of(capture: &Capture, timed: &[&Frame]) -> Option<Self> {
        let share = |lost_ns: &dyn Fn(&Frame) -> u64| {
            let (mut ours_ns, mut all_ns) = (0.0, 0.0);
            for (frame, busy_ns) in timed.iter().filter_map(|it| Some((it, it.gpu_busy_ns?))) {
                let lost_ns = lost_ns(frame).min(frame.max_lost_overlap_ns.unwrap_or(0));
                ours_ns += frame.measuring_ns.saturating_add(lost_ns).min(busy_ns) as f64;
                all_ns += busy_ns as f64;
            }
            if all_ns > 0.0 { (ours_ns / all_ns).min(MAX_SHARE) } else { 0.0 }
        };
        let split =
            Vec::from_iter(timed.iter().copied().filter(|it| it.max_lost_overlap_ns.is_some()));
        let (lost_overlap, known_ns) = match split.is_empty() {
            true => (LostOverlap::None, Some(0)),
            false => lost_overlap_ns(capture, &split)
                .map_or((LostOverlap::Estimated, None), |ns| (LostOverlap::Measured, Some(ns))),
        };
        let measuring = Self {
            share: share(&|frame| known_ns.or(frame.lost_overlap_ns).unwrap_or(0)),
            max_share: share(&|_| known_ns.unwrap_or(u64::MAX)),
            lost_overlap,
        };
        (measuring.max_share > MAX_NEGLIGIBLE_SHARE).then_some(measuring)
    }
}

/// Returns how much longer the split frames take than unsplit ones that do the same work, if there are any.
fn lost_overlap_ns(capture: &Capture, split: &[&Frame]) -> Option<u64> {
    // Frames are taken to do the same work if they have as many submissions and labels, which splitting doesn't change.
    let work = |frame: &Frame| {
        let samples = &capture.samples[frame.samples.clone()];
        [SampleKind::Submit, SampleKind::Label]
            .map(|kind| samples.iter().filter(|it| it.kind == kind).count())
    };
    let is_usable = |frame: &&Frame| {
        capture.causes(frame).all(|cause| {
            cause == model::Frame::SETTLING || Disturbance::of(cause) != Disturbance::Tool
        })
    };
    let split = split.iter().copied().filter(is_usable);
    let unsplit = capture.frames.iter().filter(|frame| !capture.is_split(frame)).filter(is_usable);
    let kinds_of_work = FxHashSet::from_iter(split.clone().map(work));
    if kinds_of_work != unsplit.clone().map(work).filter(|it| kinds_of_work.contains(it)).collect()
    {
        return None;
    }
    // The timestamps' own cost is counted already, so it is taken off both sides.
    let own_ns = |frame: &Frame| Some(frame.gpu_busy_ns?.saturating_sub(frame.measuring_ns) as f64);
    let unsplit = unsplit.filter(|frame| kinds_of_work.contains(&work(frame)));
    let apart_ns = median(&mut Vec::from_iter(split.filter_map(own_ns)))?;
    let together_ns = median(&mut Vec::from_iter(unsplit.filter_map(own_ns)))?;
    Some((apart_ns - together_ns).max(0.0) as u64)
}
