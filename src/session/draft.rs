//! A capture that was asked for, in the making, on the worker.

use std::path::PathBuf;
use std::task::Poll;

use super::assembly::{Assembly, Finished, Overflow};
use super::files::Reservation;
use super::hub::Promise;
use super::manuscript::{Manuscript, Title};
use super::note::{Opening, ToolFile};
use super::schedule::{CaptureId, Ending, Extent};
use super::{Context, DEVICE_GONE, DEVICE_LOST, PROGRAM_ENDED, TOLD_TO_STOP};
use crate::cpu::Reader;
use crate::model::{ToolOutcome, Trigger, TriggerKind};

const TOO_MANY_SAMPLES: &str =
    "the capture ended early, because a frame had more than 1,000,000 samples";
const TOO_MANY_BYTES: &str = "the capture ended early, because a frame took more than 512 MB";
const NO_ROOM: &str = "the capture ended early, because it could not be written";
const ONE_TOOL_ONLY: &str = "part of a frame goes to one tool only, the first that needs no present; ask for a whole frame instead";

enum ToolState {
    Capturing,
    Writing(ToolFile),
    Written { frame: u64, extension: &'static str, path: PathBuf },
    Failed(String),
}

pub struct Draft<'a> {
    opening: Opening,
    promise: Promise,
    pub assembly: Assembly<'a>,
    manuscript: Manuscript<'a>,
    tools: Vec<(&'static str, ToolState)>,
    /// Since when it can take no more.
    full_ns: Option<u64>,
    ending: Option<Ending>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(context: &'a Context, opening: Opening, promise: Promise) -> Self {
        let Opening { kind, extent, frame, cpu_ns, time, .. } = opening;
        let (suffix, subject) = match (extent, kind) {
            (Extent::Submissions { first, .. }, _) => {
                (format!("submit{first}"), format!("submission {first}"))
            }
            (_, TriggerKind::Label) => {
                (format!("frame{frame}"), format!("the label in frame {frame}"))
            }
            _ => (format!("frame{frame}"), format!("frame {frame}")),
        };
        let title = Title {
            trigger: Trigger { kind, frame: None },
            origin_ns: cpu_ns,
            time,
            suffix,
            subject,
        };
        Self {
            opening,
            promise,
            assembly: Assembly::new(context, frame, cpu_ns),
            manuscript: Manuscript::new(context, title),
            tools: Vec::new(),
            full_ns: None,
            ending: None,
        }
    }

    pub fn id(&self) -> CaptureId {
        self.opening.id
    }

    pub fn is_gathering(&self) -> bool {
        self.ending.is_none() && self.full_ns.is_none()
    }

    /// A program that is ending, or done with one device, goes its own way, with its own status.
    pub fn counts_for_quit(&self) -> bool {
        let is_leaving = matches!(
            self.ending,
            Some(Ending::Early(DEVICE_GONE | DEVICE_LOST | PROGRAM_ENDED | TOLD_TO_STOP))
        );
        matches!(self.opening.kind, TriggerKind::Frame | TriggerKind::Submit) && !is_leaving
    }

    /// Fails, with the reason, if the capture can take no more.
    pub fn add(&mut self, finished: &Finished) -> Result<(), &'static str> {
        // Another thread's may slip in while the last is still under way.
        if matches!(self.opening.extent, Extent::Submissions { last, .. } if finished.submission.number > last)
        {
            return Ok(());
        }
        self.assembly.add(finished);
        let why = match self.assembly.overflow() {
            _ if self.manuscript.has_failed() => NO_ROOM,
            Some(Overflow::Samples) => TOO_MANY_SAMPLES,
            Some(Overflow::Bytes) => TOO_MANY_BYTES,
            None => return Ok(()),
        };
        self.full_ns = Some(finished.submission.cpu_ns);
        self.warn(why);
        Err(why)
    }

    pub fn is_closed(&self) -> bool {
        self.ending.is_some()
    }

    pub fn warn(&mut self, warning: &'static str) {
        self.manuscript.caveats.warn(warning);
    }

    pub fn frame_ends(&mut self, cpu_ns: u64, cpu: &Reader) {
        if self.opening.extent.is_frames() {
            self.manuscript.add(self.assembly.end_frame(cpu_ns, cpu));
        }
    }

    pub fn tool_started(&mut self, tool: &'static str) {
        self.tools.push((tool, ToolState::Capturing));
    }

    pub fn tool_ended(&mut self, tool: &str, file: Result<ToolFile, String>) {
        if let Some((_, state)) = self.tools.iter_mut().find(|known| known.0 == tool) {
            *state = file.map_or_else(ToolState::Failed, ToolState::Writing);
        }
    }

    pub fn close(&mut self, cpu_ns: u64, ending: Ending, cpu: &Reader) {
        self.ending = Some(ending);
        match ending {
            Ending::Early(DEVICE_GONE | PROGRAM_ENDED | TOLD_TO_STOP)
                if self.opening.extent.is_endless() => {}
            Ending::Early(why) => self.warn(why),
            Ending::Complete => {}
        }
        if self.assembly.has_work() || self.assembly.index() == self.opening.frame {
            if self.opening.extent.is_frames() {
                self.warn("the last frame is cut short");
            }
            self.manuscript.add(self.assembly.end_frame(self.full_ns.unwrap_or(cpu_ns), cpu));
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

    /// Says whether the sidecar is on disk.
    pub fn publish(self) -> bool {
        let Self { manuscript, promise, tools, opening, .. } = self;
        let is_on_disk = manuscript
            .publish(promise, |name, stem| publish_tool(&tools, opening.extent, name, stem));
        for (_, state) in &tools {
            if let ToolState::Written { path, .. } = state {
                let _ = std::fs::remove_file(path);
            }
        }
        is_on_disk
    }
}

fn publish_tool(
    tools: &[(&str, ToolState)],
    extent: Extent,
    name: &str,
    stem: &mut Reservation,
) -> ToolOutcome {
    let reason = match tools.iter().find(|known| known.0 == name).map(|known| &known.1) {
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
        None if !extent.is_frames() => {
            let reason = match tools.is_empty() {
                true => super::needs_presents(name).to_string(),
                false => ONE_TOOL_ONLY.into(),
            };
            return ToolOutcome::Unavailable { reason };
        }
        None => "the capture ended before this tool's frame".into(),
    };
    ToolOutcome::Failed { reason }
}
