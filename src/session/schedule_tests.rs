use std::collections::BTreeMap;

use super::*;

fn span(first: u64, last: u64) -> Span {
    Span { first, last: Some(last) }
}

/// Each capture's frames, as `7a` where tool `a` took frame 7.
fn run(mut schedule: Schedule, frames: u64) -> Vec<String> {
    let (mut open, mut closed) = (BTreeMap::new(), Vec::new());
    let mut tool = None;
    for frame in 0..frames {
        let mut steps = Vec::new();
        schedule.frame_begins(&mut steps);
        schedule.frame_ends(&mut steps);
        for step in steps {
            match step {
                Step::Open { id, .. } => drop(open.insert(id, String::new())),
                Step::StartTool { id, slot } => tool = Some((id, ["a", "b"][slot])),
                Step::StopTool { id } => assert_eq!(tool.map(|tool| tool.0), Some(id)),
                Step::EndFrame => {
                    for (id, text) in &mut open {
                        let letter = tool.filter(|tool| tool.0 == *id).map_or("", |tool| tool.1);
                        *text += &format!("{frame}{letter} ");
                    }
                    tool = None;
                }
                Step::Close { id, .. } => closed.push(open.remove(&id).unwrap().trim().to_owned()),
            }
        }
    }
    closed
}

#[test]
fn each_tool_takes_a_frame_then_two_settle_and_five_are_clean() {
    assert_eq!(run(Schedule::new(&[span(0, 0)], 2, false), 20), ["0a 1b 2 3 4 5 6 7 8"]);
}

#[test]
fn without_tools_five_frames_follow() {
    assert_eq!(run(Schedule::new(&[span(3, 3)], 0, false), 20), ["3 4 5 6 7 8"]);
}

#[test]
fn a_longer_range_is_exactly_its_frames() {
    assert_eq!(run(Schedule::new(&[span(1, 10)], 1, false), 20), ["1a 2 3 4 5 6 7 8 9 10"]);
}

#[test]
fn a_numbered_frame_cuts_short_the_follow_ups_of_an_earlier_one() {
    let captures = run(Schedule::new(&[span(1, 1), span(2, 2), span(5, 5)], 2, false), 20);
    assert_eq!(captures, ["1a", "2a 3b 4", "5a 6b 7 8 9 10 11 12 13"]);
}

#[test]
fn a_frame_inside_a_range_is_in_both_captures() {
    let captures = run(Schedule::new(&[span(0, 9), span(1, 1)], 1, false), 20);
    assert_eq!(captures, ["1a 2 3 4 5 6 7 8", "0a 1 2 3 4 5 6 7 8 9"]);
}

#[test]
fn buffers_are_instrumented_only_from_shortly_before_a_capture_to_its_end() {
    let mut schedule = Schedule::new(&[span(20, 20)], 0, false);
    let near: Vec<_> = (0..40)
        .filter(|_| {
            let near = schedule.is_near();
            schedule.frame_begins(&mut Vec::new());
            schedule.frame_ends(&mut Vec::new());
            near
        })
        .collect();
    assert_eq!(near, Vec::from_iter(20 - LEAD_FRAMES..=25));
}

#[test]
fn the_largest_frame_number_is_no_overflow() {
    assert!(run(Schedule::new(&[span(u64::MAX, u64::MAX)], 1, false), 3).is_empty());
}
