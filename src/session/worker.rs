//! The thread that waits for results, builds samples and writes files, so the program never does.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::desk::Desk;
use super::note::Note;
use super::{Context, Session};
use crate::guard::guard;
use crate::log::log;
use crate::os;

const MOST_BYTES_QUEUED: usize = 256 << 20;
/// Waking a thread costs the waker microseconds, so during a capture the worker wakes itself.
const POLL_INTERVAL: Duration = Duration::from_millis(4);
const QUIET_POLL_INTERVAL: Duration = Duration::from_millis(50);
/// When the program ends, results that are this long in coming are given up.
const PATIENCE_AT_END: Duration = Duration::from_secs(5);
const JOIN_TIMEOUT: Duration = Duration::from_secs(2);
const LONGEST_FLUSH: Duration = Duration::from_secs(120);

#[derive(Default)]
struct Inbox {
    notes: VecDeque<Note>,
    /// Captures that are opened and not yet on disk, and a watch that is not over.
    unwritten: usize,
    flushing_since: Option<Instant>,
    has_thread: bool,
    thread: Option<JoinHandle<()>>,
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

    pub(super) fn send(&self, mut note: Note) {
        let mut inbox = self.0.inbox.lock();
        // Open captures are ended at the limit, but new ones may open while the worker is still behind.
        if self.is_overloaded() && matches!(note, Note::Submission(_) | Note::QueueLabel { .. }) {
            if matches!(inbox.notes.back(), Some(Note::Dropped)) {
                return;
            }
            note = Note::Dropped;
        }
        if matches!(note, Note::Open(..) | Note::Watch { .. }) {
            if !inbox.has_thread {
                inbox.thread = self.spawn();
                inbox.has_thread = inbox.thread.is_some();
            }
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

    fn spawn(&self) -> Option<JoinHandle<()>> {
        let shared = self.0.clone();
        let thread = os::spawn("vkshutter", move || {
            guard(|| shared.run());
            shared.inbox.lock().has_thread = false;
            shared.changed.notify_all();
        });
        thread
            .inspect_err(|error| {
                log!(Error, "nothing can be captured, because no thread could be started: {error}")
            })
            .ok()
    }

    pub fn has_mail(&self) -> bool {
        self.0.bytes_queued.load(Ordering::Relaxed) > 0
    }

    /// Whether there is anything to do but wait for the open captures' next work.
    pub fn is_behind(&self, open_captures: usize) -> bool {
        self.has_mail() || self.0.inbox.lock().unwritten > open_captures
    }

    /// Ends the thread, and waits for that. The driver may be unloaded next, and a thread that has called
    /// into it runs the driver's thread-local destructors as it ends.
    pub fn join(&self) {
        self.dismiss();
        let mut inbox = self.0.inbox.lock();
        let is_stuck = self
            .0
            .changed
            .wait_while_for(&mut inbox, |inbox| inbox.has_thread, JOIN_TIMEOUT)
            .timed_out();
        let thread = inbox.thread.take().filter(|_| !is_stuck);
        drop(inbox);
        thread.map(JoinHandle::join);
    }

    pub fn dismiss(&self) {
        self.0.inbox.lock().is_closed = true;
        self.0.changed.notify_all();
    }
}

impl Shared {
    fn run(&self) {
        let mut desk = Desk::new(&self.context, &self.session);
        loop {
            let mut inbox = self.inbox.lock();
            if inbox.is_closed {
                return;
            } else if inbox.unwritten == 0 {
                self.changed.wait(&mut inbox);
            } else {
                self.changed.wait_for(
                    &mut inbox,
                    if desk.is_quiet() { QUIET_POLL_INTERVAL } else { POLL_INTERVAL },
                );
            }
            desk.backlog.append(&mut inbox.notes);
            let give_up = inbox.flushing_since.is_some_and(|since| {
                since.max(desk.last_progress).elapsed()
                    > crate::process::exit::timeout(PATIENCE_AT_END)
            });
            drop(inbox);

            let done = desk.work(give_up);
            self.bytes_queued.fetch_sub(done.bytes, Ordering::Relaxed);
            if done.jobs > 0 {
                self.inbox.lock().unwritten -= done.jobs;
                self.changed.notify_all();
            }
        }
    }
}
