//! What is always on writes few timestamps. `tests/faults` counts those that reach the driver.

use vkshutter::model::{Cause, SampleKind};

use crate::harness::{FrameExt, Outcome, Rig, Run};

/// Of a frame of 200 small kernels between barriers, no more than this many may be timed. On lavapipe a timestamp itself
/// takes so long that the budget affords more of them than on a GPU.
const FEW: u32 = 40;

fn overlap(arguments: &str) -> Run {
    Run::scenario(Rig::New, &format!("overlap frames=80 {arguments}"))
        .counting()
        .env("LP_NUM_THREADS", "0")
}

/// Returns the median number of timestamps in the later submissions.
fn usual(outcome: &Outcome) -> u32 {
    let mut later = outcome.timestamps().split_off(20);
    later.sort_unstable();
    later[later.len() / 2]
}

#[test]
fn waiting_adds_nothing_to_a_program_that_records_every_frame() {
    for (usage, learning) in [("", 0), ("usage=unflagged", 3), ("usage=fresh", 8)] {
        let outcome = overlap(&format!("barriers {usage}")).succeed();
        assert_eq!(outcome.timestamps()[learning..], [0; 80][learning..], "{usage}");
        assert_eq!(outcome.queries(), [0; 80]);
    }
}

#[test]
fn waiting_adds_few_timestamps_to_a_buffer_that_is_recorded_once() {
    assert_eq!(overlap("usage=once").succeed().timestamps(), [2; 80]);
    assert_eq!(overlap("usage=once barriers").succeed().timestamps(), [13; 80]);
}

#[test]
fn a_frame_asked_for_by_number_has_every_label_of_a_buffer_that_is_recorded_once() {
    let capture = overlap("usage=once barriers").timings("70").succeed().capture();
    assert_eq!((capture.frames[0].samples.len(), capture.head.warnings.len()), (202, 0));
}

#[test]
fn a_buffer_that_is_resubmitted_after_all_stays_legal() {
    let outcome = overlap("usage=settles barriers count=5")
        .set("FRAME", "19")
        .set("TOOLS", "none")
        .validated()
        .succeed();
    assert!(outcome.capture().frames.iter().all(|frame| frame.samples.len() == 7));
}

#[test]
fn a_label_that_never_comes_costs_few_timestamps_and_no_queries() {
    for (arguments, most) in [
        ("", 2),
        ("usage=unflagged", 2),
        ("usage=once", 2),
        ("barriers", 13),
        ("barriers usage=once", 13),
    ] {
        let outcome = overlap(arguments).set("LABEL", "never").set("TOOLS", "none").succeed();
        assert!(usual(&outcome) <= most, "{arguments}: {:?}", outcome.timestamps());
        assert_eq!(outcome.queries(), [0; 80]);
    }
}

#[test]
fn from_the_wanted_label_on_everything_is_timed_and_counted() {
    let run = overlap("barriers rare=60").set("LABEL", "rare").set("TOOLS", "none");
    let capture = run.validated().succeed().capture();
    capture.assert_warning("short labels and passes are absent");
    let samples = &capture.frame(60).samples;
    let from_rare = Vec::from_iter(samples.iter().skip_while(|sample| &*sample.name != "rare"));
    assert_eq!(from_rare.len(), 100);
    assert!(from_rare.iter().all(|sample| sample.counters.contains_key("CSInvocations")));
    let before = samples[2..samples.len() - 100].iter();
    assert_eq!(
        before.map(|sample| sample.stands_for.unwrap_or(1)).sum::<u32>(),
        100,
        "{}",
        capture.frame(60).tree()
    );
}

#[test]
fn the_flight_recorder_writes_few_timestamps() {
    for (arguments, most) in [
        ("", 4),
        ("usage=unflagged", 4),
        ("usage=once", 4),
        ("barriers", FEW),
        ("barriers usage=once", FEW),
    ] {
        let outcome = overlap(arguments).set("HITCH", "1000s").succeed();
        assert!(usual(&outcome) <= most, "{arguments}: {:?}", outcome.timestamps());
    }
}

#[test]
fn a_hitch_among_untimed_labels_is_named_and_the_outer_and_long_ones_are_timed() {
    let captures = overlap("barriers long=150 spike=70")
        .set("HITCH", "100ms")
        .set("HISTORY", "3")
        .succeed()
        .captures();
    let capture = captures.iter().find(|capture| capture.indices().contains(&71)).unwrap();
    capture.assert_warning("short labels and passes are absent");
    let frame = capture.frame(70);
    for name in ["all", "piece 150"] {
        assert_eq!(frame.sample(name).kind, SampleKind::Label);
    }
    let mut first = 0;
    let culprit = frame.samples[2..].iter().find(|sample| {
        first += sample.stands_for.unwrap_or(1);
        first > 50
    });
    let hitch = capture.frame(71).hitch.as_ref().unwrap();
    assert_eq!((hitch.cause, &*hitch.name), (Cause::Gpu, &*culprit.unwrap().name));
}
