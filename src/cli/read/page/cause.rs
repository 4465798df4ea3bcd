//! Finds where on the timeline the cause of a hitch lies, which the sidecar gives only by name.

use std::ops::Range;

use serde::Serialize;
use vkshutter::model::{Cause, CpuKind, Hitch, SampleKind};

use crate::read::capture::{Capture, Event, Frame};
use crate::read::passes::Profile;

/// The GPU runs behind, and a call belongs to the frame in which it ends. So this many frames on either side of a
/// hitch are searched too.
const NEARBY_FRAMES: usize = 16;
/// A part of the cause is left out of its stretch if the longest part is this many times as long.
const MINOR_PART: u64 = 10;

/// The stretch of time that a cause took, with the longest sample or event that is part of it.
#[derive(Serialize)]
pub struct CausePlace {
    sample: Option<usize>,
    event: Option<usize>,
    begin: u64,
    end: u64,
}

/// `place` is the index of the hitch's frame. A cause that can't be found gets the whole frame.
pub fn locate(profile: &Profile, place: usize, hitch: &Hitch) -> CausePlace {
    let capture = &profile.capture;
    let frames = &capture.frames;
    let nearby =
        &frames[place.saturating_sub(NEARBY_FRAMES)..frames.len().min(place + NEARBY_FRAMES + 1)];
    let window = frames[place].begin_ns..frames[place].end_ns;
    let (mut sample, mut event) = (None, None);
    let stretch = if hitch.cause == Cause::Gpu {
        let found = on_gpu(profile, nearby, &window, &hitch.name);
        sample = found.as_ref().map(|it| it.0);
        found.map(|it| it.1)
    } else {
        let events = nearby.iter().flat_map(|frame| frame.events.clone());
        let events = events.map(|place| (place, &capture.events[place]));
        let named = events.clone().filter(|(_, event)| {
            capture.names[event.name] == *hitch.name
                && hitch.thread.is_none_or(|thread| thread == event.thread)
        });
        let found = main_parts(named.map(|(place, it)| (place, it.begin_ns..it.end_ns)), &window);
        event = found.as_ref().map(|it| it.0);
        let outside_calls = || {
            let thread = hitch.thread.or_else(|| frame_thread(capture, &frames[place]));
            between_calls(events.map(|it| it.1).filter(|it| Some(it.thread) == thread), &window)
        };
        found.map(|it| it.1).or_else(|| (hitch.cause == Cause::Cpu).then(outside_calls)?)
    };
    let Range { start: begin, end } = stretch.unwrap_or(window);
    CausePlace { sample, event, begin, end }
}

/// Finds the samples of a name, or else the submissions, that ran during the hitch.
fn on_gpu(
    profile: &Profile,
    nearby: &[Frame],
    window: &Range<u64>,
    name: &str,
) -> Option<(usize, Range<u64>)> {
    let Capture { samples, names, .. } = &profile.capture;
    let ran_then =
        |frame: &&Frame| frame.gpu_span.is_some_and(|it| overlap(&(it.0..it.1), window) > 0);
    let all = nearby.iter().filter(ran_then).flat_map(|frame| frame.samples.clone());
    let part = |place: usize| (place, samples[place].begin_ns..samples[place].end_ns);
    let has_name = |&place: &usize| {
        names[samples[place].name] == *name
            || profile.pass_of(place).is_some_and(|pass| profile.name(pass) == name)
    };
    let is_submission = |&place: &usize| samples[place].kind == SampleKind::Submit;
    main_parts(all.clone().filter(has_name).map(part), window)
        .or_else(|| main_parts(all.filter(is_submission).map(part), window))
}

fn frame_thread(capture: &Capture, frame: &Frame) -> Option<u64> {
    let last = |kind| capture.last_event(frame, kind);
    Some(last(CpuKind::Present).or_else(|| last(CpuKind::Submit))?.thread)
}

/// Returns the stretch that a thread spent in the program's own code, given its events.
fn between_calls<'a>(
    events: impl Iterator<Item = &'a Event>,
    window: &Range<u64>,
) -> Option<Range<u64>> {
    let calls = events
        .filter(|it| !matches!(it.kind, CpuKind::Recording | CpuKind::Label | CpuKind::Scope));
    let mut calls = Vec::from_iter(calls.map(|it| (it.begin_ns, it.end_ns)));
    calls.push((window.end, window.end));
    calls.sort_unstable();
    let gaps = calls.into_iter().scan(window.start, |free_from, (begin, end)| {
        let gap = *free_from..begin.min(window.end);
        *free_from = end.max(*free_from);
        Some(((), gap))
    });
    main_parts(gaps, window).map(|it| it.1)
}

/// Returns the part that has the most time in the window, and the stretch that holds all those that matter.
fn main_parts<T: Copy>(
    parts: impl Iterator<Item = (T, Range<u64>)>,
    window: &Range<u64>,
) -> Option<(T, Range<u64>)> {
    let parts = Vec::from_iter(parts.filter(|part| overlap(&part.1, window) > 0));
    let (item, longest) = parts.iter().max_by_key(|part| overlap(&part.1, window))?;
    let least = overlap(longest, window) / MINOR_PART;
    let main = parts.iter().map(|part| &part.1).filter(|time| overlap(time, window) >= least);
    Some((
        *item,
        main.fold(longest.clone(), |all, it| all.start.min(it.start)..all.end.max(it.end)),
    ))
}

fn overlap(one: &Range<u64>, other: &Range<u64>) -> u64 {
    one.end.min(other.end).saturating_sub(one.start.max(other.start))
}
