//! Pipeline statistics, and which frames and samples get counters.

use vkshutter::model::{Frame, SampleKind};

use crate::harness::{Capture, FrameExt, RIGS, Rig, Run, Switch};

const BOTH: &str = "CSInvocations,InputVertices";

fn counted(rig: Rig, arguments: &str, counters: &str) -> Run {
    let run = Run::scenario(rig, &format!("counted {arguments}"));
    run.validated().set("TOOLS", "none").set("COUNTERS", counters)
}

/// A sample's `CSInvocations` and `InputVertices`.
fn counts(frame: &Frame, name: &str) -> Option<[u64; 2]> {
    let counters = &frame.sample(name).counters;
    let [invocations, vertices] =
        ["CSInvocations", "InputVertices"].map(|name| counters.get(name)?.as_u64());
    Some([invocations?, vertices?])
}

#[track_caller]
fn assert_exact(frame: &Frame) {
    let submit = &*frame.samples[0].name;
    let names = [submit, "scene", "cull", "empty", "twice", "shade", "walls"];
    let wanted = [[3072, 18], [3072, 18], [1024, 0], [0, 0], [2048, 0], [0, 18], [0, 9]];
    assert_eq!(names.map(|name| counts(frame, name)), wanted.map(Some), "{names:?}");
}

fn frames_with_counters(capture: &Capture) -> Vec<u64> {
    let has_counters = |frame: &&Frame| {
        let has_any = frame.samples.iter().any(|sample| !sample.counters.is_empty());
        assert_eq!(has_any, frame.disturbed_by.contains(&"counters".into()), "{frame:?}");
        has_any
    };
    capture.frames.iter().filter(has_counters).map(|frame| frame.index).collect()
}

#[test]
fn by_default_the_frame_asked_for_has_exact_counts_and_five_clean_ones_follow() {
    for (rig, arguments) in RIGS.into_iter().zip(["api=1.0", "window"]) {
        let capture = counted(rig, arguments, "").set("FRAME", "2").succeed().capture();
        assert_eq!(
            (capture.indices(), frames_with_counters(&capture)),
            ((2..8).collect(), vec![2])
        );
        assert_exact(capture.frame(2));
        assert_eq!(capture.head.warnings, [""; 0]);
        let counter = capture.head.counters.last().unwrap();
        let described = [&*counter.name, &counter.data_type, &counter.unit, &counter.source];
        assert_eq!(described, ["CSInvocations", "uint64", "items", "pipeline_statistics"]);
    }
}

#[test]
fn each_draw_and_dispatch_has_its_own() {
    for rig in RIGS {
        let run = counted(rig, "frames=1", BOTH).set("FRAME", "0").set("DETAIL", "draw");
        let capture = run.succeed().capture();
        assert_exact(capture.frame(0));
        let each = |kind, name: &str| {
            let samples = capture.samples().filter(|sample| sample.kind == kind);
            Vec::from_iter(samples.map(|sample| sample.counters[name].as_u64().unwrap()))
        };
        assert_eq!(each(SampleKind::Draw, "InputVertices"), [3, 9, 6]);
        assert_eq!(each(SampleKind::Dispatch, "CSInvocations"), [1024; 3]);
    }
}

#[test]
fn the_host_reads_the_same_counts() {
    // Without validation, as the test layer puts a barrier after each timestamp, in a pass too.
    let run = Run::scenario(Rig::New, "counted reuse").faulty().env("FAULTS_HARDWARE", "discrete");
    let outcome = run.timings("1").set("COUNTERS", BOTH).succeed();
    assert!(outcome.driver_calls("vkGetQueryPoolResults") > 0);
    outcome.capture().frames.iter().for_each(assert_exact);
}

#[test]
fn a_resubmitted_buffer_gets_only_named_counters_and_keeps_them() {
    for rig in RIGS {
        let named = counted(rig, "reuse", BOTH).set("FRAME", "3").succeed().capture();
        assert_eq!(frames_with_counters(&named), named.indices());
        named.frames.iter().for_each(assert_exact);
    }
    let default = counted(Rig::Old, "reuse", "default").set("FRAME", "3").succeed().capture();
    assert_eq!(frames_with_counters(&default), [0; 0]);
    default.assert_warning("name the counters");
}

#[test]
fn secondaries_add_to_what_executes_them() {
    for rig in RIGS {
        let capture = counted(rig, "secondaries", BOTH).set("FRAME", "1").succeed().capture();
        let found = ["scene", "cull", "walls"].map(|name| counts(capture.frame(1), name));
        assert_eq!(found, [[1024 + 64, 9], [1024, 0], [0, 9]].map(Some));
    }
}

#[test]
fn renderdoc_shares_its_frame() {
    let run = counted(Rig::Old, "", "").set("TOOLS", "renderdoc").set("FRAME", "1");
    let outcome = run.succeed();
    let capture = outcome.capture();
    assert_eq!(capture.frame(1).disturbed_by, ["renderdoc", "counters", "timestamps"]);
    assert_eq!(frames_with_counters(&capture), [1]);
    assert_exact(capture.frame(1));
    assert!(capture.rdc_unreplayed().calls.iter().all(|call| !call.contains("Query")));
}

#[test]
fn a_program_that_records_ahead_gets_them_in_the_right_frame() {
    let run = counted(Rig::New, "ahead=2 frames=20", "").set("FRAME", "12");
    let capture = run.succeed().capture();
    assert_eq!(frames_with_counters(&capture), [12]);
    assert_exact(capture.frame(12));
}

#[test]
fn named_counters_come_back_in_the_rest_of_a_range_and_default_ones_do_not() {
    for (counters, frames) in [(" csinvocations , INPUT* ", vec![0, 6, 7, 8]), ("default", vec![0])]
    {
        let capture = counted(Rig::Old, "", counters).set("FRAME", "0-8").succeed().capture();
        assert_eq!(frames_with_counters(&capture), frames);
    }
}

#[test]
fn submission_and_label_captures_have_them_too() {
    let by_submission = counted(Rig::Old, "", "").set("SUBMIT", "0").succeed().capture();
    assert_exact(&by_submission.frames[0]);
    for (label, counters) in [("scene", ""), ("walls", BOTH)] {
        assert_exact(
            &counted(Rig::Old, "", counters).set("LABEL", label).succeed().capture().frames[0],
        );
    }
    // Default counters start at the label, so what began before it has none.
    let frame = &counted(Rig::Old, "", "").set("LABEL", "walls").succeed().capture().frames[0];
    assert_eq!(
        ["scene", "cull", "walls"].map(|name| counts(frame, name)),
        [None, None, Some([0, 9])]
    );
}

#[test]
fn submissions_alone_get_named_counters() {
    let run = counted(Rig::Old, "", BOTH).set("FRAME", "0").set("DETAIL", "submit");
    let capture = run.succeed().capture();
    assert_eq!(capture.frame(0).tree(), "submit 0");
    assert_eq!(counts(capture.frame(0), "submit 0"), Some([3072, 18]));
}

#[test]
fn an_unknown_name_gets_suggestions_and_the_others_are_sampled() {
    let outcome = counted(Rig::Old, "", "CSInvocation,InputVertices").set("FRAME", "0").succeed();
    outcome.assert_complaint(&["\"CSInvocation\"", "nearest are CSInvocations"]);
    let capture = outcome.capture();
    capture.assert_warning("nearest are CSInvocations");
    assert_eq!(
        capture.frame(0).sample("walls").counters,
        [("InputVertices".into(), 9.into())].into()
    );
}

#[test]
fn the_programs_own_queries_win_and_give_what_they_did() {
    for rig in RIGS {
        let run = || Run::scenario(rig, "own-queries frames=2").validated();
        let bare = run().switch(Switch::Off).succeed();
        let outcome = run().set("TOOLS", "none").set("FRAME", "0").succeed();
        assert!(bare.stdout.contains("statistics [[0, 1024], [9, 0]]"), "{}", bare.stdout);
        assert_eq!(outcome.stdout, bare.stdout);
        let capture = outcome.capture();
        let names = ["before", "queried", "cull", "after", "occluded", "walls", "last"];
        assert_eq!(
            names.map(|name| counts(capture.frame(0), name)),
            [Some([128, 0]), None, None, Some([256, 0]), Some([0, 6]), None, Some([0, 15])]
        );
        capture.assert_warning("query of the program's");
    }
}

#[test]
fn a_compute_queue_counts_only_compute_and_a_transfer_queue_nothing() {
    let run = Run::scenario(Rig::New, "queues frames=1 form=vulkan12").faulty().validated();
    let run = run.env("FAULTS_HARDWARE", "families").set("TOOLS", "none").set("SUBMIT", "0-");
    let capture = run.succeed().capture();
    let widths = [0, 2, 3].map(|queue| {
        capture.named("work").find(|work| work.queue == queue).unwrap().counters.len()
    });
    assert_eq!(widths, [6, 1, 0]);
    capture.assert_warning("a queue that can't measure");
}

#[test]
fn constants_that_are_pushed_before_their_pipeline_is_bound_still_reach_it() {
    for (rig, tools) in [(Rig::Old, "renderdoc"), (Rig::New, "none")] {
        let run = || Run::scenario(rig, "early-constants frames=3").validated();
        let outcome = run().set("TOOLS", tools).set("FRAME", "1").succeed();
        assert_eq!(outcome.stdout, run().switch(Switch::Off).succeed().stdout);
        assert_eq!(counts(outcome.capture().frame(1), "walls"), Some([0, 9]));
    }
}
