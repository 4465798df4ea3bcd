//! Follows a command buffer as it is recorded: takes notes, and writes a timestamp wherever one is
//! both needed and legal.

use std::sync::Arc;

use super::ops::{Op, Source};
use super::recording::{Slots, Suspension};
use super::{Family, Gpu, Recording, ResultPath};
use crate::track::{Event, Notes, Problem, Secondary};
use crate::vk::{self, CommandBufferUsageFlags as Usage};

/// A command buffer, by the driver's own handles.
#[derive(Clone, Copy)]
pub struct Target {
    pub buffer: vk::CommandBuffer,
    pub pool: vk::CommandPool,
    pub family: Family,
    pub is_secondary: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Subpass {
    /// With multiview, a timestamp takes one query for each view (00831).
    pub views: u32,
    /// Nothing but `vkCmdExecuteCommands` may be recorded.
    pub secondaries_only: bool,
}

pub enum Command<'a> {
    OpenLabel(&'a [u8]),
    CloseLabel,
    InsertLabel(&'a [u8]),
    BeginPass {
        name: Arc<str>,
        subpass: Subpass,
        resumes: bool,
        suspends: bool,
    },
    NextSubpass(Subpass),
    EndPass,
    /// Any other action or synchronisation command.
    Work,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outside(Suspension),
    Inside { subpass: Subpass, suspends: bool },
}

#[derive(Clone, Copy, PartialEq)]
enum Last {
    Nothing,
    Stamp,
    Work,
}

pub struct Recorder {
    instrumented: bool,
    place: Place,
    last: Last,
    /// An edge is waiting for the first place at which a timestamp is legal.
    owes_stamp: bool,
    /// The buffer may run twice where no reset is allowed between, so it writes no timestamp.
    muted: bool,
    usage: Usage,
    starts: Suspension,
    notes: Notes,
    slots: Slots,
    target: Target,
    /// From the buffer's own pool, so it is reset and freed at the right times by the program.
    resetter: Option<vk::CommandBuffer>,
}

impl Recorder {
    pub fn new(target: Target) -> Self {
        Self {
            instrumented: false,
            place: Place::Outside(Suspension::No),
            last: Last::Nothing,
            owes_stamp: false,
            muted: false,
            usage: Usage::empty(),
            starts: Suspension::Maybe,
            notes: Notes::default(),
            slots: Slots::default(),
            target,
            resetter: None,
        }
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    #[inline]
    pub fn is_instrumented(&self) -> bool {
        self.instrumented
    }

    /// Follows `vkBeginCommandBuffer`. A secondary that continues a render pass has a `subpass`.
    ///
    /// # Safety
    /// As for every method that follows a call: the caller is inside that call's hook.
    pub unsafe fn begin(
        &mut self,
        gpu: &Gpu,
        usage: Usage,
        subpass: Option<Subpass>,
        instrumented: bool,
    ) {
        let Ok((_, path)) = self.target.family.timing else { return };
        let may_suspend = gpu.capabilities.dynamic_rendering
            && self.target.family.flags.contains(vk::QueueFlags::GRAPHICS);
        let outside = Place::Outside(if may_suspend { Suspension::Maybe } else { Suspension::No });
        let simultaneous = usage.contains(Usage::SIMULTANEOUS_USE);
        *self = Self {
            instrumented,
            usage,
            place: subpass.map_or(outside, |subpass| Place::Inside { subpass, suspends: false }),
            muted: simultaneous && (subpass.is_some() || path == ResultPath::Host),
            resetter: self.resetter,
            ..Self::new(self.target)
        };
        // SAFETY: passed on to the caller.
        unsafe { self.mark_secondary_boundary(gpu) };
    }

    /// # Safety
    /// See [`Self::begin`].
    #[inline(always)]
    pub unsafe fn before(&mut self, gpu: &Gpu, command: &Command) {
        // SAFETY: passed on to the caller.
        unsafe {
            match command {
                Command::OpenLabel(name) | Command::InsertLabel(name) => {
                    self.mark(gpu);
                    self.notes.open_label(name);
                    if matches!(command, Command::InsertLabel(_)) {
                        self.notes.events.push(Event::CloseLabel);
                    }
                }
                Command::CloseLabel => {
                    self.mark(gpu);
                    self.notes.events.push(Event::CloseLabel);
                }
                Command::BeginPass { resumes: true, .. } => self.resume(),
                Command::BeginPass { name, .. } => {
                    self.act(gpu);
                    self.mark(gpu);
                    self.notes.open_pass(name.clone());
                    self.work();
                }
                Command::NextSubpass(_) | Command::EndPass => self.work(),
                Command::Work => {
                    self.act(gpu);
                    self.work();
                }
            }
        }
    }

    /// # Safety
    /// See [`Self::begin`].
    #[inline(always)]
    pub unsafe fn after(&mut self, gpu: &Gpu, command: &Command) {
        match (command, self.place) {
            (&Command::BeginPass { subpass, resumes, suspends, .. }, _) => {
                self.place = Place::Inside { subpass, suspends };
                if resumes {
                    // For labels that began or ended while the pass was suspended, here or in an
                    // earlier buffer.
                    // SAFETY: passed on to the caller.
                    unsafe { self.stamp(gpu) };
                }
            }
            (&Command::NextSubpass(subpass), _) => {
                self.place = Place::Inside { subpass, suspends: false }
            }
            (Command::EndPass, Place::Inside { suspends: true, .. }) => {
                self.place = Place::Outside(Suspension::Yes)
            }
            (Command::EndPass, _) => {
                self.place = Place::Outside(Suspension::No);
                // SAFETY: passed on to the caller.
                unsafe { self.mark(gpu) };
                self.notes.events.push(Event::ClosePass);
            }
            _ => {}
        }
    }

    /// Comes before a secondary is executed. If it [needs a call of its own](Self::runs_alone),
    /// [`Self::after_execute`] must follow before the next.
    ///
    /// # Safety
    /// See [`Self::begin`].
    pub unsafe fn before_execute(&mut self, gpu: &Gpu, secondary: Option<&Arc<Recording>>) {
        let Some(secondary) = secondary else {
            if self.instrumented {
                self.notes.events.push(Event::Lost(Problem::NotInstrumented));
                self.last = Last::Work;
                if matches!(self.place, Place::Outside(_)) && gpu.capabilities.dynamic_rendering {
                    self.place = Place::Outside(Suspension::Maybe);
                }
            }
            return;
        };
        // SAFETY: passed on to the caller. A repeatable buffer begins outside any render pass.
        unsafe {
            match secondary.starts {
                Suspension::No if self.instrumented => self.act(gpu),
                Suspension::Yes => self.resume(),
                _ => {}
            }
            if secondary.repeatable {
                secondary
                    .slots
                    .resets
                    .iter()
                    .for_each(|&run| gpu.append(self.target.buffer, Op::Reset(run)));
            } else if secondary.has_queries() {
                self.prepare_resetter(gpu);
                self.slots.resets.extend(&secondary.slots.resets);
            }
        }
        self.slots.secondaries.push(secondary.clone());
        if !self.instrumented {
            return;
        }
        self.note_unseen_draws();
        self.last = Last::Nothing;
        if matches!(self.place, Place::Outside(_)) && secondary.starts != Suspension::Maybe {
            self.place = Place::Outside(secondary.ends);
        }
        if !secondary.repeatable {
            self.note_execution(secondary, Some(&secondary.slots.sources));
        }
    }

    /// Whether our commands must come directly before and after this secondary.
    pub fn runs_alone(secondary: Option<&Arc<Recording>>) -> bool {
        secondary.is_some_and(|secondary| secondary.repeatable)
    }

    /// Saves a repeatable secondary's timestamps before it can overwrite them.
    ///
    /// # Safety
    /// See [`Self::begin`].
    pub unsafe fn after_execute(&mut self, gpu: &Gpu, secondary: &Recording) {
        if !self.instrumented {
            return;
        }
        let mut ops = vec![Op::TransferBarrier];
        let saved: Option<Vec<_>> = (secondary.ends == Suspension::No && !self.muted)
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
            // SAFETY: passed on to the caller. The secondary ended outside any render pass.
            Some(_) => ops.into_iter().for_each(|op| unsafe { gpu.append(self.target.buffer, op) }),
            None => self.notes.problems.add(Problem::SimultaneousUse),
        }
        self.note_execution(secondary, sources.as_deref());
    }

    /// Comes before `vkEndCommandBuffer`.
    ///
    /// # Safety
    /// See [`Self::begin`].
    pub unsafe fn end(&mut self, gpu: &Gpu) -> Option<Arc<Recording>> {
        if self.instrumented {
            self.note_unseen_draws();
            // SAFETY: passed on to the caller.
            unsafe { self.mark_secondary_boundary(gpu) };
        } else if self.slots.secondaries.is_empty() {
            return None;
        } else {
            self.notes.events.push(Event::Lost(Problem::NotInstrumented));
        }
        let ends = match self.place {
            Place::Outside(suspension) if self.instrumented => suspension,
            _ => Suspension::Maybe,
        };
        self.instrumented = false;
        let slots = std::mem::take(&mut self.slots);
        let resets = slots.resets.iter().copied().map(Op::Reset);
        // SAFETY: the program lends us the pool while it records. It has reset the resetter with
        // the pool, or else the pool lets a buffer be reset by beginning it.
        let resetter = self.resetter.filter(|&resetter| unsafe {
            !slots.resets.is_empty()
                && gpu.record(resetter, self.usage & Usage::SIMULTANEOUS_USE, resets).is_ok()
        });
        Some(Arc::new(Recording {
            notes: Arc::new(std::mem::take(&mut self.notes)),
            repeatable: self.usage.contains(Usage::SIMULTANEOUS_USE)
                && !self.muted
                && !slots.sources.is_empty(),
            slots,
            resetter,
            starts: self.starts,
            ends,
            latest: Default::default(),
        }))
    }

    /// Comes with `vkFreeCommandBuffers`.
    ///
    /// # Safety
    /// See [`Self::begin`].
    pub unsafe fn free(&mut self, gpu: &Gpu) {
        if let Some(resetter) = self.resetter.take() {
            // SAFETY: the resetter has run whenever the buffer has, and the pool is lent to us.
            unsafe { (gpu.vk.free_command_buffers)(gpu.device, self.target.pool, 1, &resetter) }
        }
    }

    /// An action is about to be recorded, which shows that no pass is suspended.
    #[inline]
    unsafe fn act(&mut self, gpu: &Gpu) {
        if let Place::Outside(suspension) = &mut self.place {
            *suspension = Suspension::No;
            if self.starts == Suspension::Maybe {
                self.starts = Suspension::No;
            }
        }
        if self.owes_stamp {
            // SAFETY: the callers are inside a hook.
            unsafe { self.stamp(gpu) };
        }
    }

    fn resume(&mut self) {
        if self.starts == Suspension::Maybe {
            self.starts = Suspension::Yes;
            self.muted |= self.usage.contains(Usage::SIMULTANEOUS_USE);
        }
    }

    #[inline]
    fn work(&mut self) {
        if self.last != Last::Work {
            self.last = Last::Work;
            self.notes.events.push(Event::Work);
        }
        self.owes_stamp = false;
    }

    /// Draws are not hooked, so any number may lie between two commands in a render pass.
    #[inline]
    fn note_unseen_draws(&mut self) {
        if matches!(self.place, Place::Inside { subpass, .. } if !subpass.secondaries_only) {
            self.work();
        }
    }

    /// Labels around `vkCmdExecuteCommands` in a subpass can only take their times from the
    /// secondaries. Reusable ones don't pay for that, as they would pay for ever.
    unsafe fn mark_secondary_boundary(&mut self, gpu: &Gpu) {
        if self.instrumented
            && matches!(self.place, Place::Inside { .. })
            && self.usage.contains(Usage::ONE_TIME_SUBMIT)
        {
            // SAFETY: the callers are inside a hook.
            unsafe { self.stamp(gpu) };
        }
    }

    /// Gives an edge its timestamp. Edges with nothing between them share one.
    #[inline]
    unsafe fn mark(&mut self, gpu: &Gpu) {
        self.note_unseen_draws();
        if self.last != Last::Stamp {
            // SAFETY: the callers are inside a hook.
            unsafe { self.stamp(gpu) };
        }
    }

    unsafe fn stamp(&mut self, gpu: &Gpu) {
        let views = match self.place {
            _ if self.muted => Err(Problem::SimultaneousUse),
            Place::Outside(Suspension::No) => Ok(None),
            Place::Outside(Suspension::Maybe) => {
                self.owes_stamp = true;
                return;
            }
            Place::Outside(Suspension::Yes) => Err(Problem::Suspended),
            Place::Inside { subpass, .. } if subpass.secondaries_only => {
                Err(Problem::SecondaryContents)
            }
            Place::Inside { subpass, .. } => Ok(Some(subpass.views)),
        };
        let value = self.notes.value_count;
        // SAFETY: the callers are inside a hook, and the place allows a timestamp.
        match views.and_then(|views| unsafe { self.write(gpu, views) }) {
            Ok(()) => {
                self.notes.events.push(Event::Stamp(value));
                self.last = Last::Stamp;
                self.owes_stamp = false;
            }
            Err(problem) => self.notes.problems.add(problem),
        }
    }

    /// `views` is `None` outside a render pass.
    #[inline]
    unsafe fn write(&mut self, gpu: &Gpu, views: Option<u32>) -> Result<(), Problem> {
        // A barrier is not legal in a pass. A second timestamp flushes the first just as well.
        let repeats = if views.is_some() && gpu.capabilities.late_timestamps { 2 } else { 1 };
        let count = views.unwrap_or(1);
        for _ in 0..repeats {
            // SAFETY: the callers are inside a hook, at a place that allows a timestamp.
            unsafe {
                let run = self
                    .prepare_resetter(gpu)
                    .then(|| self.slots.queries.take(gpu, &gpu.queries, count, count))
                    .flatten()
                    .ok_or(Problem::OutOfResources)?;
                match views {
                    None => gpu.append(self.target.buffer, Op::Stamp(run)),
                    Some(_) => gpu.write_timestamp(self.target.buffer, run),
                }
                self.slots.add(run);
            }
            self.notes.value_count += count;
        }
        Ok(())
    }

    /// Whether this buffer's queries can be reset, which must be known before one is written.
    #[inline]
    unsafe fn prepare_resetter(&mut self, gpu: &Gpu) -> bool {
        if self.resetter.is_some()
            || self.target.is_secondary
            || matches!(self.target.family.timing, Ok((_, ResultPath::Host)))
        {
            return true;
        }
        // SAFETY: the program lends us the pool while it records.
        self.resetter = unsafe { gpu.allocate_command_buffer(self.target.pool) }.ok();
        self.resetter.is_some()
    }

    fn note_execution(&mut self, secondary: &Recording, sources: Option<&[Source]>) {
        let first_value = sources.map(|_| self.notes.value_count);
        if let Some(sources) = sources {
            self.slots.sources.extend(sources);
            self.notes.value_count += secondary.notes.value_count;
        }
        self.notes.execute(Secondary { notes: secondary.notes.clone(), first_value });
    }
}
