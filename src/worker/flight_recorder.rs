//! The flight recorder: keeps the recent frames, and writes them out around a hitch.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use super::capture_writer::{CaptureInfo, CaptureWriter};
use super::frame_builder::{BuiltFrame, Contents, cpu_event_bytes};
use crate::analysis::{self, Detector};
use crate::capture::DeviceContext;
use crate::guard::guard;
use crate::log::log;
use crate::model::{Hitch, Sample, ToolOutcome, Trigger, TriggerKind};
use crate::os;
use crate::process::requests::PendingCapture;

/// A capture that is being written holds as much again.
const MAX_BYTES: usize = 12 << 20;
/// They hold the calls that outlasted the hitch, and show the way back to normal.
const FRAMES_AFTER: u64 = 5;
/// A verdict needs some frames to compare with, however few are to be written.
const MIN_HISTORY: u64 = 30;
/// Where every frame is a hitch, there is a line a second after this many.
const LINES_IN_A_BURST: u64 = 20;
const SECOND_NS: u64 = 1_000_000_000;
const HISTORY_CUT: &str = "fewer frames before the hitch were kept than VK_CAPTURE_HISTORY asks for, because they take more than 12 MB";
const IS_PAST: &str =
    "a tool can't capture a frame that is over; ask for the frame by its number in another run";

struct HistoryFrame {
    built: Arc<BuiltFrame>,
    bytes: usize,
    verdict: Option<Hitch>,
}

pub struct FlightRecorder {
    context: Arc<DeviceContext>,
    detector: Detector,
    kept: VecDeque<HistoryFrame>,
    bytes: usize,
    /// Hitches that wait for the frames after them, each with its excess.
    unjudged: VecDeque<(u64, u64)>,
    /// The hitch whose capture does.
    due: Option<u64>,
    captures_left: u64,
    writer: Option<JoinHandle<()>>,
    /// The newest frame that was dropped for want of room.
    crowded_out: Option<u64>,
    /// Lines are paid for with time, and this is how far that has got.
    logged_until_ns: u64,
}

impl FlightRecorder {
    /// `None` unless `HITCH` is set.
    pub fn new(context: &Arc<DeviceContext>) -> Option<Self> {
        Some(Self {
            context: context.clone(),
            detector: Detector::new(context.settings.hitch?),
            kept: VecDeque::new(),
            bytes: 0,
            unjudged: VecDeque::new(),
            due: None,
            captures_left: context.settings.hitch_limit(),
            writer: None,
            crowded_out: None,
            logged_until_ns: 0,
        })
    }

    pub fn add(&mut self, mut built: BuiltFrame) {
        let index = built.frame.index;
        if let Some(excess_ns) = self.detector.see(&built.frame) {
            crate::status::count(crate::status::Event::Hitch);
            let is_captured = self.captures_left > 0 || self.due.is_some();
            if self.due.is_none() && self.captures_left > 0 {
                (self.due, self.captures_left) = (Some(index), self.captures_left - 1);
            }
            if self.may_log(built.frame.cpu_end_ns) || is_captured {
                self.unjudged.push_back((index, excess_ns));
            }
        }
        let bytes = bytes_of(&mut built);
        self.bytes += bytes;
        self.kept.push_back(HistoryFrame { built: Arc::new(built), bytes, verdict: None });
        self.judge_until(index.saturating_sub(FRAMES_AFTER));
        if self.due.is_some_and(|due| due + FRAMES_AFTER <= index) {
            self.conclude();
        }
        self.make_room(index);
    }

    /// Makes do with the frames that there are.
    pub fn conclude(&mut self) {
        self.judge_until(u64::MAX);
        if let Some(hitch) = self.due.take() {
            self.write(hitch);
        }
    }

    /// Recording has stopped. Waits until all is on disk.
    pub fn flush(&mut self) {
        self.conclude();
        self.writer.take().map(JoinHandle::join);
        self.kept.clear();
        self.bytes = 0;
    }

    fn may_log(&mut self, now_ns: u64) -> bool {
        let from_ns = self.logged_until_ns.max(now_ns.saturating_sub(LINES_IN_A_BURST * SECOND_NS));
        let may = from_ns + SECOND_NS <= now_ns;
        self.logged_until_ns = from_ns + if may { SECOND_NS } else { 0 };
        may
    }

    fn judge_until(&mut self, last: u64) {
        while let Some((index, excess_ns)) = self.unjudged.pop_front_if(|hitch| hitch.0 <= last) {
            let frames = Vec::from_iter(self.kept.iter().map(|kept| &kept.built.frame));
            let Some(place) = frames.iter().rposition(|frame| frame.index == index) else {
                continue;
            };
            // The cause may lie in what was left out.
            if self.kept[place].built.contents == Contents::Partial {
                let ms = frames[place].cpu_ns() / 1_000_000;
                log!(Info, "frame {index} took {ms} ms; it held too much work to tell the cause");
                continue;
            }
            let hitch = analysis::explain(&frames, place, excess_ns);
            let mut threads = self.kept.range(place..).flat_map(|kept| &kept.built.threads);
            let thread = threads.find(|thread| Some(thread.id) == hitch.thread);
            log!(
                Info,
                "{}",
                hitch.describe(index, frames[place].cpu_ns(), thread.map(|thread| &*thread.name))
            );
            self.kept[place].verdict = Some(hitch);
        }
    }

    fn make_room(&mut self, newest: u64) {
        let history = u64::from(self.context.settings.history.0).max(MIN_HISTORY);
        while let Some(oldest) = self.kept.front().map(|kept| kept.built.frame.index) {
            let is_crowded = self.bytes > MAX_BYTES;
            if !is_crowded && oldest + history + FRAMES_AFTER > newest {
                return;
            }
            // Even the hitch itself must go, so it does without the frames after it.
            if self.unjudged.front().is_some_and(|hitch| hitch.0 == oldest) {
                self.conclude();
            }
            self.crowded_out = is_crowded.then_some(oldest);
            self.bytes -= self.kept.pop_front().map_or(0, |kept| kept.bytes);
        }
    }

    /// On a thread of its own, so that recording goes on meanwhile.
    fn write(&mut self, hitch: u64) {
        let first = hitch.saturating_sub(self.context.settings.history.0.into());
        let chosen = self.kept.iter().filter(|kept| kept.built.frame.index >= first);
        let frames = Vec::from_iter(chosen.map(|kept| (kept.built.clone(), kept.verdict.clone())));
        let Some(origin_ns) = frames.first().map(|(first, _)| first.frame.cpu_begin_ns) else {
            return;
        };
        let info = CaptureInfo {
            trigger: Trigger { kind: TriggerKind::Hitch, frame: Some(hitch) },
            origin_ns,
            time: SystemTime::now() - Duration::from_nanos(os::now_ns().saturating_sub(origin_ns)),
            suffix: format!("frame{hitch}"),
            subject: format!("the hitch in frame {hitch}"),
        };
        let (context, pending_capture) = (self.context.clone(), PendingCapture::new(None));
        let is_cut = self.crowded_out.is_some_and(|dropped| dropped >= first);
        let write = move || {
            let mut writer = CaptureWriter::new(&context, info);
            if is_cut {
                writer.warnings.warn(HISTORY_CUT);
            }
            for (built, verdict) in frames {
                let mut built = Arc::unwrap_or_clone(built);
                built.frame.hitch = verdict;
                writer.add(built);
                // Where cores are few, the program's threads get theirs back after each frame.
                std::thread::yield_now();
            }
            writer.publish(pending_capture, |_, _| ToolOutcome::Unavailable {
                reason: IS_PAST.into(),
            });
        };
        self.writer.take().map(JoinHandle::join);
        self.writer = os::spawn("vkshutter-write", || _ = guard(write))
            .inspect_err(|error| {
                log!(Error, "the hitch in frame {hitch} could not be written: {error}")
            })
            .ok();
    }
}

/// Roughly, once it has let go of spare room. Each name counts as if no other sample shared it.
fn bytes_of(BuiltFrame { frame, .. }: &mut BuiltFrame) -> usize {
    /// A map's first node has room for eleven entries.
    const MAP_BYTES: usize = 400;
    frame.samples.shrink_to_fit();
    frame.cpu_events.shrink_to_fit();
    let sample = |sample: &Sample| {
        let maps = sample.arguments.len().div_ceil(6) + sample.counters.len().div_ceil(6);
        size_of::<Sample>()
            + 24
            + sample.name.len()
            + maps * MAP_BYTES
            + size_of_val(&sample.pipelines[..])
    };
    1024 + frame.samples.iter().map(sample).sum::<usize>()
        + frame.cpu_events.iter().map(cpu_event_bytes).sum::<usize>()
}
