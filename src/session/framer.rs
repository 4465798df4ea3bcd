//! Decides which waits end a frame, and infers the delimiter of a program that doesn't present.
//!
//! A token or an inference is several submissions and then a wait for them all. A program that keeps work in flight has
//! no such wait, and one that waits after every submission gains nothing by it.

use crate::capture::Framing;
use crate::model::FrameDelimiter::{Present, Submit, Wait};
use crate::track::{Completion, Coverage, PendingWork, QueueOperation, Workload};

/// Waits take over from submissions after this many in a row that each covered several submissions.
const BATCHES_FOR_WAITS: u32 = 2;
/// Submissions take over once the program has so often learnt of some work's end, and submitted more behind the rest.
const MAX_REFILLS: u32 = 8;
/// They also take over after this many submissions with no wait for them all.
const MAX_BATCH_SUBMISSIONS: u32 = 256;
/// An inferred frame of transfers alone goes on into the work that uses them, up to this many waits.
const MAX_TRANSFER_WAITS: u32 = 4096;

/// The submissions since the program last learnt that all its work was done.
#[derive(Default)]
struct Batch {
    submissions: u32,
    workload: Workload,
    refills: u32,
    /// The program has learnt of some work's end since its latest submission.
    has_progressed: bool,
}

impl Batch {
    fn is_pipelined(&self) -> bool {
        self.refills >= MAX_REFILLS || self.submissions > MAX_BATCH_SUBMISSIONS
    }
}

/// Holds a device's framing as it is now. It has no side effects.
pub struct Framer {
    framing: Framing,
    /// Where the inferred frames begin as submissions, waits are followed only while every frame is recorded.
    is_on_demand: bool,
    /// This is `None` while waits are not followed.
    pending: Option<PendingWork>,
    /// This counts the calls that have added to `pending`.
    serial: u64,
    batch: Batch,
    batches_in_a_row: u32,
    transfer_waits: u32,
}

impl Framer {
    pub fn new(framing: Framing) -> Self {
        Self {
            framing,
            is_on_demand: framing.follows_waits() && framing.delimiter() == Submit,
            pending: (framing.delimiter() == Wait).then(PendingWork::default),
            serial: 0,
            batch: Batch::default(),
            batches_in_a_row: 0,
            transfer_waits: 0,
        }
    }

    #[inline]
    pub fn framing(&self) -> Framing {
        self.framing
    }

    /// Returns whether every submission has to be [added](Self::submitted).
    #[inline]
    pub fn follows_waits(&self) -> bool {
        self.pending.is_some()
    }

    /// Returns the serial number of the latest submission or sparse binding, while any work is pending.
    #[inline]
    pub fn latest_pending(&self) -> Option<u64> {
        self.pending.as_ref().filter(|pending| !pending.is_empty()).map(|_| self.serial)
    }

    /// Starts or stops following waits, as the recording of every frame starts or stops.
    #[inline]
    pub fn follow_continuous(&mut self, is_continuous: bool) {
        if self.is_on_demand && is_continuous != self.follows_waits() {
            let pending = is_continuous.then(PendingWork::default);
            *self =
                Self { pending, serial: self.serial, ..Self::new(self.framing.inferring(Submit)) };
        }
    }

    /// Has presents and frame boundaries end the frames from now on.
    pub fn follow_presents(&mut self) {
        *self = Self::new(Framing::Fixed(Present));
    }

    pub fn submitted(
        &mut self,
        queue: usize,
        operations: impl Iterator<Item = QueueOperation>,
        workload: Workload,
    ) {
        let Some(pending) = &mut self.pending else { return };
        let mut has_work = false;
        self.serial += 1;
        for operation in operations {
            has_work |= operation == QueueOperation::Work;
            pending.add(queue, self.serial, operation);
        }
        let batch = &mut self.batch;
        if has_work {
            batch.submissions = batch.submissions.saturating_add(1);
            batch.refills =
                batch.refills.saturating_add(std::mem::take(&mut batch.has_progressed).into());
            batch.workload = batch.workload.max(workload);
        }
        if batch.is_pipelined() {
            (self.framing, self.batches_in_a_row) = (self.framing.inferring(Submit), 0);
        }
    }

    /// Takes what a wait or a poll has told the program, and returns whether that ends the frame.
    pub fn completed(
        &mut self,
        completions: impl Iterator<Item = Completion>,
        counter: impl Fn(u64) -> Option<u64>,
    ) -> bool {
        let Some(pending) = &mut self.pending else { return false };
        let coverage = completions.map(|completion| pending.complete(completion, &counter)).max();
        if coverage != Some(Coverage::All) {
            self.batch.has_progressed |= coverage == Some(Coverage::Part);
            return false;
        }
        let batch = std::mem::take(&mut self.batch);
        match (self.framing, batch.workload) {
            (Framing::Fixed(_), _) => true,
            (framing, Workload::Transfers) if framing.delimiter() == Wait => {
                self.transfer_waits = (self.transfer_waits + 1) % MAX_TRANSFER_WAITS;
                self.transfer_waits == 0
            }
            (framing, Workload::Shaders) if framing.delimiter() == Wait => {
                self.transfer_waits = 0;
                true
            }
            (_, Workload::Transfers) => false,
            (_, Workload::Shaders) => {
                let counts = batch.submissions > 1 && !batch.is_pipelined();
                self.batches_in_a_row = if counts { self.batches_in_a_row + 1 } else { 0 };
                if self.batches_in_a_row >= BATCHES_FOR_WAITS {
                    self.framing = self.framing.inferring(Wait);
                }
                false
            }
        }
    }
}
