//! The same streams on the path that real GPUs take, where the host resets queries and reads them.

use std::ops::RangeInclusive;

use super::{Case, FRAMES, capture_per_frame, one_capture, seeds};
use crate::harness::{Capture, LAYER, Rig, Run, VALIDATION};

const FAULTS: &str = "VK_LAYER_VKSHUTTER_test_faults";

fn cases(rig: Rig, usual: RangeInclusive<u64>, is_validated: bool) -> impl Iterator<Item = Case> {
    seeds(usual).map(move |seed| Case::new(rig, seed, is_validated))
}

/// Validation goes above the stand-in, which forces timestamps in a render pass with an illegal barrier.
/// Only the new loader takes that order from the variable.
fn check(case: &Case, detail: &str, run: Run) -> Vec<Capture> {
    let mut run =
        run.faulty().env("FAULTS_HARDWARE", "discrete late-results").set("DETAIL", detail);
    if case.is_validated {
        run = run.env("VK_INSTANCE_LAYERS", [LAYER, VALIDATION, FAULTS].join(":"));
    }
    let outcome = run.succeed();
    assert!(outcome.driver_calls("vkGetQueryPoolResults") > FRAMES, "the host reads the results");
    case.compare(detail, &outcome)
}

#[test]
fn submissions_match_the_model() {
    for case in cases(Rig::New, 4..=4, true) {
        check(&case, "submit", case.run().timings(&one_capture()));
    }
}

#[test]
fn labels_and_passes_match_the_model() {
    for case in cases(Rig::New, 5..=6, true) {
        check(&case, "pass", case.run().timings(&capture_per_frame()));
    }
}

#[test]
fn draws_dispatches_and_copies_match_the_model() {
    for case in cases(Rig::New, 7..=8, true) {
        check(&case, "draw", case.run().timings(&one_capture()));
    }
}

#[test]
fn counts_match_the_model() {
    for case in cases(Rig::New, 9..=10, true) {
        let run = case.run().timings(&one_capture()).set("COUNTERS", "CSInvocations,InputVertices");
        let capture = check(&case, ["pass", "draw"][case.seed as usize % 2], run).remove(0);
        let counted = capture.samples().filter(|sample| !sample.counters.is_empty()).count();
        assert!(counted * 2 > capture.samples().count(), "only {counted} samples have counts");
    }
}

#[test]
fn streams_that_trip_validation_match_the_model_without_it() {
    for case in cases(Rig::Old, 11..=12, false).chain(cases(Rig::New, 13..=14, false)) {
        check(&case, ["pass", "draw"][case.seed as usize % 2], case.run().timings(&one_capture()));
    }
}

#[test]
fn samples_match_the_model_above_renderdoc() {
    for case in cases(Rig::Old, 15..=15, false) {
        let run = case.run().timings(&one_capture()).set("TOOLS", "renderdoc");
        assert_eq!(check(&case, "draw", run)[0].frames[0].disturbed_by, ["renderdoc"]);
    }
}
