//! Chooses the frames that a hitch is compared with.

use super::outline::Outline;
use crate::analysis::median::upper_median;

/// A hitch is compared with at most this many frames.
pub const COMPARED_FRAMES: usize = 30;
/// The median of fewer frames may well be the frame whose GPU work caused the hitch.
const MIN_FRAMES: usize = 3;

/// A hitch with the frames around it.
pub struct Baseline<'a> {
    pub frames: &'a [&'a Outline],
    /// The hitch's place in `frames`.
    pub hitch: usize,
    /// The time that the cause is to account for.
    pub to_explain_ns: u64,
    /// The places of the usual frames.
    pub places: Vec<usize>,
    /// Where there are no usual frames, any work is assumed to take this long usually.
    assumed_ns: u64,
}

/// How much longer than usual some work took, and its name. It is never more than that work's time in the hitch.
#[derive(Default)]
pub struct Blame {
    pub name: String,
    pub ns: u64,
    pub thread: Option<u64>,
}

impl<'a> Baseline<'a> {
    pub fn new(frames: &'a [&'a Outline], hitch: usize, excess_ns: u64) -> Self {
        let took_ns = frames[hitch].took_ns();
        // Where every frame is over the limit nothing has grown, and the cause is what takes the time.
        if excess_ns < took_ns / 10 {
            return Self {
                frames,
                hitch,
                to_explain_ns: took_ns,
                places: Vec::new(),
                assumed_ns: 0,
            };
        }
        let mut places = Vec::from_iter(hitch.saturating_sub(COMPARED_FRAMES)..hitch);
        if places.len() < MIN_FRAMES {
            places.extend((hitch + 1..frames.len()).take(COMPARED_FRAMES - places.len()));
        }
        let to_explain_ns = excess_ns.min(took_ns);
        // No work usually takes longer than the usual frame, so this never overstates its growth.
        Self { frames, hitch, to_explain_ns, places, assumed_ns: took_ns - to_explain_ns }
    }

    pub fn hitch(&self) -> &'a Outline {
        self.frames[self.hitch]
    }

    /// Computes something for each usual frame, given its place.
    pub fn each<T>(&self, of: impl FnMut(usize) -> T) -> Vec<T> {
        self.places.iter().copied().map(of).collect()
    }

    /// Returns a figure's usual value, given what [`Self::each`] returned.
    pub fn usual_ns<T>(&self, each: &[T], of: impl Fn(&T) -> u64) -> u64 {
        if each.is_empty() { self.assumed_ns } else { upper_median(each.iter().map(of)) }
    }
}
