//! Writes a breadcrumb before each new piece of work. Each has a word of mapped memory to itself, so none races another.
//!
//! A buffer marker at the top of the pipe holds nothing up, and is legal in a render pass. Without that extension a
//! fill takes its place, outside render passes only.

use std::sync::atomic::AtomicU32;

use super::state::{Last, Place, Recorder, Trail};
use crate::gpu::Gpu;
use crate::gpu::recording::Suspension;
use crate::track::Breadcrumb;
use crate::vk::{
    self, CommandBufferUsageFlags as Usage, PipelineStageFlags as Stage,
    PipelineStageFlags2 as Stages,
};

/// A barrier that names one of these waits for a render pass.
pub(super) const PASS_STAGES: Stages = Stages::from_raw(
    Stages::ALL_GRAPHICS.as_raw()
        | Stages::FRAGMENT_SHADER.as_raw()
        | Stages::LATE_FRAGMENT_TESTS.as_raw()
        | Stages::COLOR_ATTACHMENT_OUTPUT.as_raw(),
);
/// This stands for work that any barrier waits for, and for a barrier that waits for any work.
pub(super) const ANY_STAGE: Stages = Stages::from_raw(!0);

impl Recorder {
    /// Has the next work start a new piece.
    #[inline(always)]
    pub(super) fn end_piece(&mut self) {
        self.trail.iter_mut().for_each(|trail| trail.is_due = true);
    }

    /// Follows a barrier that waits for these stages. One in a render pass waits only for a region of the work.
    #[inline(always)]
    pub(super) fn note_barrier(&mut self, stages: Stages) {
        if let (Some(trail), Place::Outside(_)) = (&mut self.trail, self.place) {
            let is_for_all = stages.intersects(Stages::ALL_COMMANDS | Stages::BOTTOM_OF_PIPE);
            trail.awaited_stages |= if is_for_all { ANY_STAGE } else { stages };
            trail.is_due |= !stages.is_empty();
        }
    }

    /// Runs just before work in these stages.
    #[inline(always)]
    pub(super) unsafe fn mark_work(&mut self, gpu: &Gpu, stages: Stages) {
        if self.trail.is_some_and(|trail| trail.is_due || trail.stages != stages) {
            // SAFETY: the buffer is recording, and no other thread uses it or its pool.
            unsafe { self.add_breadcrumb(gpu, stages, Stage::TOP_OF_PIPE) };
        }
    }

    /// Runs before a layout transition, which stays in the piece before it unless that is in another label.
    #[inline(always)]
    pub(super) unsafe fn mark_transition(&mut self, gpu: &Gpu) {
        if self.trail.is_some_and(|trail| trail.is_due) && matches!(self.place, Place::Outside(_)) {
            // SAFETY: the buffer is recording, and no other thread uses it or its pool.
            unsafe { self.add_breadcrumb(gpu, ANY_STAGE, Stage::TOP_OF_PIPE) };
        }
    }

    /// Runs after a label's edge. In a render pass the breadcrumb can't wait for the next draw, which may not be hooked.
    #[inline(always)]
    pub(super) unsafe fn mark_label_edge(&mut self, gpu: &Gpu) {
        self.end_piece();
        if self.trail.is_some() && matches!(self.place, Place::Inside { .. }) {
            // SAFETY: the buffer is recording, and no other thread uses it or its pool.
            unsafe { self.add_breadcrumb(gpu, PASS_STAGES, Stage::TOP_OF_PIPE) };
        }
    }

    /// Runs after a render pass, which often has no barrier after it. A marker at the bottom of the pipe shows its end,
    /// and waits for nothing that the timestamp before it has not waited for.
    #[inline(always)]
    pub(super) unsafe fn mark_pass_end(&mut self, gpu: &Gpu) {
        self.end_piece();
        if self.trail.is_some() && self.last == Last::Stamp && gpu.write_buffer_marker.is_some() {
            // SAFETY: the buffer is recording, and no other thread uses it or its pool.
            unsafe { self.add_breadcrumb(gpu, Stages::NONE, Stage::BOTTOM_OF_PIPE) };
        }
    }

    /// Runs before a secondary, which must not seem to come before the barriers so far. Nothing is recorded, since several
    /// secondaries share one call.
    pub(super) fn mark_secondary(&mut self) {
        self.log_breadcrumb(None, Stages::NONE, false);
        self.end_piece();
    }

    /// Runs at the buffer's end, to show that the GPU has left its last piece.
    pub(super) unsafe fn mark_end(&mut self, gpu: &Gpu) {
        let has_work = self.log.breadcrumbs.iter().any(|crumb| crumb.stages != 0);
        if has_work && self.place == Place::Outside(Suspension::No) {
            // SAFETY: the buffer is recording, and no other thread uses it or its pool.
            unsafe { self.add_breadcrumb(gpu, Stages::NONE, Stage::TOP_OF_PIPE) };
        } else if self.trail.is_some_and(|trail| !trail.awaited_stages.is_empty()) {
            self.log_breadcrumb(None, Stages::NONE, false);
        }
    }

    #[inline(never)]
    unsafe fn add_breadcrumb(&mut self, gpu: &Gpu, stages: Stages, written_at: Stage) {
        // SAFETY: the buffer is recording, and no other thread uses it or its pool.
        let word = unsafe { self.write_word(gpu, written_at) };
        let is_late = written_at == Stage::BOTTOM_OF_PIPE;
        if let Some(trail) = &mut self.trail
            && (is_late || word.is_some() && gpu.capabilities.quirks.runs_in_order)
        {
            trail.awaited_stages = ANY_STAGE;
        }
        self.log_breadcrumb(word, stages, is_late);
    }

    fn log_breadcrumb(&mut self, word: Option<&'static AtomicU32>, stages: Stages, is_late: bool) {
        let Some(trail) = &mut self.trail else { return };
        self.log.breadcrumbs.push(Breadcrumb {
            word,
            event: self.log.events.len() as u32,
            awaited_stages: trail.awaited_stages.as_raw(),
            stages: stages.as_raw(),
            is_late,
        });
        *trail = Trail { stages, ..Trail::default() };
    }

    /// Records the command that sets a new word, and returns the word. Returns `None` where no such command is legal.
    unsafe fn write_word(&mut self, gpu: &Gpu, stage: Stage) -> Option<&'static AtomicU32> {
        let (buffer, family) = (self.target.buffer, &self.target.family);
        let takes_markers =
            family.has_query_commands() || family.flags.contains(vk::QueueFlags::TRANSFER);
        let marker = gpu.write_buffer_marker.filter(|_| takes_markers);
        let is_legal = match self.place {
            Place::Outside(Suspension::No) => marker.is_some() || family.can_always_fill(),
            Place::Outside(_) => false,
            Place::Inside { subpass, .. } => marker.is_some() && !subpass.secondaries_only,
        };
        // One word can't tell two executions apart.
        if !is_legal || self.usage.contains(Usage::SIMULTANEOUS_USE) || self.has_overflowed {
            return None;
        }
        let slot = self.slots.breadcrumbs.take(gpu.driver(), &gpu.breadcrumbs, 1, 1)?;
        let (target, offset) = (slot.page.buffer, u64::from(slot.first) * 8);
        // SAFETY: the command is legal here. The slot stays mapped until the device is destroyed, and by then the worker
        // has ended and nothing is submitted, so nothing reads the word.
        unsafe {
            let word = slot.slots().next()?.cast::<u32>();
            word.write_volatile(0);
            match marker {
                Some(write) => write(buffer, stage, target, offset, 1),
                None => {
                    let follows_draws = self
                        .trail
                        .is_some_and(|it| it.stages == PASS_STAGES || it.stages.is_empty());
                    if follows_draws && gpu.capabilities.quirks.runs_in_order {
                        gpu.barrier(buffer, Stage::ALL_COMMANDS, Stage::ALL_COMMANDS, &[]);
                    }
                    (gpu.vk.cmd_fill_buffer)(buffer, target, offset, 4, 1)
                }
            }
            Some(AtomicU32::from_ptr(word))
        }
    }
}
