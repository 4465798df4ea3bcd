//! Captures that are asked of the process, and wait here for a device to take them.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::{TOLD_TO_STOP, process};
use crate::analysis::Live;
use crate::guard;
use crate::log::log;
use crate::model::TriggerKind;
use crate::probe::Hold;
use crate::trigger::{Activity, Outcome, Reply, Target, Ticket};

const MOST_QUEUED: usize = 64;

pub static HUB: Hub = Hub {
    queue: Mutex::new(VecDeque::new()),
    has_requests: AtomicBool::new(false),
    is_begun: AtomicBool::new(false),
    is_watched: AtomicBool::new(false),
    watchers: Mutex::new(Vec::new()),
    has_work: AtomicBool::new(false),
    turn: Mutex::new(Vec::new()),
    tickets: AtomicU64::new(0),
    unfinished: AtomicUsize::new(0),
    presenting_devices: AtomicUsize::new(0),
    last_capture: Mutex::new(None),
};

/// The program's threads look at the flags, and take the lock only when a request is waiting.
pub struct Hub {
    queue: Mutex<VecDeque<Request>>,
    has_requests: AtomicBool,
    /// The program is between the API's begin and end.
    is_begun: AtomicBool,
    is_watched: AtomicBool,
    watchers: Mutex<Vec<Weak<Mutex<Live>>>>,
    /// A device has captured work since the begin. That device may be gone by the end.
    has_work: AtomicBool,
    /// Keeps one thread's begin out of another's end, and the samplers running between the two.
    turn: Mutex<Vec<Hold>>,
    tickets: AtomicU64,
    unfinished: AtomicUsize,
    presenting_devices: AtomicUsize,
    last_capture: Mutex<Option<PathBuf>>,
}

pub(super) struct Request {
    ticket: Ticket,
    pub kind: TriggerKind,
    pub frames: u64,
    pub promise: Promise,
    _samplers: Vec<Hold>,
}

/// A capture that is asked for and not yet on disk, and whoever waits for it.
pub(super) struct Promise(Option<Reply>);

/// Why [`Hub::end`] gives no capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NothingToEnd {
    NotBegun,
    /// Nothing was submitted since the begin.
    NoWork,
}

impl Promise {
    pub fn new(reply: Option<Reply>) -> Self {
        HUB.unfinished.fetch_add(1, Ordering::Relaxed);
        Self(reply)
    }

    pub fn keep(mut self, outcome: Outcome) {
        if let Ok(path) = &outcome {
            *HUB.last_capture.lock() = Some(path.clone());
        }
        if let Some(reply) = self.0.take() {
            reply(outcome);
        }
    }
}

impl Drop for Promise {
    fn drop(&mut self) {
        if let Some(reply) = self.0.take() {
            reply(Err("the layer switched itself off after an internal fault".into()));
        }
        HUB.unfinished.fetch_sub(1, Ordering::Release);
    }
}

/// The very next submission may be the one to capture, so they must be running before it is asked for.
fn start_samplers() -> Vec<Hold> {
    let sessions = process::sessions();
    let samplers = sessions.iter().filter_map(|session| session.context.counters.sampler.as_ref());
    samplers.map(|sampler| (sampler.hold(), sampler.await_start()).0).collect()
}

impl Target for Hub {
    fn request(&self, kind: TriggerKind, frames: u64, reply: Reply) -> Result<Ticket, String> {
        let _samplers = start_samplers();
        let ticket = Ticket(self.tickets.fetch_add(1, Ordering::Relaxed));
        self.change_queue(|queue| {
            if guard::is_switched_off() {
                return Err("the layer has switched itself off after an internal fault".into());
            } else if queue.len() >= MOST_QUEUED {
                return Err(format!("{MOST_QUEUED} captures are queued already"));
            }
            queue.push_back(Request {
                ticket,
                kind,
                frames: frames.max(1),
                promise: Promise::new(Some(reply)),
                _samplers,
            });
            Ok(ticket)
        })
    }

    fn withdraw(&self, ticket: Ticket) -> bool {
        let withdrawn = self.change_queue(|queue| {
            queue.remove(queue.iter().position(|request| request.ticket == ticket)?)
        });
        withdrawn.map(|mut request| request.promise.0.take()).is_some()
    }

    fn activity(&self) -> Activity {
        process::sessions().iter().map(|session| session.activity()).fold(
            Activity::default(),
            |sum, one| Activity {
                work: sum.work.wrapping_add(one.work),
                is_writing: sum.is_writing || one.is_writing,
            },
        )
    }

    fn watch(&self) -> Arc<Mutex<Live>> {
        let (live, mut watchers) = (Arc::default(), self.watchers.lock());
        watchers.retain(|watcher| watcher.strong_count() > 0);
        watchers.push(Arc::downgrade(&live));
        self.is_watched.store(true, Ordering::Relaxed);
        live
    }

    fn unwatch(&self, live: Arc<Mutex<Live>>) {
        let mut watchers = self.watchers.lock();
        watchers.retain(|watcher| watcher.as_ptr() != Arc::as_ptr(&live));
        self.is_watched.store(!watchers.is_empty(), Ordering::Relaxed);
    }

    fn finish_open_captures(&self) {
        process::sessions().iter().for_each(|session| session.finish(TOLD_TO_STOP, false));
    }
}

impl Hub {
    /// From now until [`Self::end`], each device that is given work captures it. False if begun already.
    pub fn begin(&self) -> bool {
        let mut turn = self.turn.lock();
        *turn = start_samplers();
        !self.is_begun.swap(true, Ordering::Relaxed)
    }

    /// Doesn't wait for the files, as the GPU may be waiting for the caller.
    pub fn end(&self) -> Result<(), NothingToEnd> {
        let mut turn = self.turn.lock();
        let _samplers = std::mem::take(&mut *turn);
        if !self.is_begun.swap(false, Ordering::Relaxed) {
            return Err(NothingToEnd::NotBegun);
        }
        process::sessions().iter().for_each(|session| session.end_begun_capture());
        self.has_work.swap(false, Ordering::Relaxed).then_some(()).ok_or(NothingToEnd::NoWork)
    }

    /// Whether any capture is queued, under way or being written.
    pub fn is_capturing(&self) -> bool {
        self.is_begun() || self.unfinished.load(Ordering::Acquire) > 0
    }

    /// The newest sidecar on disk, whatever triggered it.
    pub fn last_capture(&self) -> Option<PathBuf> {
        self.last_capture.lock().clone()
    }

    #[inline]
    pub(super) fn has_requests(&self) -> bool {
        self.has_requests.load(Ordering::Relaxed)
    }

    #[inline]
    pub(super) fn is_begun(&self) -> bool {
        self.is_begun.load(Ordering::Relaxed)
    }

    #[inline]
    pub(super) fn is_watched(&self) -> bool {
        self.is_watched.load(Ordering::Relaxed)
    }

    #[inline]
    pub(super) fn wants_attention(&self) -> bool {
        self.has_requests() || self.is_begun() || self.is_watched()
    }

    /// From a worker. Where any device presents, only such a one is shown.
    pub(super) fn show(&self, presents: bool, add: impl Fn(&mut Live)) {
        if self.is_watched() && self.is_foremost(presents) {
            let watchers = self.watchers.lock();
            watchers.iter().filter_map(Weak::upgrade).for_each(|live| add(&mut live.lock()));
        }
    }

    fn is_foremost(&self, presents: bool) -> bool {
        presents || self.presenting_devices.load(Ordering::Relaxed) == 0
    }

    pub(super) fn note_work(&self) {
        self.has_work.store(true, Ordering::Relaxed);
    }

    /// A device has presented for the first time, or with `false` such a device is gone.
    pub(super) fn count_presenter(&self, is_new: bool) {
        self.presenting_devices.fetch_add(if is_new { 1 } else { usize::MAX }, Ordering::Relaxed);
    }

    /// The oldest request, if this device is one that may take it, and has room for its frames.
    pub(super) fn take(&self, presents: bool, has_room: impl Fn(u64) -> bool) -> Option<Request> {
        self.is_foremost(presents).then(|| {
            self.change_queue(|queue| queue.pop_front_if(|request| has_room(request.frames)))
        })?
    }

    /// For a request whose device ended before its first frame.
    pub(super) fn put_back(&self, request: Request) {
        self.change_queue(|queue| queue.push_front(request));
    }

    pub(super) fn refuse_all(&self) {
        let queued = self
            .queue
            .try_lock_for(Duration::from_secs(1))
            .map(|mut queue| std::mem::take(&mut *queue))
            .unwrap_or_default();
        if !queued.is_empty() {
            log!(
                Warn,
                "the program ended before {} of the captures that were asked for could begin",
                queued.len()
            );
        }
        queued.into_iter().for_each(|request| {
            request.promise.keep(Err("the program ended before the capture could begin".into()))
        });
    }

    fn change_queue<T>(&self, change: impl FnOnce(&mut VecDeque<Request>) -> T) -> T {
        let mut queue = self.queue.lock();
        let result = change(&mut queue);
        self.has_requests.store(!queue.is_empty(), Ordering::Relaxed);
        result
    }
}
