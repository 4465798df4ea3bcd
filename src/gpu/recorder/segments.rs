//! Cuts a buffer's work into segments for its counters. Each lasts from one edge to the next, because
//! only one query of a type may be active (VUID-vkCmdBeginQuery-queryPool-01922).

use super::counting::{AppQuery, Counting, Segment};
use super::state::{Last, PassEnd, Place, Recorder};
use super::{Subpass, Timing};
use crate::config::Detail;
use crate::gpu::Gpu;
use crate::gpu::counter_pass::{CounterBackend, QueryScope, SharedVendorQueries};
use crate::gpu::ops::{Queries, Source};
use crate::gpu::recording::Suspension;
use crate::track::{Event, Instrument, Problem};

/// Where a segment starts, which decides whether it needs a timestamp of its own.
#[derive(Clone, Copy, PartialEq)]
enum SegmentStart {
    /// Samples have just opened. A query takes time to begin, so they get a new timestamp inside it.
    AtEdge,
    AmidWork,
}

impl Recorder {
    /// Prevents new queries in the rest of the buffer. An active one still lasts until the next edge.
    pub fn stop_counting(&mut self, why: Problem) {
        self.counting.iter_mut().for_each(|counting| counting.stopped = Some(why));
    }

    /// Gives up the counters of a recording that will never be ended.
    pub fn drop_counters(&mut self) {
        self.counting = None;
    }

    /// Opens a segment, if one is needed, for the work that is about to be recorded.
    #[inline]
    pub(super) unsafe fn count_work(&mut self, gpu: &Gpu) {
        if self.counting.as_ref().is_some_and(|counting| counting.segment == Segment::Closed) {
            let start = match self.last {
                Last::Nothing | Last::Work => SegmentStart::AmidWork,
                _ => SegmentStart::AtEdge,
            };
            // SAFETY: the buffer is recording, and no other thread uses it or its pool.
            unsafe { self.open_segment(gpu, start) };
        }
    }

    /// Opens a segment inside a subpass, since draws that are not hooked may come next.
    #[inline]
    pub(super) unsafe fn count_unseen_draws(&mut self, gpu: &Gpu) {
        if self.counting.as_ref().is_some_and(|counting| counting.segment == Segment::Closed)
            && self.detail != Detail::Draw
            && matches!(self.place, Place::Inside { subpass, .. } if !subpass.secondaries_only)
        {
            let start = match self.last {
                Last::OpenLabel => SegmentStart::AtEdge,
                _ => SegmentStart::AmidWork,
            };
            // SAFETY: the buffer is recording, and no other thread uses it or its pool.
            unsafe { self.open_segment(gpu, start) };
        }
    }

    /// Runs before a command that begins or ends a subpass. `next` is the subpass that follows it.
    #[inline]
    pub(super) unsafe fn on_subpass_boundary(
        &mut self,
        gpu: &Gpu,
        next: Option<Subpass>,
        end: PassEnd,
    ) {
        let Some(counting) = &self.counting else { return };
        let from = match self.place {
            Place::Inside { subpass, .. } => Some(subpass),
            Place::Outside(_) => None,
        };
        let is_inline = [from, next].iter().flatten().all(|subpass| !subpass.secondaries_only);
        // SAFETY: the buffer is recording, and no other thread uses it or its pool.
        unsafe {
            match counting.counters.query_scope {
                QueryScope::Anywhere if is_inline && end == PassEnd::Finish => self.count_work(gpu),
                _ => {
                    // Unhooked draws may follow the segment's first timestamp, so it needs a second
                    // one.
                    self.log_unseen_draws();
                    self.close_segment(gpu);
                }
            }
        }
    }

    /// Leaves a mesh draw uncounted, because no statistic of the vertex stages may be active over it
    /// (VUID-vkCmdDrawMeshTasksEXT-pipelineStatistics-07076).
    pub(super) unsafe fn skip_mesh_draw(&mut self, gpu: &Gpu) {
        if self
            .counting
            .as_ref()
            .is_some_and(|one| one.is_statistics() && one.segment != Segment::Gap)
        {
            // SAFETY: the buffer is recording, and no other thread uses it or its pool.
            unsafe { self.close_segment(gpu) };
            self.leave_gap(Problem::MeshDraw);
        }
    }

    /// Ends our statistics segment before the program begins a statistics query, and allows a new one
    /// after that query ends.
    pub(super) unsafe fn yield_to_app_query(&mut self, gpu: &Gpu, app_query: AppQuery) {
        if let Some(counting) = self.counting.as_mut().filter(|one| one.is_statistics()) {
            counting.app_query = app_query;
            // SAFETY: the buffer is recording, and no other thread uses it or its pool.
            unsafe { self.close_segment(gpu) };
        }
    }

    #[inline]
    pub(super) unsafe fn close_segment(&mut self, gpu: &Gpu) {
        if self.counting.is_some() {
            // SAFETY: the buffer is recording, and no other thread uses it or its pool.
            unsafe { self.close_any_segment(gpu) };
        }
    }

    /// Appends the counts to the buffer's values, after the timestamps.
    pub(super) unsafe fn end_counting(&mut self) {
        let Some(counting) = self.counting.take() else { return };
        let Counting { counters, rows, resets, reads, .. } = *counting;
        let width = counters.columns.len() as u32;
        match counters.backend {
            CounterBackend::Statistics(_, lease) => {
                self.slots.statistics = lease;
                self.slots
                    .sources
                    .extend(reads.iter().map(|&range| Source::Statistics(range, width)));
                self.slots.resets.extend(resets);
            }
            CounterBackend::VendorQueries(mut vendor_queries) => {
                if self.place == Place::Outside(Suspension::No) {
                    // SAFETY: the buffer is recording, and no other thread uses it or its pool.
                    unsafe { vendor_queries.finish() };
                }
                self.slots.vendor_queries = Some(SharedVendorQueries::new(
                    vendor_queries,
                    self.usage,
                    (rows * width) as usize,
                ));
            }
        }
        self.log.first_count = self.log.value_count;
        self.log.value_count += rows * width;
        if self.timing != Timing::AwaitingLabel {
            self.log.columns = Ok(counters.columns);
        }
    }

    #[cold]
    unsafe fn open_segment(&mut self, gpu: &Gpu, start: SegmentStart) {
        // SAFETY: the buffer is recording, and no other thread uses it or its pool.
        unsafe {
            match self.begin_measuring(gpu) {
                Ok(is_timed) if is_timed || start == SegmentStart::AtEdge => {
                    self.repeat_timestamp(gpu)
                }
                Ok(_) => {}
                Err(problem) => self.leave_gap(problem),
            }
        }
    }

    /// Begins the segment's query, and returns whether the segment needs its own timestamps.
    unsafe fn begin_measuring(&mut self, gpu: &Gpu) -> Result<bool, Problem> {
        // SAFETY: the buffer is recording, and no other thread uses it or its pool.
        let can_reset = unsafe { self.prepare_resetter(gpu) };
        let counting = self.counting.as_mut().ok_or(Problem::OutOfResources)?;
        counting.stopped.map_or(Ok(()), Err)?;
        let views = match self.place {
            _ if self.timing == Timing::AwaitingLabel => Err(Problem::NotForecast),
            _ if self.forbids_queries => Err(Problem::SimultaneousUse),
            Place::Outside(Suspension::No) => Ok(1),
            Place::Outside(_) => Err(Problem::Suspended),
            Place::Inside { .. } if counting.counters.query_scope == QueryScope::OutsidePasses => {
                Err(Problem::CountedOutsidePasses)
            }
            Place::Inside { subpass, .. } if subpass.secondaries_only => {
                Err(Problem::SecondaryContents)
            }
            Place::Inside { subpass, .. } => Ok(subpass.views),
        }?;
        // SAFETY: a query is legal here, and each view has a slot that will be reset
        // (VUID-vkCmdBeginQuery-query-00808).
        let query = unsafe {
            match &mut counting.counters.backend {
                CounterBackend::Statistics(..) if counting.app_query == AppQuery::Active => {
                    return Err(Problem::ProgramsQuery);
                }
                CounterBackend::Statistics(statistics, lease) => {
                    let range = can_reset
                        .then(|| lease.take(gpu.driver(), &statistics.0, views, views))
                        .flatten();
                    let range = range.ok_or(Problem::OutOfResources)?;
                    (gpu.vk.cmd_begin_query)(
                        self.target.buffer,
                        range.page,
                        range.first,
                        Default::default(),
                    );
                    range.append_to(&mut counting.resets);
                    let read = Queries {
                        count: if gpu.capabilities.quirks.first_view_counts_all {
                            1
                        } else {
                            views
                        },
                        ..range
                    };
                    read.append_to(&mut counting.reads);
                    Some(read)
                }
                CounterBackend::VendorQueries(vendor_queries) => {
                    vendor_queries.begin_segment(views).map(|()| None)?
                }
            }
        };
        let is_in_pass = matches!(self.place, Place::Inside { .. });
        self.log.instruments.add(Some(if is_in_pass {
            Instrument::QueryInRenderPass
        } else {
            Instrument::Query
        }));
        let rows = query.map_or(1, |range| range.count);
        self.log.events.push(Event::Counted { first_row: counting.rows, rows: rows as u8 });
        counting.rows += rows;
        counting.segment = Segment::Open(query);
        Ok(counting.is_timed)
    }

    pub(super) fn leave_gap(&mut self, problem: Problem) {
        self.log.events.push(Event::Uncounted(problem));
        self.counting.iter_mut().for_each(|counting| counting.segment = Segment::Gap);
    }

    #[cold]
    unsafe fn close_any_segment(&mut self, gpu: &Gpu) {
        let Some(counting) = &mut self.counting else { return };
        let Segment::Open(query) = std::mem::replace(&mut counting.segment, Segment::Closed) else {
            return;
        };
        // SAFETY: the buffer is recording, and is still within the segment's `QueryScope`.
        unsafe {
            if counting.is_timed && self.last != Last::Stamp {
                self.log_unseen_draws();
                self.timestamp(gpu);
            }
            match (query, self.counting.as_mut().map(|counting| &mut counting.counters.backend)) {
                (Some(range), _) => {
                    (gpu.vk.cmd_end_query)(self.target.buffer, range.page, range.first)
                }
                (None, Some(CounterBackend::VendorQueries(vendor_queries))) => {
                    vendor_queries.end_segment()
                }
                (None, _) => {}
            }
        }
    }
}
