//! One device's captures: follows its frames, drives its tools, and feeds its worker.

mod draft;
mod files;
mod note;
mod process;
mod schedule;
mod tools;
mod worker;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use parking_lot::{Mutex, MutexGuard};

pub use tools::ReadCounter;

use crate::capture::Attached;
use crate::config::Settings;
use crate::gpu::Readback;
use crate::model::{self, Unavailable};
use crate::track::{Execution, Ticks, Waits};
use crate::{guard, os};
use note::{Note, Opening, Submission};
use schedule::{CaptureId, Schedule, Step};
use tools::{Now, Tools};
use worker::Worker;

pub const DEVICE_GONE: &str = "the capture ended early, because the program destroyed the device";
pub const DEVICE_LOST: &str = "the capture ended early, because the device was lost";
const PROGRAM_ENDED: &str = "the capture ended early, because the program did";
const FELL_BEHIND: &str =
    "the capture ended early, because 256 MB of results were waiting for the GPU or the disk";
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
    /// For every sidecar.
    pub warnings: Vec<&'static str>,
    pub submissions_are_frames: bool,
}

impl Context {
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
    /// Whether a tool needs [`Self::with_waits`] kept up to date.
    pub follows_waits: bool,
    /// Held for nanoseconds, except while a tool starts or stops.
    state: Mutex<State>,
}

struct State {
    schedule: Schedule,
    steps: Vec<Step>,
    tools: Tools,
    open_captures: usize,
    frame_has_begun: bool,
    /// Kept only near a capture.
    frame_begin_ns: Option<u64>,
    /// Captures that the worker wants ended, which only the program's threads may do to a tool.
    to_cut: Vec<(CaptureId, &'static str)>,
    is_over: bool,
}

impl Session {
    pub fn start(
        mut context: Context,
        attached: Vec<Attached>,
        read_counter: ReadCounter,
    ) -> Arc<Self> {
        let mut working = Vec::new();
        for (tool, capture) in attached {
            let capture = capture.and_then(|capture| {
                match capture.needs_presents() && context.submissions_are_frames {
                    true => Err(Unavailable::new(
                        "as it was started, the tool captures only frames that end in a present",
                        "start the program without it, and vkshutter loads it",
                    )),
                    false => Ok(capture),
                }
            });
            context.tools.push((tool.name(), capture.as_ref().err().cloned()));
            working.extend(capture.ok().map(|capture| (tool.name(), capture)));
        }
        let tools = Tools::new(working, read_counter);
        let schedule =
            Schedule::new(&context.settings.frames, tools.count(), context.submissions_are_frames);
        let context = Arc::new(context);
        let session = Arc::new_cyclic(|session: &Weak<Self>| Self {
            worker: Worker::new(context.clone(), session.clone()),
            context,
            instrumenting: AtomicBool::new(schedule.is_near()),
            follows_waits: tools.idle_device(),
            state: Mutex::new(State {
                schedule,
                steps: Vec::new(),
                tools,
                open_captures: 0,
                frame_has_begun: false,
                frame_begin_ns: Some(os::now_ns()),
                to_cut: Vec::new(),
                is_over: false,
            }),
        });
        process::register(&session);
        session
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Whether buffers for one submission should get timestamps.
    #[inline]
    pub fn is_instrumenting(&self) -> bool {
        self.instrumenting.load(Ordering::Relaxed)
    }

    /// Comes before a submission. If it is to be timed, gives the place for its timestamps.
    pub fn submit_begins(
        &self,
        queue: usize,
        executions: impl FnOnce() -> Vec<Execution>,
    ) -> Option<Arc<Readback>> {
        let mut state = self.enter()?;
        let number = state.schedule.submit_begins();
        #[cfg(debug_assertions)]
        guard::inject_fault(number);
        let executions =
            (state.open_captures > 0).then(executions).filter(|all| !all.is_empty())?;
        let readback = Arc::new(Readback::default());
        self.worker.send(Note::Submission(Submission {
            number,
            queue,
            cpu_ns: os::now_ns(),
            executions,
            readback: readback.clone(),
        }));
        Some(readback)
    }

    pub fn submit_ends(&self) {
        if self.context.submissions_are_frames {
            self.frame_ends();
        }
    }

    pub fn present_begins(&self) {
        if let Some(mut state) = self.enter()
            && let Some((_, slot)) = state.schedule.tool_at(state.schedule.frame() + 1)
        {
            state.tools.announce(slot);
        }
    }

    pub fn present_ends(&self) {
        if !self.context.submissions_are_frames {
            self.frame_ends();
        }
    }

    /// A label opens on a queue, or with `None` closes.
    pub fn queue_label(&self, queue: usize, name: Option<&[u8]>) {
        if self.is_instrumenting()
            && let Some(state) = self.enter()
            && state.open_captures > 0
        {
            self.worker.send(Note::QueueLabel { queue, name: name.map(Into::into) });
        }
    }

    /// Notes what the program does with timeline semaphores, which may let a tool go on.
    pub fn with_waits(&self, change: impl FnOnce(&mut Waits)) {
        change(&mut self.state.lock().tools.waits);
    }

    /// The host has signalled a semaphore.
    pub fn signalled(&self) {
        let mut state = self.state.lock();
        let now = self.now(&state);
        state.tools.catch_up(now);
    }

    /// Ends the open captures, and waits until they are on disk. `why` is for their sidecars.
    pub fn finish(&self, why: &'static str, is_over: bool) {
        // `exit` from a signal handler may find this very thread holding the lock.
        let Some(mut state) = self.state.try_lock_for(Duration::from_secs(10)) else { return };
        self.apply(&mut state, |schedule, steps| schedule.cut(None, why, steps));
        if is_over {
            let now = self.now(&state);
            state.tools.abandon(now);
            state.is_over = true;
            process::note_progress(state.schedule.frame() + u64::from(state.frame_has_begun));
        }
        drop(state);
        self.worker.flush();
    }

    /// From the worker.
    fn cut_soon(&self, id: CaptureId, why: &'static str) {
        self.state.lock().to_cut.push((id, why));
    }

    /// From the worker, when no work has come for a while.
    fn went_quiet(&self) {
        if let Some(mut state) = self.state.try_lock().filter(|state| !state.tools.is_busy()) {
            self.apply(&mut state, |schedule, steps| schedule.cut_follow_ups(WENT_QUIET, steps));
        }
    }

    /// Locks the state for some work of the present frame, which this begins if need be.
    #[inline]
    fn enter(&self) -> Option<MutexGuard<'_, State>> {
        let mut state = self.state.lock();
        if state.is_over || guard::is_switched_off() {
            return None;
        }
        if state.open_captures > 0 || state.tools.is_busy() {
            self.keep_up(&mut state);
        }
        if !state.frame_has_begun {
            state.frame_has_begun = true;
            self.apply(&mut state, Schedule::frame_begins);
            self.note_disturbance(&state);
        }
        Some(state)
    }

    fn keep_up(&self, state: &mut State) {
        while let Some((id, why)) = state.to_cut.pop() {
            self.apply(state, |schedule, steps| schedule.cut(Some(id), why, steps));
        }
        if self.worker.is_overloaded() {
            self.apply(state, |schedule, steps| schedule.cut(None, FELL_BEHIND, steps));
        }
        let now = self.now(state);
        state.tools.catch_up(now);
    }

    fn frame_ends(&self) {
        let Some(mut state) = self.enter() else { return };
        state.frame_has_begun = false;
        state.frame_begin_ns = None;
        self.apply(&mut state, Schedule::frame_ends);
        let is_near = state.schedule.is_near();
        if is_near {
            state.frame_begin_ns.get_or_insert_with(os::now_ns);
        }
        if is_near != self.is_instrumenting() {
            self.instrumenting.store(is_near, Ordering::Relaxed);
        }
    }

    fn note_disturbance(&self, state: &State) {
        if state.open_captures > 0
            && let Some(cause) = state.tools.disturbance(state.schedule.frame())
        {
            self.worker.send(Note::Disturbed(cause));
        }
    }

    fn now(&self, state: &State) -> Now<'_> {
        Now { context: &self.context, worker: &self.worker, frame: state.schedule.frame() }
    }

    /// Tells the schedule of an event, and takes the steps that follow from it.
    #[inline]
    fn apply(&self, state: &mut State, event: impl FnOnce(&mut Schedule, &mut Vec<Step>)) {
        let now = self.now(state);
        event(&mut state.schedule, &mut state.steps);
        if !state.steps.is_empty() {
            let mut steps = std::mem::take(&mut state.steps);
            steps.drain(..).for_each(|step| self.take_step(state, step, now));
            state.steps = steps;
        }
    }

    fn take_step(&self, state: &mut State, step: Step, now: Now) {
        match step {
            Step::Open { id, kind } => {
                process::capture_opens();
                state.open_captures += 1;
                let cpu_ns = state.frame_begin_ns.unwrap_or_else(os::now_ns);
                let time =
                    SystemTime::now() - Duration::from_nanos(os::now_ns().saturating_sub(cpu_ns));
                self.worker.send(Note::Open(Opening { id, kind, frame: now.frame, cpu_ns, time }));
            }
            Step::StartTool { id, slot } => state.tools.start(id, slot, now),
            Step::StopTool { id } => state.tools.stop(id, now),
            Step::EndFrame => {
                let cpu_ns = *state.frame_begin_ns.insert(os::now_ns());
                self.worker.send(Note::EndFrame { cpu_ns });
            }
            Step::Close { id, ending } => {
                state.open_captures -= 1;
                self.worker.send(Note::Close { id, cpu_ns: os::now_ns(), ending });
            }
        }
    }
}
