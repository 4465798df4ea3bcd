//! Detects hitches, and finds the kind of work whose time grew in each.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use super::families::{Families, without_digits};
use super::median::upper_median;
use super::overlap::series_name;
use super::{Busy, Folded, group_name_across_frames, passes};
use crate::config::Threshold;
use crate::model::{Cause, Concurrent, CpuEvent, CpuKind, Frame, Hitch, SampleKind};

/// Earlier frames are never hitches, because programs load and compile as they start.
const FIRST_FRAME: u64 = 30;
/// A multiple of the median counts only with this much excess. In a menu at 1,000 frames a second, nobody sees a
/// frame that takes three times as long.
const MIN_EXCESS_NS: u64 = 8_000_000;
const RECENT_FRAMES: usize = 60;
const MAX_CONCURRENT: usize = 8;
const OWN_CODE: &str = "the program's own code";

/// Compares each frame's time with a threshold, which may be a multiple of the recent frames' median.
pub struct Detector {
    threshold: Threshold,
    recent_ns: VecDeque<u64>,
}

impl Detector {
    pub const FIRST_FRAME: u64 = FIRST_FRAME;

    pub fn new(threshold: Threshold) -> Self {
        Self { threshold, recent_ns: VecDeque::new() }
    }

    /// Takes the next frame. If it is a hitch, returns how much longer it took than the recent median.
    pub fn check_frame(&mut self, frame: &Frame) -> Option<u64> {
        // A frame that a tool disturbed is expected to be slow, so it is no hitch and stays out of the median.
        if frame.is_disturbed_by_tool() {
            return None;
        }
        let took_ns = frame.cpu_ns();
        let usual_ns = || upper_median(self.recent_ns.iter().copied());
        let is_long = match self.threshold {
            Threshold::Time { ns } => took_ns > ns,
            Threshold::TimesMedian(factor) => {
                took_ns >= MIN_EXCESS_NS
                    && !self.recent_ns.is_empty()
                    && took_ns as f64 > usual_ns() as f64 * factor
                    && took_ns - usual_ns() >= MIN_EXCESS_NS
            }
        };
        let excess_ns =
            (is_long && frame.index >= FIRST_FRAME).then(|| took_ns.saturating_sub(usual_ns()));
        self.recent_ns.drain(..self.recent_ns.len().saturating_sub(RECENT_FRAMES - 1));
        self.recent_ns.push_back(took_ns);
        excess_ns
    }
}

/// Finds the cause of the hitch in `frames[place]` by comparing it with the frames before it. The later frames are
/// needed because they hold the calls that outlasted it.
pub fn explain(frames: &[&Frame], place: usize, excess_ns: u64) -> Hitch {
    let long = frames[place];
    // Where every frame is over the limit nothing has grown, and the cause is what takes the time.
    let has_grown = excess_ns >= long.cpu_ns() / 10;
    let first = if has_grown { place.saturating_sub(RECENT_FRAMES / 2) } else { place };
    let context = HitchContext::new(frames, first..place);
    let to_explain_ns = if has_grown { excess_ns } else { long.cpu_ns() };

    let on_path = |kind| {
        context
            .calls(|event| event.kind == kind && context.critical_threads.contains(&event.thread))
    };
    let on_frame_thread = |kinds: [CpuKind; 2]| {
        context.calls(|event| {
            kinds.contains(&event.kind) && Some(event.thread) == context.frame_thread
        })
    };
    let (gpu, compile, allocation) =
        (context.gpu(), on_path(CpuKind::Compile), on_path(CpuKind::Allocation));
    let mut wait = on_frame_thread([CpuKind::Wait, CpuKind::Submit]);
    let mut present = on_frame_thread([CpuKind::Present, CpuKind::Acquire]);
    // Time spent waiting for the GPU or for another thread is attributed to the work that was awaited.
    let elsewhere =
        [&compile, &allocation].into_iter().filter(|work| work.thread != context.frame_thread);
    let mut awaited_ns = gpu.ns + elsewhere.map(|work| work.ns).sum::<u64>();
    for blocked in [&mut wait, &mut present] {
        let attributed_ns = blocked.ns.min(awaited_ns);
        (blocked.ns, awaited_ns) = (blocked.ns - attributed_ns, awaited_ns - attributed_ns);
    }
    let explained_ns = gpu.ns + compile.ns + allocation.ns + wait.ns + present.ns;
    let own = context.own_code(to_explain_ns.saturating_sub(explained_ns));

    let candidates = [
        (Cause::Present, present),
        (Cause::Wait, wait),
        (Cause::Gpu, gpu),
        (Cause::Allocation, allocation),
        (Cause::PipelineCompile, compile),
    ];
    let (cause, Growth { ns, name, thread }) = candidates
        .into_iter()
        .fold((Cause::Cpu, own), |most, one| if one.1.ns > most.1.ns { one } else { most });
    Hitch {
        cause,
        name: name.into(),
        excess_ns,
        cause_ns: Some(ns),
        thread,
        concurrent: context.concurrent(),
    }
}

/// The time by which one kind of work grew, with the call, scope or pass to blame.
#[derive(Default)]
struct Growth<'a> {
    ns: u64,
    name: Cow<'a, str>,
    thread: Option<u64>,
}

/// A hitch with the frames around it.
struct HitchContext<'a> {
    frames: &'a [&'a Frame],
    /// These frames are the baseline. The hitch is at `usual.end`.
    usual: Range<usize>,
    /// These threads record, submit or present.
    critical_threads: BTreeSet<u64>,
    /// This thread made the hitch's last present, or else its last submission.
    frame_thread: Option<u64>,
}

fn window(frame: &Frame) -> Range<u64> {
    frame.cpu_begin_ns..frame.cpu_end_ns
}

fn overlap_ns(event: &CpuEvent, window: &Range<u64>) -> u64 {
    event.end_ns.min(window.end).saturating_sub(event.begin_ns.max(window.start))
}

fn gpu_work(frame: &Frame) -> Busy {
    let submissions = frame.samples.iter().filter(|sample| sample.kind == SampleKind::Submit);
    submissions.map(|sample| sample.gpu_begin_ns..sample.gpu_end_ns).collect()
}

/// The total time of each name, and its longest part.
type Totals<'a> = BTreeMap<String, (u64, Growth<'a>)>;

/// Sums the parts' times by name, and keeps the longest part of each name. Names are compared without their digits,
/// which may be a frame number.
fn by_name<'a>(parts: impl Iterator<Item = (&'a str, u64, Option<u64>)>) -> Totals<'a> {
    let mut totals = Totals::new();
    for (name, ns, thread) in parts {
        let (total_ns, longest) = totals.entry(without_digits(name)).or_default();
        *total_ns += ns;
        if ns >= longest.ns {
            *longest = Growth { ns, name: name.into(), thread };
        }
    }
    totals
}

impl<'a> HitchContext<'a> {
    fn new(frames: &'a [&'a Frame], usual: Range<usize>) -> Self {
        let is_critical = |event: &&CpuEvent| {
            matches!(event.kind, CpuKind::Recording | CpuKind::Submit | CpuKind::Present)
        };
        let recent = &frames[usual.end.saturating_sub(RECENT_FRAMES / 2)..];
        let events = recent.iter().flat_map(|frame| &frame.cpu_events);
        let last = |kind| frames[usual.end].cpu_events.iter().rfind(|event| event.kind == kind);
        Self {
            critical_threads: events.filter(is_critical).map(|event| event.thread).collect(),
            frame_thread: last(CpuKind::Present)
                .or(last(CpuKind::Submit))
                .map(|event| event.thread),
            frames,
            usual,
        }
    }

    /// Returns the chosen events that overlap a frame, each with the length of the overlap.
    fn during(
        &self,
        place: usize,
        chosen: impl Fn(&CpuEvent) -> bool,
    ) -> impl Iterator<Item = (&'a CpuEvent, u64)> {
        let window = window(self.frames[place]);
        let events = self.frames[place..].iter().flat_map(move |frame| {
            let begun = frame.cpu_events.partition_point(|event| event.begin_ns < window.end);
            &frame.cpu_events[..begun]
        });
        let window = self::window(self.frames[place]);
        events
            .filter(move |event| chosen(event))
            .map(move |event| (event, overlap_ns(event, &window)))
            .filter(|one| one.1 > 0)
    }

    /// Returns the growth of the chosen calls on the thread where they grew most.
    fn calls(&self, chosen: impl Fn(&CpuEvent) -> bool) -> Growth<'a> {
        let totals = |place| {
            let mut totals = BTreeMap::<(u64, &str), u64>::new();
            for (event, ns) in self.during(place, &chosen) {
                *totals.entry((event.thread, &event.name)).or_default() += ns;
            }
            totals
        };
        let (now, usual) = (totals(self.usual.end), Vec::from_iter(self.usual.clone().map(totals)));
        let grown = |is_counted: &dyn Fn(&(u64, &str)) -> bool| {
            let sum = |totals: &BTreeMap<_, u64>| {
                totals.iter().filter(|one| is_counted(one.0)).map(|one| one.1).sum::<u64>()
            };
            sum(&now).saturating_sub(upper_median(usual.iter().map(sum)))
        };
        let each = now.keys().map(|&(thread, name)| {
            (grown(&|key| key.0 == thread), grown(&|key| *key == (thread, name)), thread, name)
        });
        each.max()
            .map(|(ns, _, thread, name)| Growth { ns, name: name.into(), thread: Some(thread) })
            .unwrap_or_default()
    }

    /// Returns the growth of GPU work. The GPU runs behind, so the work that grew may be an earlier frame's. It is
    /// not enough that work ran during the hitch, because a queue that drains is busy too.
    fn gpu(&self) -> Growth<'a> {
        let usual_ns = upper_median(
            self.frames[self.usual.clone()].iter().map(|frame| gpu_work(frame).total_ns()),
        );
        let window = window(self.frames[self.usual.end]);
        let grown: Vec<_> = (self.frames.iter())
            .map(|frame| {
                let work = gpu_work(frame);
                (work.total_ns().saturating_sub(usual_ns).min(work.within(&window)), frame)
            })
            .collect();
        let Some(&(most_ns, &frame)) = grown.iter().max_by_key(|one| one.0) else {
            return Growth::default();
        };
        let name = grown_pass(frame, &self.frames[self.usual.clone()], most_ns);
        Growth { ns: grown.iter().map(|one| one.0).sum(), name: name.into(), thread: None }
    }

    /// Attributes `ns` to the program's own code. The result is named after a scope, or a label that was being
    /// recorded, if one grew by at least half as much.
    fn own_code(&self, ns: u64) -> Growth<'a> {
        let totals = |place| {
            let marked =
                self.during(place, |event| matches!(event.kind, CpuKind::Scope | CpuKind::Label));
            by_name(marked.map(|(event, ns)| (&*event.name, ns, Some(event.thread))))
        };
        let named =
            innermost(totals(self.usual.end), &Vec::from_iter(self.usual.clone().map(totals)), ns);
        Growth { ns, ..named.unwrap_or(Growth { ns, name: OWN_CODE.into(), thread: None }) }
    }

    fn concurrent(&self) -> Vec<Concurrent> {
        let mut totals = BTreeMap::<(u64, &str), u64>::new();
        let is_background = |event: &CpuEvent| {
            event.kind == CpuKind::Compile && !self.critical_threads.contains(&event.thread)
        };
        for (event, ns) in self.during(self.usual.end, is_background) {
            *totals.entry((event.thread, &event.name)).or_default() += ns;
        }
        let mut all: Vec<_> = (totals.into_iter())
            .map(|((thread, name), duration_ns)| Concurrent {
                thread,
                name: name.into(),
                duration_ns,
            })
            .collect();
        all.sort_by_key(|one| std::cmp::Reverse(one.duration_ns));
        all.truncate(MAX_CONCURRENT);
        all
    }
}

/// Names the pass or group in `frame` that accounts for its growth by `grown_ns`, or else its longest sample.
fn grown_pass(frame: &Frame, usual: &[&Frame], grown_ns: u64) -> String {
    let frame = Folded::new(&frame.samples);
    let usual = Vec::from_iter(usual.iter().map(|frame| Folded::new(&frame.samples)));
    let families = Families::of(usual.iter().chain([&frame]));
    let totals =
        |frame| by_name(passes(frame).map(|(sample, _)| (&*sample.name, sample.gpu_ns(), None)));
    let (mut now, usual) = (totals(&frame), Vec::from_iter(usual.iter().map(totals)));

    // Work that is only grouped in a new way has a new name, and so would seem to have grown from nothing.
    let by_family = |totals: &Totals| {
        let mut sums = BTreeMap::<usize, u64>::new();
        for (name, (ns, _)) in totals {
            families.find(name).inspect(|&family| *sums.entry(family).or_default() += ns);
        }
        sums
    };
    let (mut grown, usual_sums) = (by_family(&now), Vec::from_iter(usual.iter().map(by_family)));
    grown.retain(|family, ns| {
        let usual_ns = upper_median(usual_sums.iter().map(|sums| *sums.get(family).unwrap_or(&0)));
        ns.saturating_sub(usual_ns) >= grown_ns / 2
    });
    now.retain(|name, _| families.find(name).is_none_or(|family| grown.contains_key(&family)));

    let longest =
        || frame.samples.iter().max_by_key(|it| it.gpu_ns()).map(|it| it.name.to_string());
    let named = innermost(now, &usual, grown_ns).map(|pass| {
        if pass.ns >= grown_ns / 2 {
            return pass.name.into_owned();
        }
        // No one of the passes that differ only in their numbers is long enough to take the blame.
        let key = without_digits(&pass.name);
        let alike = Vec::from_iter(
            passes(&frame).map(|pass| pass.0).filter(|sample| without_digits(&sample.name) == key),
        );
        match alike[..] {
            [first, .., last] if first.stands_for.is_some() => series_name(
                &first.name,
                &last.name,
                alike.iter().map(|series| series.stands_for.unwrap_or(1)).sum(),
            ),
            _ => group_name_across_frames(alike.iter().map(|sample| &*sample.name)),
        }
    });
    named.or_else(longest).unwrap_or_default()
}

/// Returns the shortest entry that grew by at least half of `grown_ns`, because whatever encloses it grew too.
fn innermost<'a>(now: Totals<'a>, usual: &[Totals], grown_ns: u64) -> Option<Growth<'a>> {
    let has_grown = |(key, (total_ns, _)): &(String, (u64, _))| {
        let usual_ns =
            upper_median(usual.iter().map(|totals| totals.get(key).map_or(0, |one| one.0)));
        total_ns.saturating_sub(usual_ns) >= grown_ns / 2
    };
    now.into_iter().filter(has_grown).map(|one| one.1).min_by_key(|one| one.0).map(|one| one.1)
}

#[cfg(test)]
#[path = "hitch_tests.rs"]
mod tests;
