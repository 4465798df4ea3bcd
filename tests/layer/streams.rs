//! Seeded, legal command streams give the samples that a simple model says.

mod compare;
#[path = "../programs/streams/generate.rs"]
mod generate;
mod host_results;
mod model;
mod regressions;
#[path = "../programs/streams/stream.rs"]
mod stream;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::RangeInclusive;

use vkshutter::model::{Frame, SampleKind};

use crate::harness::{Capture, Outcome, RIGS, Rig, Run, Switch};
use compare::Overlap;
use generate::{Feature, generate};
use stream::{Step, Stream};

const FRAMES: usize = 60;
/// Earlier frames record buffers and open labels that the capture then meets.
const FIRST_CAPTURED: usize = 2;

/// What a rig fails on by itself, with no layer of ours.
fn beyond(rig: Rig, is_validated: bool) -> &'static [Feature] {
    use Feature::*;
    match (rig, is_validated) {
        // lavapipe 22.3 crashes at the end of a label that another buffer opened.
        (Rig::Old, false) => &[LabelsAcrossBuffers],
        // Validation 1.3.239 aborts on queries in a buffer that is pending twice, and reports legal
        // suspensions in `vkQueueSubmit2` (06192).
        (Rig::Old, true) => &[LabelsAcrossBuffers, PendingTwice, Suspension],
        (Rig::New, false) => &[],
        // Validation 1.4 takes their draws to come after the suspension (06021).
        (Rig::New, true) => &[SecondariesInSuspendingPass],
        (Rig::Radv, _) => unreachable!("nothing executes there"),
    }
}

/// `VKSHUTTER_TEST_SEEDS` replaces a test's `usual` seeds. It is a seed, or a range such as `100-199`.
fn seeds(usual: RangeInclusive<u64>) -> RangeInclusive<u64> {
    let Ok(text) = std::env::var("VKSHUTTER_TEST_SEEDS") else { return usual };
    let (first, last) = text.split_once('-').unwrap_or((&text, &text));
    let seed = |text: &str| text.trim().parse().expect("VKSHUTTER_TEST_SEEDS is N or N-M");
    seed(first)..=seed(last)
}

struct Case {
    rig: Rig,
    seed: u64,
    is_validated: bool,
    isolates: bool,
    stream: Stream,
}

fn cases(rigs: &[Rig], is_validated: bool) -> impl Iterator<Item = Case> {
    seeds(1..=1)
        .flat_map(move |seed| rigs.iter().map(move |&rig| Case::new(rig, seed, is_validated)))
}

impl Case {
    fn new(rig: Rig, seed: u64, is_validated: bool) -> Self {
        Self {
            rig,
            seed,
            is_validated,
            isolates: false,
            stream: generate(seed, FRAMES, beyond(rig, is_validated)),
        }
    }

    fn run(&self) -> Run {
        println!("VKSHUTTER_TEST_SEEDS={}", self.seed);
        let run =
            Run::scenario(self.rig, "stream").set("ISOLATE", if self.isolates { "1" } else { "0" });
        let json = serde_json::to_vec(&self.stream).unwrap();
        std::fs::write(run.cwd().join("stream.json"), json).unwrap();
        if self.is_validated { run.validated() } else { run }
    }

    fn check(&self, detail: &str, run: Run) -> Vec<Capture> {
        self.compare(detail, &run.set("DETAIL", detail).succeed())
    }

    fn compare(&self, detail: &str, outcome: &Outcome) -> Vec<Capture> {
        let captures = outcome.captures();
        let indices = captures.iter().flat_map(Capture::indices).map(|index| index as usize);
        assert_eq!(
            Vec::from_iter(indices),
            Vec::from_iter(FIRST_CAPTURED..self.stream.frames.len())
        );
        let model = model::expect(&self.stream);
        let has_counters = !captures[0].head.counters.is_empty();
        let overlap = if detail == "draw" || has_counters || self.isolates {
            Overlap::Isolated
        } else {
            Overlap::Kept
        };
        let mut failures = Vec::new();
        for Capture { head, frames, .. } in &captures {
            for frame in frames {
                let mut expected = Vec::from_iter(&model[frame.index as usize]);
                expected.retain(|sample| match detail {
                    "submit" => sample.kind == SampleKind::Submit,
                    "pass" => !sample.is_action(),
                    "dispatch" => sample.kind != SampleKind::Draw,
                    _ => true,
                });
                let fault = compare::compare(&expected, &frame.samples, &head.warnings, overlap);
                let may_split = overlap == Overlap::Isolated
                    && expected.iter().any(|one| one.begin.is_amid_work || one.end.is_amid_work);
                let is_split = frame.disturbed_by.iter().any(|cause| cause == "timestamps");
                let fault =
                    fault.or((is_split && !may_split).then(|| "nothing was there to split".into()));
                failures.extend(fault.map(|fault| (self.describe(frame), fault, &head.warnings)));
            }
        }
        if let Some((frame, fault, warnings)) = failures.iter().min_by_key(|(text, ..)| text.len())
        {
            let (Self { rig, seed, .. }, count) = (self, failures.len());
            panic!(
                "VKSHUTTER_TEST_SEEDS={seed}, {rig:?} rig, DETAIL={detail}: {count} frames differ. \
                 The smallest is {frame}warnings: {warnings:#?}\n{fault}"
            );
        }
        captures
    }

    fn describe(&self, frame: &Frame) -> String {
        let Stream { buffers, frames } = &self.stream;
        let mut text = format!("frame {}:\n", frame.index);
        let mut used = BTreeSet::new();
        for step in &frames[frame.index as usize] {
            writeln!(text, "  {step:?}").unwrap();
            if let Step::Submit { batches, .. } = step {
                used.extend(batches.concat());
            }
        }
        used.extend(used.clone().into_iter().flat_map(|id| buffers[id].secondaries()));
        for id in used {
            writeln!(text, "  {id}: {:?}", buffers[id]).unwrap();
        }
        for sample in &frame.samples {
            let (id, name, parent) = (sample.id, &sample.name, sample.parent);
            let times = sample.gpu_begin_ns..sample.gpu_end_ns;
            writeln!(text, "  sample {id}, {name}, under {parent:?}: {times:?}").unwrap();
        }
        text
    }
}

fn one_capture() -> String {
    format!("{FIRST_CAPTURED}-")
}

/// With these, one frame's warning can't excuse another's loss.
fn capture_per_frame() -> String {
    Vec::from_iter((FIRST_CAPTURED..FRAMES).map(|frame| frame.to_string())).join(",")
}

/// One stream with every feature, for other tests to read.
pub fn captured_at_draw() -> Outcome {
    let case = cases(&[Rig::New], false).next().unwrap();
    case.run().timings(&one_capture()).set("DETAIL", "draw").succeed()
}

#[test]
fn the_streams_are_legal_without_the_layer() {
    for case in cases(&RIGS, true) {
        case.run().arg("no-boundaries").switch(Switch::Off).succeed();
    }
}

#[test]
fn submissions_match_the_model() {
    for case in cases(&RIGS, true) {
        case.check("submit", case.run().timings(&one_capture()));
    }
}

#[test]
fn labels_and_passes_match_the_model() {
    for case in cases(&RIGS, true) {
        let captures = case.check("pass", case.run().timings(&capture_per_frame()));
        assert!(
            captures.iter().flat_map(Capture::samples).filter(|sample| sample.overlapped).count()
                > 20
        );
    }
}

#[test]
fn breadcrumbs_are_legal_everywhere_and_change_no_sample() {
    for case in cases(&RIGS, true) {
        case.check("pass", case.run().timings(&one_capture()).set("HANG", "60s"));
    }
}

#[test]
fn dispatches_and_copies_match_the_model_where_they_may_overlap() {
    for case in cases(&[Rig::New], true) {
        case.check("dispatch", case.run().timings(&one_capture()));
    }
}

#[test]
fn isolated_labels_and_passes_match_the_model() {
    for case in cases(&[Rig::New], true).map(|case| Case { isolates: true, ..case }) {
        let captures = case.check("pass", case.run().timings(&one_capture()));
        assert!(
            captures[0].frames.iter().filter(|frame| frame.disturbed_by == ["timestamps"]).count()
                > 10
        );
    }
}

/// The harness checks each sidecar's tree and times, and that validation is silent.
#[test]
fn streams_under_the_budget_are_legal_and_name_only_what_ran() {
    for case in cases(&RIGS, true) {
        let (outcome, model) = (
            case.run()
                .set("HITCH", "0.001ms")
                .env("VKSHUTTER_THRESHOLD_NS", "200000")
                .set("LIMIT", "100")
                .succeed(),
            model::expect(&case.stream),
        );
        let captures = outcome.captures();
        for frame in captures.iter().flat_map(|capture| &capture.frames) {
            let mut expected = model[frame.index as usize].iter();
            for sample in frame.samples.iter().filter(|sample| sample.stands_for.is_none()) {
                assert!(
                    expected.any(|one| one.name == *sample.name),
                    "{sample:?} in {}",
                    case.describe(frame)
                );
            }
        }
        assert!(
            captures.iter().flat_map(Capture::samples).any(|sample| sample.stands_for.is_some())
        );
    }
}

#[test]
fn draws_dispatches_and_copies_match_the_model() {
    for case in cases(&RIGS, true) {
        case.check("draw", case.run().timings(&one_capture()));
    }
}

#[test]
fn counts_match_the_model() {
    for (case, detail) in ["pass", "draw"]
        .into_iter()
        .flat_map(|detail| cases(&RIGS, true).map(move |case| (case, detail)))
    {
        let run = case.run().timings(&one_capture()).set("COUNTERS", "CSInvocations,InputVertices");
        let capture = case.check(detail, run).remove(0);
        let counted = capture.samples().filter(|sample| !sample.counters.is_empty()).count();
        assert!(counted * 3 > capture.samples().count() * 2, "only {counted} samples have counts");
    }
}

#[test]
fn samples_match_the_model_above_renderdoc() {
    for case in cases(&[Rig::Old], true) {
        let run = case
            .run()
            .set("FRAME", one_capture())
            .set("TOOLS", "renderdoc")
            .set("COUNTERS", "CSInvocations,InputVertices");
        let captures = case.check("draw", run);
        assert_eq!(captures[0].frames[0].disturbed_by[..2], ["renderdoc", "counters"]);
    }
}

#[test]
fn streams_that_trip_validation_match_the_model_without_it() {
    for case in seeds(1..=3).flat_map(|seed| RIGS.map(|rig| Case::new(rig, seed, false))) {
        case.check(["pass", "draw"][case.seed as usize % 2], case.run().timings(&one_capture()));
    }
}
