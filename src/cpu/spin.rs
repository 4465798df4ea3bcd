//! Joins the polls that a thread makes back to back into one wait.

use std::cell::Cell;
use std::ops::Range;

use super::Call;

/// Polls that lie further apart have other work between them.
const MAX_GAP_NS: u64 = 250_000;
/// After this many polls the thread is plainly spinning, and a longer gap means that it was preempted.
const SURE_POLLS: u32 = 8;
const MAX_PREEMPTION_NS: u64 = 50_000_000;

/// What a poll has found.
#[derive(Clone, Copy, PartialEq)]
pub enum Polled {
    NotReady,
    Ready,
    /// A timeline semaphore has this value. The thread is waiting for as long as that stays the same.
    Counter(u64),
}

/// A thread's polls so far that have found nothing new.
#[derive(Clone, Copy)]
pub(super) struct Spin {
    call: &'static Call,
    /// These are the handle that was polled last, and what was found.
    latest: (u64, Polled),
    begin_ns: u64,
    latest_ns: u64,
    polls: u32,
}

thread_local! {
    pub(super) static SPIN: Cell<Option<Spin>> = const { Cell::new(None) };
}

/// A spin that is over: its call and its time.
pub(super) type Wait = (&'static Call, Range<u64>);

impl Spin {
    /// Adds a poll of `handle` to the thread's spin, and returns the wait that this ends.
    pub(super) fn add(
        spin: &mut Option<Self>,
        call: &'static Call,
        (handle, polled): (u64, Polled),
        now_ns: u64,
    ) -> Option<Wait> {
        let abandoned = spin.take_if(|spin| !spin.reaches(now_ns)).and_then(Self::abandon);
        let has_changed = |spin: &mut Self| spin.latest.0 == handle && spin.latest.1 != polled;
        let ended = spin.take_if(has_changed).map(|spin| (spin.call, spin.begin_ns..now_ns));
        if polled != Polled::Ready {
            let (begin_ns, polls) = spin.map_or((now_ns, 0), |spin| (spin.begin_ns, spin.polls));
            let polls = polls.saturating_add(1);
            *spin =
                Some(Self { call, latest: (handle, polled), begin_ns, latest_ns: now_ns, polls });
        }
        abandoned.or(ended)
    }

    /// Ends a spin that the thread gave up. A few polls were only a look, and make no wait.
    pub(super) fn abandon(self) -> Option<Wait> {
        (self.polls >= SURE_POLLS).then_some((self.call, self.begin_ns..self.latest_ns))
    }

    pub(super) fn has_become_sure(self) -> bool {
        self.polls == SURE_POLLS
    }

    fn reaches(&self, now_ns: u64) -> bool {
        let max_ns = if self.polls >= SURE_POLLS { MAX_PREEMPTION_NS } else { MAX_GAP_NS };
        now_ns.saturating_sub(self.latest_ns) <= max_ns
    }
}

#[cfg(test)]
mod tests {
    use super::Polled::{Counter, NotReady, Ready};
    use super::*;
    use crate::model::CpuKind;

    /// Takes polls with their times in microseconds, and returns the begin and end of each wait.
    fn waits(polls: impl IntoIterator<Item = (u64, Polled)>) -> Vec<(u64, u64)> {
        let mut spin = None;
        let call = &Call { name: "poll", kind: CpuKind::Wait };
        let add = |(us, polled): (u64, _)| Spin::add(&mut spin, call, (1, polled), us * 1000);
        polls.into_iter().filter_map(add).map(|(_, ns)| (ns.start / 1000, ns.end / 1000)).collect()
    }

    #[test]
    fn a_spin_is_one_wait_even_if_the_thread_is_preempted() {
        let spin = (10..30).chain(4000..4010).map(|us| (us, NotReady));
        assert_eq!(waits(spin.chain([(9000, Ready), (9001, Ready)])), [(10, 9000)]);
        assert_eq!(waits([(1, Counter(4)), (2, Counter(4)), (3, Counter(5))]), [(1, 3)]);
    }

    #[test]
    fn a_poll_in_each_frame_is_no_wait() {
        assert_eq!(
            waits((0..20).map(|frame| (frame * 2000, NotReady)).chain([(40_000, Ready)])),
            []
        );
    }

    #[test]
    fn a_spin_that_is_given_up_ends_with_its_last_poll() {
        assert_eq!(waits((0..20).map(|us| (us, NotReady)).chain([(900_000, Ready)])), [(0, 19)]);
    }
}
