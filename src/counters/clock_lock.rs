//! A state of the GPU that counters need, and that pins its clocks: the profiling lock, or AMD's profiling clock mode.
//!
//! It is held only while something needs it, and the times at which it was held are kept, since no frame is clean then.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::os;
use crate::process::exit;
use crate::track::Problem;

/// The worker asks about frames that are at most this many acquisitions old. Older ones count as one long one.
const MAX_KEPT_TIMES: usize = 256;
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// Switches the state on and off in the driver. Neither call waits for another process.
pub trait Switch: Send {
    fn acquire(&mut self) -> Result<(), Problem>;
    fn release(&mut self);
}

/// The lock is acquired for the first [`Share`], and released with the last.
pub struct ClockLock(Mutex<State>);

struct State {
    /// This is `None` once the device or the process is ending.
    switch: Option<Box<dyn Switch>>,
    shares: usize,
    /// These are the times of `os::now_ns` at which the lock was held. The last has no end while it is.
    held_ns: VecDeque<Range<u64>>,
}

/// Keeps the lock held for as long as it lives.
pub struct Share(Arc<ClockLock>);

impl ClockLock {
    pub fn new(switch: impl Switch + 'static) -> Arc<Self> {
        let state = State { switch: Some(Box::new(switch)), shares: 0, held_ns: VecDeque::new() };
        Arc::new(Self(Mutex::new(state)))
    }

    /// Acquires the lock unless we hold it already.
    pub fn share(self: &Arc<Self>) -> Result<Share, Problem> {
        let mut state = self.0.lock();
        if state.shares == 0 {
            let begin_ns = os::now_ns();
            state.switch.as_mut().ok_or(Problem::NoProfilingLock)?.acquire()?;
            if state.held_ns.len() == MAX_KEPT_TIMES {
                state.held_ns[1].start = state.held_ns[0].start;
                state.held_ns.pop_front();
            }
            state.held_ns.push_back(begin_ns..u64::MAX);
        }
        state.shares += 1;
        Ok(Share(self.clone()))
    }

    pub fn share_if_held(self: &Arc<Self>) -> Option<Share> {
        let mut state = self.0.lock();
        (state.shares > 0).then(|| {
            state.shares += 1;
            Share(self.clone())
        })
    }

    pub fn is_held(&self) -> bool {
        self.0.lock().shares > 0
    }

    pub fn was_held_during(&self, time_ns: &Range<u64>) -> bool {
        let state = self.0.lock();
        let mut recent = state.held_ns.iter().rev().take_while(|held| held.end > time_ns.start);
        recent.any(|held| held.start < time_ns.end)
    }

    /// Releases the lock for good, whatever shares are left. It gives up if a thread is in the driver's call, since
    /// the program's exit may have interrupted that thread.
    pub fn close(&self) {
        if let Some(mut state) = self.0.try_lock_for(exit::timeout(CLOSE_TIMEOUT))
            && let Some(mut switch) = state.switch.take()
            && state.shares > 0
        {
            switch.release();
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut state = self.0.0.lock();
        state.shares -= 1;
        if state.shares == 0 {
            state.switch.iter_mut().for_each(|switch| switch.release());
            state.held_ns.back_mut().into_iter().for_each(|held| held.end = os::now_ns());
        }
    }
}
