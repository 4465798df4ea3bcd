//! The other threads' interface to the engine's thread. Every wait for it has a timeout.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Number;

use super::advice;
use super::catalogue::Catalogue;
use super::engine::{self, Handshake, SamplerConfig, Shared};
use super::history::Layout;
use crate::counters::short_samples::ShortSamples;
use crate::counters::source::{NoValue, PassPlan, Sampler, SamplingGuard};
use crate::guard::guard;
use crate::model::Unavailable;
use crate::os;
use crate::process::exit::{self, Step};
use crate::tools::call_thread::CallThread;
use crate::track::Columns;

const OPEN_TIMEOUT: Duration = Duration::from_secs(5);
const ARRANGE_TIMEOUT: Duration = Duration::from_secs(10);
const START_TIMEOUT: Duration = Duration::from_secs(2);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
const SAMPLE_TIMEOUT_NS: u64 = 2_000_000_000;

/// Every device's sampler, so that the exit step can stop them.
static HANDLES: Mutex<Vec<Weak<SamplerHandle>>> = Mutex::new(Vec::new());

/// Controls the thread that samples one device's counters, and answers from the samples that it has gathered.
pub struct SamplerHandle {
    shared: Arc<Shared>,
    thread: CallThread<Handshake>,
    passes: OnceLock<Vec<Arc<Layout>>>,
}

impl SamplerHandle {
    pub fn start(config: SamplerConfig) -> Result<Arc<Self>, Unavailable> {
        let shared = Arc::new(Shared::default());
        let theirs = shared.clone();
        let thread = CallThread::spawn("vkshutter-cupti", "CUPTI", move |exchange| {
            // The worker must not wait for more samples, even after a panic.
            guard(|| engine::run(&theirs, exchange, &config, stop_at_exit));
            theirs.pending_from_ns.store(0, Ordering::Release);
        })
        .map_err(|reason| Unavailable::new(reason, "raise the limit on threads"))?;
        let handle = Arc::new(Self { shared, thread, passes: OnceLock::new() });
        let mut handles = HANDLES.lock();
        handles.retain(|handle| handle.strong_count() > 0);
        handles.push(Arc::downgrade(&handle));
        Ok(handle)
    }

    /// Waits for CUPTI to start, and returns the chip's counters.
    pub fn catalogue(&self) -> Result<Arc<Catalogue>, Unavailable> {
        let catalogue = self
            .thread
            .exchange
            .wait(OPEN_TIMEOUT, |handshake| handshake.catalogue.is_some())
            .catalogue
            .take();
        catalogue.unwrap_or_else(|| {
            self.request_close();
            Err(Unavailable::new(
                format!("CUPTI did not start within {OPEN_TIMEOUT:?}"),
                "close any other profiler, and start the program again",
            ))
        })
    }

    /// Has the thread sort the chosen counters into counter passes, and waits for the result.
    pub fn arrange(self: &Arc<Self>, chosen: &[usize]) -> PassPlan {
        self.thread.exchange.post(|handshake| handshake.chosen = Some(chosen.into()));
        self.thread.unpark();
        let arranged = self
            .thread
            .exchange
            .wait(ARRANGE_TIMEOUT, |handshake| handshake.arranged.is_some())
            .arranged
            .take();
        let (passes, warnings) = arranged.unwrap_or_else(|| {
            self.request_close();
            let why = format!("CUPTI's counters are absent, because it took over {ARRANGE_TIMEOUT:?} to set them up; name fewer");
            (Vec::new(), vec![why])
        });
        let has_passes = !self.passes.get_or_init(|| passes).is_empty();
        PassPlan {
            clock_lock: None,
            query_passes: Vec::new(),
            sampler: has_passes.then(|| self.clone() as _),
            warnings,
        }
    }

    /// Stops the thread, and waits until the GPU's counters are free for the next device.
    pub fn close(&self) {
        if self.thread.is_in_this_process() && !os::is_last_thread() && self.request_close() {
            self.thread.wait_for_end(CLOSE_TIMEOUT);
        }
    }

    /// Tells the thread to end, and returns whether this was the first such call.
    fn request_close(&self) -> bool {
        let was_closing = self.shared.is_closing.swap(true, Ordering::Relaxed);
        self.thread.unpark();
        !was_closing
    }

    fn layouts(&self) -> &[Arc<Layout>] {
        self.passes.get().map_or(&[], |passes| passes)
    }
}

impl Drop for SamplerHandle {
    fn drop(&mut self) {
        self.close();
    }
}

/// Has the samplers stopped at exit, since CUPTI's destructors must not run while a thread still reads from it. This
/// is called once they are registered, so that our step runs before them.
fn stop_at_exit() {
    exit::register(Step::StopCupti, || {
        let handles = HANDLES.try_lock_for(CLOSE_TIMEOUT).map(|handles| handles.clone());
        handles.iter().flatten().filter_map(Weak::upgrade).for_each(|handle| handle.close());
    });
}

/// The [`SamplingGuard`] of this sampler, which is counted in `Shared::holds`.
struct Hold(Arc<Shared>);

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.holds.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Sampler for SamplerHandle {
    fn passes(&self) -> Vec<Columns> {
        self.layouts().iter().map(|layout| layout.columns.clone()).collect()
    }

    fn hold(&self) -> SamplingGuard {
        if self.shared.holds.fetch_add(1, Ordering::Relaxed) == 0 {
            self.thread.unpark();
        }
        Arc::new(Hold(self.shared.clone()))
    }

    fn await_start(&self) {
        if self.shared.holds.load(Ordering::Relaxed) > 0 {
            drop(self.thread.exchange.wait(START_TIMEOUT, |handshake| handshake.has_tried));
        }
    }

    fn has_reached(&self, ns: u64) -> bool {
        let pending_from_ns = self.shared.pending_from_ns.load(Ordering::Acquire);
        pending_from_ns == 0 || pending_from_ns >= ns || os::now_ns() > ns + SAMPLE_TIMEOUT_NS
    }

    fn over(&self, time_ns: Range<u64>) -> Result<Vec<(Arc<str>, Number)>, NoValue> {
        self.shared.history.lock().over(time_ns)
    }

    fn warning_about(&self, short: &ShortSamples) -> Option<String> {
        advice::warning(short, &self.shared.candidates.lock(), self.shared.interval_scale())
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
