//! What a session keeps under its lock, and how it turns the schedule's steps into deeds.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::Context;
use super::aim::{Lag, Purpose};
use super::hub::{HUB, Promise, Request};
use super::note::{Note, Opening};
use super::process;
use super::schedule::{CaptureId, Means, Schedule, Step};
use super::tools::{Now, Tools};
use super::worker::Worker;
use crate::config::Tool;
use crate::log::log;
use crate::model::TriggerKind;
use crate::os;
use crate::probe::Hold;
use crate::track::{Execution, LabelWatch};

/// A request waits this many frames, for the buffers that were recorded before it to drain.
const REQUEST_LEAD: u64 = 3;
/// And up to this many for a moment at which its tool can start.
const REQUEST_PATIENCE: u64 = 60;
const FELL_BEHIND: &str =
    "the capture ended early, because 256 MB of results were waiting for the GPU or the disk";

pub struct State {
    context: Arc<Context>,
    worker: Worker,
    pub schedule: Schedule,
    pub tools: Tools,
    steps: Vec<Step>,
    watch: LabelWatch,
    lag: Lag,
    /// Keeps the sampler running while counters are near.
    hold: Option<Hold>,
    open_captures: usize,
    is_watching: bool,
    frame_has_begun: bool,
    /// Kept only near a capture.
    frame_begin_ns: Option<u64>,
    /// The frame in which a waiting request was first seen.
    request_seen_at: Option<u64>,
    /// The request that is booked and has not opened.
    booked: Option<(CaptureId, Request)>,
    /// This device has a capture for the API's present begin.
    is_begun: bool,
    /// Captures that the worker wants ended, which only the program's threads may do to a tool.
    pub to_cut: Vec<(CaptureId, &'static str)>,
    presents: bool,
    free_passes: u64,
    /// How many wait for the worker to finish, which it never would if the watch began again.
    pub flushes: u32,
    pub is_over: bool,
}

impl State {
    pub fn new(context: Arc<Context>, worker: Worker, tools: Tools) -> Self {
        let means = Means {
            tool_count: tools.count(),
            stretch_tool: tools.first_for_stretches(),
            submissions_are_frames: context.submissions_are_frames,
            counter_passes: context.counters.passes().len() as u64,
            shares_first_frame: tools.first().is_some_and(|tool| {
                tool == Tool::RenderDoc.name() || context.counters.shares_hardware()
            }),
            rotates: context.counters.is_named,
            keeps_history: context.settings.hitch.is_some(),
        };
        Self {
            schedule: Schedule::new(context.settings, means),
            context,
            worker,
            tools,
            steps: Vec::new(),
            watch: LabelWatch::default(),
            lag: Lag::default(),
            hold: None,
            open_captures: 0,
            is_watching: false,
            frame_has_begun: false,
            frame_begin_ns: Some(os::now_ns()),
            request_seen_at: None,
            booked: None,
            is_begun: false,
            to_cut: Vec::new(),
            presents: false,
            free_passes: 0,
            flushes: 0,
            is_over: false,
        }
    }

    /// Comes before any work of the present frame, which it begins if need be. `is_instrumented`
    /// says that the work is a submission whose buffers all have their timestamps.
    #[inline]
    pub fn work_comes(&mut self, is_instrumented: bool) {
        if self.is_recording() || self.tools.is_busy() {
            self.keep_up();
        }
        if !std::mem::replace(&mut self.frame_has_begun, true) {
            if HUB.has_requests() {
                self.consider_request(is_instrumented);
            } else {
                self.request_seen_at = None;
            }
            self.follow_watchers();
            self.apply(Schedule::frame_begins);
            self.note_disturbance();
        } else if self.schedule.is_watched
            && self.context.settings.hitch.is_none()
            && !HUB.is_watched()
        {
            // `top` has gone, and this frame may never end.
            self.follow_watchers();
        }
    }

    /// What the worker is to hear of: the open captures, and the watch.
    #[inline]
    pub fn jobs(&self) -> usize {
        self.open_captures + usize::from(self.is_watching)
    }

    #[inline]
    pub fn is_recording(&self) -> bool {
        self.jobs() > 0
    }

    /// If it is still wanted, it starts again with the next frame.
    pub fn stop_watching(&mut self) {
        if std::mem::take(&mut self.is_watching) {
            self.worker.send(Note::Unwatch);
            log!(Debug, "no longer recording every frame");
        }
    }

    /// What a buffer that is begun now will be for.
    pub fn aim(&mut self, is_near: bool) -> Purpose {
        if let Some(sampler) = &self.context.counters.sampler {
            let is_wanted = is_near
                && !self.is_over
                && (HUB.has_requests() || HUB.is_begun() || self.schedule.are_counters_near());
            self.hold = is_wanted.then(|| self.hold.take().unwrap_or_else(|| sampler.hold()));
        }
        if !is_near {
            self.lag = Lag::default();
            return Purpose::Unbooked;
        }
        let mut purposes =
            self.lag.range().map(|lag| self.schedule.purpose(self.schedule.frame() + lag));
        let counted = purposes.clone().find(|purpose| matches!(purpose, Purpose::Pass(_)));
        counted.or(purposes.next()).unwrap_or(Purpose::Unbooked)
    }

    /// How many submissions from now on need only be counted.
    pub fn grant_free_passes(&mut self) -> u64 {
        self.free_passes =
            if self.tools.is_busy() { 0 } else { self.schedule.submissions_until_near() };
        #[cfg(debug_assertions)]
        if crate::guard::fault_at().is_some() {
            self.free_passes = 0;
        }
        self.free_passes
    }

    pub fn count_free_passes(&mut self, unused: u64) {
        let passed = std::mem::take(&mut self.free_passes) - unused;
        if passed > 0 {
            self.schedule.skip(passed);
            self.frame_has_begun = !self.context.submissions_are_frames;
            self.request_seen_at = None;
            self.frame_begin_ns = None;
        }
    }

    /// Opens the captures that start with this submission, and gives its number.
    #[inline]
    pub fn submit_begins(&mut self, queue: usize, executions: &[Execution]) -> u64 {
        self.follow_begin();
        for begun in executions.iter().filter_map(|execution| execution.notes.as_ref()?.frame) {
            let frame = self.schedule.frame();
            self.lag.see(frame, frame.saturating_sub(begun).min(self.schedule.lead()));
        }
        if let Some(glob) =
            self.context.settings.label.as_ref().filter(|_| self.schedule.watches_labels())
        {
            let notes = executions.iter().filter_map(|execution| execution.notes.as_deref());
            if notes.fold(false, |found, notes| {
                found | self.watch.see_all(queue, notes, &|name| glob.matches(name))
            }) {
                self.apply(Schedule::label_found);
            }
        }
        let number = self.apply(Schedule::submit_begins);
        if self.tools.is_busy() || self.open_captures > 0 {
            self.with_tools(Tools::work_passes);
        }
        number
    }

    #[inline]
    pub fn submit_ends(&mut self, number: u64) {
        self.apply(|schedule, steps| schedule.submit_ends(number, steps));
        self.follow_label_end();
    }

    pub fn queue_label(&mut self, queue: usize, name: Option<&[u8]>) {
        self.follow_begin();
        if let Some(glob) =
            self.context.settings.label.as_ref().filter(|_| self.schedule.watches_labels())
            && self.watch.see(queue, name, &|name| glob.matches(name))
        {
            self.apply(Schedule::label_found);
        }
        if self.is_recording() {
            self.worker.send(Note::QueueLabel { queue, name: name.map(Into::into) });
        }
        self.follow_label_end();
    }

    pub fn present_begins(&mut self) {
        if !std::mem::replace(&mut self.presents, true) {
            HUB.count_presenter(true);
        }
        self.work_comes(false);
        self.tools.announce(|lead| Some(self.schedule.tool_at(self.schedule.frame() + lead)?.1));
    }

    #[inline]
    pub fn frame_ends(&mut self) {
        self.work_comes(false);
        self.frame_has_begun = false;
        self.frame_begin_ns = None;
        if !self.context.submissions_are_frames {
            // A label that is never closed must not hide the next frame's.
            self.watch = LabelWatch::default();
        }
        self.apply(Schedule::frame_ends);
        if self.schedule.is_near() {
            self.frame_begin_ns.get_or_insert_with(os::now_ns);
        }
    }

    pub fn end_begun_capture(&mut self) {
        self.apply(Schedule::ended);
        self.is_begun = false;
    }

    /// The device will do no more work.
    pub fn retire(&mut self) {
        self.with_tools(Tools::abandon);
        if let Some((id, request)) = self.booked.take() {
            self.schedule.unbook(id);
            HUB.put_back(request);
        }
        if std::mem::take(&mut self.presents) {
            HUB.count_presenter(false);
        }
        (self.is_over, self.hold) = (true, None);
        process::note_progress(
            self.schedule.frame() + u64::from(self.frame_has_begun),
            self.schedule.submissions(),
        );
    }

    pub fn with_tools(&mut self, act: impl FnOnce(&mut Tools, Now)) {
        act(
            &mut self.tools,
            Now { context: &self.context, worker: &self.worker, frame: self.schedule.frame() },
        );
    }

    /// Tells the schedule of an event, and takes the steps that follow from it.
    #[inline]
    pub fn apply<T>(&mut self, event: impl FnOnce(&mut Schedule, &mut Vec<Step>) -> T) -> T {
        let frame = self.schedule.frame();
        let result = event(&mut self.schedule, &mut self.steps);
        if !self.steps.is_empty() {
            self.take_steps(frame);
        }
        result
    }

    fn keep_up(&mut self) {
        while let Some((id, why)) = self.to_cut.pop() {
            self.apply(|schedule, steps| schedule.cut(Some(id), why, steps));
        }
        if self.worker.is_overloaded() {
            self.apply(|schedule, steps| schedule.cut(None, FELL_BEHIND, steps));
            self.stop_watching();
        }
        self.with_tools(Tools::catch_up);
    }

    /// A service may go quiet after any submission, so there a request takes the first one that is
    /// fit for it. Elsewhere it takes the next frame, of which some tools must be told beforehand.
    #[cold]
    fn consider_request(&mut self, is_instrumented: bool) {
        let frame = self.schedule.frame();
        let waited = frame - *self.request_seen_at.get_or_insert(frame);
        let (first, is_due) = match self.context.submissions_are_frames {
            true => (frame, is_instrumented || waited >= REQUEST_LEAD),
            // Its counters must be in buffers that are recorded frames earlier.
            false => (
                frame + self.tools.lead().max(self.lag.range().end() + 1),
                waited + self.tools.lead() >= REQUEST_LEAD,
            ),
        };
        if is_due
            && self.booked.is_none()
            && (waited >= REQUEST_PATIENCE || self.tools.could_start())
            && let Some(request) =
                HUB.take(self.presents, |frames| self.schedule.has_room(first, frames))
        {
            self.booked = Some((self.schedule.book(request.kind, first, request.frames), request));
        }
    }

    #[inline]
    fn follow_watchers(&mut self) {
        self.schedule.is_watched = self.context.settings.hitch.is_some() || HUB.is_watched();
        match self.frame_begin_ns {
            _ if !self.schedule.is_watched => self.stop_watching(),
            Some(cpu_ns)
                if !self.is_watching && self.flushes == 0 && !self.worker.is_overloaded() =>
            {
                process::capture_opens(TriggerKind::Hitch);
                self.is_watching = true;
                self.worker.send(Note::Watch { frame: self.schedule.frame(), cpu_ns });
            }
            _ => {}
        }
    }

    #[inline]
    fn follow_begin(&mut self) {
        if HUB.is_begun() && !std::mem::replace(&mut self.is_begun, true) {
            HUB.note_work();
            self.apply(Schedule::begun);
        }
    }

    #[inline]
    fn follow_label_end(&mut self) {
        if self.open_captures > 0 && !self.watch.is_open() {
            self.apply(Schedule::label_closed);
        }
    }

    fn note_disturbance(&self) {
        if !self.is_recording() {
            return;
        }
        let frame = self.schedule.frame();
        if let Some(cause) = self.tools.disturbance(frame) {
            self.worker.send(Note::Disturbed(cause));
        }
        if let Purpose::Pass(_) = self.schedule.purpose(frame) {
            self.worker.send(Note::Counting(
                self.context.counters.sampler.as_ref().map(|sampler| sampler.hold()),
            ));
        }
    }

    fn take_steps(&mut self, frame: u64) {
        let now = Now { context: &self.context, worker: &self.worker, frame };
        let mut has_opened = false;
        for step in self.steps.drain(..) {
            match step {
                Step::Open { id, kind, extent } => {
                    process::capture_opens(kind);
                    crate::status::count(crate::status::Event::CaptureOpened);
                    self.open_captures += 1;
                    has_opened = true;
                    let now_ns = os::now_ns();
                    let cpu_ns =
                        self.frame_begin_ns.filter(|_| extent.is_frames()).unwrap_or(now_ns);
                    let time =
                        SystemTime::now() - Duration::from_nanos(now_ns.saturating_sub(cpu_ns));
                    let promise = self
                        .booked
                        .take_if(|booked| booked.0 == id)
                        .map_or_else(|| Promise::new(None), |booked| booked.1.promise);
                    self.worker.send(Note::Open(
                        Opening { id, kind, extent, frame, cpu_ns, time },
                        promise,
                    ));
                }
                Step::StartTool { id, slot } => {
                    let is_stretch = self.schedule.tool_at(frame) != Some((id, slot));
                    self.tools.start(id, slot, is_stretch, now)
                }
                Step::StopTool { id } => self.tools.stop(id, now),
                Step::EndFrame => self
                    .worker
                    .send(Note::EndFrame { cpu_ns: *self.frame_begin_ns.insert(os::now_ns()) }),
                Step::Close { id, ending } => {
                    self.open_captures -= 1;
                    self.worker.send(Note::Close { id, cpu_ns: os::now_ns(), ending });
                }
            }
        }
        if has_opened {
            self.note_disturbance();
        }
    }
}
