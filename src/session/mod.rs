//! One device's captures: follows its frames, drives its tools, and feeds its worker.

mod aim;
mod assembly;
mod desk;
mod draft;
mod files;
mod flight;
mod hub;
mod listing;
mod manuscript;
mod note;
mod process;
mod schedule;
mod state;
mod tools;
mod worker;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

pub use hub::{HUB, NothingToEnd};
pub use tools::{QUEUE_TIMEOUT, ReadCounter};

use crate::capture::{Attached, Urgency};
use crate::config::{Settings, Tool};
use crate::cpu::{self, Call};
use crate::gpu::{Meter, QueueLock, Readback};
use crate::model::{self, Unavailable};
use crate::probe::Plan;
use crate::process::exit;
use crate::track::{Execution, Problem, Ticks, Waits};
use crate::trigger::Activity;
use crate::{guard, os};
use aim::{Aim, Purpose};
use note::{Note, Submission};
use schedule::CaptureId;
use state::State;
use tools::Tools;
use worker::Worker;

/// A tool that is starting or stopping on another thread may hold the state for this long.
const STATE_TIMEOUT: Duration = Duration::from_secs(60);

pub const DEVICE_GONE: &str = "the capture ended early, because the program destroyed the device";
pub const DEVICE_LOST: &str = "the capture ended early, because the device was lost";
const PROGRAM_ENDED: &str = "the capture ended early, because the program did";
const TOLD_TO_STOP: &str = "the capture ended early, because the program was told to stop";
const WENT_QUIET: &str =
    "the capture has fewer frames than planned, because the program stopped submitting work";

/// What never changes about a device.
pub struct Context {
    pub settings: &'static Settings,
    /// Absolute.
    pub folder: PathBuf,
    pub application: model::Application,
    pub device: model::Device,
    pub queues: Vec<(model::Queue, Option<Ticks>)>,
    /// Each tool that was asked for, and why not if it can't work.
    pub tools: Vec<(&'static str, Option<Unavailable>)>,
    pub loaded_tools: Vec<String>,
    pub counters: Plan,
    /// For every sidecar.
    pub warnings: Vec<&'static str>,
    /// The libraries of layers above ours that have been seen to make command buffers of their own.
    pub layers_with_own_work: Mutex<BTreeSet<String>>,
    pub queue_lock: QueueLock,
    pub submissions_are_frames: bool,
    pub frames_are_presents: bool,
    pub is_dxvk: bool,
}

impl Context {
    /// The warnings about other layers' work, for every sidecar.
    fn layer_warnings(&self) -> Vec<String> {
        let warning = |library| {
            format!(
                "the layer {library} lies above vkshutter and submits work of its own, which is counted and timed as the program's"
            )
        };
        self.layers_with_own_work.lock().iter().map(warning).collect()
    }

    /// A hidden name in the capture folder that nothing else uses.
    fn scratch_path(&self) -> PathBuf {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let count = COUNT.fetch_add(1, Ordering::Relaxed);
        self.folder.join(format!(".vkshutter-{}-{}-{count}", self.application.pid, os::now_ns()))
    }
}

pub struct Session {
    context: Arc<Context>,
    worker: Worker,
    instrumenting: AtomicBool,
    aim: Aim,
    pub progress: crate::status::DeviceProgress,
    /// How many more submissions need only be counted. The state catches up when it is next locked.
    free_passes: AtomicU64,
    /// Whether a tool needs [`Self::with_waits`] kept up to date.
    pub follows_waits: bool,
    /// Whether the device has a tool, so that calls on its queues must share the queue lock.
    pub has_tools: bool,
    /// This is held briefly, except while labels are matched for `LABEL`, or a tool starts or stops.
    state: Mutex<State>,
}

/// A submission that is under way.
pub struct Submit {
    number: u64,
    /// The place for its timestamps, if it is to be timed.
    pub readback: Option<Arc<Readback>>,
}

impl Session {
    pub fn start(
        mut context: Context,
        attached: Vec<Attached>,
        read_counter: ReadCounter,
    ) -> Arc<Self> {
        let mut working = Vec::new();
        for (tool, capture) in attached {
            let capture = capture.and_then(|mut capture| {
                capture.use_scratch(&context.scratch_path());
                match capture.needs_presents() && !context.frames_are_presents {
                    true => Err(needs_presents(tool.name())),
                    false => Ok(capture),
                }
            });
            context.tools.push((tool.name(), capture.as_ref().err().cloned()));
            working.extend(capture.ok().map(|capture| (tool.name(), capture)));
        }
        let (context, tools) = (Arc::new(context), Tools::new(working, read_counter));
        let session = Arc::new_cyclic(|session: &Weak<Self>| {
            let worker = Worker::new(context.clone(), session.clone());
            let state = State::new(context.clone(), worker.clone(), tools);
            Self {
                progress: crate::status::DeviceProgress::new(context.submissions_are_frames),
                context,
                worker,
                instrumenting: AtomicBool::new(false),
                aim: Aim::default(),
                free_passes: AtomicU64::new(0),
                follows_waits: state.tools.idle_device(),
                has_tools: state.tools.count() > 0,
                state: Mutex::new(state),
            }
        });
        session.change(|_| {});
        if let Some(sampler) = &session.context.counters.sampler {
            sampler.await_start();
        }
        process::register(&session);
        session
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Whether buffers for one submission should get timestamps.
    #[inline]
    pub fn is_instrumenting(&self) -> bool {
        self.instrumenting.load(Ordering::Relaxed) || HUB.wants_attention()
    }

    /// The counters for a buffer that is begun now, or why it is to have none.
    #[inline]
    pub fn meter(&self, runs_once: bool) -> Result<&dyn Meter, Problem> {
        let Plan { meters, is_named, .. } = &self.context.counters;
        // A request takes a service's next submission, which is this one.
        let is_awaited =
            || HUB.is_begun() || HUB.has_requests() && self.context.submissions_are_frames;
        let pass = match self.aim.purpose() {
            _ if meters.is_empty() => return Err(Problem::NotAimed),
            _ if !runs_once && !is_named => return Err(Problem::Resubmittable),
            Purpose::Pass(pass) => pass as usize,
            Purpose::Unbooked if is_awaited() => 0,
            _ if runs_once => return Err(Problem::NotAimed),
            _ => self.aim.frame().unwrap_or(0) as usize,
        };
        Ok(&*meters[pass % meters.len()])
    }

    #[inline]
    pub fn frame_if_near(&self) -> Option<u64> {
        self.aim.frame()
    }

    /// Counts a submission if nothing else needs doing for it, and says whether that was so.
    #[inline]
    pub fn lets_pass(&self) -> bool {
        !HUB.wants_attention()
            && self
                .free_passes
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1))
                .is_ok()
    }

    /// `describe` is called only near a capture.
    #[inline]
    pub fn submit_begins(
        &self,
        call: &'static Call,
        queue: usize,
        describe: impl Fn() -> Vec<Execution>,
    ) -> Option<Submit> {
        let described = self.is_instrumenting().then(&describe);
        self.change(|state| {
            let executions = described.as_deref().unwrap_or_default();
            state.work_comes(
                !executions.is_empty() && executions.iter().all(|one| one.notes.is_some()),
            );
            let number = state.submit_begins(queue, executions);
            #[cfg(debug_assertions)]
            assert!(guard::fault_at() != Some(number), "VKSHUTTER_PANIC_AT_SUBMIT is set");
            let executions = state.is_recording().then(|| described.unwrap_or_else(describe));
            let readback = executions.filter(|all| !all.is_empty()).map(|executions| {
                let readback = Arc::new(Readback::default());
                self.worker.send(Note::Submission(Submission {
                    number,
                    queue,
                    call,
                    thread: cpu::thread(),
                    cpu_ns: os::now_ns(),
                    executions,
                    readback: readback.clone(),
                }));
                readback
            });
            Submit { number, readback }
        })
    }

    /// `is_boundary` says that the program marked it as its frame's last.
    #[inline]
    pub fn submit_ends(&self, submit: &Submit, is_boundary: bool) {
        let ends_frame = is_boundary || self.context.submissions_are_frames;
        if ends_frame || self.instrumenting.load(Ordering::Relaxed) {
            self.change(|state| {
                state.submit_ends(submit.number);
                if ends_frame {
                    state.frame_ends();
                }
            });
        }
    }

    /// Says whether the present ends a frame. With `VK_EXT_frame_boundary`, the first after a
    /// boundary only shows the frame that ended there, whatever came in between.
    pub fn present_begins(&self, follows_boundary: bool) -> bool {
        let ends_frame = self.change(|state| {
            let ends_frame = !self.context.submissions_are_frames && !follows_boundary;
            ends_frame.then(|| state.present_begins()).is_some()
        });
        ends_frame == Some(true)
    }

    /// Follows a present or a sparse binding that ends a frame.
    pub fn frame_ends(&self) {
        if !self.context.submissions_are_frames {
            self.change(State::frame_ends);
        }
    }

    /// A label opens on a queue, or with `None` closes.
    pub fn queue_label(&self, queue: usize, name: Option<&[u8]>) {
        if self.is_instrumenting() {
            self.change(|state| {
                // An end belongs to the work before it, and is no reason to begin a frame.
                if name.is_some() {
                    state.work_comes(false);
                }
                state.queue_label(queue, name);
            });
        }
    }

    /// Notes what the program does with timeline semaphores.
    pub fn with_waits(&self, change: impl FnOnce(&mut Waits)) {
        if let Some(mut state) = self.lock_state() {
            change(&mut state.tools.waits);
        }
    }

    /// A semaphore has been signalled, or will be, which may let a tool go on.
    pub fn signalled(&self) {
        self.change(|state| state.with_tools(Tools::catch_up));
    }

    /// Ends RenderDoc's capture, if one is open. The timings go on. `why` is for the sidecar.
    pub fn stop_renderdoc(&self, why: &'static str, urgency: Urgency) {
        // This runs even after a panic has switched the layer off, since RenderDoc would crash otherwise.
        if let Some(mut state) = self.lock_state() {
            state.with_tools(|tools, now| {
                tools.stop_early(Tool::RenderDoc.name(), why, urgency, now)
            });
        }
    }

    /// Ends the open captures, and waits until they are on disk. `why` is for their sidecars.
    pub fn finish(&self, why: &'static str, is_over: bool) {
        // `exit` from a signal handler may have interrupted the thread that holds the lock.
        let Some(mut state) = self.state.try_lock_for(exit::timeout(STATE_TIMEOUT)) else {
            self.worker.send(Note::CloseAll(why));
            return self.worker.flush();
        };
        self.count_free_passes(&mut state);
        state.apply(|schedule, steps| schedule.cut(None, why, steps));
        state.stop_watching();
        if is_over {
            state.retire();
            self.set_near(false);
        }
        state.flushes += 1;
        drop(state);
        self.worker.flush();
        if !is_over {
            self.state.lock().flushes -= 1;
        }
    }

    /// The device is about to be destroyed, and [`Self::finish`] has been called.
    pub fn join_worker(&self) {
        self.worker.join();
    }

    fn end_begun_capture(&self) {
        self.change(State::end_begun_capture);
    }

    fn activity(&self) -> Activity {
        match self.state.try_lock_for(Duration::from_millis(10)) {
            Some(mut state) => {
                self.count_free_passes(&mut state);
                Activity {
                    work: state.schedule.frame() + state.schedule.submissions(),
                    is_writing: self.worker.is_behind(state.jobs()),
                }
            }
            None => Activity { work: 0, is_writing: true },
        }
    }

    /// From the worker.
    fn cut_soon(&self, id: CaptureId, why: &'static str) {
        self.state.lock().to_cut.push((id, why));
    }

    /// From the worker, when no work has come for a while.
    fn went_quiet(&self, for_long: bool) {
        // What was sent while we waited for the lock shows that it is not quiet after all.
        if let Some(mut state) =
            self.state.try_lock().filter(|state| !state.tools.is_busy() && !self.worker.has_mail())
        {
            state.apply(|schedule, steps| schedule.went_quiet(for_long, WENT_QUIET, steps));
        }
    }

    /// Under the state's lock.
    #[inline]
    fn set_near(&self, is_near: bool) {
        // Recording threads read this, so it is written only when it changes.
        if is_near != self.instrumenting.load(Ordering::Relaxed) {
            self.instrumenting.store(is_near, Ordering::Relaxed);
            cpu::listen(is_near);
        }
    }

    /// Returns `None` after an `exit` from a signal handler, which may have interrupted the lock's holder.
    #[inline]
    fn lock_state(&self) -> Option<MutexGuard<'_, State>> {
        (!exit::is_interrupting()).then(|| self.state.lock())
    }

    fn count_free_passes(&self, state: &mut State) {
        state.count_free_passes(self.free_passes.swap(0, Ordering::Relaxed));
    }

    #[inline]
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> Option<T> {
        let mut state = self.lock_state()?;
        if state.is_over || guard::is_switched_off() {
            return None;
        }
        self.count_free_passes(&mut state);
        let result = change(&mut state);
        self.progress.set_finished_frames(state.schedule.frame());
        self.free_passes.store(state.grant_free_passes(), Ordering::Relaxed);
        self.set_near(state.schedule.is_near());
        let is_near = self.is_instrumenting();
        self.aim.publish(is_near.then_some(state.schedule.frame()), state.aim(is_near));
        Some(result)
    }
}

/// Why a tool can't take work that is not a whole frame between two presents.
fn needs_presents(tool: &str) -> Unavailable {
    match tool == Tool::RenderDoc.name() {
        true => Unavailable::new(
            "as it was started, the tool captures only from one present to the next",
            "ask for such a frame, or start the program without it, and vkshutter loads it",
        ),
        false => Unavailable::new(
            "with this driver or library, the tool captures only from one present to the next",
            "ask for a whole frame of a program that presents",
        ),
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.worker.dismiss();
    }
}
