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
use crate::model::{PipelineResult, Stage};
use crate::track::{BindPoint, CommandLog, Event, Problem, Role, Signature};
use crate::vk::{self, CommandBufferUsageFlags as Usage};

use command::Stages;
pub use command::{BeginInfo, Command, DriverCommandBuffer, NameSource, Subpass};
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
    name_source: Option<u32>,
}

#[repr(C)]
pub struct Recorder {
    /// `Submit` if the buffer is not instrumented. First, as every hook reads it.
    detail: Detail,
    place: Place,
    last: Last,
    /// An edge is waiting for the first place at which a timestamp is legal.
    timestamp_pending: bool,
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
    name_sources: Vec<NameSource>,
    log: CommandLog,
    slots: Slots,
    target: DriverCommandBuffer,
    /// From the buffer's own pool, so it is reset and freed at the right times by the program.
    resetter: Option<vk::CommandBuffer>,
}

impl Recorder {
    pub fn new(target: DriverCommandBuffer) -> Self {
        Self {
            detail: Detail::Submit,
            place: Place::Outside(Suspension::No),
            last: Last::Nothing,
            timestamp_pending: false,
            muted: false,
            has_overflowed: false,
            usage: Usage::empty(),
            path: ResultPath::Commands,
            starts: Suspension::Maybe,
            counting: None,
            run: None,
            bound: Default::default(),
            stages: None,
            name_sources: Vec::new(),
            log: CommandLog::default(),
            slots: Slots::default(),
            target,
            resetter: None,
        }
    }

    pub fn target(&self) -> &DriverCommandBuffer {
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
    pub unsafe fn begin(&mut self, gpu: &Gpu, how: BeginInfo, earlier: Option<Arc<Recording>>) {
        let BeginInfo { usage, subpass, inherits_statistics, detail, counter_pass, frame, is_near } =
            how;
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
            timestamp_pending: may_suspend && !self.target.is_secondary,
            place: subpass.map_or(outside, |subpass| Place::Inside { subpass, suspends: false }),
            muted: simultaneous && (subpass.is_some() || !has_commands),
            log: earlier
                .filter(|_| detail != Detail::Submit)
                .map(Recording::into_blank_notes)
                .unwrap_or_default(),
            resetter: self.resetter,
            ..Self::new(self.target)
        };
        self.timestamp_pending |= self.times_submission();
        self.log.frame = frame;
        if is_near && self.is_instrumented() {
            self.log.times.thread = Some(cpu::thread());
            self.log.times.ticks.start = cpu::ticks();
        }
        // SAFETY: we are inside the hook.
        unsafe {
            if !self.target.is_secondary {
                gpu.bind_placeholders(self.target.buffer, self.target.family.flags);
            }
            if self.is_instrumented() {
                match counter_pass.and_then(|counter_pass| counter_pass.start(&self.target, usage))
                {
                    Ok(counters) => {
                        self.counting = Some(Counting::new(counters, inherits_statistics))
                    }
                    Err(problem) => self.log.columns = Err(problem),
                }
            }
            self.mark_secondary_boundary(gpu);
            self.count_unseen_draws(gpu);
        }
    }

    #[inline(always)]
    pub unsafe fn before(&mut self, gpu: &Gpu, command: &mut Command) {
        if self.log.is_full() {
            self.has_overflowed = true;
            self.log.discard_contents();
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
                Command::BeginPass { name_source: None, .. } => self.resume(),
                Command::BeginPass { name_source: Some(name_source), subpass, suspends } => {
                    self.end_run(gpu);
                    self.on_action(gpu);
                    self.mark(gpu);
                    self.log.events.push(Event::OpenPass(self.name_sources.len() as u32));
                    self.name_sources.push(std::mem::replace(
                        name_source,
                        NameSource::Pipeline(BindPoint::Graphics, 0, None),
                    ));
                    self.on_subpass_boundary(gpu, Some(*subpass), *suspends);
                    self.work();
                }
                Command::NextSubpass(subpass) => {
                    self.on_subpass_boundary(gpu, Some(*subpass), false);
                    self.work();
                }
                Command::EndPass => {
                    self.on_subpass_boundary(
                        gpu,
                        None,
                        matches!(self.place, Place::Inside { suspends: true, .. }),
                    );
                    self.work();
                }
                Command::Query { begins: true, is_statistics: true } => {
                    self.yield_to_app_query(gpu, true)
                }
                Command::Query { .. } => {}
                Command::Bind(handles) => {
                    for (bound, handle) in self.bound.iter_mut().zip(*handles) {
                        if let Some(handle) = handle.filter(|&handle| handle != bound.handle) {
                            *bound = Bound { handle, name_source: None };
                        }
                    }
                }
                Command::Action(signature, arguments) => self.action(gpu, signature, arguments),
                Command::Barrier => {
                    self.on_action(gpu);
                    if self.last == Last::OpenLabel {
                        self.last = Last::BarrierInLabel;
                    }
                }
                Command::Work => {
                    self.on_action(gpu);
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
                (Command::BeginPass { name_source, subpass, suspends }, _) => {
                    self.place = Place::Inside { subpass: *subpass, suspends: *suspends };
                    if name_source.is_none() {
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
                    self.log.events.push(Event::ClosePass);
                }
                (Command::Action(..), _) if self.detail == Detail::Draw => {
                    self.stamp(gpu);
                    self.close_segment(gpu);
                }
                (Command::Query { begins: false, is_statistics: true }, _) => {
                    self.yield_to_app_query(gpu, false)
                }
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
                self.bound[BindPoint::Graphics as usize].name_source = None;
            }
        }
    }

    /// Comes before `vkEndCommandBuffer`.
    pub unsafe fn end(
        &mut self,
        gpu: &Gpu,
        name: impl FnOnce(&[NameSource]) -> (Vec<Arc<str>>, Vec<Option<PipelineResult>>),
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
            self.log.events.push(Event::Lost(Problem::NotInstrumented));
        }
        let ends = match self.place {
            Place::Outside(suspension) if self.is_instrumented() => suspension,
            _ => Suspension::Maybe,
        };
        self.detail = Detail::Submit;
        if self.has_overflowed {
            self.log.discard_contents();
        } else if !self.name_sources.is_empty() {
            (self.log.names, self.log.kept) = name(&std::mem::take(&mut self.name_sources));
        }
        self.log.times.ticks.end = cpu::ticks();
        let bounds = self.slots.bounds(&self.log);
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
            log: Arc::new(std::mem::take(&mut self.log)),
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
        self.log.open_label(name);
        if self.log.times.thread.is_some() {
            self.log.times.open_label(cpu::ticks(), cpu::group());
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
        self.log.events.push(Event::CloseLabel);
        if self.log.times.thread.is_some() {
            self.log.times.close_label(cpu::ticks());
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
            self.on_action(gpu);
            if self.run != run.map(|run| run.1) {
                self.end_run(gpu);
                if let Some((point, handle)) = run {
                    self.mark(gpu);
                    let name_source = self.name_source(point);
                    self.log.events.push(Event::OpenRun(name_source));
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
        let pipeline = point.map(|point| self.name_source(point));
        self.log.action(signature, pipeline, arguments);
        (self.last, self.timestamp_pending) = (Last::Work, false);
    }

    fn note_drawing(&mut self) {
        let event = Event::DrawWith(self.name_source(BindPoint::Graphics));
        if self.log.events.last() != Some(&event) {
            self.log.events.push(event);
        }
    }

    #[inline]
    unsafe fn end_run(&mut self, gpu: &Gpu) {
        if self.run.take().is_some() {
            // SAFETY: we are inside the hook.
            unsafe { self.mark(gpu) };
            self.log.events.push(Event::ClosePass);
        }
    }

    #[inline]
    fn name_source(&mut self, point: BindPoint) -> u32 {
        let bound = &mut self.bound[point as usize];
        *bound.name_source.get_or_insert_with(|| {
            let stages = if point == BindPoint::Graphics { self.stages.clone() } else { None };
            self.name_sources.push(NameSource::Pipeline(point, bound.handle, stages));
            self.name_sources.len() as u32 - 1
        })
    }
}
