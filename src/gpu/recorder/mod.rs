//! Follows a command buffer as it is recorded, and takes notes of what it holds.
//!
//! Each `unsafe` method follows a call of the program's, and may be called only inside its hook.

mod command;
mod secondaries;
mod segments;
mod stamps;

use std::sync::Arc;

use super::ops::Op;
use super::recording::{Slots, Suspension};
use super::{Gpu, Recording, ResultPath};
use crate::config::Detail;
use crate::cpu;
use crate::model::{Keeping, Stage};
use crate::track::{BindPoint, Event, Notes, Problem, Role, Signature};
use crate::vk::{self, CommandBufferUsageFlags as Usage};

use command::Stages;
pub use command::{Beginning, Command, Subject, Subpass, Target};
use segments::Counting;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outside(Suspension),
    Inside { subpass: Subpass, suspends: bool },
}

/// The latest thing that bears on whether an edge can share a timestamp.
#[derive(Clone, Copy, PartialEq)]
enum Last {
    Nothing,
    Stamp,
    /// A label has opened at the latest timestamp.
    OpenLabel,
    /// And holds only barriers so far.
    BarrierInLabel,
    Work,
}

#[derive(Clone, Copy, Default)]
struct Bound {
    handle: u64,
    /// Its place among the subjects, once it is used.
    subject: Option<u32>,
}

#[repr(C)]
pub struct Recorder {
    /// `Submit` if the buffer is not instrumented. First, as every hook reads it.
    detail: Detail,
    place: Place,
    last: Last,
    /// An edge is waiting for the first place at which a timestamp is legal.
    owes_stamp: bool,
    /// The buffer may run twice where no reset is allowed between, so it writes no timestamp.
    muted: bool,
    /// The notes have outgrown their limit, so none will be kept.
    has_overflowed: bool,
    usage: Usage,
    path: ResultPath,
    starts: Suspension,
    counting: Option<Box<Counting>>,
    /// The pipeline of the run of dispatches that is open.
    run: Option<u64>,
    bound: [Bound; BindPoint::COUNT],
    stages: Option<Box<Stages>>,
    subjects: Vec<Subject>,
    notes: Notes,
    slots: Slots,
    target: Target,
    /// From the buffer's own pool, so it is reset and freed at the right times by the program.
    resetter: Option<vk::CommandBuffer>,
}

impl Recorder {
    pub fn new(target: Target) -> Self {
        Self {
            detail: Detail::Submit,
            place: Place::Outside(Suspension::No),
            last: Last::Nothing,
            owes_stamp: false,
            muted: false,
            has_overflowed: false,
            usage: Usage::empty(),
            path: ResultPath::Commands,
            starts: Suspension::Maybe,
            counting: None,
            run: None,
            bound: Default::default(),
            stages: None,
            subjects: Vec::new(),
            notes: Notes::default(),
            slots: Slots::default(),
            target,
            resetter: None,
        }
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Whether a query may still begin in the buffer.
    pub fn is_counting(&self) -> bool {
        self.counting.as_ref().is_some_and(|counting| counting.stopped.is_none())
    }

    #[inline(always)]
    pub fn is_instrumented(&self) -> bool {
        self.detail != Detail::Submit
    }

    /// `earlier` is what the buffer held before, whose memory it can use again.
    pub unsafe fn begin(&mut self, gpu: &Gpu, how: Beginning, earlier: Option<Arc<Recording>>) {
        let Beginning { usage, subpass, inherits_statistics, detail, meter, frame, is_near } = how;
        let Ok((_, path)) = self.target.family.timing else { return };
        let may_suspend = gpu.capabilities.dynamic_rendering
            && self.target.family.flags.contains(vk::QueueFlags::GRAPHICS);
        let outside = Place::Outside(if may_suspend { Suspension::Maybe } else { Suspension::No });
        let simultaneous = usage.contains(Usage::SIMULTANEOUS_USE);
        let has_commands = self.target.family.has_query_commands();
        *self = Self {
            detail,
            usage,
            path: if simultaneous && has_commands { ResultPath::Commands } else { path },
            // The buffer before may hold only labels, which can't tell whether they may write one.
            owes_stamp: may_suspend && !self.target.is_secondary,
            place: subpass.map_or(outside, |subpass| Place::Inside { subpass, suspends: false }),
            muted: simultaneous && (subpass.is_some() || !has_commands),
            notes: earlier
                .filter(|_| detail != Detail::Submit)
                .map(Recording::into_blank_notes)
                .unwrap_or_default(),
            resetter: self.resetter,
            ..Self::new(self.target)
        };
        self.owes_stamp |= self.times_submission();
        self.notes.frame = frame;
        if is_near && self.is_instrumented() {
            self.notes.recorded.thread = Some(cpu::thread());
            self.notes.recorded.ticks.start = cpu::ticks();
        }
        // SAFETY: we are inside the hook.
        unsafe {
            if !self.target.is_secondary {
                gpu.bind_placeholders(self.target.buffer, self.target.family.flags);
            }
            if self.is_instrumented() {
                match meter.and_then(|meter| meter.start(&self.target, usage)) {
                    Ok(tally) => self.counting = Some(Counting::new(tally, inherits_statistics)),
                    Err(problem) => self.notes.columns = Err(problem),
                }
            }
            self.mark_secondary_boundary(gpu);
            self.count_unseen_draws(gpu);
        }
    }

    #[inline(always)]
    pub unsafe fn before(&mut self, gpu: &Gpu, command: &mut Command) {
        if self.notes.is_full() {
            self.has_overflowed = true;
            self.notes.discard_contents();
        }
        // SAFETY: we are inside the hook.
        unsafe {
            match command {
                Command::OpenLabel(name) => self.open_label(gpu, name),
                Command::CloseLabel => self.close_label(gpu),
                Command::InsertLabel(name) => {
                    self.open_label(gpu, name);
                    self.note_close();
                }
                Command::BeginPass { subject: None, .. } => self.resume(),
                Command::BeginPass { subject: Some(subject), subpass, suspends } => {
                    self.end_run(gpu);
                    self.act(gpu);
                    self.mark(gpu);
                    self.notes.events.push(Event::OpenPass(self.subjects.len() as u32));
                    self.subjects.push(std::mem::replace(
                        subject,
                        Subject::Program(BindPoint::Graphics, 0, None),
                    ));
                    self.cross(gpu, Some(*subpass), *suspends);
                    self.work();
                }
                Command::NextSubpass(subpass) => {
                    self.cross(gpu, Some(*subpass), false);
                    self.work();
                }
                Command::EndPass => {
                    self.cross(
                        gpu,
                        None,
                        matches!(self.place, Place::Inside { suspends: true, .. }),
                    );
                    self.work();
                }
                Command::Query { begins: true, is_statistics: true } => self.cede(gpu, true),
                Command::Query { .. } => {}
                Command::Bind(handles) => {
                    for (bound, handle) in self.bound.iter_mut().zip(*handles) {
                        if let Some(handle) = handle.filter(|&handle| handle != bound.handle) {
                            *bound = Bound { handle, subject: None };
                        }
                    }
                }
                Command::Action(signature, arguments) => self.action(gpu, signature, arguments),
                Command::Barrier => {
                    self.act(gpu);
                    if self.last == Last::OpenLabel {
                        self.last = Last::BarrierInLabel;
                    }
                }
                Command::Work => {
                    self.act(gpu);
                    self.count(gpu);
                    self.work();
                }
            }
        }
    }

    #[inline(always)]
    pub unsafe fn after(&mut self, gpu: &Gpu, command: &Command) {
        // SAFETY: we are inside the hook.
        unsafe {
            match (command, self.place) {
                (Command::BeginPass { subject, subpass, suspends }, _) => {
                    self.place = Place::Inside { subpass: *subpass, suspends: *suspends };
                    if subject.is_none() {
                        // For labels that began or ended while the pass was suspended, here or in
                        // an earlier buffer.
                        self.stamp(gpu);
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
                    self.stamp(gpu);
                    self.close_segment(gpu);
                    self.notes.events.push(Event::ClosePass);
                }
                (Command::Action(..), _) if self.detail == Detail::Draw => {
                    self.stamp(gpu);
                    self.close_segment(gpu);
                }
                (Command::Query { begins: false, is_statistics: true }, _) => self.cede(gpu, false),
                _ => {}
            }
            self.count_unseen_draws(gpu);
        }
    }

    /// Follows shader objects stage by stage. Stages beyond the end of `shaders` are unbound.
    pub fn bind_stages(&mut self, stages: &[vk::ShaderStageFlags], shaders: &[u64]) {
        let bound = self.stages.get_or_insert_default();
        for (index, bits) in stages.iter().enumerate() {
            let stage = Stage::all_in(bits.as_raw()).next();
            if let Some(slot) = stage.and_then(|stage| bound.get_mut(stage as usize)) {
                *slot = shaders.get(index).copied().unwrap_or(0);
                self.bound[BindPoint::Graphics as usize].subject = None;
            }
        }
    }

    /// Comes before `vkEndCommandBuffer`.
    pub unsafe fn end(
        &mut self,
        gpu: &Gpu,
        name: impl FnOnce(&[Subject]) -> (Vec<Arc<str>>, Vec<Option<Keeping>>),
    ) -> Option<Arc<Recording>> {
        if self.is_instrumented() {
            self.note_unseen_draws();
            // SAFETY: we are inside the hook.
            unsafe {
                self.end_run(gpu);
                self.mark_secondary_boundary(gpu);
                if self.times_submission() && self.place == Place::Outside(Suspension::No) {
                    self.mark(gpu);
                }
                self.close_segment(gpu);
            }
        } else if self.slots.secondaries.is_empty() {
            return None;
        } else {
            self.notes.events.push(Event::Lost(Problem::NotInstrumented));
        }
        let ends = match self.place {
            Place::Outside(suspension) if self.is_instrumented() => suspension,
            _ => Suspension::Maybe,
        };
        self.detail = Detail::Submit;
        if self.has_overflowed {
            self.notes.discard_contents();
        } else if !self.subjects.is_empty() {
            (self.notes.names, self.notes.kept) = name(&std::mem::take(&mut self.subjects));
        }
        self.notes.recorded.ticks.end = cpu::ticks();
        let bounds = self.slots.bounds(&self.notes);
        // SAFETY: we are inside the hook.
        unsafe { self.end_counting() };
        let slots = std::mem::take(&mut self.slots);
        let (usage, resets) =
            (self.usage & Usage::SIMULTANEOUS_USE, slots.resets.iter().copied().map(Op::Reset));
        // SAFETY: the program lends us the pool while it records. It has reset the resetter with
        // the pool, or else the pool lets a buffer be reset by beginning it.
        let record = |&resetter: &_| unsafe { gpu.record(resetter, usage, resets) }.is_ok();
        let resetter = self
            .resetter
            .filter(|_| self.path == ResultPath::Commands && !slots.resets.is_empty())
            .filter(record);
        Some(Arc::new(Recording {
            bounds: bounds.map(|bound| bound.filter(|_| self.path == ResultPath::Host)),
            path: self.path,
            runs_once: self.usage & (Usage::ONE_TIME_SUBMIT | Usage::SIMULTANEOUS_USE)
                == Usage::ONE_TIME_SUBMIT,
            notes: Arc::new(std::mem::take(&mut self.notes)),
            repeatable: !usage.is_empty() && !self.muted && !slots.sources.is_empty(),
            slots,
            resetter,
            starts: self.starts,
            ends,
            latest: Default::default(),
        }))
    }

    /// Comes with `vkFreeCommandBuffers`.
    pub unsafe fn free(&mut self, gpu: &Gpu) {
        if let Some(resetter) = self.resetter.take() {
            // SAFETY: the resetter has run whenever the buffer has, and the pool is lent to us.
            unsafe { (gpu.vk.free_command_buffers)(gpu.device, self.target.pool, 1, &resetter) }
        }
    }

    /// Whether it starts and ends with timestamps that its submission can use for its own. A buffer
    /// of ours to write those would cost more: microseconds of the submit call, on NVIDIA.
    fn times_submission(&self) -> bool {
        self.is_instrumented()
            && self.path == ResultPath::Host
            && !self.target.is_secondary
            && self.usage.contains(Usage::ONE_TIME_SUBMIT)
    }

    #[inline]
    unsafe fn open_label(&mut self, gpu: &Gpu, name: &[u8]) {
        // SAFETY: we are inside the hook.
        unsafe {
            self.end_run(gpu);
            self.mark(gpu);
        }
        self.notes.open_label(name);
        if self.notes.recorded.thread.is_some() {
            self.notes.recorded.open_label(cpu::ticks(), cpu::group());
        }
        if self.last == Last::Stamp {
            self.last = Last::OpenLabel;
        }
    }

    #[inline]
    unsafe fn close_label(&mut self, gpu: &Gpu) {
        // A label around nothing but barriers is there to show what they cost.
        if self.last == Last::BarrierInLabel {
            self.work();
        }
        // SAFETY: we are inside the hook.
        unsafe {
            self.end_run(gpu);
            self.mark(gpu);
        }
        self.note_close();
    }

    #[inline]
    fn note_close(&mut self) {
        self.notes.events.push(Event::CloseLabel);
        if self.notes.recorded.thread.is_some() {
            self.notes.recorded.close_label(cpu::ticks());
        }
    }

    #[inline(always)]
    unsafe fn action(&mut self, gpu: &Gpu, signature: &'static Signature, arguments: &[i64]) {
        let point = signature.role.bind_point();
        let joins_runs =
            matches!((signature.role, self.place), (Role::Compute | Role::Rays, Place::Outside(_)));
        let run =
            point.filter(|_| joins_runs).map(|point| (point, self.bound[point as usize].handle));
        // SAFETY: we are inside the hook.
        unsafe {
            self.act(gpu);
            if self.run != run.map(|run| run.1) {
                self.end_run(gpu);
                if let Some((point, handle)) = run {
                    self.mark(gpu);
                    let subject = self.subject(point);
                    self.notes.events.push(Event::OpenRun(subject));
                    self.run = Some(handle);
                }
            }
            if self.detail == Detail::Draw {
                self.mark(gpu);
            }
            if signature.role == Role::Mesh {
                self.skip_mesh_draw(gpu);
            }
            self.count(gpu);
        }
        if self.detail != Detail::Draw {
            self.work();
            // A dispatch's pipeline is that of its run.
            if matches!(signature.role, Role::Draw | Role::Mesh) {
                self.note_drawing();
            }
            return;
        }
        let pipeline = point.map(|point| self.subject(point));
        self.notes.action(signature, pipeline, arguments);
        (self.last, self.owes_stamp) = (Last::Work, false);
    }

    fn note_drawing(&mut self) {
        let event = Event::DrawWith(self.subject(BindPoint::Graphics));
        if self.notes.events.last() != Some(&event) {
            self.notes.events.push(event);
        }
    }

    #[inline]
    unsafe fn end_run(&mut self, gpu: &Gpu) {
        if self.run.take().is_some() {
            // SAFETY: we are inside the hook.
            unsafe { self.mark(gpu) };
            self.notes.events.push(Event::ClosePass);
        }
    }

    #[inline]
    fn subject(&mut self, point: BindPoint) -> u32 {
        let bound = &mut self.bound[point as usize];
        *bound.subject.get_or_insert_with(|| {
            let stages = if point == BindPoint::Graphics { self.stages.clone() } else { None };
            self.subjects.push(Subject::Program(point, bound.handle, stages));
            self.subjects.len() as u32 - 1
        })
    }
}
