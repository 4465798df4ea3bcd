//! Spreads a track's slices over lanes. Perfetto needs the slices of one track to nest, so a slice that partly
//! overlaps another goes on a further lane.

use std::ops::Range;

use crate::analysis::Busy;

/// A lane remembers at least this many intervals, and merges older ones into one.
const MAX_REMEMBERED: usize = 1024;

/// The lanes of one track.
#[derive(Default)]
pub struct Lanes(Vec<Lane>);

#[derive(Default)]
struct Lane {
    /// The intervals in which earlier frames have slices.
    taken: Vec<Range<u64>>,
    /// `outermost` holds this frame's outermost slices, and `open` the ends of its slices that are still open.
    outermost: Vec<Range<u64>>,
    open: Vec<u64>,
}

/// The begin or end of a slice, which the caller writes to a lane.
pub enum Edge {
    Begin { lane: usize },
    End { lane: usize, ns: u64 },
}

impl Lanes {
    /// Puts a slice on the first lane where it nests. A frame's slices must come sorted by their begin, and of two
    /// that begin together the longer must come first.
    pub fn place(&mut self, slice: Range<u64>, emit: &mut impl FnMut(Edge)) {
        for lane in 0.. {
            if lane == self.0.len() {
                self.0.push(Lane::default());
            }
            let Lane { taken, outermost, open } = &mut self.0[lane];
            // A slice of no length that lies at the very end of another is still inside it.
            while let Some(ns) = open.pop_if(|end| *end <= slice.start && *end < slice.end) {
                emit(Edge::End { lane, ns });
            }
            let is_taken = |ns: u64| {
                taken
                    .get(taken.partition_point(|one| one.end <= ns))
                    .is_some_and(|one| one.start <= ns)
            };
            if open.last().is_none_or(|&end| slice.end <= end)
                && !is_taken(slice.start)
                && !is_taken(slice.end)
            {
                outermost.extend(open.is_empty().then(|| slice.clone()));
                open.push(slice.end);
                return emit(Edge::Begin { lane });
            }
        }
    }

    pub fn end_frame(&mut self, emit: &mut impl FnMut(Edge)) {
        for (lane, Lane { taken, outermost, open }) in self.0.iter_mut().enumerate() {
            open.drain(..).rev().for_each(|ns| emit(Edge::End { lane, ns }));
            let Some(first) = outermost.first() else { continue };
            let touched = taken.partition_point(|one| one.end < first.start);
            let merged = Busy::from_iter(taken.drain(touched..).chain(outermost.drain(..)));
            taken.extend(merged.into_intervals());
            if taken.len() > 2 * MAX_REMEMBERED {
                taken.drain(..taken.len() - MAX_REMEMBERED);
                taken[0].start = 0;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lanes(frames: &[&[Range<u64>]]) -> Vec<usize> {
        let (mut lanes, mut chosen, mut depth) = (Lanes::default(), Vec::new(), 0);
        let mut emit = |edge| match edge {
            Edge::Begin { lane } => (chosen.push(lane), depth += 1).0,
            Edge::End { .. } => depth -= 1,
        };
        for frame in frames {
            frame.iter().for_each(|slice| lanes.place(slice.clone(), &mut emit));
            lanes.end_frame(&mut emit);
        }
        assert_eq!(depth, 0);
        chosen
    }

    #[test]
    fn only_a_slice_that_overlaps_another_without_nesting_leaves_the_first_lane() {
        assert_eq!(lanes(&[&[0..10, 0..4, 4..10, 8..12, 10..20]]), [0, 0, 0, 1, 0]);
    }

    #[test]
    fn a_later_frames_slice_may_enclose_earlier_ones_but_not_begin_inside_them() {
        assert_eq!(lanes(&[&[2..4, 6..8], &[1..9, 9..10], &[5..12, 12..13]]), [0, 0, 0, 0, 1, 0]);
    }
}
