//! The engine's thread as the other threads see it: every wait for it has a bound.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock, Weak};
use std::thread::Thread;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use serde_json::Number;

use super::catalog::Catalog;
use super::engine::{self, Handshake, SamplerConfig, Shared};
use super::history::Layout;
use crate::counters::{PassPlan, Sampler, SamplingGuard};
use crate::guard::guard;
use crate::model::Unavailable;
use crate::os;
use crate::process::exit::{self, Step};
use crate::track::Columns;

const OPEN_TIMEOUT: Duration = Duration::from_secs(5);
const ARRANGE_TIMEOUT: Duration = Duration::from_secs(10);
const START_TIMEOUT: Duration = Duration::from_secs(2);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
const SAMPLE_TIMEOUT_NS: u64 = 2_000_000_000;

static HANDLES: Mutex<Vec<Weak<Handle>>> = Mutex::new(Vec::new());

pub struct Handle {
    shared: Arc<Shared>,
    thread: Thread,
    pid: u32,
    passes: OnceLock<Vec<Arc<Layout>>>,
}

impl Handle {
    pub fn start(order: SamplerConfig) -> Result<Arc<Self>, Unavailable> {
        let shared = Arc::new(Shared::default());
        let theirs = shared.clone();
        let thread = os::spawn("vkshutter-cupti", move || {
            guard(|| engine::run(&theirs, &order, stop_at_exit));
            theirs.pending_from_ns.store(0, Ordering::Release);
            theirs.post(|mail| mail.has_ended = true);
        });
        let thread = thread.map_err(|error| {
            Unavailable::new(
                format!("no thread could be started for CUPTI: {error}"),
                "raise the limit on threads",
            )
        })?;
        let (thread, pid) = (thread.thread().clone(), std::process::id());
        let handle = Arc::new(Self { shared, thread, pid, passes: OnceLock::new() });
        let mut handles = HANDLES.lock();
        handles.retain(|handle| handle.strong_count() > 0);
        handles.push(Arc::downgrade(&handle));
        Ok(handle)
    }

    pub fn catalog(&self) -> Result<Arc<Catalog>, Unavailable> {
        let catalog = self.wait(OPEN_TIMEOUT, |mail| mail.catalog.is_some()).catalog.take();
        catalog.unwrap_or_else(|| {
            self.dismiss();
            Err(Unavailable::new(
                format!("CUPTI did not start within {OPEN_TIMEOUT:?}"),
                "close any other profiler, and start the program again",
            ))
        })
    }

    pub fn arrange(self: &Arc<Self>, chosen: &[usize]) -> PassPlan {
        self.shared.post(|mail| mail.chosen = Some(chosen.into()));
        self.thread.unpark();
        let arranged = self.wait(ARRANGE_TIMEOUT, |mail| mail.arranged.is_some()).arranged.take();
        let (passes, warnings) = arranged.unwrap_or_else(|| {
            self.dismiss();
            let why = format!("CUPTI's counters are absent, because it took over {ARRANGE_TIMEOUT:?} to set them up; name fewer");
            (Vec::new(), vec![why])
        });
        let has_passes = !self.passes.get_or_init(|| passes).is_empty();
        PassPlan {
            query_passes: Vec::new(),
            sampler: has_passes.then(|| self.clone() as _),
            warnings,
        }
    }

    /// Returns once the GPU's counters are free for the next device.
    pub fn close(&self) {
        if self.pid == std::process::id() && !os::is_last_thread() && self.dismiss() {
            drop(self.wait(CLOSE_TIMEOUT, |_| false));
        }
    }

    /// Says whether this was the first call.
    fn dismiss(&self) -> bool {
        let was_closing = self.shared.is_closing.swap(true, Ordering::Relaxed);
        self.thread.unpark();
        !was_closing
    }

    /// Also ends when the thread does.
    fn wait(
        &self,
        timeout: Duration,
        has_come: fn(&Handshake) -> bool,
    ) -> MutexGuard<'_, Handshake> {
        let mut mail = self.shared.mail.lock();
        self.shared.has_mail.wait_while_for(
            &mut mail,
            |mail| !has_come(mail) && !mail.has_ended,
            timeout,
        );
        mail
    }

    fn layouts(&self) -> &[Arc<Layout>] {
        self.passes.get().map_or(&[], |passes| passes)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.close();
    }
}

/// CUPTI's destructors must not run under a thread that is still reading. They are registered by now.
fn stop_at_exit() {
    exit::register(Step::StopCupti, || {
        let handles = HANDLES.try_lock_for(CLOSE_TIMEOUT).map(|handles| handles.clone());
        handles.iter().flatten().filter_map(Weak::upgrade).for_each(|handle| handle.close());
    });
}

struct Held(Arc<Shared>);

impl Drop for Held {
    fn drop(&mut self) {
        self.0.holds.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Sampler for Handle {
    fn passes(&self) -> Vec<Columns> {
        self.layouts().iter().map(|layout| layout.columns.clone()).collect()
    }

    fn hold(&self) -> SamplingGuard {
        if self.shared.holds.fetch_add(1, Ordering::Relaxed) == 0 {
            self.thread.unpark();
        }
        Arc::new(Held(self.shared.clone()))
    }

    fn await_start(&self) {
        if self.shared.holds.load(Ordering::Relaxed) > 0 {
            drop(self.wait(START_TIMEOUT, |mail| mail.has_tried));
        }
    }

    fn has_reached(&self, ns: u64) -> bool {
        let pending_from_ns = self.shared.pending_from_ns.load(Ordering::Acquire);
        pending_from_ns == 0 || pending_from_ns >= ns || os::now_ns() > ns + SAMPLE_TIMEOUT_NS
    }

    fn over(&self, time_ns: Range<u64>) -> Result<Vec<(Arc<str>, Number)>, &'static str> {
        self.shared.history.lock().over(time_ns)
    }

    fn frame_is_done(&self, time_ns: Range<u64>) {
        let (layouts, pass) = (self.layouts(), self.shared.pass.load(Ordering::Relaxed));
        let history = self.shared.history.lock();
        if history.layout_over(&time_ns).is_some_and(|layout| Arc::ptr_eq(layout, &layouts[pass])) {
            self.shared.pass.store((pass + 1) % layouts.len(), Ordering::Relaxed);
            self.thread.unpark();
        }
    }
}
