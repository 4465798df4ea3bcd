//! A capture in the making, on the worker.

use std::collections::BTreeSet;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::task::Poll;

use super::files::{Reservation, Spool};
use super::hub::Promise;
use super::note::{Opening, Submission, ToolFile};
use super::schedule::{CaptureId, Ending, Extent};
use super::{Context, DEVICE_GONE, DEVICE_LOST, PROGRAM_ENDED, TOLD_TO_STOP};
use crate::config::Detail;
use crate::gpu::Measured;
use crate::log::log;
use crate::model::{
    self, Frame, Head, Sample, SampleKind, ToolOutcome, ToolReport, Trigger, TriggerKind,
};
use crate::probe::{Hold, Sampler};
use crate::track::{Problems, Timeline, Values};

const MOST_SAMPLES_IN_A_FRAME: usize = 1_000_000;
const TOO_MANY_SAMPLES: &str =
    "the capture ended early, because a frame had more than 1,000,000 samples";
const NO_ROOM: &str = "the capture ended early, because it could not be written";
const ONE_TOOL_ONLY: &str = "part of a frame goes to one tool only, the first that needs no present; ask for a whole frame instead";

const PASSES_LEFT: &str = "some counters are absent, because each of their passes needs a frame of its own, with its buffers recorded anew; ask for a longer range of frames, or fewer counters";

enum ToolState {
    Capturing,
    Writing(ToolFile),
    Written { frame: u64, extension: &'static str, path: PathBuf },
    Failed(String),
}

pub struct Draft<'a> {
    context: &'a Context,
    opening: Opening,
    promise: Promise,
    /// Finished frames go to disk at once, so a long range takes no more memory than a short one.
    spool: io::Result<Spool>,
    frame: Frame,
    frame_has_work: bool,
    /// From the begin of the frame's first GPU work to the end of its last.
    gpu_time_ns: Option<Range<u64>>,
    /// If the frame is to have counters, with what keeps the sampler running.
    counting: Option<Option<Hold>>,
    /// The counters that any sample has had.
    measured: BTreeSet<Arc<str>>,
    timelines: Vec<Timeline>,
    tools: Vec<(&'static str, ToolState)>,
    problems: Problems,
    warnings: Vec<&'static str>,
    is_full: bool,
    ending: Option<Ending>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(context: &'a Context, opening: Opening, promise: Promise) -> Self {
        Self {
            context,
            spool: Spool::new(&context.folder),
            frame: Frame { index: opening.frame, ..Frame::default() },
            opening,
            promise,
            frame_has_work: false,
            gpu_time_ns: None,
            counting: None,
            measured: BTreeSet::new(),
            timelines: context.queues.iter().map(|_| Timeline::new(context.is_dxvk)).collect(),
            tools: Vec::new(),
            problems: Problems::default(),
            warnings: context.warnings.clone(),
            is_full: false,
            ending: None,
        }
    }

    pub fn id(&self) -> CaptureId {
        self.opening.id
    }

    pub fn is_gathering(&self) -> bool {
        self.ending.is_none() && !self.is_full
    }

    /// A program that is ending, or done with one device, goes its own way, with its own status.
    pub fn counts_for_quit(&self) -> bool {
        let is_leaving = matches!(
            self.ending,
            Some(Ending::Early(DEVICE_GONE | DEVICE_LOST | PROGRAM_ENDED | TOLD_TO_STOP))
        );
        matches!(self.opening.kind, TriggerKind::Frame | TriggerKind::Submit) && !is_leaving
    }

    /// `counts` are the raw values, if the submission had counters in it. Fails, with the reason, if
    /// the capture can take no more.
    pub fn add(
        &mut self,
        submission: &Submission,
        measured: &Measured,
        counts: Option<&[u64]>,
    ) -> Result<(), &'static str> {
        // Another thread's may slip in while the last is still under way.
        if matches!(self.opening.extent, Extent::Submissions { last, .. } if submission.number > last)
        {
            return Ok(());
        }
        self.frame_has_work = true;
        self.problems.add_all(measured.problems);
        if counts.is_some() {
            self.disturb("counters");
        }
        if let [begin, end, ..] = measured.values[..] {
            let so_far = self.gpu_time_ns.take().unwrap_or(begin..end);
            self.gpu_time_ns = Some(so_far.start.min(begin)..so_far.end.max(end));
        }
        let room = MOST_SAMPLES_IN_A_FRAME
            .saturating_sub(self.timelines.iter().map(Timeline::span_count).sum());
        let fitted = self.timelines[submission.queue].submit(
            submission.number,
            &submission.executions,
            Values { times: &measured.values, counts: counts.unwrap_or_default() },
            room,
        );
        let why = match (&self.spool, fitted) {
            (Ok(_), true) => return Ok(()),
            (Ok(_), false) => TOO_MANY_SAMPLES,
            (Err(_), _) => NO_ROOM,
        };
        self.is_full = true;
        self.frame.cpu_end_ns = submission.cpu_ns;
        self.warn(why);
        Err(why)
    }

    pub fn queue_label(&mut self, queue: usize, name: Option<&[u8]>) {
        match name {
            _ if self.context.settings.detail == Detail::Submit => {}
            Some(name) => self.timelines[queue].open_label(name),
            None => self.timelines[queue].close_label(),
        }
    }

    pub fn disturb(&mut self, cause: &str) {
        if !self.frame.disturbed_by.iter().any(|known| known == cause) {
            self.frame.disturbed_by.push(cause.into());
        }
    }

    pub fn count(&mut self, hold: Option<Hold>) {
        self.counting = Some(hold);
    }

    /// Whether the frame can't be ended until the sampler has caught up.
    pub fn awaits_sampler(&self) -> bool {
        self.sampler().is_some_and(|(sampler, time_ns)| !sampler.has_reached(time_ns.end))
    }

    fn sampler(&self) -> Option<(&'a dyn Sampler, Range<u64>)> {
        self.context
            .counters
            .sampler
            .as_deref()
            .filter(|_| self.counting.is_some())
            .zip(self.gpu_time_ns.clone())
    }

    pub fn warn(&mut self, warning: &'static str) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn frame_ends(&mut self, cpu_ns: u64) {
        if self.opening.extent.is_frames() {
            self.end_frame(cpu_ns);
        }
    }

    fn end_frame(&mut self, cpu_ns: u64) {
        let origin_ns = self.opening.cpu_ns;
        self.frame.cpu_end_ns = cpu_ns.saturating_sub(origin_ns);
        let mut samples = Vec::new();
        for (timeline, queue) in self.timelines.iter_mut().zip(0..) {
            if self.counting.is_some() && !self.context.counters.meters.is_empty() {
                self.problems.add_all(timeline.uncounted);
            }
            samples.extend(timeline.finish(queue, samples.len() as u32, origin_ns));
        }
        if self.context.settings.detail == Detail::Submit {
            samples.retain(|sample| sample.kind == SampleKind::Submit);
            samples.iter_mut().for_each(|sample| sample.parent = None);
        }
        self.add_sampled_counters(&mut samples);
        self.measured.extend(samples.iter().flat_map(|sample| sample.counters.keys().cloned()));
        if let Ok(spool) = &mut self.spool
            && let Err(error) = spool.add(&self.frame, samples.into_iter())
        {
            self.spool = Err(error);
        }
        self.frame.index += 1;
        (self.gpu_time_ns, self.counting) = (None, None);
        self.frame.cpu_begin_ns = self.frame.cpu_end_ns;
        self.frame.disturbed_by.clear();
        self.frame_has_work = false;
    }

    fn add_sampled_counters(&mut self, samples: &mut [Sample]) {
        let Some((sampler, time_ns)) = self.sampler() else { return };
        self.disturb("counters");
        let origin_ns = self.opening.cpu_ns;
        for sample in samples {
            match sampler.over(origin_ns + sample.gpu_begin_ns..origin_ns + sample.gpu_end_ns) {
                Ok(counters) => sample.counters.extend(counters),
                Err(why) => self.warn(why),
            }
        }
        sampler.frame_is_done(time_ns);
    }

    pub fn tool_started(&mut self, tool: &'static str) {
        self.tools.push((tool, ToolState::Capturing));
    }

    pub fn tool_ended(&mut self, tool: &str, file: Result<ToolFile, String>) {
        if let Some((_, state)) = self.tools.iter_mut().find(|known| known.0 == tool) {
            *state = file.map_or_else(ToolState::Failed, ToolState::Writing);
        }
    }

    pub fn close(&mut self, cpu_ns: u64, ending: Ending) {
        self.ending = Some(ending);
        match ending {
            Ending::Early(DEVICE_GONE | PROGRAM_ENDED | TOLD_TO_STOP)
                if self.opening.extent.is_endless() => {}
            Ending::Early(why) => self.warn(why),
            Ending::Complete => {}
        }
        if self.frame_has_work || self.frame.index == self.opening.frame {
            if self.opening.extent.is_frames() {
                self.warn("the last frame is cut short");
            }
            self.end_frame(if self.is_full { self.frame.cpu_end_ns } else { cpu_ns });
        }
    }

    /// Whether it is closed, and each tool has delivered or failed.
    pub fn is_ready(&mut self, give_up: bool) -> bool {
        for (_, state) in &mut self.tools {
            let ToolState::Writing(file) = state else { continue };
            *state = match (file.pending)() {
                Poll::Ready(Ok(path)) => {
                    ToolState::Written { frame: file.frame, extension: file.extension, path }
                }
                Poll::Ready(Err(reason)) => ToolState::Failed(reason),
                Poll::Pending if give_up => ToolState::Failed(
                    "the program ended before the tool had written its file".into(),
                ),
                Poll::Pending => continue,
            };
        }
        let is_done =
            |state: &ToolState| matches!(state, ToolState::Written { .. } | ToolState::Failed(_));
        self.ending.is_some() && (give_up || self.tools.iter().all(|(_, state)| is_done(state)))
    }

    /// Puts the files under their names, logs one line, and says whether the sidecar is on disk.
    pub fn publish(mut self) -> bool {
        let what = match (self.opening.extent, self.opening.kind) {
            (Extent::Submissions { first, .. }, _) => format!("submission {first}"),
            (_, TriggerKind::Label) => format!("the label in frame {}", self.opening.frame),
            _ => format!("frame {}", self.opening.frame),
        };
        let written = self.write_files();
        for (_, state) in &self.tools {
            if let ToolState::Written { path, .. } = state {
                let _ = std::fs::remove_file(path);
            }
        }
        let outcome = match written {
            Ok((path, tools)) => {
                self.log_capture(&what, &path, tools);
                Ok(path)
            }
            Err(error) => Err(format!(
                "{what} could not be written to {}: {error}; make room, or name another folder in VK_CAPTURE_DIR",
                self.context.folder.display()
            )),
        };
        let is_on_disk = outcome.as_ref().inspect_err(|error| log!(Error, "{error}")).is_ok();
        self.promise.keep(outcome);
        is_on_disk
    }

    fn log_capture(&self, what: &str, path: &Path, tools: Vec<ToolReport>) {
        let (mut beside, mut missing) = (String::new(), String::new());
        for ToolReport { name, outcome } in tools {
            match outcome {
                ToolOutcome::Unavailable { .. } if !self.context.settings.expects_tool(&name) => {}
                ToolOutcome::Captured { file, .. } => beside += &format!(", {file}"),
                ToolOutcome::Unavailable { reason } | ToolOutcome::Failed { reason } => {
                    missing += &format!(", but no {name} capture: {reason}")
                }
            }
        }
        match missing.is_empty() {
            true => log!(Info, "captured {what}: {}{beside}", path.display()),
            false => log!(Warn, "captured {what}: {}{beside}{missing}", path.display()),
        }
    }

    fn write_files(&mut self) -> io::Result<(PathBuf, Vec<ToolReport>)> {
        let spool = std::mem::replace(&mut self.spool, Err(io::ErrorKind::Other.into()))?;
        let context = self.context;
        let suffix = match self.opening.extent {
            Extent::Submissions { first, .. } => format!("submit{first}"),
            _ => format!("frame{}", self.opening.frame),
        };
        let mut stem = Reservation::new(
            &context.folder,
            &context.application.executable,
            self.opening.time,
            &suffix,
        )?;
        let tools: Vec<_> = context
            .tools
            .iter()
            .map(|(name, unavailable)| {
                let outcome = match unavailable {
                    Some(why) => ToolOutcome::Unavailable { reason: why.to_string() },
                    None => self.publish_tool(name, &mut stem),
                };
                ToolReport { name: (*name).into(), outcome }
            })
            .collect();
        self.timelines.iter().for_each(|timeline| self.problems.add_all(timeline.problems));
        let counters = context.counters.passes().concat();
        // Where none was measured, another warning says why.
        if !self.measured.is_empty()
            && counters.iter().any(|counter| !self.measured.contains(&counter.name))
            && context.counters.passes().len() > 1
        {
            self.warn(PASSES_LEFT);
        }
        let head = Head {
            format_version: model::FORMAT_VERSION,
            started_at: humantime::format_rfc3339_seconds(self.opening.time).to_string(),
            application: context.application.clone(),
            device: context.device.clone(),
            trigger: Trigger { kind: self.opening.kind, frame: None },
            tools,
            loaded_tools: context.loaded_tools.clone(),
            queues: context.queues.iter().map(|(queue, _)| queue.clone()).collect(),
            counters,
            threads: Vec::new(),
            pipelines: Vec::new(),
            warnings: self
                .warnings
                .iter()
                .copied()
                .chain(self.problems.warnings())
                .map(Into::into)
                .chain(context.counters.warnings.iter().cloned())
                .collect(),
        };
        Ok((stem.publish_sidecar(&head, spool)?, head.tools))
    }

    fn publish_tool(&self, name: &str, stem: &mut Reservation) -> ToolOutcome {
        let reason = match self.tools.iter().find(|known| known.0 == name).map(|known| &known.1) {
            Some(ToolState::Written { frame, extension, path }) => {
                match stem.publish(path, extension) {
                    Ok(file) => return ToolOutcome::Captured { file, frame: *frame },
                    Err(error) => format!("its file could not be given its name: {error}"),
                }
            }
            Some(ToolState::Failed(reason)) => reason.clone(),
            Some(ToolState::Capturing | ToolState::Writing(_)) => {
                "the tool had not finished when the program ended".into()
            }
            None if !self.opening.extent.is_frames() => {
                let reason = match self.tools.is_empty() {
                    true => super::needs_presents(name).to_string(),
                    false => ONE_TOOL_ONLY.into(),
                };
                return ToolOutcome::Unavailable { reason };
            }
            None => "the capture ended before this tool's frame".into(),
        };
        ToolOutcome::Failed { reason }
    }
}
