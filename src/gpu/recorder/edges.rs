//! Decides whether an edge gets its timestamp now, at the program's next barrier, or not at all.
//!
//! A timestamp waits for every earlier dispatch and copy, and on some GPUs it holds up the later ones meanwhile. So after
//! such work it is put off until the program itself waits. If more work comes first, the edge goes without.

use super::command::Timing;
use super::state::{Last, Place, Recorder, Running};
use crate::gpu::Gpu;
use crate::gpu::recording::Suspension;
use crate::track::{EdgeNeed, Event, Guess, Instrument, Role, Unstamped};
use crate::vk::PipelineStageFlags2 as Stages;

impl Recorder {
    /// Gives an edge its timestamp, or puts that off. Edges with no work between them share one.
    #[inline(always)]
    pub(super) unsafe fn timestamp_edge(&mut self, gpu: &Gpu, need: EdgeNeed) {
        self.log_unseen_draws();
        if gpu.has_unknown_work() && self.place == Place::Outside(Suspension::No) {
            self.log_work();
        }
        if matches!(self.last, Last::Nothing | Last::Work) {
            let need =
                if self.unstamped == Some(EdgeNeed::Wanted) { EdgeNeed::Wanted } else { need };
            if need == EdgeNeed::Wanted
                && (self.running.is_none() || self.timing == Timing::Isolated)
            {
                // SAFETY: the buffer is recording, and no other thread uses it or its pool.
                unsafe { self.timestamp(gpu) };
            } else {
                (self.unstamped, self.unstamped_opens_label, self.last) =
                    (Some(need), false, Last::Nothing);
            }
        }
        // SAFETY: the buffer is recording, and no other thread uses it or its pool.
        unsafe { self.close_segment(gpu) };
    }

    /// Runs before a barrier that makes later commands wait for the work in `stages`.
    #[inline(always)]
    pub(super) unsafe fn on_barrier(&mut self, gpu: &Gpu, stages: Stages) {
        let everything = Stages::ALL_COMMANDS | Stages::BOTTOM_OF_PIPE;
        if self.running.is_some_and(|running| stages.intersects(running.stages | everything)) {
            // SAFETY: the buffer is recording, and no other thread uses it or its pool.
            unsafe { self.end_overlap(gpu) };
        }
    }

    /// Runs where a timestamp may drain the work so far, and writes the one that was put off.
    #[inline(always)]
    pub(super) unsafe fn end_overlap(&mut self, gpu: &Gpu) {
        if self.running.take().is_some() && self.unstamped == Some(EdgeNeed::Wanted) {
            // SAFETY: the buffer is recording, and no other thread uses it or its pool.
            unsafe { self.timestamp(gpu) };
            if self.last == Last::Stamp && self.unstamped_opens_label {
                self.last = Last::OpenLabel;
            }
        }
    }

    /// Runs before a dispatch or copy outside a render pass, after its edges.
    #[inline(always)]
    pub(super) fn start_running(&mut self, role: Role, groups: u64) {
        let stages = stages_of(role);
        self.log_unstamped();
        if self
            .running
            .replace(Running { stages, is_drained: false })
            .is_some_and(|before| before.is_drained)
        {
            self.log.events.push(Event::Split);
        }
        self.next_timestamp = Some(Instrument::DrainingTimestamp);
        if self.timing == Timing::Isolated && groups > 0 {
            self.log.events.push(Event::Groups(groups.try_into().unwrap_or(u32::MAX)));
        }
        if let Some(allotment) = &mut self.allotment {
            allotment.add_work(Guess::of_dispatch(groups));
        }
    }

    /// Logs why the latest edges have no timestamp, since work or another buffer comes next.
    #[inline(always)]
    pub(super) fn log_unstamped(&mut self) {
        if self.unstamped.take().is_some() {
            let why = if self.running.is_some() { Unstamped::Overlap } else { Unstamped::Budget };
            self.log.events.push(Event::Unstamped(why));
        }
    }
}

/// Returns the stages of which a barrier must name one, to wait for such work outside a render pass.
#[inline(always)]
pub(super) fn stages_of(role: Role) -> Stages {
    match role {
        Role::Compute => Stages::COMPUTE_SHADER,
        Role::Rays => Stages::RAY_TRACING_SHADER_KHR,
        Role::Copy => {
            let transfers = Stages::ALL_TRANSFER
                | Stages::COPY
                | Stages::BLIT
                | Stages::RESOLVE
                | Stages::CLEAR;
            transfers
                | Stages::ACCELERATION_STRUCTURE_BUILD_KHR
                | Stages::ACCELERATION_STRUCTURE_COPY_KHR
        }
        Role::Builtin | Role::Draw | Role::Mesh => !(Stages::TOP_OF_PIPE | Stages::HOST),
    }
}
