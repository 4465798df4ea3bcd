//! Tracks the timeline semaphores that each queue waits for and signals. While a queue is stuck at a
//! wait that no submitted work can meet, waiting for the device to idle would deadlock the program.

use std::collections::{BTreeMap, HashMap, VecDeque};

use crate::model::SemaphoreWait;

/// Past this many, the operations behind a wait that is not met are merged.
const MAX_OPERATIONS: usize = 4096;

/// A wait or a signal, with the semaphore's raw handle and the value.
#[derive(Clone, Copy)]
pub enum Operation {
    Wait(u64, u64),
    Signal(u64, u64),
}

#[derive(Default)]
struct Queue {
    /// The operations from the first one that is not sure to happen. A signal counts only once the
    /// waits before it are met, since a batch often waits for one value and signals the next.
    operations: VecDeque<Operation>,
    /// How many of the last operations are in a call that has not yet reached the driver.
    under_way: usize,
}

/// Tells whether all of a device's submitted work can finish without more help from the program.
#[derive(Default)]
pub struct Waits {
    /// The value that each timeline semaphore is sure to reach. A semaphore that is not listed is
    /// binary.
    semaphores: HashMap<u64, u64>,
    names: HashMap<u64, String>,
    /// Each queue is listed by its index.
    queues: HashMap<u64, Queue>,
}

impl Waits {
    pub fn created(&mut self, semaphore: u64) {
        self.semaphores.insert(semaphore, 0);
    }

    pub fn named(&mut self, semaphore: u64, name: &str) {
        if self.semaphores.contains_key(&semaphore) && !name.is_empty() {
            self.names.insert(semaphore, name.into());
        }
    }

    /// Returns the first of a queue's waits that neither the program nor its submitted work will meet.
    pub fn unmet(
        &mut self,
        queue: u64,
        counter: impl Fn(u64) -> Option<u64>,
    ) -> Option<SemaphoreWait> {
        self.settle(counter);
        let &Operation::Wait(semaphore, value) = self.queues.get(&queue)?.operations.front()?
        else {
            return None;
        };
        let name = self.names.get(&semaphore).cloned();
        Some(SemaphoreWait { semaphore: name.unwrap_or_else(|| format!("{semaphore:#x}")), value })
    }

    /// Forgets a semaphore's operations, so that they are not mistaken for those of the next one with
    /// its handle.
    pub fn destroyed(&mut self, semaphore: u64) {
        if self.semaphores.remove(&semaphore).is_some() {
            self.names.remove(&semaphore);
            for queue in self.queues.values_mut() {
                queue.operations.retain(|operation| operation.semaphore() != semaphore);
            }
        }
    }

    /// Adds a submission's operations, in the order of its batches, before it goes to the driver.
    pub fn submitting(&mut self, queue: u64, operations: impl Iterator<Item = Operation>) {
        let queue = self.queues.entry(queue).or_default();
        if queue.operations.len() > MAX_OPERATIONS.max(4 * self.semaphores.len()) {
            queue.merge_operations();
        }
        let before = queue.operations.len();
        queue
            .operations
            .extend(operations.filter(|one| self.semaphores.contains_key(&one.semaphore())));
        queue.under_way = queue.operations.len() - before;
    }

    pub fn submission_succeeded(&mut self, queue: u64) {
        self.queues.entry(queue).or_default().under_way = 0;
    }

    pub fn submission_failed(&mut self, queue: u64) {
        let queue = self.queues.entry(queue).or_default();
        let under_way = std::mem::take(&mut queue.under_way);
        queue.operations.truncate(queue.operations.len().saturating_sub(under_way));
    }

    /// Forgets what is sure to happen. `counter` reads a semaphore, which the host or another API
    /// may have signalled.
    pub fn settle(&mut self, counter: impl Fn(u64) -> Option<u64>) {
        let mut has_moved = true;
        while std::mem::take(&mut has_moved) {
            for queue in self.queues.values_mut() {
                while let Some(&operation) = queue.operations.front() {
                    let sure = self.semaphores.entry(operation.semaphore()).or_default();
                    match operation {
                        Operation::Wait(_, value) if value <= *sure => {}
                        Operation::Wait(semaphore, value) => match counter(semaphore) {
                            Some(now) if now >= value => *sure = now,
                            _ => break,
                        },
                        Operation::Signal(..) if queue.operations.len() <= queue.under_way => break,
                        Operation::Signal(_, value) => *sure = value.max(*sure),
                    }
                    queue.operations.pop_front();
                    has_moved = true;
                }
            }
        }
    }

    pub fn device_can_idle(&mut self, counter: impl Fn(u64) -> Option<u64>) -> bool {
        self.settle(counter);
        let mut left = self.queues.values().flat_map(|queue| &queue.operations);
        !left.any(|operation| matches!(operation, Operation::Wait(..)))
    }
}

impl Queue {
    /// Leaves each semaphore's highest wait, and then each one's highest signal. The queue may then
    /// seem stuck for longer than it is, but never the reverse.
    fn merge_operations(&mut self) {
        let (mut waits, mut signals) = (BTreeMap::new(), BTreeMap::new());
        for operation in self.operations.drain(..) {
            let (highest, value) = match operation {
                Operation::Wait(semaphore, value) => (waits.entry(semaphore).or_insert(0), value),
                Operation::Signal(semaphore, value) => {
                    (signals.entry(semaphore).or_insert(0), value)
                }
            };
            *highest = value.max(*highest);
        }
        self.operations.extend(waits.into_iter().map(|(one, value)| Operation::Wait(one, value)));
        self.operations
            .extend(signals.into_iter().map(|(one, value)| Operation::Signal(one, value)));
    }
}

impl Operation {
    fn semaphore(self) -> u64 {
        let (Self::Wait(semaphore, _) | Self::Signal(semaphore, _)) = self;
        semaphore
    }
}

#[cfg(test)]
mod tests {
    use super::Operation::{Signal, Wait};
    use super::*;

    /// Semaphores 1 and 2 are timelines.
    fn after(submissions: &[(u64, &[Operation])]) -> Waits {
        let mut waits = Waits::default();
        waits.created(1);
        waits.created(2);
        for &(queue, operations) in submissions {
            waits.submitting(queue, operations.iter().copied());
            waits.submission_succeeded(queue);
        }
        waits
    }

    fn can_idle(waits: &mut Waits) -> bool {
        waits.device_can_idle(|_| Some(0))
    }

    #[test]
    fn a_signal_behind_a_wait_does_not_meet_it() {
        let mut waits = after(&[(0, &[Wait(1, 1), Signal(1, 2)]), (0, &[Signal(1, 3)])]);
        assert!(!can_idle(&mut waits));
        assert!(waits.device_can_idle(|_| Some(1)));
    }

    #[test]
    fn a_later_submission_to_another_queue_meets_a_wait_unless_it_is_stuck_too() {
        let first: (_, &[_]) = (0, &[Wait(1, 1), Signal(2, 1)]);
        assert!(can_idle(&mut after(&[first, (1, &[Signal(1, 1), Wait(2, 1)])])));
        assert!(!can_idle(&mut after(&[first, (1, &[Wait(2, 1), Signal(1, 1)])])));
    }

    #[test]
    fn a_signal_counts_only_once_the_driver_has_taken_it() {
        for has_succeeded in [false, true] {
            let mut waits = after(&[(0, &[Wait(1, 1)])]);
            waits.submitting(1, [Signal(1, 1)].into_iter());
            assert!(!can_idle(&mut waits));
            if has_succeeded {
                waits.submission_succeeded(1)
            } else {
                waits.submission_failed(1)
            }
            assert_eq!(can_idle(&mut waits), has_succeeded);
        }
    }

    #[test]
    fn a_queue_that_is_stuck_for_long_keeps_few_operations_and_is_freed_by_its_last_wait() {
        let mut waits = after(&[]);
        for value in 1..=10_000 {
            waits.submitting(0, [Wait(1, value), Signal(2, value)].into_iter());
            waits.submission_succeeded(0);
            assert!(waits.queues[&0].operations.len() <= MAX_OPERATIONS + 2);
        }
        assert!(!waits.device_can_idle(|_| Some(9_999)));
        assert!(waits.device_can_idle(|_| Some(10_000)));
    }

    #[test]
    fn a_wait_that_was_refused_or_is_binary_or_is_over_holds_nothing_up() {
        let mut waits = after(&[(0, &[Wait(3, 1), Wait(2, 1)])]);
        waits.submitting(0, [Wait(1, 1)].into_iter());
        waits.submission_failed(0);
        waits.destroyed(2);
        waits.created(2);
        assert!(can_idle(&mut waits));
    }
}
