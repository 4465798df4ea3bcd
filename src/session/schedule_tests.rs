use std::collections::BTreeMap;

use super::*;

fn span(first: u64, last: u64) -> Span {
    Span { first, last: Some(last) }
}

fn numbered(frames: &[Span], tool_count: usize) -> Schedule {
    Schedule::new(
        &Settings { frames: frames.into(), ..Settings::default() },
        ScheduleLimits { tool_count, ..ScheduleLimits::default() },
    )
}

/// Returns each capture's frames, with `7a` where tool `a` took frame 7.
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
    assert_eq!(run(numbered(&[span(0, 0)], 2), 20), ["0a 1b 2 3 4 5 6 7 8"]);
}

#[test]
fn without_tools_five_frames_follow() {
    assert_eq!(run(numbered(&[span(3, 3)], 0), 20), ["3 4 5 6 7 8"]);
}

#[test]
fn a_longer_range_is_exactly_its_frames() {
    assert_eq!(run(numbered(&[span(1, 10)], 1), 20), ["1a 2 3 4 5 6 7 8 9 10"]);
}

#[test]
fn a_numbered_frame_cuts_short_the_follow_ups_of_an_earlier_one() {
    let captures = run(numbered(&[span(1, 1), span(2, 2), span(5, 5)], 2), 20);
    assert_eq!(captures, ["1a", "2a 3b 4", "5a 6b 7 8 9 10 11 12 13"]);
}

#[test]
fn a_frame_inside_a_range_is_in_both_captures() {
    let captures = run(numbered(&[span(0, 9), span(1, 1)], 1), 20);
    assert_eq!(captures, ["1a 2 3 4 5 6 7 8", "0a 1 2 3 4 5 6 7 8 9"]);
}

#[test]
fn buffers_are_instrumented_only_from_shortly_before_a_capture_to_its_end() {
    let mut schedule = numbered(&[span(20, 20)], 0);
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
    assert!(run(numbered(&[span(u64::MAX, u64::MAX)], 1), 3).is_empty());
}

#[test]
fn a_request_waits_until_it_cuts_no_capture_and_none_cuts_it() {
    let mut schedule = numbered(&[span(10, 10), Span { first: 40, last: None }], 1);
    let starts = |schedule: &Schedule, frames| {
        Vec::from_iter((0..50).filter(|&first| schedule.has_room_for(first, frames)))
    };
    assert_eq!(starts(&schedule, 1), Vec::from_iter((0..=2).chain(18..=32).chain(48..50)));
    assert_eq!(starts(&schedule, 22), [18, 48, 49]);

    schedule.add_request(TriggerKind::Hotkey, 18, 10);
    assert_eq!(starts(&schedule, 1), Vec::from_iter((0..=2).chain(28..=32).chain(48..50)));
    assert_eq!(run(schedule, 30), ["10a 11 12 13 14 15 16 17", "18a 19 20 21 22 23 24 25 26 27"]);
}

/// Puts `(` where a capture opens and `)` where one closes, among the events: `P` is a present, `s` a
/// submission, `L` one in which a wanted label opens, and `l` one in which it closes.
fn outline(schedule: &mut Schedule, events: &str) -> String {
    let mut steps = Vec::new();
    let mut text = String::new();
    for event in events.chars() {
        if event == 'L' {
            schedule.label_found(&mut steps);
        }
        let number = matches!(event, 's' | 'L' | 'l').then(|| schedule.submit_begins(&mut steps));
        text.extend(steps.drain(..).filter(|step| matches!(step, Step::Open { .. })).map(|_| '('));
        text.push(event);
        match number {
            Some(number) => schedule.submit_ends(number, &mut steps),
            None => schedule.frame_ends(&mut steps),
        }
        if event == 'l' {
            schedule.label_closed(&mut steps);
        }
        text.extend(steps.drain(..).filter(|step| matches!(step, Step::Close { .. })).map(|_| ')'));
    }
    text
}

#[test]
fn submissions_are_captured_across_frames_and_may_overlap() {
    let settings = Settings { submits: vec![span(1, 3), span(3, 4)], ..Settings::default() };
    assert_eq!(
        outline(&mut Schedule::new(&settings, ScheduleLimits::default()), "ssPsssPs"),
        "s(sPs(s)s)Ps"
    );
}

#[test]
fn a_label_runs_to_its_frames_end_or_its_own_and_stops_at_the_limit() {
    let settings = Settings {
        label: Some(Default::default()),
        limit: Some(crate::config::Count(2)),
        ..Settings::default()
    };
    let mut presenting = Schedule::new(&settings, ScheduleLimits::default());
    assert_eq!(outline(&mut presenting, "sLlLPsLPLP"), "s(LlLP)s(LP)LP");
    assert!(!presenting.is_near());

    let mut headless = Schedule::new(&settings, ScheduleLimits::default());
    headless.delimiter = FrameDelimiter::Submit;
    assert_eq!(outline(&mut headless, "sLPsPlPs"), "s(LPsPl)Ps");
}

#[test]
fn submissions_are_skipped_right_up_to_where_a_capture_comes_near() {
    let settings = Settings {
        frames: vec![span(1000, 1000)],
        submits: vec![span(700, 700)],
        ..Settings::default()
    };
    let mut schedule = Schedule::new(&settings, ScheduleLimits::default());
    schedule.delimiter = FrameDelimiter::Submit;
    schedule.skip(schedule.submissions_until_near());
    assert_eq!((schedule.frame(), schedule.is_near()), (700 - LEAD_SUBMISSIONS - 1, false));
    outline(&mut schedule, "sP");
    assert_eq!((schedule.is_near(), schedule.submissions_until_near()), (true, 0));
}

/// Returns a character for each of a capture's frames: the index of its counter pass, or `-` if it has none.
fn passes(last: u64, limits: ScheduleLimits) -> String {
    let schedule =
        Schedule::new(&Settings { frames: vec![span(0, last)], ..Settings::default() }, limits);
    let letter = |frame| match schedule.frame_use(frame) {
        FrameUse::CounterPass(pass) => char::from_digit(pass, 10),
        FrameUse::Clean => Some('-'),
        FrameUse::Unscheduled => None,
    };
    (0..).map_while(letter).collect()
}

#[test]
fn counter_passes_follow_the_tools_and_leave_five_clean_frames() {
    let limits = ScheduleLimits { counter_passes: 3, ..ScheduleLimits::default() };
    assert_eq!(passes(0, limits), "012-----");
    assert_eq!(passes(0, ScheduleLimits { tool_count: 1, ..limits }), "-012-----");
    assert_eq!(
        passes(0, ScheduleLimits { tool_count: 2, shares_first_frame: true, ..limits }),
        "0-12-----"
    );
}

#[test]
fn only_named_counters_go_on_rotating_through_a_range() {
    let limits = ScheduleLimits { counter_passes: 2, ..ScheduleLimits::default() };
    assert_eq!(passes(9, limits), "01--------");
    assert_eq!(passes(9, ScheduleLimits { rotates: true, ..limits }), "01-----010");
}
