//! The thread that waits for results, builds samples and writes files, so the program never does.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::task::Poll;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::draft::Draft;
use super::note::{Note, Submission};
use super::schedule::CaptureId;
use super::{Context, Session, process};
use crate::guard::guard;
use crate::log::log;
use crate::os;
use crate::track::{Problem, QueueClock};

const MOST_BYTES_QUEUED: usize = 256 << 20;
/// Waking a thread costs the waker microseconds, so during a capture the worker wakes itself.
const POLL_INTERVAL: Duration = Duration::from_millis(4);
/// When the program ends, results that are this long in coming are given up.
const PATIENCE_AT_END: Duration = Duration::from_secs(5);
const LONGEST_FLUSH: Duration = Duration::from_secs(120);
const QUIET: Duration = Duration::from_secs(2);
const LONG_QUIET: Duration = Duration::from_secs(10);

#[derive(Default)]
struct Inbox {
    notes: VecDeque<Note>,
    /// Captures that are opened and not yet on disk.
    unwritten: usize,
    flushing_since: Option<Instant>,
    has_thread: bool,
    is_closed: bool,
}

struct Shared {
    context: Arc<Context>,
    session: Weak<Session>,
    inbox: Mutex<Inbox>,
    changed: Condvar,
    bytes_queued: AtomicUsize,
}

/// The thread starts with the first capture, and ends with the session.
#[derive(Clone)]
pub struct Worker(Arc<Shared>);

impl Worker {
    pub fn new(context: Arc<Context>, session: Weak<Session>) -> Self {
        Self(Arc::new(Shared {
            context,
            session,
            inbox: Mutex::default(),
            changed: Condvar::new(),
            bytes_queued: AtomicUsize::new(0),
        }))
    }

    pub(super) fn send(&self, note: Note) {
        let mut inbox = self.0.inbox.lock();
        if matches!(note, Note::Open(..)) {
            inbox.has_thread = inbox.has_thread || self.spawn();
            inbox.unwritten += 1;
            self.0.changed.notify_all();
        }
        if inbox.has_thread {
            self.0.bytes_queued.fetch_add(note.bytes(), Ordering::Relaxed);
            inbox.notes.push_back(note);
        } else {
            inbox.unwritten = 0;
        }
    }

    pub fn is_overloaded(&self) -> bool {
        self.0.bytes_queued.load(Ordering::Relaxed) > MOST_BYTES_QUEUED
    }

    /// Waits until the captures so far, which must be closed, are on disk.
    pub fn flush(&self) {
        let mut inbox = self.0.inbox.lock();
        inbox.flushing_since = Some(Instant::now());
        self.0.changed.notify_all();
        self.0.changed.wait_while_for(
            &mut inbox,
            |inbox| inbox.unwritten > 0 && inbox.has_thread,
            LONGEST_FLUSH,
        );
        inbox.flushing_since = None;
    }

    fn spawn(&self) -> bool {
        let shared = self.0.clone();
        let thread = os::spawn("vkshutter", move || {
            guard(|| Desk::new(&shared).run());
            shared.inbox.lock().has_thread = false;
            shared.changed.notify_all();
        });
        thread
            .inspect_err(|error| {
                log!(Error, "nothing can be captured, because no thread could be started: {error}")
            })
            .is_ok()
    }

    pub fn has_mail(&self) -> bool {
        self.0.bytes_queued.load(Ordering::Relaxed) > 0
    }

    /// Whether there is anything to do but wait for the open captures' next work.
    pub fn is_behind(&self, open_captures: usize) -> bool {
        self.has_mail() || self.0.inbox.lock().unwritten > open_captures
    }

    pub fn dismiss(&self) {
        self.0.inbox.lock().is_closed = true;
        self.0.changed.notify_all();
    }
}

/// The thread's own state.
struct Desk<'a> {
    shared: &'a Shared,
    backlog: VecDeque<Note>,
    drafts: Vec<Draft<'a>>,
    clocks: Vec<Option<QueueClock>>,
    last_progress: Instant,
    /// How many more must be written before `QUIT` applies.
    numbered_to_go: usize,
}

impl<'a> Desk<'a> {
    fn new(shared: &'a Shared) -> Self {
        let context = &shared.context;
        Self {
            shared,
            backlog: VecDeque::new(),
            drafts: Vec::new(),
            clocks: context.queues.iter().map(|(_, ticks)| ticks.map(QueueClock::new)).collect(),
            last_progress: Instant::now(),
            numbered_to_go: context.settings.frames.len() + context.settings.submits.len(),
        }
    }

    fn run(&mut self) {
        loop {
            let mut inbox = self.shared.inbox.lock();
            if inbox.is_closed {
                return;
            } else if inbox.unwritten == 0 {
                self.shared.changed.wait(&mut inbox);
            } else {
                self.shared.changed.wait_for(&mut inbox, POLL_INTERVAL);
            }
            self.backlog.append(&mut inbox.notes);
            let give_up = inbox
                .flushing_since
                .is_some_and(|since| since.max(self.last_progress).elapsed() > PATIENCE_AT_END);
            drop(inbox);

            self.read_notes(give_up);
            self.write_finished(give_up);
            if self.backlog.is_empty()
                && self.last_progress.elapsed() > QUIET
                && let Some(session) = self.shared.session.upgrade()
            {
                session.went_quiet(self.last_progress.elapsed() > LONG_QUIET);
            }
        }
    }

    fn read_notes(&mut self, give_up: bool) {
        while let Some(note) = self.backlog.pop_front() {
            let bytes = note.bytes();
            match note {
                Note::Submission(submission) => {
                    if self.read_submission(&submission, give_up).is_pending() {
                        return self.backlog.push_front(Note::Submission(submission));
                    }
                }
                Note::Open(opening, promise) => {
                    self.drafts.push(Draft::new(&self.shared.context, opening, promise))
                }
                Note::QueueLabel { queue, name } => {
                    self.gathering().for_each(|draft| draft.queue_label(queue, name.as_deref()))
                }
                Note::Disturbed(cause) => self.gathering().for_each(|draft| draft.disturb(cause)),
                Note::Counting(hold) => {
                    self.gathering().for_each(|draft| draft.count(hold.clone()))
                }
                Note::EndFrame { .. } | Note::Close { .. }
                    if !give_up && self.drafts.iter().any(Draft::awaits_sampler) =>
                {
                    return self.backlog.push_front(note);
                }
                Note::EndFrame { cpu_ns } => {
                    self.gathering().for_each(|draft| draft.frame_ends(cpu_ns))
                }
                Note::Warning(id, warning) => self.with(id, |draft| draft.warn(warning)),
                Note::ToolStarted { id, tool } => self.with(id, |draft| draft.tool_started(tool)),
                Note::ToolEnded { id, tool, file } => {
                    self.with(id, |draft| draft.tool_ended(tool, file))
                }
                Note::Close { id, cpu_ns, ending } => {
                    self.with(id, |draft| draft.close(cpu_ns, ending))
                }
            }
            self.shared.bytes_queued.fetch_sub(bytes, Ordering::Relaxed);
            self.last_progress = Instant::now();
        }
    }

    fn read_submission(&mut self, submission: &Submission, give_up: bool) -> Poll<()> {
        let Some(mut measured) = std::task::ready!(submission.readback.poll(give_up)) else {
            return Poll::Ready(());
        };
        let is_counted = submission
            .executions
            .iter()
            .flat_map(|one| &one.notes)
            .any(|notes| notes.has_counters());
        let counts = is_counted.then(|| measured.values.clone());
        if let Some(clock) =
            self.clocks[submission.queue].as_mut().filter(|_| !measured.values.is_empty())
        {
            let converted = clock.convert(
                &mut measured.values,
                submission.cpu_ns..=measured.seen_ns,
                measured.calibration,
            );
            match converted {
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
        let session = &self.shared.session;
        for draft in self.gathering() {
            if let Err(why) = draft.add(submission, &measured, counts.as_deref())
                && let Some(session) = session.upgrade()
            {
                session.cut_soon(draft.id(), why);
            }
        }
        Poll::Ready(())
    }

    fn write_finished(&mut self, give_up: bool) {
        for draft in self.drafts.extract_if(.., |draft| draft.is_ready(give_up)) {
            let counts_for_quit = draft.counts_for_quit();
            if draft.publish() && counts_for_quit {
                self.numbered_to_go -= 1;
                if self.numbered_to_go == 0 && self.shared.context.settings.quit {
                    process::quit();
                }
            }
            self.shared.inbox.lock().unwritten -= 1;
            self.shared.changed.notify_all();
        }
    }

    fn gathering(&mut self) -> impl Iterator<Item = &mut Draft<'a>> {
        self.drafts.iter_mut().filter(|draft| draft.is_gathering())
    }

    fn with(&mut self, id: CaptureId, change: impl FnOnce(&mut Draft)) {
        self.drafts.iter_mut().find(|draft| draft.id() == id).map(change);
    }
}
