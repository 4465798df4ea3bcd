//! Starts and stops a device's tools, one at a time, and never where that would deadlock.

use super::Context;
use super::note::{Note, ToolFile};
use super::schedule::{CaptureId, SETTLING_FRAMES};
use super::worker::Worker;
use crate::capture::FrameCapture;
use crate::track::Waits;

const BLOCKED: &str = "the tool waits for the GPU to idle, and a submission was waiting for a timeline semaphore that the program had not yet signalled; ask for work that is submitted while none is";
const BUSY: &str =
    "a tool was still taking another capture; ask for work that lies further from it";
const STARTED_LATE: &str = "the tool's file lacks the first submissions, because it could not start while one waited for a timeline semaphore that was not yet signalled";
const ENDED_LATE: &str = "the tool's file holds later work too, because it could not stop while a submission waited for a timeline semaphore that was not yet signalled";

/// Reads a timeline semaphore, named by its raw handle.
pub type ReadCounter = Box<dyn Fn(u64) -> Option<u64> + Send>;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    ToStart,
    Capturing,
    ToStop,
}

#[derive(Clone, Copy)]
struct Job {
    id: CaptureId,
    slot: usize,
    frame: u64,
    is_stretch: bool,
    phase: Phase,
    /// Work has been submitted while this phase was put off.
    is_late: bool,
}

pub struct Tools {
    working: Vec<(&'static str, Box<dyn FrameCapture>)>,
    job: Option<Job>,
    first_clean_frame: u64,
    pub waits: Waits,
    read_counter: ReadCounter,
}

/// Where the session stands.
#[derive(Clone, Copy)]
pub struct Now<'a> {
    pub context: &'a Context,
    pub worker: &'a Worker,
    pub frame: u64,
}

impl Tools {
    pub fn new(
        working: Vec<(&'static str, Box<dyn FrameCapture>)>,
        read_counter: ReadCounter,
    ) -> Self {
        Self { working, job: None, first_clean_frame: 0, waits: Waits::default(), read_counter }
    }

    pub fn count(&self) -> usize {
        self.working.len()
    }

    pub fn first(&self) -> Option<&'static str> {
        self.working.first().map(|(name, _)| *name)
    }

    pub fn idle_device(&self) -> bool {
        self.working.iter().any(|(_, tool)| tool.idles_device())
    }

    #[inline]
    pub fn is_busy(&self) -> bool {
        self.job.is_some()
    }

    /// What disturbs the frame at this moment.
    pub fn disturbance(&self, frame: u64) -> Option<&'static str> {
        let active =
            self.job.filter(|job| job.phase != Phase::ToStart).map(|job| self.working[job.slot].0);
        active.or((frame < self.first_clean_frame).then_some("settling"))
    }

    /// The most presents ahead that any tool must be told of its frame.
    pub fn lead(&self) -> u64 {
        self.working.iter().map(|(_, tool)| tool.lead()).max().unwrap_or(1)
    }

    /// `slot_after` says which tool takes the frame that starts after so many presents.
    pub fn announce(&mut self, slot_after: impl Fn(u64) -> Option<usize>) {
        for (slot, (_, tool)) in self.working.iter_mut().enumerate() {
            if slot_after(tool.lead()) == Some(slot) {
                tool.announce();
            }
        }
    }

    pub fn start(&mut self, id: CaptureId, slot: usize, is_stretch: bool, now: Now) {
        self.catch_up(now);
        let tool = self.working[slot].0;
        now.worker.send(Note::ToolStarted { id, tool });
        if self.job.is_some() {
            return now.worker.send(Note::ToolEnded { id, tool, file: Err(BUSY.into()) });
        }
        self.job = Some(Job {
            id,
            slot,
            frame: now.frame,
            is_stretch,
            phase: Phase::ToStart,
            is_late: false,
        });
        self.advance(now);
    }

    pub fn stop(&mut self, id: CaptureId, now: Now) {
        let Some(job) = self.job.as_mut().filter(|job| job.id == id) else { return };
        if job.phase == Phase::ToStart {
            return self.end_job(Err(BLOCKED.into()), now);
        }
        job.phase = Phase::ToStop;
        self.advance(now);
    }

    /// Does what had to be put off, if it now can.
    pub fn catch_up(&mut self, now: Now) {
        self.waits.settle(&self.read_counter);
        self.advance(now);
    }

    /// A submission goes down, which is on the wrong side of a start or stop that was put off.
    pub fn work_passes(&mut self, now: Now) {
        if let Some(job) = self.job.as_mut().filter(|job| job.phase != Phase::Capturing)
            && !std::mem::replace(&mut job.is_late, true)
            && job.phase == Phase::ToStop
        {
            now.worker.send(Note::Warning(job.id, ENDED_LATE));
        }
    }

    /// Gives up on a tool that can't stop, as the program ends.
    pub fn abandon(&mut self, now: Now) {
        self.catch_up(now);
        self.end_job(Err(BLOCKED.into()), now);
    }

    pub fn first_for_stretches(&self) -> Option<usize> {
        self.working.iter().position(|(_, tool)| !tool.needs_presents())
    }

    pub fn could_start(&mut self) -> bool {
        !self.is_busy() && (0..self.count()).all(|slot| self.can_act(slot))
    }

    fn can_act(&mut self, slot: usize) -> bool {
        !self.working[slot].1.idles_device() || self.waits.device_can_idle(&self.read_counter)
    }

    fn advance(&mut self, now: Now) {
        let Some(job) =
            self.job.filter(|job| job.phase != Phase::Capturing && self.can_act(job.slot))
        else {
            return;
        };
        let tool = &mut self.working[job.slot].1;
        if job.phase == Phase::ToStart {
            match if job.is_stretch { tool.begin_stretch() } else { tool.begin() } {
                Ok(()) => {
                    self.job = Some(Job { phase: Phase::Capturing, is_late: false, ..job });
                    if job.is_late {
                        now.worker.send(Note::Warning(job.id, STARTED_LATE));
                    }
                    now.worker.send(Note::Disturbed(self.working[job.slot].0));
                }
                Err(reason) => self.end_job(Err(reason), now),
            }
        } else {
            let file = ToolFile {
                frame: job.frame,
                extension: tool.extension(),
                pending: tool.end(&now.context.scratch_path()),
            };
            now.worker.send(Note::Disturbed(self.working[job.slot].0));
            self.first_clean_frame = now.frame + 1 + SETTLING_FRAMES;
            self.end_job(Ok(file), now);
        }
    }

    fn end_job(&mut self, file: Result<ToolFile, String>, now: Now) {
        if let Some(job) = self.job.take() {
            now.worker.send(Note::ToolEnded { id: job.id, tool: self.working[job.slot].0, file });
        }
    }
}
