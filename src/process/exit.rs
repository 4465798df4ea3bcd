//! The one ordered list of what the layer does when the program calls `exit`.
//!
//! The steps run on a thread of ours, while the exiting thread only waits. `exit` may come from a
//! signal handler that has interrupted `malloc`, the driver or one of our hooks. Our thread then finds
//! a lock held and stalls, which the exiting thread notices, where it would itself have deadlocked.

use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::thread::Thread;
use std::time::{Duration, Instant};

use crate::guard::guard;
use crate::log;
use crate::os::{self, Owner};

/// The exit waits no longer than this, however slow a tool or the disk is.
const EXIT_TIMEOUT: Duration = Duration::from_secs(150);
/// What an interrupted thread holds is never released, so waiting longer than this is pointless.
const INTERRUPTED_TIMEOUT: Duration = Duration::from_millis(100);
/// Our threads count as stalled when they use less than this processor time within [`STALL_WINDOW`].
const MIN_PROGRESS: Duration = Duration::from_millis(4);
const STALL_WINDOW: Duration = Duration::from_millis(500);
const POLL_INTERVAL: Duration = Duration::from_micros(200);

/// The steps, in the order in which they run.
#[derive(Clone, Copy)]
pub enum Step {
    /// Open captures are ended and written. They still need the counter libraries and the tools.
    FinishCaptures,
    WarnOfUnreachedTriggers,
    StopCupti,
    StopGpa,
    StopAmdLibrary,
    /// The control socket is removed. A signal that was held back ends the process here.
    StopControl,
}

static STEPS: [OnceLock<fn()>; Step::StopControl as usize + 1] = [const { OnceLock::new() }; _];
/// The newest runner, which is never freed. A forked child inherits its parent's, without the thread.
static RUNNER: AtomicPtr<Runner> = AtomicPtr::new(null_mut());
static IS_INTERRUPTING: AtomicBool = AtomicBool::new(false);

/// The state of the steps in one process.
#[derive(Default)]
struct Runner {
    owner: Owner,
    /// This is the thread for the steps. Without one, they run on the exiting thread.
    thread: OnceLock<Option<Thread>>,
    is_exiting: AtomicBool,
    has_begun: AtomicBool,
    is_done: AtomicBool,
}

/// Has `exit` run `action` as this step, before any destructor that is registered by now.
pub fn register(step: Step, action: fn()) {
    let is_new = STEPS[step as usize].set(action).is_ok();
    if add_runner() || is_new {
        precede_destructors();
    }
}

/// Moves the steps ahead of the destructors that drivers and tools have registered as they were used.
pub fn precede_destructors() {
    os::at_exit(exiting);
}

/// Ends the process with status 0 for `QUIT`, once the captures are written and AMD's libraries are closed.
/// This takes a thread of its own, since the worker that calls it can't wait for itself.
pub fn quit() {
    let quitting = os::spawn("vkshutter-quit", || {
        for action in [Step::FinishCaptures, Step::StopGpa, Step::StopAmdLibrary]
            .iter()
            .filter_map(|&step| STEPS[step as usize].get())
        {
            guard(action);
        }
        guard(log::flush);
        os::quit_now()
    });
    if quitting.is_err() {
        os::quit_now();
    }
}

/// Returns whether `exit` has been called from a signal handler, so that some lock may stay held for good.
#[inline]
pub fn is_interrupting() -> bool {
    IS_INTERRUPTING.load(Ordering::Relaxed)
}

/// Returns the time to wait for something that one of the program's threads may be holding up.
pub fn timeout(usual: Duration) -> Duration {
    if is_interrupting() { usual.min(INTERRUPTED_TIMEOUT) } else { usual }
}

fn own_runner(newest: *mut Runner) -> Option<&'static Runner> {
    // SAFETY: the pointer comes from `RUNNER`, so it is null or a runner that is never freed.
    unsafe { newest.as_ref() }.filter(|runner| runner.owner.is_this_process())
}

/// Gives this process a runner, and returns whether it had none yet.
fn add_runner() -> bool {
    let newest = RUNNER.load(Ordering::Acquire);
    if own_runner(newest).is_some() {
        return false;
    }
    let runner =
        Box::into_raw(Box::new(Runner { owner: Owner::this_process(), ..Runner::default() }));
    RUNNER.compare_exchange(newest, runner, Ordering::AcqRel, Ordering::Acquire).is_ok()
}

/// Starts the thread for the steps. This is put off until the program's first real work, so that a program that
/// only queries Vulkan doesn't get the thread.
pub fn start_thread() {
    let Some(runner) = own_runner(RUNNER.load(Ordering::Acquire)) else { return };
    let run = || {
        while !runner.is_exiting.load(Ordering::Acquire) {
            std::thread::park();
        }
        runner.run_steps();
        // Ending would run thread-local destructors of libraries that the exit may be unloading.
        loop {
            std::thread::park();
        }
    };
    runner.thread.get_or_init(|| Some(os::spawn("vkshutter-exit", run).ok()?.thread().clone()));
}

/// This is the layer's only exit handler. While it has a thread for the steps, it waits for no lock without a
/// time limit, so that it is safe in a signal handler.
extern "C" fn exiting() {
    let Some(runner) = own_runner(RUNNER.load(Ordering::Acquire)) else { return };
    IS_INTERRUPTING.fetch_or(os::is_in_signal_handler(), Ordering::Relaxed);
    runner.is_exiting.store(true, Ordering::Release);
    match runner.thread.get() {
        Some(Some(thread)) => thread.unpark(),
        _ => runner.run_steps(),
    }
    runner.wait();
    if is_interrupting() {
        os::exit_now_if_heap_is_locked();
    }
}

impl Runner {
    fn run_steps(&self) {
        if self.has_begun.swap(true, Ordering::AcqRel) {
            return;
        }
        for action in STEPS.iter().filter_map(OnceLock::get) {
            guard(action);
        }
        guard(log::flush);
        self.is_done.store(true, Ordering::Release);
    }

    fn wait(&self) {
        let start = Instant::now();
        let (mut progress_at, mut cpu_time) = (start, os::own_threads_cpu_time());
        while !self.is_done.load(Ordering::Acquire) && start.elapsed() < EXIT_TIMEOUT {
            std::thread::sleep(POLL_INTERVAL.max(start.elapsed() / 16).min(INTERRUPTED_TIMEOUT));
            let now = os::own_threads_cpu_time();
            if !is_interrupting() || now.abs_diff(cpu_time) >= MIN_PROGRESS {
                (progress_at, cpu_time) = (Instant::now(), now);
            } else if progress_at.elapsed() > STALL_WINDOW {
                break;
            }
        }
        // The handler is registered several times, and must not wait again.
        self.is_done.store(true, Ordering::Release);
    }
}
