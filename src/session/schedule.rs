//! Which frames and submissions go to which capture and tool. Pure: events in, steps out.

use std::collections::VecDeque;

use crate::config::Span;
use crate::model::TriggerKind;

pub const SETTLING_FRAMES: u64 = 2;
const CLEAN_FRAMES: u64 = 5;
/// One-time buffers are instrumented this far ahead, as programs record before they submit.
const LEAD_FRAMES: u64 = 8;
const LEAD_SUBMISSIONS: u64 = 256;

pub type CaptureId = u64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Open {
        id: CaptureId,
        kind: TriggerKind,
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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Complete,
    /// With the warning for its sidecar.
    Early(&'static str),
}

/// A capture of whole frames.
struct Booking {
    id: CaptureId,
    kind: TriggerKind,
    first: u64,
    /// The last that was asked for. Follow-up frames come after it.
    asked_last: u64,
    last: u64,
    is_open: bool,
}

pub struct Schedule {
    tool_count: u64,
    lead_frames: u64,
    frame: u64,
    submissions: u64,
    /// In order of their first frames.
    bookings: VecDeque<Booking>,
}

impl Schedule {
    /// `frames` are in order, and no two start together.
    pub fn new(frames: &[Span], tool_count: usize, submissions_are_frames: bool) -> Self {
        let mut schedule = Self {
            tool_count: tool_count as u64,
            lead_frames: if submissions_are_frames { LEAD_SUBMISSIONS } else { LEAD_FRAMES },
            frame: 0,
            submissions: 0,
            bookings: VecDeque::new(),
        };
        for (id, span) in frames.iter().enumerate() {
            let asked_last = span.last.unwrap_or(u64::MAX);
            let room = frames.get(id + 1).map_or(u64::MAX, |next| next.first - 1);
            let last =
                asked_last.max(span.first.saturating_add(schedule.usual_length() - 1).min(room));
            let booking = Booking {
                id: id as u64,
                kind: TriggerKind::Frame,
                first: span.first,
                asked_last,
                last,
                is_open: false,
            };
            schedule.bookings.push_back(booking);
        }
        schedule
    }

    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// Whether what is recorded now may end up in a capture.
    pub fn is_near(&self) -> bool {
        self.bookings.front().is_some_and(|booking| booking.first <= self.frame + self.lead_frames)
    }

    /// The tool that takes a frame, and for which capture. A later capture goes before the
    /// follow-up frames of an earlier one.
    pub fn tool_at(&self, frame: u64) -> Option<(CaptureId, usize)> {
        let booking = self.bookings.iter().take_while(|booking| booking.first <= frame).last()?;
        let slot = frame - booking.first;
        (frame <= booking.last && slot < self.tool_count).then_some((booking.id, slot as usize))
    }

    /// The frame's first work, so that no capture is spent on a frame that never comes.
    pub fn frame_begins(&mut self, steps: &mut Vec<Step>) {
        let frame = self.frame;
        for booking in self
            .bookings
            .iter_mut()
            .take_while(|booking| booking.first <= frame)
            .filter(|booking| !booking.is_open)
        {
            booking.is_open = true;
            steps.push(Step::Open { id: booking.id, kind: booking.kind });
        }
        steps.extend(self.tool_at(frame).map(|(id, slot)| Step::StartTool { id, slot }));
    }

    /// Gives the submission's number.
    pub fn submit_begins(&mut self) -> u64 {
        self.submissions += 1;
        self.submissions - 1
    }

    pub fn frame_ends(&mut self, steps: &mut Vec<Step>) {
        let frame = self.frame;
        self.frame += 1;
        if self.bookings.front().is_some_and(|booking| booking.is_open) {
            steps.extend(self.tool_at(frame).map(|(id, _)| Step::StopTool { id }));
            steps.push(Step::EndFrame);
            self.close_bookings(Ending::Complete, steps, |booking| booking.last == frame);
        }
    }

    /// Closes one open capture, or with `None` all of them.
    pub fn cut(&mut self, id: Option<CaptureId>, why: &'static str, steps: &mut Vec<Step>) {
        self.close_bookings(Ending::Early(why), steps, |booking| {
            id.is_none_or(|id| id == booking.id)
        });
    }

    /// Closes the captures that have only follow-up frames to go.
    pub fn cut_follow_ups(&mut self, why: &'static str, steps: &mut Vec<Step>) {
        let frame = self.frame;
        self.close_bookings(Ending::Early(why), steps, |booking| booking.asked_last < frame);
    }

    fn close_bookings(
        &mut self,
        ending: Ending,
        steps: &mut Vec<Step>,
        chosen: impl Fn(&Booking) -> bool,
    ) {
        let frame = self.frame;
        let mut index = 0;
        while let Some(booking) = self.bookings.get(index).filter(|booking| booking.is_open) {
            if !chosen(booking) {
                index += 1;
                continue;
            }
            let id = booking.id;
            if ending != Ending::Complete
                && self.tool_at(frame).is_some_and(|(holder, _)| holder == id)
            {
                steps.push(Step::StopTool { id });
            }
            steps.push(Step::Close { id, ending });
            self.bookings.remove(index);
        }
    }

    /// A frame for each tool, or one without; time to settle; and the clean frames.
    fn usual_length(&self) -> u64 {
        CLEAN_FRAMES + if self.tool_count == 0 { 1 } else { self.tool_count + SETTLING_FRAMES }
    }
}

#[cfg(test)]
#[path = "schedule_tests.rs"]
mod tests;
