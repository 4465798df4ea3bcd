//! Counters go into a buffer as it is recorded, which may be frames before it runs. This aims them
//! at the frames that are to have them.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering};

/// What the frames that a buffer may run in are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// No capture has them yet.
    Unbooked,
    Clean,
    Pass(u32),
}

/// How many frames lay between a buffer's begin and its submission, in the last few frames. Loading
/// shows lags that the program never has again.
#[derive(Default)]
pub struct Lag([Option<Seen>; 4]);

#[derive(Clone, Copy)]
struct Seen {
    frame: u64,
    least: u64,
    most: u64,
}

impl Lag {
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
pub struct Aim {
    /// Plus one, or 0 while no capture is near.
    frame: AtomicU64,
    purpose: AtomicU64,
}

impl Aim {
    pub fn publish(&self, frame: Option<u64>, purpose: Purpose) {
        let purpose = match purpose {
            Purpose::Unbooked => 0,
            Purpose::Clean => 1,
            Purpose::Pass(pass) => u64::from(pass) + 2,
        };
        for (place, value) in
            [(&self.frame, frame.map_or(0, |frame| frame + 1)), (&self.purpose, purpose)]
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

    pub fn purpose(&self) -> Purpose {
        match self.purpose.load(Ordering::Relaxed) {
            0 => Purpose::Unbooked,
            1 => Purpose::Clean,
            pass => Purpose::Pass(pass as u32 - 2),
        }
    }
}
