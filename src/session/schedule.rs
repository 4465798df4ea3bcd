//! Which frames and submissions go to which capture and tool. Pure: events in, steps out.

use std::collections::VecDeque;

use super::counter_forecast::FrameUse;
use crate::capture::{CaptureId, EndReason, Ending, Extent};
use crate::config::{Settings, Span};
use crate::model::TriggerKind;
use crate::worker::Pause;

pub const SETTLING_FRAMES: u64 = 2;
const CLEAN_FRAMES: u64 = 5;
/// One-time buffers are instrumented this far ahead, as programs record before they submit.
const LEAD_FRAMES: u64 = 8;
const LEAD_SUBMISSIONS: u64 = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Open {
        id: CaptureId,
        kind: TriggerKind,
        extent: Extent,
    },
    /// `slot` counts the tools that work.
    StartTool {
        id: CaptureId,
        slot: usize,
    },
    StopTool {
        id: CaptureId,
    },
    EndFrame,
    Close {
        id: CaptureId,
        ending: Ending,
    },
}

/// What a device and its tools can do.
#[derive(Clone, Copy, Default)]
pub struct ScheduleLimits {
    pub tool_count: usize,
    /// The first tool that can take part of a frame.
    pub partial_tool: Option<usize>,
    pub submissions_are_frames: bool,
    pub counter_passes: u64,
    /// The first pass can have the first tool's frame.
    pub shares_first_frame: bool,
    /// Passes go on to the end of a long range.
    pub rotates: bool,
    /// Any frame may be written, as part of a hitch.
    pub keeps_history: bool,
}

/// A capture of whole frames.
struct FrameRangeCapture {
    id: CaptureId,
    kind: TriggerKind,
    first: u64,
    /// The last that was asked for. Follow-up frames come after it.
    asked_last: u64,
    last: u64,
    is_open: bool,
}

/// An open capture of just some work.
struct PartialCapture {
    id: CaptureId,
    kind: TriggerKind,
    extent: Extent,
    /// The number of the first submission that it can hold.
    from: u64,
}

pub struct Schedule {
    limits: ScheduleLimits,
    frame: u64,
    submissions: u64,
    /// In order of their first frames.
    ranges: VecDeque<FrameRangeCapture>,
    wanted_submissions: VecDeque<Span>,
    labels_left: u64,
    /// Every frame is recorded, or is about to be.
    pub is_continuous: bool,
    partials: Vec<PartialCapture>,
    ids: std::ops::RangeFrom<CaptureId>,
}

impl Schedule {
    pub fn new(settings: &Settings, limits: ScheduleLimits) -> Self {
        let mut schedule = Self {
            limits,
            frame: 0,
            submissions: 0,
            ranges: VecDeque::new(),
            wanted_submissions: settings.submits.iter().copied().collect(),
            labels_left: settings.label_limit(),
            is_continuous: limits.keeps_history,
            partials: Vec::new(),
            ids: 0..,
        };
        // The settings have them in order, and no two starting together.
        for (index, span) in settings.frames.iter().enumerate() {
            let room = settings.frames.get(index + 1).map_or(u64::MAX, |next| next.first - 1);
            schedule.add_range(TriggerKind::Frame, span.first, span.last.unwrap_or(u64::MAX), room);
        }
        schedule
    }

    pub fn frame(&self) -> u64 {
        self.frame
    }

    pub fn submissions(&self) -> u64 {
        self.submissions
    }

    /// Whether what is recorded now may end up in a capture.
    #[inline]
    pub fn is_near(&self) -> bool {
        self.is_continuous
            || self.is_partial_near()
            || self.ranges.front().is_some_and(|range| range.first <= self.frame + self.lead())
    }

    #[inline]
    fn is_partial_near(&self) -> bool {
        self.labels_left > 0
            || !self.partials.is_empty()
            || self
                .wanted_submissions
                .front()
                .is_some_and(|span| span.first <= self.submissions + LEAD_SUBMISSIONS)
    }

    /// How many can be [skipped](Self::skip) with no capture coming near.
    pub fn submissions_until_near(&self) -> u64 {
        let until = |first: u64, now: u64| first.saturating_sub(now + LEAD_SUBMISSIONS + 1);
        let by_frame = self
            .ranges
            .front()
            .filter(|_| self.limits.submissions_are_frames)
            .map(|range| until(range.first, self.frame));
        let by_submission =
            self.wanted_submissions.front().map(|span| until(span.first, self.submissions));
        if self.is_near() {
            0
        } else {
            by_frame.into_iter().chain(by_submission).min().unwrap_or(u64::MAX)
        }
    }

    pub fn skip(&mut self, submissions: u64) {
        self.submissions += submissions;
        self.frame += if self.limits.submissions_are_frames { submissions } else { 0 };
    }

    #[inline]
    pub fn watches_labels(&self) -> bool {
        self.labels_left > 0 || self.has_partial(TriggerKind::Label)
    }

    /// The tool that takes a frame, and for which capture. A later capture goes before the
    /// follow-up frames of an earlier one.
    #[inline]
    pub fn tool_at(&self, frame: u64) -> Option<(CaptureId, usize)> {
        let range = self.ranges.iter().take_while(|range| range.first <= frame).last()?;
        let slot = frame - range.first;
        (frame <= range.last && slot < self.limits.tool_count as u64)
            .then_some((range.id, slot as usize))
    }

    /// What a frame is for, as far as counters go.
    pub fn frame_use(&self, frame: u64) -> FrameUse {
        let ScheduleLimits { tool_count, counter_passes, shares_first_frame, rotates, .. } =
            self.limits;
        let ranges = self.ranges.iter().take_while(|range| range.first <= frame);
        let range = ranges.filter(|range| frame <= range.last).last();
        let Some(range) = range.filter(|_| counter_passes > 0) else {
            return match counter_passes {
                0 => FrameUse::Unbooked,
                _ if self.is_partial_near() => FrameUse::Pass(0),
                passes if self.limits.keeps_history => FrameUse::Pass((frame % passes) as u32),
                _ => FrameUse::Unbooked,
            };
        };
        let (offset, shared) = (frame - range.first, u64::from(shares_first_frame));
        let pass = match (
            offset.checked_sub(self.usual_length()),
            offset.checked_sub(tool_count as u64),
        ) {
            (Some(later), _) => rotates.then_some(later % counter_passes),
            (None, Some(after_tools)) => Some(after_tools + shared),
            (None, None) => (offset < shared).then_some(0),
        };
        pass.filter(|&pass| pass < counter_passes)
            .map_or(FrameUse::Clean, |pass| FrameUse::Pass(pass as u32))
    }

    /// Whether a frame with counters is under way, or will be soon.
    pub fn are_counters_near(&self) -> bool {
        let starts_soon =
            |range: &FrameRangeCapture| !range.is_open && range.first <= self.frame + self.lead();
        self.ranges.iter().any(starts_soon)
            || (self.frame..=self.frame + LEAD_FRAMES)
                .any(|frame| matches!(self.frame_use(frame), FrameUse::Pass(_)))
    }

    /// How many frames ahead one-time buffers are instrumented.
    #[inline]
    pub fn lead(&self) -> u64 {
        if self.limits.submissions_are_frames { LEAD_SUBMISSIONS } else { LEAD_FRAMES }
    }

    /// Whether a request for `frames` frames can start at `first` without cutting any capture short,
    /// or being cut. It may lie in the rest of a long range, which it could otherwise wait out for ever.
    pub fn has_room(&self, first: u64, frames: u64) -> bool {
        let end = first.saturating_add(frames.max(self.usual_length()));
        self.ranges.iter().all(|range| {
            let guarded_last = match range.kind {
                TriggerKind::Frame => {
                    range.last.min(range.first.saturating_add(self.usual_length() - 1))
                }
                _ => range.last,
            };
            end <= range.first || guarded_last < first
        })
    }

    /// Books a request for which there is room.
    pub fn book(&mut self, kind: TriggerKind, first: u64, frames: u64) -> CaptureId {
        self.add_range(kind, first, first.saturating_add(frames - 1), u64::MAX)
    }

    /// Drops a booking that has not opened.
    pub fn unbook(&mut self, id: CaptureId) {
        self.ranges.retain(|range| range.id != id);
    }

    /// The frame's first work, so that no capture is spent on a frame that never comes.
    #[inline]
    pub fn frame_begins(&mut self, steps: &mut Vec<Step>) {
        let frame = self.frame;
        for range in self
            .ranges
            .iter_mut()
            .take_while(|range| range.first <= frame)
            .filter(|range| !range.is_open)
        {
            range.is_open = true;
            steps.push(Step::Open {
                id: range.id,
                kind: range.kind,
                extent: Extent::Frames { last: range.asked_last },
            });
        }
        if let Some((id, slot)) = self.tool_at(frame) {
            steps.push(Step::StartTool { id, slot });
        }
    }

    /// Gives the submission's number.
    #[inline]
    pub fn submit_begins(&mut self, steps: &mut Vec<Step>) -> u64 {
        let number = self.submissions;
        if let Some(span) = self.wanted_submissions.pop_front_if(|span| span.first == number) {
            self.open_partial(
                TriggerKind::Submit,
                Extent::Submissions { first: number, last: span.last.unwrap_or(u64::MAX) },
                steps,
            );
        }
        self.submissions += 1;
        number
    }

    #[inline]
    pub fn submit_ends(&mut self, number: u64, steps: &mut Vec<Step>) {
        self.close_partials(
            Ending::Complete,
            steps,
            |partial| matches!(partial.extent, Extent::Submissions { last, .. } if last == number),
        );
    }

    /// A wanted label is about to be submitted. Others in the same capture are merged into it.
    pub fn label_found(&mut self, steps: &mut Vec<Step>) {
        if self.labels_left > 0 && !self.has_partial(TriggerKind::Label) {
            self.labels_left -= 1;
            let extent = if self.limits.submissions_are_frames {
                Extent::UntilLabelCloses
            } else {
                Extent::RestOfFrame
            };
            self.open_partial(TriggerKind::Label, extent, steps);
        }
    }

    /// No wanted label is open. A capture that has no submission yet waits for one.
    pub fn label_closed(&mut self, steps: &mut Vec<Step>) {
        let submissions = self.submissions;
        self.close_partials(Ending::Complete, steps, |partial| {
            partial.extent == Extent::UntilLabelCloses && partial.from < submissions
        });
    }

    /// There is work between the API's begin and end.
    pub fn begun(&mut self, steps: &mut Vec<Step>) {
        self.open_partial(TriggerKind::Api, Extent::UntilEnded, steps);
    }

    pub fn ended(&mut self, steps: &mut Vec<Step>) {
        self.close_partials(Ending::Complete, steps, |partial| {
            partial.extent == Extent::UntilEnded
        });
    }

    #[inline]
    pub fn frame_ends(&mut self, steps: &mut Vec<Step>) {
        let frame = self.frame;
        self.frame += 1;
        self.close_partials(Ending::Complete, steps, |partial| {
            partial.extent == Extent::RestOfFrame
        });
        if self.ranges.front().is_some_and(|range| range.is_open) {
            steps.extend(self.tool_at(frame).map(|(id, _)| Step::StopTool { id }));
            steps.push(Step::EndFrame);
            self.close_ranges(Ending::Complete, steps, |range| range.last == frame);
        } else if self.is_continuous {
            steps.push(Step::EndFrame);
        }
    }

    /// Closes one open capture, or with `None` all of them.
    pub fn cut(&mut self, id: Option<CaptureId>, why: EndReason, steps: &mut Vec<Step>) {
        self.close_partials(Ending::Early(why), steps, |partial| {
            id.is_none_or(|id| id == partial.id)
        });
        self.close_ranges(Ending::Early(why), steps, |range| id.is_none_or(|id| id == range.id));
    }

    /// No work has come for a while. Somebody is waiting for a request, so one frame of it will do.
    /// After a long while, numbered frames do without their follow-ups too.
    pub fn went_quiet(&mut self, pause: Pause, steps: &mut Vec<Step>) {
        let frame = self.frame;
        self.close_ranges(Ending::Early(EndReason::WentQuiet), steps, |range| match range.kind {
            TriggerKind::Frame => pause == Pause::Long && range.asked_last < frame,
            _ => range.first < frame,
        });
    }

    fn has_partial(&self, kind: TriggerKind) -> bool {
        self.partials.iter().any(|partial| partial.kind == kind)
    }

    fn add_range(
        &mut self,
        kind: TriggerKind,
        first: u64,
        asked_last: u64,
        room: u64,
    ) -> CaptureId {
        let id = self.ids.next().unwrap_or_default();
        let last = asked_last.max(first.saturating_add(self.usual_length() - 1).min(room));
        let place = self.ranges.partition_point(|range| range.first <= first);
        self.ranges
            .insert(place, FrameRangeCapture { id, kind, first, asked_last, last, is_open: false });
        id
    }

    fn open_partial(&mut self, kind: TriggerKind, extent: Extent, steps: &mut Vec<Step>) {
        let id = self.ids.next().unwrap_or_default();
        self.partials.push(PartialCapture { id, kind, extent, from: self.submissions });
        steps.push(Step::Open { id, kind, extent });
        steps.extend(self.limits.partial_tool.map(|slot| Step::StartTool { id, slot }));
    }

    #[inline]
    fn close_partials(
        &mut self,
        ending: Ending,
        steps: &mut Vec<Step>,
        chosen: impl Fn(&PartialCapture) -> bool,
    ) {
        if !self.partials.is_empty() {
            for PartialCapture { id, .. } in self.partials.extract_if(.., |partial| chosen(partial))
            {
                steps.extend([Step::StopTool { id }, Step::Close { id, ending }]);
            }
        }
    }

    fn close_ranges(
        &mut self,
        ending: Ending,
        steps: &mut Vec<Step>,
        chosen: impl Fn(&FrameRangeCapture) -> bool,
    ) {
        let mut index = 0;
        while let Some(range) = self.ranges.get(index).filter(|range| range.is_open) {
            if !chosen(range) {
                index += 1;
                continue;
            }
            let id = range.id;
            steps.extend((ending != Ending::Complete).then_some(Step::StopTool { id }));
            steps.push(Step::Close { id, ending });
            self.ranges.remove(index);
        }
    }

    /// A frame for each tool and counter pass, or one without; time to settle; and the clean frames.
    fn usual_length(&self) -> u64 {
        let tools = self.limits.tool_count as u64;
        let passes =
            self.limits.counter_passes.saturating_sub(self.limits.shares_first_frame.into());
        CLEAN_FRAMES + tools + passes.max(if tools == 0 { 1 } else { SETTLING_FRAMES })
    }
}

#[cfg(test)]
#[path = "schedule_tests.rs"]
mod tests;
