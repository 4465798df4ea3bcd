//! Captures that are asked of the process, which wait here until a device takes them.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::exit;
use crate::analysis::LiveBuilder;
use crate::guard;
use crate::log::log;
use crate::model::TriggerKind;

const MAX_QUEUED: usize = 64;
const QUEUE_TIMEOUT_AT_EXIT: Duration = Duration::from_secs(1);

pub static REQUESTS: CaptureRequests = CaptureRequests {
    queue: Mutex::new(VecDeque::new()),
    has_requests: AtomicBool::new(false),
    is_begun: AtomicBool::new(false),
    has_subscribers: AtomicBool::new(false),
    subscribers: Mutex::new(Vec::new()),
    has_work: AtomicBool::new(false),
    api_range: Mutex::new(Vec::new()),
    tickets: AtomicU64::new(0),
    unfinished: AtomicUsize::new(0),
    presenting_devices: AtomicUsize::new(0),
    last_capture: Mutex::new(None),
};

/// The sidecar's path, or the reason why there is none.
pub type Outcome = Result<PathBuf, String>;
/// A reply is called once, on one of the layer's threads, and must not block.
pub type Reply = Box<dyn FnOnce(Outcome) + Send>;
/// The guards that keep counter sampling on while a request waits, since its work may come at any moment.
pub type SamplingGuards = Vec<Arc<dyn Send + Sync>>;

/// Names a request, so that it can be withdrawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket(pub u64);

/// What the hotkey, the command and the API have asked for, shared by all of the process's devices.
///
/// The program's threads read the flags, and take a lock only when a request is waiting.
pub struct CaptureRequests {
    queue: Mutex<VecDeque<Request>>,
    has_requests: AtomicBool,
    /// The program is between the API's begin and end.
    is_begun: AtomicBool,
    has_subscribers: AtomicBool,
    /// Each running `top` has an entry here.
    subscribers: Mutex<Vec<Weak<Mutex<LiveBuilder>>>>,
    /// A device has captured work since the API's begin. That device may be gone by the end.
    has_work: AtomicBool,
    /// This serialises the API's begin and end, and holds the guards that keep counter sampling on between them.
    api_range: Mutex<SamplingGuards>,
    tickets: AtomicU64,
    /// The number of [`PendingCapture`]s.
    unfinished: AtomicUsize,
    presenting_devices: AtomicUsize,
    last_capture: Mutex<Option<PathBuf>>,
}

/// A capture of whole frames that waits for a device.
pub struct Request {
    ticket: Ticket,
    pub kind: TriggerKind,
    pub frames: u64,
    pub pending_capture: PendingCapture,
    _sampling: SamplingGuards,
}

/// A capture that has been asked for and is not yet on disk, with the reply to whoever waits for it.
pub struct PendingCapture(Option<Reply>);

/// Whether a device shows its frames in a window. Where one does, the others get no requests.
#[derive(Clone, Copy, PartialEq)]
pub enum DeviceRole {
    Presenting,
    Headless,
}

/// Why [`CaptureRequests::end`] gives no capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NothingToEnd {
    NotBegun,
    /// Nothing was submitted since the begin.
    NoWork,
}

impl PendingCapture {
    pub fn new(reply: Option<Reply>) -> Self {
        REQUESTS.unfinished.fetch_add(1, Ordering::Relaxed);
        Self(reply)
    }

    pub fn complete(mut self, outcome: Outcome) {
        if let Ok(path) = &outcome {
            *REQUESTS.last_capture.lock() = Some(path.clone());
        }
        if let Some(reply) = self.0.take() {
            reply(outcome);
        }
    }
}

impl Drop for PendingCapture {
    fn drop(&mut self) {
        if let Some(reply) = self.0.take() {
            reply(Err("the layer switched itself off after an internal fault".into()));
        }
        REQUESTS.unfinished.fetch_sub(1, Ordering::Release);
    }
}

/// The triggers call these.
impl CaptureRequests {
    /// Queues a capture of at least `frames` frames. Fails, with the reason, if too many are queued.
    pub fn add(
        &self,
        kind: TriggerKind,
        frames: u64,
        reply: Reply,
        sampling: SamplingGuards,
    ) -> Result<Ticket, String> {
        let ticket = Ticket(self.tickets.fetch_add(1, Ordering::Relaxed));
        self.change_queue(|queue| {
            if guard::is_switched_off() {
                return Err("the layer has switched itself off after an internal fault".into());
            } else if queue.len() >= MAX_QUEUED {
                return Err(format!("{MAX_QUEUED} captures are queued already"));
            }
            let pending_capture = PendingCapture::new(Some(reply));
            queue.push_back(Request {
                ticket,
                kind,
                frames: frames.max(1),
                pending_capture,
                _sampling: sampling,
            });
            Ok(ticket)
        })
    }

    /// Returns whether the request was still queued. If so, its reply is never called.
    pub fn withdraw(&self, ticket: Ticket) -> bool {
        let withdrawn = self.change_queue(|queue| {
            queue.remove(queue.iter().position(|request| request.ticket == ticket)?)
        });
        withdrawn.map(|mut request| request.pending_capture.0.take()).is_some()
    }

    /// Every frame is recorded and added to the result, until that is given to [`Self::unsubscribe`].
    pub fn subscribe(&self) -> Arc<Mutex<LiveBuilder>> {
        let (live, mut subscribers) = (Arc::default(), self.subscribers.lock());
        subscribers.retain(|subscriber| subscriber.strong_count() > 0);
        subscribers.push(Arc::downgrade(&live));
        self.has_subscribers.store(true, Ordering::Relaxed);
        live
    }

    pub fn unsubscribe(&self, live: &Arc<Mutex<LiveBuilder>>) {
        let mut subscribers = self.subscribers.lock();
        subscribers.retain(|subscriber| subscriber.as_ptr() != Arc::as_ptr(live));
        self.has_subscribers.store(!subscribers.is_empty(), Ordering::Relaxed);
    }

    /// From now until [`Self::end`], each device captures the work that it is given. Returns false if that was so already.
    pub fn begin(&self, start_sampling: impl FnOnce() -> SamplingGuards) -> bool {
        let mut range = self.api_range.lock();
        *range = start_sampling();
        !self.is_begun.swap(true, Ordering::Relaxed)
    }

    /// Ends what [`Self::begin`] began. `end_captures` ends the capture on each device.
    pub fn end(&self, end_captures: impl FnOnce()) -> Result<(), NothingToEnd> {
        let mut range = self.api_range.lock();
        let _sampling = std::mem::take(&mut *range);
        if !self.is_begun.swap(false, Ordering::Relaxed) {
            return Err(NothingToEnd::NotBegun);
        }
        end_captures();
        self.has_work.swap(false, Ordering::Relaxed).then_some(()).ok_or(NothingToEnd::NoWork)
    }

    /// Returns whether any capture is queued, under way or being written.
    pub fn is_capturing(&self) -> bool {
        self.is_begun() || self.unfinished.load(Ordering::Acquire) > 0
    }

    /// Returns the newest sidecar on disk, whatever triggered it.
    pub fn last_capture(&self) -> Option<PathBuf> {
        self.last_capture.lock().clone()
    }
}

/// The devices' sessions and workers call these.
impl CaptureRequests {
    #[inline]
    pub fn has_requests(&self) -> bool {
        self.has_requests.load(Ordering::Relaxed)
    }

    #[inline]
    pub fn is_begun(&self) -> bool {
        self.is_begun.load(Ordering::Relaxed)
    }

    #[inline]
    pub fn has_subscribers(&self) -> bool {
        self.has_subscribers.load(Ordering::Relaxed)
    }

    /// Returns whether something has been asked for, so that no submission may take the fast path.
    #[inline]
    pub fn wants_attention(&self) -> bool {
        self.has_requests() || self.is_begun() || self.has_subscribers()
    }

    /// Adds a frame to each subscriber's figures, unless a presenting device's frames are shown instead.
    pub fn publish(&self, role: DeviceRole, add: impl Fn(&mut LiveBuilder)) {
        if self.has_subscribers() && self.has_priority(role) {
            let subscribers = self.subscribers.lock();
            subscribers.iter().filter_map(Weak::upgrade).for_each(|live| add(&mut live.lock()));
        }
    }

    /// Records that a device has work for the capture between the API's begin and end.
    pub fn note_work(&self) {
        self.has_work.store(true, Ordering::Relaxed);
    }

    pub fn add_presenting_device(&self) {
        self.presenting_devices.fetch_add(1, Ordering::Relaxed);
    }

    pub fn remove_presenting_device(&self) {
        self.presenting_devices.fetch_sub(1, Ordering::Relaxed);
    }

    /// Returns the oldest request, if this device may take it and has room for its frames.
    pub fn take(&self, role: DeviceRole, has_room: impl Fn(u64) -> bool) -> Option<Request> {
        self.has_priority(role).then(|| {
            self.change_queue(|queue| queue.pop_front_if(|request| has_room(request.frames)))
        })?
    }

    /// Takes back a request whose device was destroyed before the request's first frame.
    pub fn put_back(&self, request: Request) {
        self.change_queue(|queue| queue.push_front(request));
    }

    /// Fails every queued request, as the program ends.
    pub fn refuse_all(&self) {
        let queue = self.queue.try_lock_for(exit::timeout(QUEUE_TIMEOUT_AT_EXIT));
        let queued = queue.map(|mut queue| std::mem::take(&mut *queue)).unwrap_or_default();
        self.has_requests.store(false, Ordering::Relaxed);
        if !queued.is_empty() {
            log!(
                Warn,
                "the program ended before {} of the captures that were asked for could begin",
                queued.len()
            );
        }
        for request in queued {
            request
                .pending_capture
                .complete(Err("the program ended before the capture could begin".into()));
        }
    }

    fn has_priority(&self, role: DeviceRole) -> bool {
        role == DeviceRole::Presenting || self.presenting_devices.load(Ordering::Relaxed) == 0
    }

    fn change_queue<T>(&self, change: impl FnOnce(&mut VecDeque<Request>) -> T) -> T {
        let mut queue = self.queue.lock();
        let result = change(&mut queue);
        self.has_requests.store(!queue.is_empty(), Ordering::Relaxed);
        result
    }
}
