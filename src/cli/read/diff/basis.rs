//! Decides whether two sides are compared frame by frame or by their totals, and whether they cover as much work.

use serde::Serialize;
use vkshutter::analysis::median;
use vkshutter::model::FrameDelimiter;

use super::matching::Matching;
use super::run::Run;
use super::side::{Both, Side};
use super::timing::Timing;
use crate::read::statistics::MIN_FRAMES;

/// A run is left out if it takes this many times as long as the next slowest of its side.
const OUTLIER_FACTOR: f64 = 1.5;

/// What the times of a comparison are times of.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Frame,
    /// The frames are too unlike each other, or too few, for any to stand for the rest.
    Total,
}

impl Basis {
    /// `amount` is the result of [`amount`].
    pub fn of(sides: Both<&Side>, amount: f64) -> Self {
        let [before, after] = sides.map(Side::first);
        let [old_frames, new_frames] = sides.map(|side| side.typical(|run| run.frames as f64));
        let has_presents =
            [before, after].iter().all(|run| run.delimiter == FrameDelimiter::Present);
        // Without presents, the same work may be cut into more frames or fewer.
        let is_cut_alike = has_presents || (new_frames / old_frames / amount - 1.0).abs() <= 0.1;
        let is_alike =
            before.delimiter == after.delimiter && sides.into_iter().all(has_like_frames);
        if is_cut_alike && is_alike { Self::Frame } else { Self::Total }
    }

    /// Returns how long a run is, in the units that its totals grow with.
    pub fn length(self, run: &Run) -> f64 {
        (if self == Self::Frame { run.frames } else { run.submissions }).max(1) as f64
    }

    /// Returns a run's whole time in something: for each frame, or in a run of the side's usual length.
    pub fn cost(self, side: &Side, run: &Run, timing: &Timing) -> f64 {
        let usual = if self == Self::Frame { 1.0 } else { side.typical(|run| self.length(run)) };
        timing.total.ns * usual / self.length(run)
    }

    /// Leaves out a run that is far slower than two or more others, as the first after a build is if it compiles.
    pub fn drop_outlier(self, side: &mut Side) {
        let time = |run: &Run| match (self, run.gpu_busy) {
            (_, None) => 0.0,
            (Self::Frame, Some(busy)) => busy.level.ns,
            (Self::Total, Some(busy)) => busy.total.ns / self.length(run),
        };
        let mut times = Vec::from_iter(side.runs.iter().map(time).zip(0..));
        times.sort_by(|a, b| a.0.total_cmp(&b.0));
        if let [_, .., (next, _), (slowest, place)] = times[..]
            && slowest > OUTLIER_FACTOR * next
        {
            side.outlier = Some(side.runs.remove(place));
        }
    }
}

fn has_like_frames(side: &Side) -> bool {
    let run = side.first();
    let Some(busy) = run.gpu_busy else { return true };
    let frames = busy.frames.frames as f64;
    if busy.frames.frames < MIN_FRAMES {
        return run.delimiter == FrameDelimiter::Present && !run.is_range_of_submissions();
    }
    // This is the share of the time in outermost passes that less than a given share of the frames have.
    let rare_share = |most: f64| {
        let outer = (0..side.passes.len() as u32).filter(|&pass| side.pass(pass).parent.is_none());
        let rare = outer
            .filter_map(|pass| run.pass(pass))
            .filter(|it| (it.frames.frames as f64) < most * frames);
        rare.map(|it| it.total.ns).sum::<f64>() / busy.total.ns.max(1.0)
    };
    match run.delimiter {
        FrameDelimiter::Submit => {
            rare_share(0.9) < 0.01
                && busy.frames.spread < 0.1 * busy.frames.median
                && busy.frames.p95 < 2.0 * busy.frames.median
        }
        _ => rare_share(0.5) < 0.5,
    }
}

/// Returns how many times as much work the later side covers. That is not 1 only where the submissions and most of the
/// passes' calls grew or shrank together, as they do when a program runs for longer.
pub fn amount(sides: Both<&Side>, matching: &Matching) -> f64 {
    let [old, new] = sides.map(|side| side.typical(|run| run.submissions as f64));
    let by_submissions = if old > 0.0 && new > 0.0 { new / old } else { 1.0 };
    let pairs = (0..).zip(&matching.partners[1]).filter_map(|(new, old)| Some([(*old)?, new]));
    let calls =
        pairs.map(|pair| [0, 1].map(|nth| sides[nth].typical_of(pair[nth], |it| it.calls as f64)));
    // A pass with a call or two is set-up, which doesn't grow with the run.
    let mut ratios =
        Vec::from_iter(calls.filter(|[old, new]| old.min(*new) > 2.0).map(|[old, new]| new / old));
    if ratios.len().is_multiple_of(2) && !ratios.is_empty() {
        // This settles a tie in favour of equal amounts.
        ratios.push(1.0);
    }
    match median(&mut ratios) {
        None if sides.iter().all(|side| side.passes.is_empty()) => by_submissions,
        Some(by_calls) if (by_calls - 1.0) * (by_submissions - 1.0) > 0.0 => by_calls,
        _ => 1.0,
    }
}
