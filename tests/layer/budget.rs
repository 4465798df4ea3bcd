//! What is always on writes few timestamps. `tests/faults` counts those that reach the driver.

use std::time::Instant;

use vkshutter::model::{Cause, SampleKind};

use crate::harness::{FrameExt, Rig, Run};

fn overlap(arguments: &str) -> Run {
    let run = Run::scenario(Rig::New, &format!("overlap frames=80 {arguments}"));
    run.counting().set("TOOLS", "none").env("LP_NUM_THREADS", "0")
}

/// Checks that the timestamps, at 1.4 µs each, cost no more than one part in `parts` of the run's time. The first burst
/// comes on top, and so do a few in each frame. lavapipe is so slow that it affords many more than a GPU would.
#[track_caller]
fn assert_within(parts: u128, run: Run) {
    let began = Instant::now();
    let outcome = run.succeed();
    let allowed = 512 + 80 * 8 + began.elapsed().as_nanos() / parts / 1400;
    assert!(
        u128::from(outcome.timestamps().iter().sum::<u32>()) <= allowed,
        "{allowed}: {:?}",
        outcome.timestamps()
    );
    assert_eq!(outcome.queries(), [0; 80]);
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
    assert_eq!(overlap("usage=once barriers").succeed().timestamps(), [11; 80]);
}

#[test]
fn a_frame_asked_for_by_number_has_every_label_of_a_buffer_that_is_recorded_once() {
    let capture = overlap("usage=once barriers").timings("70").succeed().capture();
    assert_eq!((capture.frames[0].samples.len(), capture.head.warnings.len()), (202, 0));
}

#[test]
fn a_buffer_that_is_resubmitted_after_all_stays_legal() {
    let outcome =
        overlap("usage=settles barriers count=5").set("FRAME", "19").validated().succeed();
    assert!(outcome.capture().frames.iter().all(|frame| frame.samples.len() == 7));
}

#[test]
fn a_label_that_never_comes_costs_few_timestamps_and_no_queries() {
    for (arguments, most) in
        [("", 2), ("usage=unflagged", 2), ("usage=once", 2), ("barriers usage=once", 11)]
    {
        let outcome = overlap(arguments).set("LABEL", "never").succeed();
        assert!(
            outcome.timestamps().iter().all(|&count| count <= most),
            "{arguments}: {:?}",
            outcome.timestamps()
        );
        assert_eq!(outcome.queries(), [0; 80]);
    }
    assert_within(500, overlap("barriers").set("LABEL", "never"));
}

#[test]
fn from_the_wanted_label_on_everything_is_timed_and_counted() {
    let run =
        overlap("barriers rare=60").set("LABEL", "rare").env("VKSHUTTER_THRESHOLD_NS", "50000");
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
    for (arguments, most) in
        [("", 4), ("usage=unflagged", 4), ("usage=once", 4), ("barriers usage=once", 13)]
    {
        let outcome = overlap(arguments).set("HITCH", "1000s").succeed();
        assert!(
            outcome.timestamps().iter().all(|&count| count <= most),
            "{arguments}: {:?}",
            outcome.timestamps()
        );
    }
    assert_within(100, overlap("barriers").set("HITCH", "1000s"));
}

#[test]
fn a_hitch_among_untimed_labels_is_named_and_the_outer_and_long_ones_are_timed() {
    let captures = overlap("barriers long=150 spike=70")
        .set("HITCH", "100ms")
        .env("VKSHUTTER_THRESHOLD_NS", "1000000")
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
