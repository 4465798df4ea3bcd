//! Handles `vkCmdExecuteCommands`. The buffer that executes a secondary must reset its queries and read
//! them back.

use std::sync::Arc;

use super::state::{Last, Place, Recorder};
use crate::gpu::ops::{Op, Source};
use crate::gpu::recording::Suspension;
use crate::gpu::{Gpu, Recording};
use crate::track::{EdgeNeed, Event, Problem, Reuse, Secondary};

impl Recorder {
    /// Runs before a secondary is executed. If the secondary [needs a call of its
    /// own](Self::runs_alone), [`Self::after_execute`] must follow before the next one.
    pub unsafe fn before_execute(&mut self, gpu: &Gpu, secondary: Option<&Arc<Recording>>) {
        // SAFETY: the buffer is recording, and no other thread uses it or its pool.
        unsafe {
            self.end_overlap(gpu);
            self.end_run(gpu);
            self.close_segment(gpu);
        }
        self.mark_secondary();
        let Some(secondary) = secondary else {
            if self.is_instrumented() {
                self.log_unstamped();
                self.log.events.push(Event::Lost(Problem::NotInstrumented));
                self.last = Last::Work;
                if matches!(self.place, Place::Outside(_)) && gpu.capabilities.dynamic_rendering {
                    self.place = Place::Outside(Suspension::Maybe);
                }
            }
            return;
        };
        // SAFETY: the buffer is recording, and no other thread uses it or its pool. The resets are
        // legal, because a repeatable secondary begins outside any render pass.
        unsafe {
            match secondary.starts {
                Suspension::No if self.is_instrumented() => self.on_action(gpu),
                Suspension::Yes => self.on_resume(),
                _ if secondary.holds_only_labels() && self.is_instrumented() => {
                    self.timestamp_edge(gpu, EdgeNeed::Wanted)
                }
                _ => {}
            }
            if secondary.repeatable {
                secondary
                    .slots
                    .resets
                    .iter()
                    .for_each(|&range| gpu.append(self.target.buffer, Op::Reset(range)));
            } else if secondary.has_queries() {
                self.prepare_resetter(gpu);
                self.slots.resets.extend(&secondary.slots.resets);
            }
        }
        self.slots.secondaries.push(secondary.clone());
        if !self.is_instrumented() {
            return;
        }
        self.log_unseen_draws();
        self.log_unstamped();
        self.last = Last::Nothing;
        if matches!(self.place, Place::Outside(_)) && secondary.starts != Suspension::Maybe {
            self.place = Place::Outside(secondary.ends);
            // Drop the pending timestamp. Several secondaries share one `vkCmdExecuteCommands`, so a
            // timestamp written for the next would land before this one, where a pass may be suspended.
            self.timestamp_pending = false;
        }
        if !secondary.repeatable {
            self.log_execution(secondary, Some(&secondary.slots.sources));
        }
    }

    /// Returns whether the secondary needs its own call, because our commands must go directly around
    /// it.
    pub fn runs_alone(secondary: Option<&Arc<Recording>>) -> bool {
        secondary.is_some_and(|secondary| secondary.repeatable || secondary.holds_only_labels())
    }

    /// Follows the program's `vkCmdExecuteCommands`.
    pub unsafe fn after_executing_all(&mut self, gpu: &Gpu) {
        // SAFETY: the buffer is recording, and no other thread uses it or its pool.
        unsafe { self.count_unseen_draws(gpu) };
    }

    /// Copies out a repeatable secondary's results, before its next execution overwrites them.
    pub unsafe fn after_execute(&mut self, gpu: &Gpu, secondary: &Recording) {
        if !self.is_instrumented() || !secondary.repeatable {
            return;
        }
        let mut ops = vec![Op::TransferBarrier];
        let saved: Option<Vec<_>> = (secondary.ends == Suspension::No && !self.forbids_queries)
            .then(|| {
                secondary
                    .slots
                    .sources
                    .iter()
                    .map(|source| source.copy_out(gpu, &mut self.slots.saved, &mut ops))
                    .collect()
            })
            .flatten();
        let sources: Option<Vec<_>> =
            saved.map(|saved| saved.into_iter().flatten().map(Source::Saved).collect());
        match sources {
            // SAFETY: the buffer is recording, and the secondary ended outside any render pass.
            Some(_) => ops.into_iter().for_each(|op| unsafe { gpu.append(self.target.buffer, op) }),
            None => self.log.problems.add(Problem::SimultaneousUse),
        }
        self.log_execution(secondary, sources.as_deref());
    }

    /// Writes a timestamp at the begin or end of a one-time secondary that continues a render pass.
    /// Labels around `vkCmdExecuteCommands` in a subpass can get their times only from these. A
    /// reusable secondary gets none, because it would pay for them at every execution, and nor does one
    /// under the budget.
    pub(super) unsafe fn timestamp_secondary_boundary(&mut self, gpu: &Gpu) {
        if self.is_instrumented()
            && matches!(self.place, Place::Inside { .. })
            && self.reuse == Reuse::Once
            && self.allotment.is_none()
        {
            // SAFETY: the buffer is recording, and no other thread uses it or its pool.
            unsafe { self.timestamp(gpu) };
        }
    }

    fn log_execution(&mut self, secondary: &Recording, sources: Option<&[Source]>) {
        let first_value = sources.map(|_| self.log.value_count);
        if let Some(sources) = sources {
            self.slots.sources.extend(sources);
            self.log.value_count += secondary.log.value_count;
        }
        self.log.execute(Secondary { log: secondary.log.clone(), first_value });
    }
}
