//! Spaces out work that only matters if the program dies, so that it takes a small share of one processor.

use std::time::{Duration, Instant};

const MIN_INTERVAL: Duration = Duration::from_millis(40);
/// The pause after some work is this many times as long as the work.
const PAUSE_FACTOR: u32 = 25;
/// Work that was preempted must not hold the next up for long.
const MAX_INTERVAL: Duration = Duration::from_secs(5);

/// When the next piece of such work may start.
pub struct Pace(Instant);

impl Pace {
    pub fn starting_after(delay: Duration) -> Self {
        Self(Instant::now() + delay)
    }

    /// Returns the time, if work may start now.
    pub fn begin(&self) -> Option<Instant> {
        Some(Instant::now()).filter(|now| *now >= self.0)
    }

    pub fn end(&mut self, began: Instant) {
        *self = Self::starting_after(
            (began.elapsed() * PAUSE_FACTOR).clamp(MIN_INTERVAL, MAX_INTERVAL),
        );
    }
}
