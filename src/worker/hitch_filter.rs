//! Decides which frames are hitches.
//!
//! Between presents, a long frame is one at once. Without presents it may turn out to be loading, or the long one of
//! a step's submissions. So it waits here, with the frames after it, until those have shown what it was.

use std::collections::VecDeque;
use std::sync::Arc;

use super::frame_builder::BuiltFrame;
use super::session_link::Pause;
use crate::analysis::{Detector, Recurrence};
use crate::capture::Framing;
use crate::config::Threshold;
use crate::model::FrameDelimiter;
use crate::track::Workload;

const SECOND_NS: u64 = 1_000_000_000;
/// A frame is compared with the median only after this many frames of its workload.
const MIN_LIKE_FRAMES: usize = 8;
/// The waiting frames may take this much memory.
const MAX_BYTES: usize = 12 << 20;
/// A rhythm has shown itself after this many frames, or after this many times the long frame's length.
const RHYTHM_FRAMES: usize = 256;
const RHYTHM_LENGTHS: u64 = 8;
const MIN_RHYTHM_NS: u64 = 2 * SECOND_NS;
/// A long frame waits this long for a first present, or this long if the program has run no shader yet.
const FIRST_PRESENT_NS: u64 = 10 * SECOND_NS;
const FIRST_SHADER_NS: u64 = 60 * SECOND_NS;

/// A frame, with its estimated size and, if it is a hitch, the time by which it exceeded the median.
pub struct CheckedFrame {
    pub built: Arc<BuiltFrame>,
    pub bytes: usize,
    pub excess_ns: Option<u64>,
}

/// What is known of the frames of one workload.
struct Baseline {
    detector: Detector,
    recurrence: Recurrence,
}

/// Takes a device's frames, and gives them back in order once each is known to be a hitch or not.
pub struct HitchFilter {
    threshold: Threshold,
    pub framing: Framing,
    /// There is a baseline for each [`Workload`], since uploads say nothing of how long an inference takes.
    baselines: [Baseline; 2],
    waiting: VecDeque<CheckedFrame>,
    bytes: usize,
    /// This many of the waiting frames have to be judged now.
    due: usize,
}

impl HitchFilter {
    pub fn new(threshold: Threshold, framing: Framing) -> Self {
        let baseline =
            |()| Baseline { detector: Detector::new(threshold), recurrence: Recurrence::default() };
        let baselines = [(); 2].map(baseline);
        Self { threshold, framing, baselines, waiting: VecDeque::new(), bytes: 0, due: 0 }
    }

    pub fn add(&mut self, built: Arc<BuiltFrame>, bytes: usize) {
        let workload = self.workload_of(&built);
        if workload == Workload::Shaders && !self.has_run_shaders() {
            self.clear_hitches();
        }
        let needs_baseline = self.factor().is_some();
        let Baseline { detector, recurrence } = &mut self.baselines[workload as usize];
        let excess_ns = (detector.check_frame(&built.frame))
            .filter(|_| !needs_baseline || recurrence.frame_count() >= MIN_LIKE_FRAMES);
        recurrence.add(&built.frame);
        self.bytes += bytes;
        self.waiting.push_back(CheckedFrame { built, bytes, excess_ns });
    }

    /// Returns the oldest frame, unless it is too early to judge it.
    pub fn pop(&mut self) -> Option<CheckedFrame> {
        let oldest = self.waiting.front()?;
        if oldest.excess_ns.is_some() && self.due == 0 && !self.has_waited_enough(&oldest.built) {
            return None;
        }
        let mut checked = self.waiting.pop_front()?;
        (self.bytes, self.due) = (self.bytes - checked.bytes, self.due.saturating_sub(1));
        let recurrence = &self.baselines[self.workload_of(&checked.built) as usize].recurrence;
        let recurs = |factor| recurrence.recurs(checked.built.frame.index, factor);
        checked.excess_ns = checked.excess_ns.filter(|_| !self.factor().is_some_and(recurs));
        Some(checked)
    }

    /// Has [`Self::pop`] judge all the frames so far without waiting for more.
    pub fn stop_waiting(&mut self) {
        self.due = self.waiting.len();
    }

    /// Stops waiting for frames that may never come, unless the program may be compiling or reading as it loads.
    pub fn went_quiet(&mut self, pause: Pause) {
        if self.has_run_shaders() && (pause == Pause::Long || !self.framing.is_provisional()) {
            self.stop_waiting();
        }
    }

    /// Ends the frames of this framing. Those that a present or a wait now proves to be mere parts are no hitches.
    pub fn give_way_to(&mut self, framing: Framing) {
        if framing.delimiter() != FrameDelimiter::Submit {
            self.clear_hitches();
        }
        self.stop_waiting();
    }

    fn clear_hitches(&mut self) {
        self.waiting.iter_mut().for_each(|checked| checked.excess_ns = None);
    }

    fn has_run_shaders(&self) -> bool {
        self.baselines[Workload::Shaders as usize].recurrence.frame_count() > 0
    }

    /// Returns the threshold as a multiple of the median, unless it is a time or presents end the frames.
    fn factor(&self) -> Option<f64> {
        match (self.threshold, self.framing.delimiter()) {
            (Threshold::Time { .. }, _) | (_, FrameDelimiter::Present) => None,
            (Threshold::TimesMedian(factor), _) => Some(factor),
        }
    }

    fn workload_of(&self, built: &BuiltFrame) -> Workload {
        match self.framing.delimiter() {
            FrameDelimiter::Present => Workload::Shaders,
            _ => built.workload,
        }
    }

    fn has_waited_enough(&self, BuiltFrame { frame, .. }: &BuiltFrame) -> bool {
        let now_ns = self.waiting.back().map_or(0, |newest| newest.built.frame.cpu_end_ns);
        let waited_ns = now_ns.saturating_sub(frame.cpu_end_ns);
        let (is_relative, may_present) = (self.factor().is_some(), self.framing.is_provisional());
        match () {
            _ if self.bytes > MAX_BYTES || !is_relative && !may_present => true,
            _ if !self.has_run_shaders() => waited_ns > FIRST_SHADER_NS,
            _ if may_present && waited_ns <= FIRST_PRESENT_NS => false,
            _ => {
                self.waiting.len() > RHYTHM_FRAMES
                    || waited_ns > MIN_RHYTHM_NS.max(frame.cpu_ns().saturating_mul(RHYTHM_LENGTHS))
            }
        }
    }
}
