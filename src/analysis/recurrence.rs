//! Tells a long frame that is a part of the program's rhythm from a hitch.
//!
//! Where submissions are frames, one step of the program may be several short ones and a long one, over and over.

use std::collections::VecDeque;

use super::Detector;
use crate::model::{CpuKind, Frame};

const MAX_FRAMES: usize = 1024;
const MAX_PERIOD: usize = 48;
/// A row of evenly spaced long frames is a rhythm at this length if it began with the program's work.
const MIN_ROW: usize = 4;
/// A row that began later has to be this long, and spent waiting for the GPU. Other rows are stalls that recur.
const MIN_LATE_ROW: usize = 6;

/// What is kept of a frame.
#[derive(Clone, Copy)]
struct Length {
    index: u64,
    ns: u64,
    is_mostly_waiting: bool,
}

/// The lengths of the recent frames.
#[derive(Default)]
pub struct Recurrence(VecDeque<Length>);

impl Recurrence {
    pub fn frame_count(&self) -> usize {
        self.0.len()
    }

    pub fn add(&mut self, frame: &Frame) {
        let waits = frame
            .cpu_events
            .iter()
            .filter(|event| matches!(event.kind, CpuKind::Wait | CpuKind::Submit));
        let waited_ns: u64 = waits.map(|event| event.end_ns.saturating_sub(event.begin_ns)).sum();
        self.0.drain(..self.0.len().saturating_sub(MAX_FRAMES - 1));
        let ns = frame.cpu_ns();
        self.0.push_back(Length { index: frame.index, ns, is_mostly_waiting: waited_ns >= ns / 2 });
    }

    /// Returns whether a frame lies in a rhythm, and is at most `factor` times as long as that rhythm's long frames.
    pub fn recurs(&self, index: u64, factor: f64) -> bool {
        let Some(place) = self.0.iter().rposition(|length| length.index == index) else {
            return false;
        };
        let min_ns = (self.0[place].ns as f64 / factor) as u64;
        (1..=MAX_PERIOD).any(|period| {
            (place.saturating_sub(period - 1)..=place).any(|it| self.is_in_row(it, period, min_ns))
        })
    }

    fn is_in_row(&self, place: usize, period: usize, min_ns: u64) -> bool {
        let is_long = |length: &&Length| length.ns >= min_ns;
        let earlier = self.0.range(..=place).rev().step_by(period).take_while(is_long).count();
        let Some(steps_back) = earlier.checked_sub(1) else { return false };
        let row = steps_back + self.0.range(place..).step_by(period).take_while(is_long).count();
        row >= MIN_ROW && place - steps_back * period < period.max(Detector::FIRST_FRAME as usize)
            || row >= MIN_LATE_ROW && self.0[place].is_mostly_waiting
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recurring(ms: impl Fn(u64) -> u64, among: &[u64]) -> Vec<u64> {
        let mut recurrence = Recurrence::default();
        for index in 0..200 {
            recurrence.add(&Frame { index, cpu_end_ns: ms(index) * 1_000_000, ..Frame::default() });
        }
        among.iter().copied().filter(|&index| recurrence.recurs(index, 2.5)).collect()
    }

    #[test]
    fn only_what_is_much_longer_than_a_rhythms_long_frames_is_a_stall() {
        let ms = |index| match index {
            90 => 400,
            95 => 400,
            104 => 30,
            _ => {
                if index % 9 == 0 {
                    80 + index % 40
                } else {
                    1
                }
            }
        };
        assert_eq!(recurring(ms, &[36, 81, 90, 95, 99, 104, 198]), [36, 81, 99, 104, 198]);
    }

    #[test]
    fn stalls_that_begin_after_a_steady_start_stay_hitches_however_regular() {
        let ms = |index| if index >= 40 && index % 10 == 0 { 100 } else { 1 };
        assert!(recurring(ms, &[40, 100, 190]).is_empty());
    }
}
