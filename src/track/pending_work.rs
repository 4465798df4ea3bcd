//! Tracks the submitted work that the program does not yet know to be done.
//!
//! A fence or a semaphore's signal covers all that came before it on its queue, and through semaphore waits also work
//! on other queues. Resets and destructions need no tracking, because Vulkan allows them only once that work is done.

use std::collections::{HashMap, VecDeque};

/// Past this many, a queue's older half is merged into one piece of work.
const MAX_OPERATIONS: usize = 4096;
/// Past this many, the values that semaphores are known to have reached are forgotten.
const MAX_SEMAPHORES: usize = 4096;

/// One step of a submission. Handles are raw, and a binary semaphore's value is 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QueueOperation {
    Wait(u64, u64),
    /// Command buffers run, or sparse memory is bound.
    Work,
    Signal(u64, u64),
    Fence(u64),
}

/// What a wait or a poll has told the program.
#[derive(Clone, Copy, Debug)]
pub enum Completion {
    Fence(u64),
    /// A timeline semaphore has at least this value.
    Semaphore(u64, u64),
    /// One queue, or every queue, has finished the submissions whose numbers are below `before`.
    Idle {
        queue: Option<usize>,
        before: u64,
    },
}

/// How much of the pending work a [`Completion`] covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coverage {
    Nothing,
    Part,
    All,
}

/// The operations of a device's queues that are not known to be over, each with its submission's number.
#[derive(Default)]
pub struct PendingWork {
    queues: Vec<VecDeque<(u64, QueueOperation)>>,
    /// This many of the operations are work.
    work: usize,
    /// The latest value that each semaphore is known to have reached.
    reached: HashMap<u64, u64>,
}

impl PendingWork {
    pub fn is_empty(&self) -> bool {
        self.work == 0
    }

    pub fn add(&mut self, queue: usize, number: u64, operation: QueueOperation) {
        if self.queues.len() <= queue {
            self.queues.resize(queue + 1, VecDeque::new());
        }
        let operations = &mut self.queues[queue];
        if operations.len() >= MAX_OPERATIONS {
            let older = operations.drain(..MAX_OPERATIONS / 2);
            let work = Vec::from_iter(older.filter(|one| one.1 == QueueOperation::Work));
            if let Some(&last) = work.last() {
                operations.push_front(last);
                self.work -= work.len() - 1;
            }
        }
        operations.push_back((number, operation));
        self.work += usize::from(operation == QueueOperation::Work);
    }

    /// Removes what the completion proves to be done. `counter` reads a timeline semaphore.
    pub fn complete(
        &mut self,
        completion: Completion,
        counter: impl Fn(u64) -> Option<u64>,
    ) -> Coverage {
        let before = self.work;
        let mut waits = Vec::new();
        match completion {
            Completion::Fence(fence) => {
                self.remove_through(&mut waits, |_, one| one == QueueOperation::Fence(fence))
            }
            Completion::Semaphore(semaphore, value) => {
                // A wait for a value that no submission signals is met by the next higher signal, or by the host.
                let value = (self.next_signal(semaphore, value))
                    .filter(|&next| next > value && counter(semaphore) >= Some(next))
                    .unwrap_or(value);
                waits.push((u64::MAX, semaphore, value));
            }
            Completion::Idle { queue, before } => {
                for index in (0..self.queues.len()).filter(|&it| queue.is_none_or(|q| q == it)) {
                    let count = self.queues[index].partition_point(|one| one.0 < before);
                    self.remove(index, count, &mut waits);
                }
            }
        }
        while let Some((waiter, semaphore, value)) = waits.pop() {
            // Only a timeline semaphore can be signalled by a submission that comes after the wait.
            let last = match self.next_signal(semaphore, value) {
                Some(next) if next == value => u64::MAX,
                _ => waiter,
            };
            self.remove_through(&mut waits, |number, one| {
                matches!(one, QueueOperation::Signal(it, to) if it == semaphore && to <= value && number <= last)
            });
            self.note_reached(semaphore, value);
        }
        match self.work {
            left if left == before => Coverage::Nothing,
            0 => Coverage::All,
            _ => Coverage::Part,
        }
    }

    /// Returns the lowest pending signal that meets a wait, unless the semaphore is known to meet it already.
    fn next_signal(&self, semaphore: u64, value: u64) -> Option<u64> {
        if value <= self.reached.get(&semaphore).copied().unwrap_or(0) {
            return None;
        }
        let signals = self.queues.iter().flatten().filter_map(|one| match one.1 {
            QueueOperation::Signal(it, to) if it == semaphore && to >= value => Some(to),
            _ => None,
        });
        signals.min()
    }

    fn note_reached(&mut self, semaphore: u64, value: u64) {
        if self.reached.len() >= MAX_SEMAPHORES {
            self.reached.clear();
        }
        let reached = self.reached.entry(semaphore).or_default();
        *reached = value.max(*reached);
    }

    /// Removes each queue's operations up to its last chosen one.
    fn remove_through(
        &mut self,
        waits: &mut Vec<(u64, u64, u64)>,
        is_chosen: impl Fn(u64, QueueOperation) -> bool,
    ) {
        for queue in 0..self.queues.len() {
            let last = self.queues[queue].iter().rposition(|one| is_chosen(one.0, one.1));
            self.remove(queue, last.map_or(0, |last| last + 1), waits);
        }
    }

    /// Removes a queue's first operations. Their waits are added to `waits`, each with its submission's number.
    fn remove(&mut self, queue: usize, count: usize, waits: &mut Vec<(u64, u64, u64)>) {
        for _ in 0..count {
            match self.queues[queue].pop_front() {
                Some((_, QueueOperation::Work)) => self.work -= 1,
                Some((number, QueueOperation::Wait(it, value))) => waits.push((number, it, value)),
                Some((_, QueueOperation::Signal(it, value))) => self.note_reached(it, value),
                Some((_, QueueOperation::Fence(_))) | None => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Coverage::{All, Nothing, Part};
    use super::QueueOperation::{Fence, Signal, Wait, Work};
    use super::*;

    fn after(submissions: &[(usize, &[QueueOperation])]) -> PendingWork {
        let mut pending = PendingWork::default();
        for (&(queue, operations), number) in submissions.iter().zip(0..) {
            operations.iter().for_each(|&operation| pending.add(queue, number, operation));
        }
        pending
    }

    fn fence(pending: &mut PendingWork, fence: u64) -> Coverage {
        pending.complete(Completion::Fence(fence), |_| None)
    }

    #[test]
    fn every_queue_has_to_be_known_to_be_done() {
        let mut pending = after(&[(0, &[Work, Fence(1)]), (1, &[Work]), (1, &[Fence(2)])]);
        assert_eq!(
            [3, 2, 2, 1, 1].map(|it| fence(&mut pending, it)),
            [Nothing, Part, Nothing, All, Nothing]
        );
    }

    #[test]
    fn a_fence_covers_the_work_that_its_queue_waited_for() {
        let (upload, compute): (&[_], &[_]) =
            (&[Work, Signal(7, 0)], &[Wait(7, 0), Work, Fence(1)]);
        assert_eq!(fence(&mut after(&[(1, upload), (0, compute)]), 1), All);
        assert_eq!(fence(&mut after(&[(1, upload), (0, compute), (1, upload)]), 1), Part);
        let mut signalled_later =
            after(&[(0, &[Wait(7, 4), Work, Fence(1)]), (1, &[Work, Signal(7, 4)])]);
        assert_eq!(fence(&mut signalled_later, 1), All);
    }

    #[test]
    fn a_value_covers_the_signals_that_it_needs_and_no_later_one() {
        let mut pending = after(&[(0, &[Work, Signal(7, 10), Work, Signal(7, 20)])]);
        let mut wait =
            |value, counter| pending.complete(Completion::Semaphore(7, value), |_| Some(counter));
        assert_eq!(
            [wait(0, 20), wait(5, 5), wait(10, 20), wait(10, 20), wait(15, 20)],
            [Nothing, Nothing, Part, Nothing, All]
        );
    }

    #[test]
    fn an_idle_queue_says_nothing_of_other_queues_or_later_submissions() {
        let mut pending = after(&[(0, &[Work]), (1, &[Work]), (0, &[Work])]);
        let mut idle =
            |queue, before| pending.complete(Completion::Idle { queue, before }, |_| None);
        assert_eq!([idle(Some(1), 3), idle(Some(0), 2), idle(None, 3)], [Part, Part, All]);
    }

    #[test]
    fn a_program_that_never_waits_costs_little_memory_and_its_work_stays_pending() {
        let mut pending = after(&[(0, &[Work])]);
        (1..10_000).for_each(|number| pending.add(0, number, Fence(number)));
        assert!(pending.queues[0].len() <= MAX_OPERATIONS && !pending.is_empty());
        assert_eq!(fence(&mut pending, 9_999), All);
    }
}
