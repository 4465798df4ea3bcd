//! Writes a timestamp wherever one is both needed and legal.

use super::counting::Segment;
use super::state::{Last, Place, Recorder};
use crate::config::Detail;
use crate::gpu::recording::Suspension;
use crate::gpu::{Gpu, ResultPath};
use crate::track::{Costs, Event, Instrument, Problem};
use crate::vk::CommandBufferUsageFlags as Usage;

impl Recorder {
    /// Runs before an action, which proves that no pass is suspended. A pending timestamp is written
    /// now.
    #[inline]
    pub(super) unsafe fn on_action(&mut self, gpu: &Gpu) {
        if self.rule_out_suspension() && self.timestamp_pending {
            // SAFETY: the buffer is recording, and no other thread uses it or its pool.
            unsafe { self.timestamp(gpu) };
            if self.last == Last::Stamp {
                self.last = Last::OpenLabel;
            }
        }
    }

    /// Notes that no pass is suspended. Returns whether this place is outside a render pass.
    #[inline]
    pub(super) fn rule_out_suspension(&mut self) -> bool {
        let Place::Outside(suspension) = &mut self.place else { return false };
        *suspension = Suspension::No;
        if self.starts == Suspension::Maybe {
            self.starts = Suspension::No;
        }
        true
    }

    /// Runs when a suspended pass is resumed. If no action came earlier, the buffer starts inside that
    /// pass.
    pub(super) fn on_resume(&mut self) {
        if self.starts == Suspension::Maybe {
            self.starts = Suspension::Yes;
            self.forbids_queries |= self.usage.contains(Usage::SIMULTANEOUS_USE);
        }
    }

    /// Logs that work has run, so that the next edge can't share the previous timestamp.
    #[inline]
    pub(super) fn log_work(&mut self) {
        if self.last != Last::Work {
            self.log_unstamped();
            self.next_timestamp.get_or_insert(Instrument::GraphicsTimestamp);
            self.last = Last::Work;
            self.log.events.push(Event::Work);
        }
        self.timestamp_pending = false;
    }

    /// Assumes that work has run inside a subpass. Draws are hooked only when each is timed, so
    /// otherwise any number of them may lie between two commands.
    #[inline]
    pub(super) fn log_unseen_draws(&mut self) {
        if self.detail != Detail::Draw
            && matches!(self.place, Place::Inside { subpass, .. } if !subpass.secondaries_only)
        {
            self.log_work();
        }
    }

    /// Assumes that a label which seems empty holds a command that is newer than this layer. It then gets its true time
    /// or is absent, and is never 0.
    #[cold]
    pub(super) fn log_unknown_work(&mut self) {
        self.log.problems.add(Problem::UnknownWork);
        if self.counting.as_ref().is_some_and(|counting| counting.segment == Segment::Closed) {
            self.leave_gap(Problem::UnknownWork);
        }
        self.log_work();
    }

    /// Writes a timestamp that replaces the begin time of the samples that have just opened.
    pub(super) unsafe fn repeat_timestamp(&mut self, gpu: &Gpu) {
        // SAFETY: the buffer is recording, and no other thread uses it or its pool.
        unsafe { self.timestamp(gpu) };
        if let Some(last) = self.log.events.last_mut()
            && let Event::Stamp(value) = *last
        {
            *last = Event::Restamp(value);
        }
    }

    /// Writes a timestamp if one is legal here. Otherwise it defers the timestamp, or logs the reason.
    pub(super) unsafe fn timestamp(&mut self, gpu: &Gpu) {
        let views = match self.place {
            _ if self.forbids_queries => Err(Problem::SimultaneousUse),
            Place::Outside(Suspension::No) => Ok(None),
            Place::Outside(Suspension::Maybe) => {
                self.timestamp_pending = true;
                return;
            }
            Place::Outside(Suspension::Yes) => Err(Problem::Suspended),
            Place::Inside { subpass, .. } if subpass.secondaries_only => {
                Err(Problem::SecondaryContents)
            }
            Place::Inside { subpass, .. } => Ok(Some(subpass.views)),
        };
        let value = self.log.value_count;
        // SAFETY: the buffer is recording, at a place that allows a timestamp.
        match views.and_then(|views| unsafe { self.write_timestamp(gpu, views) }) {
            Ok(()) => {
                self.log.events.push(Event::Stamp(value));
                (self.last, self.timestamp_pending, self.unstamped) = (Last::Stamp, false, None);
                self.count_timestamp();
            }
            Err(problem) => {
                self.log.problems.add(problem);
                // Work after this edge must be logged again, or the edge would take a later time.
                (self.last, self.unstamped) = (Last::Nothing, None);
            }
        }
    }

    /// Keeps account of what the timestamp that was just written costs.
    #[inline(always)]
    fn count_timestamp(&mut self) {
        let timestamp = self.next_timestamp.take();
        self.log.instruments.add(std::mem::replace(&mut self.log.closing_timestamp, timestamp));
        self.running.iter_mut().for_each(|running| running.is_drained = true);
        if let Some(allotment) = &mut self.allotment {
            allotment.timestamp_written(timestamp.map_or(0, |timestamp| Costs::GPU.of(timestamp)));
        }
    }

    /// `views` is `None` outside a render pass.
    #[inline(always)]
    unsafe fn write_timestamp(&mut self, gpu: &Gpu, views: Option<u32>) -> Result<(), Problem> {
        // A barrier is not legal in a pass. A second timestamp flushes the first just as well.
        let repeats =
            if views.is_some() && gpu.capabilities.quirks.late_timestamps { 2 } else { 1 };
        let count = views.unwrap_or(1);
        let room = count + gpu.capabilities.quirks.queries_spilled_into;

        for _ in 0..repeats {
            // SAFETY: the buffer is recording where a timestamp is legal, and the range has a slot for
            // each view that will be reset.
            unsafe {
                let range = self
                    .prepare_resetter(gpu)
                    .then(|| self.slots.queries.take(gpu.driver(), &gpu.queries, room, count));
                let range = range.flatten().ok_or(Problem::OutOfResources)?;
                match views {
                    None => gpu.timestamp_outside_pass(self.target.buffer, range),
                    Some(_) => gpu.write_timestamp(self.target.buffer, range),
                }
                self.slots.add(range);
            }
            self.log.value_count += 1;
        }
        Ok(())
    }

    /// Allocates the resetter if one is needed, and returns whether the buffer's queries can be reset.
    /// No query may be written otherwise.
    #[inline]
    pub(super) unsafe fn prepare_resetter(&mut self, gpu: &Gpu) -> bool {
        if self.resetter.is_some() || self.target.is_secondary || self.path == ResultPath::Host {
            return true;
        }
        // SAFETY: no other thread uses the pool while the program records.
        self.resetter = unsafe { gpu.allocate_command_buffer(self.target.pool) }.ok();
        self.resetter.is_some()
    }
}
