//! Writes a capture's files. Each frame goes to disk as it arrives, so a long range of frames does not pile up in
//! memory.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::files::{FrameTempFile, OutputFiles};
use super::frame_builder::{BuiltFrame, Warnings};
use crate::capture::DeviceContext;
use crate::config::Tool;
use crate::log::log;
use crate::model::{
    self, Frame, FrameDelimiter, Head, NamedPipeline, Pipeline, SampleKind, StoredPipeline, Thread,
    ToolOutcome, ToolReport, Trigger,
};
use crate::perfetto::{self, Trace};
use crate::process::requests::PendingCapture;

/// These limits bound memory, since a program may make new threads and pipelines for as long as a capture lasts.
const MAX_THREADS: usize = 16_384;
const MAX_PIPELINES: usize = 65_536;
const TOO_MANY_THREADS: &str =
    "the CPU events of some threads are absent, because the capture had more than 16,384 threads";
const TOO_MANY_PIPELINES: &str =
    "some pipelines' shaders are absent, because more than 65,536 pipelines ran in the capture";
const MIXED_FRAMES: &str = "some frames end with a wait and others with a submission, because the program does not \
    always wait for all of its work; --delimiter chooses one of the two";
const COUNTER_PASSES_LEFT: &str = "some counters are absent, because each of their passes needs a frame of its own, \
    with its buffers recorded anew; ask for a longer range of frames, or fewer counters";

/// Says what triggered a capture, when it began and what it is called.
pub struct CaptureInfo {
    pub trigger: Trigger,
    /// The capture's times count from this reading of `os::now_ns`.
    pub origin_ns: u64,
    /// This is the same moment by the wall clock.
    pub time: SystemTime,
    /// The stem of the capture's files ends in this, such as `frame7`.
    pub suffix: String,
    /// The log calls the capture by this, such as `frame 7`.
    pub subject: String,
}

/// Streams one capture's frames into temporary files, and collects what the sidecar's head needs.
pub struct CaptureWriter<'a> {
    context: &'a DeviceContext,
    info: CaptureInfo,
    /// These hold the frames as JSON and as a Perfetto trace, or else the first error in creating them or in writing
    /// the JSON.
    files: io::Result<(FrameTempFile, Trace)>,
    threads: BTreeMap<u64, String>,
    /// The counters that any sample has had.
    measured_counters: BTreeSet<Arc<str>>,
    /// Each pipeline comes with the name that it had when it first ran.
    pipelines: Vec<(Arc<str>, Arc<StoredPipeline>)>,
    pipeline_ids: HashSet<Arc<str>>,
    /// Each delimiter that has ended a frame, with the number of submissions in those frames.
    delimiters: Vec<(FrameDelimiter, usize)>,
    pub warnings: Warnings,
}

impl<'a> CaptureWriter<'a> {
    pub fn new(context: &'a DeviceContext, info: CaptureInfo) -> Self {
        Self {
            context,
            info,
            files: create_files(&context.folder),
            delimiters: Vec::new(),
            threads: BTreeMap::new(),
            measured_counters: BTreeSet::new(),
            pipelines: Vec::new(),
            pipeline_ids: HashSet::new(),
            warnings: Warnings::default(),
        }
    }

    pub fn has_failed(&self) -> bool {
        self.files.is_err()
    }

    /// Drops the frames that have been added, because their work is about to come again as one frame.
    pub fn discard_frames(&mut self) {
        (self.files, self.delimiters) = (create_files(&self.context.folder), Vec::new());
    }

    pub fn add(&mut self, built: BuiltFrame) {
        let BuiltFrame { mut frame, threads, pipelines, warnings, framing, .. } = built;
        let count = frame.samples.iter().filter(|sample| sample.kind == SampleKind::Submit).count();
        match self.delimiters.iter_mut().find(|known| known.0 == framing.delimiter()) {
            Some((_, total)) => *total += count,
            None => self.delimiters.push((framing.delimiter(), count)),
        }
        self.warnings.add_all(&warnings);
        self.add_pipelines(pipelines, &mut frame);
        self.add_threads(threads, &mut frame);
        self.measured_counters
            .extend(frame.samples.iter().flat_map(|sample| sample.counters.keys().cloned()));
        rebase_times(self.info.origin_ns, &mut frame);
        if let Ok((frames_file, trace)) = &mut self.files {
            trace.add(&frame);
            if let Err(error) = frames_file.add(frame) {
                self.files = Err(error);
            }
        }
    }

    /// Gives the files their final names, logs one line, and returns whether the sidecar is on disk.
    ///
    /// `publish_tool` is called for each tool that works on this device, to publish its file.
    pub fn publish(
        self,
        pending_capture: PendingCapture,
        publish_tool: impl Fn(Tool, &mut OutputFiles) -> ToolOutcome,
    ) -> bool {
        let (context, subject) = (self.context, self.info.subject.clone());
        let outcome = match self.write_files(publish_tool) {
            Ok((path, tools)) => {
                log_capture(context, &subject, &path, tools);
                Ok(path)
            }
            Err(error) => Err(format!(
                "{subject} could not be written to {}: {error}; make room, or name another folder in VK_CAPTURE_DIR",
                context.folder.display()
            )),
        };
        crate::status::capture_ended(&outcome);
        let is_on_disk = outcome.as_ref().inspect_err(|error| log!(Error, "{error}")).is_ok();
        pending_capture.complete(outcome);
        is_on_disk
    }

    /// Adds a frame's pipelines to the capture. Any beyond [`MAX_PIPELINES`] are removed from the frame's samples.
    fn add_pipelines(&mut self, pipelines: Vec<NamedPipeline>, frame: &mut Frame) {
        for (name, result) in pipelines {
            match result {
                Ok(stored) if self.pipeline_ids.contains(&stored.pipeline.id) => {}
                Ok(stored) if self.pipelines.len() < MAX_PIPELINES => {
                    self.pipeline_ids.insert(stored.pipeline.id.clone());
                    self.pipelines.push((name, stored));
                }
                Ok(_) => self.warnings.warn(TOO_MANY_PIPELINES),
                Err(why) => self.warnings.warn(why),
            }
        }
        if self.pipelines.len() == MAX_PIPELINES {
            for sample in &mut frame.samples {
                sample.pipelines.retain(|id| self.pipeline_ids.contains(id));
            }
        }
    }

    /// Adds a frame's threads to the capture. The CPU events of any beyond [`MAX_THREADS`] are removed from the frame.
    fn add_threads(&mut self, threads: Vec<Thread>, frame: &mut Frame) {
        for Thread { id, name } in threads {
            if self.threads.len() < MAX_THREADS || self.threads.contains_key(&id) {
                self.threads.insert(id, name);
            } else {
                self.warnings.warn(TOO_MANY_THREADS);
            }
        }
        if self.threads.len() == MAX_THREADS {
            frame.cpu_events.retain(|event| self.threads.contains_key(&event.thread));
        }
    }

    fn write_files(
        mut self,
        publish_tool: impl Fn(Tool, &mut OutputFiles) -> ToolOutcome,
    ) -> io::Result<(PathBuf, Vec<ToolReport>)> {
        let (context, info, (frames_file, trace)) = (self.context, self.info, self.files?);
        let mut output = OutputFiles::new(
            &context.folder,
            &context.application.executable,
            info.time,
            &info.suffix,
        )?;
        let tools = context.tools.iter().map(|(tool, unavailable)| {
            let outcome = match unavailable {
                Some(why) => ToolOutcome::Unavailable { reason: why.to_string() },
                None => publish_tool(*tool, &mut output),
            };
            ToolReport { name: tool.name().into(), outcome }
        });
        let counter_passes = context.counters.passes();
        let counters = counter_passes.concat();
        // If no counter at all was measured, another warning says why.
        if counter_passes.len() > 1 && (1..counters.len()).contains(&self.measured_counters.len()) {
            self.warnings.warn(COUNTER_PASSES_LEFT);
        }
        if self.delimiters.len() > 1 {
            self.warnings.warn(MIXED_FRAMES);
        }
        let sampler = context.counters.sampler.as_ref();
        let too_short = sampler.and_then(|it| it.warning_about(&self.warnings.short_samples));
        let mut head = Head {
            format_version: model::FORMAT_VERSION,
            started_at: humantime::format_rfc3339_seconds(info.time).to_string(),
            application: context.application.clone(),
            device: context.device.clone(),
            trigger: info.trigger,
            delimiter: self.delimiters.iter().max_by_key(|one| one.1).map(|one| one.0),
            note: context.settings.note.as_ref().map(|note| note.0.clone()),
            tools: tools.collect(),
            loaded_tools: context.loaded_tools.clone(),
            queues: context.queues.iter().map(|(queue, _)| queue.clone()).collect(),
            counters,
            threads: self.threads.into_iter().map(|(id, name)| Thread { id, name }).collect(),
            pipelines: describe(&self.pipelines, &output.shaders_folder()),
            warnings: context
                .warnings
                .iter()
                .cloned()
                .chain(self.warnings.lines().map(Into::into))
                .chain(too_short)
                .chain(context.counters.warnings.iter().cloned())
                .chain(context.layer_warnings())
                .collect(),
        };
        let code = self.pipelines.iter().flat_map(|(_, stored)| &stored.code).map(|code| &**code);
        if !self.pipelines.is_empty()
            && let Err(error) = output.write_shaders(code)
        {
            head.warnings.push(format!("the shaders' SPIR-V could not be written ({error})"));
        }
        if let Err(error) = output.write(perfetto::EXTENSION, |file| trace.finish(&head, file)) {
            head.warnings.push(format!("the .pftrace could not be written ({error}); `vkshutter export` makes it from this file"));
        }
        Ok((output.publish_sidecar(&head, frames_file)?, head.tools))
    }
}

fn create_files(folder: &Path) -> io::Result<(FrameTempFile, Trace)> {
    Ok((FrameTempFile::new(folder)?, Trace::new(tempfile::tempfile_in(folder)?)))
}

fn describe(pipelines: &[(Arc<str>, Arc<StoredPipeline>)], folder: &str) -> Vec<Pipeline> {
    let describe = |(name, stored): &(Arc<str>, Arc<StoredPipeline>)| {
        let mut pipeline = Pipeline { name: name.clone(), ..stored.pipeline.clone() };
        pipeline
            .stages
            .iter_mut()
            .for_each(|stage| stage.file = format!("{folder}/{}", stage.file));
        pipeline
    };
    pipelines.iter().map(describe).collect()
}

/// Makes a frame's times relative to `origin_ns`, and drops the CPU events that ended before it.
fn rebase_times(origin_ns: u64, frame: &mut Frame) {
    frame.cpu_events.retain(|event| event.end_ns >= origin_ns);
    let cpu =
        frame.cpu_events.iter_mut().flat_map(|event| [&mut event.begin_ns, &mut event.end_ns]);
    let gpu = frame
        .samples
        .iter_mut()
        .flat_map(|sample| [&mut sample.gpu_begin_ns, &mut sample.gpu_end_ns]);
    for ns in [&mut frame.cpu_begin_ns, &mut frame.cpu_end_ns].into_iter().chain(cpu).chain(gpu) {
        *ns = ns.saturating_sub(origin_ns);
    }
}

fn log_capture(context: &DeviceContext, subject: &str, path: &Path, tools: Vec<ToolReport>) {
    let (mut beside, mut missing) = (String::new(), String::new());
    for (ToolReport { name, outcome }, (tool, unavailable)) in tools.into_iter().zip(&context.tools)
    {
        match outcome {
            ToolOutcome::Unavailable { .. } if !context.settings.expects_tool(*tool) => {}
            // The reason was given at start-up.
            _ if unavailable.is_some() => beside += &format!(", without {name}"),
            ToolOutcome::Captured { file, .. } => beside += &format!(", {file}"),
            ToolOutcome::Unavailable { reason } | ToolOutcome::Failed { reason } => {
                missing += &format!(", but no {name} capture: {reason}")
            }
        }
    }
    match missing.is_empty() {
        true => log!(Info, "captured {subject}: {}{beside}", path.display()),
        false => log!(Warn, "captured {subject}: {}{beside}{missing}", path.display()),
    }
}
