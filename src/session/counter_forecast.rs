//! Counters go into a buffer as it is recorded, which may be frames before it runs. This aims them
//! at the frames that are to have them.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering};

/// What the frames that a buffer may run in are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameUse {
    /// No capture has them yet.
    Unbooked,
    Clean,
    Pass(u32),
}

/// How many frames lay between a buffer's begin and its submission, in the last few frames. Loading
/// shows lags that the program never has again.
#[derive(Default)]
pub struct RecordToSubmitLag([Option<Seen>; 4]);

#[derive(Clone, Copy)]
struct Seen {
    frame: u64,
    least: u64,
    most: u64,
}

impl RecordToSubmitLag {
    pub fn see(&mut self, frame: u64, lag: u64) {
        if self.0[0].is_some_and(|seen| seen.frame != frame) {
            self.0.rotate_right(1);
            self.0[0] = None;
        }
        let seen = self.0[0].get_or_insert(Seen { frame, least: lag, most: lag });
        (seen.least, seen.most) = (seen.least.min(lag), seen.most.max(lag));
    }

    pub fn range(&self) -> RangeInclusive<u64> {
        let seen = self.0.iter().flatten();
        let least = seen.clone().map(|seen| seen.least).min().unwrap_or(0);
        least..=seen.map(|seen| seen.most).max().unwrap_or(0)
    }
}

/// What recording threads read, without a lock.
#[derive(Default)]
pub struct CounterForecast {
    /// Plus one, or 0 while no capture is near.
    frame: AtomicU64,
    frame_use: AtomicU64,
}

impl CounterForecast {
    pub fn publish(&self, frame: Option<u64>, frame_use: FrameUse) {
        let frame_use = match frame_use {
            FrameUse::Unbooked => 0,
            FrameUse::Clean => 1,
            FrameUse::Pass(pass) => u64::from(pass) + 2,
        };
        for (place, value) in
            [(&self.frame, frame.map_or(0, |frame| frame + 1)), (&self.frame_use, frame_use)]
        {
            // A write would take the line from every recording thread's cache.
            if place.load(Ordering::Relaxed) != value {
                place.store(value, Ordering::Relaxed);
            }
        }
    }

    pub fn frame(&self) -> Option<u64> {
        self.frame.load(Ordering::Relaxed).checked_sub(1)
    }

    pub fn frame_use(&self) -> FrameUse {
        match self.frame_use.load(Ordering::Relaxed) {
            0 => FrameUse::Unbooked,
            1 => FrameUse::Clean,
            pass => FrameUse::Pass(pass as u32 - 2),
        }
    }
}
