//! Predicts which counter pass a command buffer needs.
//!
//! Counter queries go into a command buffer as it is recorded, which may be several frames before it is submitted.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering};

/// What a frame is used for, as far as counters go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameUse {
    /// No capture with counters includes the frame yet.
    Unscheduled,
    /// The frame is in a capture and gets no counters, so that they don't disturb its timings.
    Clean,
    /// The frame measures the counter pass with this index.
    CounterPass(u32),
}

/// How many frames lay between the begin of a command buffer and its submission.
///
/// Only the last four frames with such submissions count, because a loading screen shows lags that never come again.
#[derive(Default)]
pub struct RecordToSubmitLag([Option<FrameLags>; 4]);

/// The shortest and the longest lag among the command buffers that one frame submitted.
#[derive(Clone, Copy)]
struct FrameLags {
    frame: u64,
    min: u64,
    max: u64,
}

impl RecordToSubmitLag {
    pub fn add(&mut self, frame: u64, lag: u64) {
        if self.0[0].is_some_and(|lags| lags.frame != frame) {
            self.0.rotate_right(1);
            self.0[0] = None;
        }
        let lags = self.0[0].get_or_insert(FrameLags { frame, min: lag, max: lag });
        (lags.min, lags.max) = (lags.min.min(lag), lags.max.max(lag));
    }

    pub fn range(&self) -> RangeInclusive<u64> {
        let lags = self.0.iter().flatten();
        let min = lags.clone().map(|lags| lags.min).min().unwrap_or(0);
        min..=lags.map(|lags| lags.max).max().unwrap_or(0)
    }
}

/// The session's latest prediction, which recording threads read without a lock.
#[derive(Default)]
pub struct CounterForecast {
    /// This is the current frame's index plus one, or 0 while no capture is near.
    frame: AtomicU64,
    /// This is a [`FrameUse`], encoded by [`Self::publish`].
    frame_use: AtomicU64,
}

impl CounterForecast {
    pub fn publish(&self, frame: Option<u64>, frame_use: FrameUse) {
        let frame_use = match frame_use {
            FrameUse::Unscheduled => 0,
            FrameUse::Clean => 1,
            FrameUse::CounterPass(pass) => u64::from(pass) + 2,
        };
        for (place, value) in
            [(&self.frame, frame.map_or(0, |frame| frame + 1)), (&self.frame_use, frame_use)]
        {
            // A needless write would evict the cache line on every recording thread.
            if place.load(Ordering::Relaxed) != value {
                place.store(value, Ordering::Relaxed);
            }
        }
    }

    /// Returns the current frame's index, if a capture is near.
    pub fn frame(&self) -> Option<u64> {
        self.frame.load(Ordering::Relaxed).checked_sub(1)
    }

    pub fn frame_use(&self) -> FrameUse {
        match self.frame_use.load(Ordering::Relaxed) {
            0 => FrameUse::Unscheduled,
            1 => FrameUse::Clean,
            pass => FrameUse::CounterPass(pass as u32 - 2),
        }
    }
}
