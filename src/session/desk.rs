//! What the worker does with the notes that it gets.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::task::Poll;
use std::time::{Duration, Instant};

use super::assembly::{Assembly, Contents, Finished, MAX_FRAME_BYTES};
use super::draft::Draft;
use super::flight::Flight;
use super::note::{Note, Submission};
use super::schedule::{CaptureId, Ending};
use super::{Context, HUB, Session, listing, process};
use crate::cpu::Reader;
use crate::gpu::Measured;
use crate::os;
use crate::track::{Problem, QueueClock};

const QUIET: Duration = Duration::from_secs(2);
const LONG_QUIET: Duration = Duration::from_secs(10);
/// While every frame is recorded, one may take this much, or so many times as much as the one before.
/// A program's large frames are then whole, and a frame that never ends costs little.
const MIN_WATCH_BYTES: usize = 12 << 20;
const MAX_WATCH_GROWTH: usize = 4;

/// What one round has got done.
#[derive(Default)]
pub struct Done {
    /// Of the notes that were read.
    pub bytes: usize,
    /// Captures that are on disk, and watches that are over.
    pub jobs: usize,
}

pub struct Desk<'a> {
    context: &'a Context,
    session: &'a Weak<Session>,
    pub(super) backlog: VecDeque<Note>,
    drafts: Vec<Draft<'a>>,
    /// While every frame is recorded, for the flight recorder or for `top`.
    watch: Option<Assembly<'a>>,
    flight: Option<Flight>,
    clocks: Vec<Option<QueueClock>>,
    cpu: Reader,
    pub last_progress: Instant,
    /// How many more must be written before `QUIT` applies.
    numbered_to_go: usize,
}

impl<'a> Desk<'a> {
    pub fn new(context: &'a Arc<Context>, session: &'a Weak<Session>) -> Self {
        Self {
            context,
            session,
            backlog: VecDeque::new(),
            drafts: Vec::new(),
            watch: None,
            flight: Flight::new(context),
            clocks: context.queues.iter().map(|(_, ticks)| ticks.map(QueueClock::new)).collect(),
            cpu: Reader::default(),
            last_progress: Instant::now(),
            numbered_to_go: context.settings.frames.len() + context.settings.submits.len(),
        }
    }

    pub fn is_quiet(&self) -> bool {
        self.backlog.is_empty() && self.last_progress.elapsed() > QUIET
    }

    /// With `give_up`, nothing more is waited for.
    pub fn work(&mut self, give_up: bool) -> Done {
        let mut done = Done::default();
        self.cpu.read();
        while let Some(note) = self.backlog.pop_front() {
            let (bytes, ends_watch) = (
                note.bytes(),
                self.watch.is_some() && matches!(note, Note::Unwatch | Note::CloseAll(_)),
            );
            if let Err(note) = self.read(note, give_up) {
                self.backlog.push_front(note);
                break;
            }
            done.bytes += bytes;
            done.jobs += usize::from(ends_watch);
            self.last_progress = Instant::now();
        }
        for draft in self.drafts.extract_if(.., |draft| draft.is_ready(give_up)) {
            let counts_for_quit = draft.counts_for_quit();
            if draft.publish() && counts_for_quit {
                self.numbered_to_go -= 1;
                if self.numbered_to_go == 0 && self.context.settings.quit {
                    process::quit();
                }
            }
            done.jobs += 1;
        }
        if self.is_quiet() {
            self.flight.iter_mut().for_each(Flight::conclude);
            self.session
                .upgrade()
                .inspect(|session| session.went_quiet(self.last_progress.elapsed() > LONG_QUIET));
        }
        done
    }

    /// Gives back a note that must wait.
    fn read(&mut self, note: Note, give_up: bool) -> Result<(), Note> {
        match note {
            Note::Submission(ref submission) => match submission.readback.poll(give_up) {
                Poll::Pending => return Err(note),
                Poll::Ready(Some(measured)) => self.read_submission(submission, measured),
                Poll::Ready(None) => {}
            },
            Note::Open(opening, promise) => {
                self.share_cpu_events(opening.cpu_ns);
                self.drafts.push(Draft::new(self.context, opening, promise))
            }
            Note::Watch { frame, cpu_ns } => {
                self.share_cpu_events(cpu_ns);
                self.watch.insert(Assembly::new(self.context, frame, cpu_ns)).max_bytes =
                    MIN_WATCH_BYTES;
            }
            Note::Unwatch => {
                self.watch = None;
                self.flight.iter_mut().for_each(Flight::land);
            }
            Note::QueueLabel { queue, name } => {
                self.assemblies().for_each(|one| one.queue_label(queue, name.as_deref()))
            }
            Note::Dropped => self.assemblies().for_each(Assembly::skip_unseen_work),
            Note::Disturbed(cause) => self.assemblies().for_each(|one| one.disturb(cause)),
            Note::Counting(hold) => self.assemblies().for_each(|one| one.count(hold.clone())),
            Note::EndFrame { .. } | Note::Close { .. }
                if !give_up && self.assemblies().any(|one| one.awaits_sampler()) =>
            {
                return Err(note);
            }
            Note::EndFrame { cpu_ns } => self.end_frame(cpu_ns),
            Note::Warning(id, warning) => self.with(id, |draft, _| draft.warn(warning)),
            Note::ToolStarted { id, tool } => self.with(id, |draft, _| draft.tool_started(tool)),
            Note::ToolEnded { id, tool, file } => {
                self.with(id, |draft, _| draft.tool_ended(tool, file))
            }
            Note::Close { id, cpu_ns, ending } => self.close(id, cpu_ns, ending),
            Note::CloseAll(why) => {
                for id in Vec::from_iter(self.drafts.iter().map(Draft::id)) {
                    self.close(id, os::now_ns(), Ending::Early(why));
                }
                return self.read(Note::Unwatch, give_up);
            }
        }
        Ok(())
    }

    fn close(&mut self, id: CaptureId, cpu_ns: u64, ending: Ending) {
        let Some(open) = self.drafts.iter().find(|draft| draft.id() == id && !draft.is_closed())
        else {
            return;
        };
        // The next frame has begun by now, and its events are not this capture's to take.
        if open.assembly.has_work() {
            self.share_cpu_events(cpu_ns);
        }
        self.with(id, |draft, cpu| draft.close(cpu_ns, ending, cpu));
    }

    fn read_submission(&mut self, submission: &Submission, mut measured: Measured) {
        let mut notes = submission.executions.iter().flat_map(|execution| &execution.notes);
        let counts = notes.any(|notes| notes.has_counters()).then(|| measured.values.clone());
        if let Some(clock) =
            self.clocks[submission.queue].as_mut().filter(|_| !measured.values.is_empty())
        {
            let lifetime = submission.cpu_ns..=measured.seen_ns;
            match clock.convert(&mut measured.values, lifetime, measured.calibration) {
                Ok(()) if measured.calibration.is_none() => {
                    measured.problems.add(Problem::Uncalibrated)
                }
                Ok(()) => {}
                Err(problem) => {
                    measured.problems.add(problem);
                    measured.values.clear();
                }
            }
        }
        self.share_cpu_events(submission.cpu_ns);
        let returned_ns = measured.returned_ns.unwrap_or(submission.cpu_ns);
        let finished = Finished {
            submission,
            measured: &measured,
            counts: counts.as_deref(),
            cpu_events: &listing::cpu_events(submission, returned_ns, &mut self.cpu),
            ns_per_tick: self.cpu.clock.ns_per_tick(),
        };
        self.watch.iter_mut().for_each(|watch| watch.add(&finished));
        for draft in self.drafts.iter_mut().filter(|draft| draft.is_gathering()) {
            if let Err(why) = draft.add(&finished)
                && let Some(session) = self.session.upgrade()
            {
                session.cut_soon(draft.id(), why);
            }
        }
    }

    fn end_frame(&mut self, cpu_ns: u64) {
        self.share_cpu_events(cpu_ns);
        for draft in self.drafts.iter_mut().filter(|draft| draft.is_gathering()) {
            draft.frame_ends(cpu_ns, &self.cpu);
        }
        if let Some(watch) = &mut self.watch {
            let next_bytes = watch.bytes().saturating_mul(MAX_WATCH_GROWTH);
            let assembled = watch.end_frame(cpu_ns, &self.cpu);
            watch.max_bytes = next_bytes.clamp(MIN_WATCH_BYTES, MAX_FRAME_BYTES);
            HUB.show(self.context.frames_are_presents, |live| match assembled.contents {
                Contents::Whole => live.add(&assembled.frame),
                Contents::Partial => live.add_partial(&assembled.frame),
            });
            if let Some(flight) = &mut self.flight {
                flight.add(assembled);
            }
        }
    }

    /// Those that ended by this time go to the frames that are being put together.
    fn share_cpu_events(&mut self, ns: u64) {
        for event in Vec::from_iter(self.cpu.take_until(ns)) {
            self.assemblies().for_each(|assembly| assembly.add_cpu_event(&event));
        }
    }

    fn assemblies(&mut self) -> impl Iterator<Item = &mut Assembly<'a>> {
        let gathering = self.drafts.iter_mut().filter(|draft| draft.is_gathering());
        gathering.map(|draft| &mut draft.assembly).chain(&mut self.watch)
    }

    fn with(&mut self, id: CaptureId, change: impl FnOnce(&mut Draft, &Reader)) {
        if let Some(draft) = self.drafts.iter_mut().find(|draft| draft.id() == id) {
            change(draft, &self.cpu);
        }
    }
}
