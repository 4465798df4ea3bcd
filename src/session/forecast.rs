//! Predicts which timestamps and which counter pass a command buffer needs.
//!
//! Queries go into a command buffer as it is recorded, which may be several frames before it is submitted.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};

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

/// How soon the next capture that was asked for comes. Hitches and `top` don't count.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NextCapture {
    Unknown,
    /// Frames or submissions were asked for by number, and are still far off.
    Later,
    Near,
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
pub struct Forecast {
    /// This is the current frame's index plus one, or 0 while no capture is near.
    frame: AtomicU64,
    /// This is a [`FrameUse`], encoded by [`Self::publish`].
    frame_use: AtomicU64,
    /// This is a [`NextCapture`] in the low bits, with [`AWAITS_LABEL`].
    outlook: AtomicU8,
    /// A label that `LABEL` names has been recorded but not submitted. This is the frame's index plus one, or else 0.
    label_recorded_in: AtomicU64,
}

const AWAITS_LABEL: u8 = 0x80;

impl Forecast {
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

    /// `labels_left` is the number of captures that `LABEL` may still trigger.
    pub fn publish_outlook(&self, next: NextCapture, labels_left: u64) {
        let outlook = next as u8 | if labels_left > 0 { AWAITS_LABEL } else { 0 };
        let before = self.outlook.load(Ordering::Relaxed);
        if before != outlook {
            self.outlook.store(outlook, Ordering::Relaxed);
            self.label_recorded_in.store(0, Ordering::Relaxed);
        }
    }

    pub fn label_recorded(&self) {
        self.label_recorded_in.store(self.frame.load(Ordering::Relaxed), Ordering::Relaxed);
    }

    /// A wanted label counts as a capture that is near for `lead` frames, in case it is never submitted.
    #[inline]
    pub fn next_capture(&self, lead: u64) -> NextCapture {
        let recorded_in = self.label_recorded_in.load(Ordering::Relaxed);
        if recorded_in > 0 && self.frame.load(Ordering::Relaxed) <= recorded_in + lead {
            return NextCapture::Near;
        }
        let next = self.outlook.load(Ordering::Relaxed) & !AWAITS_LABEL;
        [NextCapture::Unknown, NextCapture::Later, NextCapture::Near][usize::from(next)]
    }

    #[inline]
    pub fn awaits_label(&self) -> bool {
        self.outlook.load(Ordering::Relaxed) & AWAITS_LABEL != 0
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
