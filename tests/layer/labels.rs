//! Labels of every kind become samples.

use vkshutter::model::SampleKind;

use crate::harness::{Capture, FrameExt, LAYER, RIGS, Rig, Run, Switch};

#[test]
fn debug_markers_are_offered_and_timed() {
    for rig in RIGS {
        // Validation offers the extension too, so it is run both with and without.
        let run = || Run::scenario(rig, "markers").timings("2");
        for run in [run(), run().validated()] {
            assert_eq!(run.succeed().capture().frame(2).tree(), "submit 2 [outer [note, inner]]");
        }
    }
}

#[test]
fn debug_markers_reach_renderdoc() {
    let outcome = Run::scenario(Rig::Old, "markers").set("FRAME", "2").succeed();
    let capture = outcome.capture();
    assert_eq!(capture.frame(2).tree(), "submit 2 [outer [note, inner]]");
    assert_eq!(capture.rdc().labels, ["outer", "inner"]);
}

#[test]
fn a_queue_label_encloses_its_submissions_of_which_an_empty_one_has_no_sample() {
    for rig in RIGS {
        let outcome = Run::scenario(rig, "queue-labels").timings("1").validated().succeed();
        let tree = outcome.capture().frame(1).tree();
        assert_eq!(tree, "physics [submit 4 [collide], submit 6 [solve]], submit 7");
    }
}

#[test]
fn a_queue_label_that_opens_just_before_a_range_of_submissions_is_in_it() {
    let run = Run::scenario(Rig::New, "queue-labels").set("TOOLS", "none").set("SUBMIT", "4-7");
    let trees = run.succeed().capture().trees();
    assert_eq!(trees, ["physics [submit 4 [collide], submit 6 [solve]], submit 7"]);
}

#[test]
fn the_layer_reports_itself_as_a_tool_that_wants_labels() {
    for rig in RIGS {
        for (way, tools) in
            [(Switch::Explicit, "none"), (Switch::Both, "none"), (Switch::Explicit, "auto")]
        {
            let outcome = Run::scenario(rig, "tools").switch(way).set("TOOLS", tools).succeed();
            let ours: Vec<_> = outcome.stdout.lines().filter(|line| line.contains(LAYER)).collect();
            assert_eq!(ours.len(), 2, "once by each name of the function");
            assert!(
                ours.iter()
                    .all(|line| line.contains("PROFILING") && line.contains("DEBUG_MARKERS"))
            );
        }
    }
}

/// The capture of a frame with an odd label, and what that label was named.
fn odd_name(name: &str) -> (Capture, String) {
    let outcome = Run::scenario(Rig::Old, &format!("odd-names name={name}")).timings("2").succeed();
    let capture = outcome.capture();
    let samples = &capture.frame(2).samples;
    let labels: Vec<_> = samples.iter().filter(|sample| sample.kind == SampleKind::Label).collect();
    let [odd, plain] = labels[..] else { panic!("{labels:?}") };
    assert_eq!((&*plain.name, plain.parent), ("plain", odd.parent));
    let name = odd.name.to_string();
    (capture, name)
}

#[test]
fn a_null_or_empty_name_is_kept_with_a_warning() {
    for name in ["null", "empty"] {
        odd_name(name).0.assert_warning("label");
    }
}

#[test]
fn a_huge_name_is_cut_between_characters_with_a_warning() {
    let (capture, name) = odd_name("huge");
    assert!(
        name.starts_with("影影影") && name.len() <= 4096 && !name.contains('\u{fffd}'),
        "{name}"
    );
    capture.assert_warning("label");
}

#[test]
fn a_name_that_is_not_utf8_is_kept_as_text_with_a_warning() {
    let (capture, name) = odd_name("latin1");
    assert_eq!(name, "caf\u{fffd} noir");
    capture.assert_warning("label");
}

#[test]
fn punctuation_in_a_name_survives() {
    assert_eq!(odd_name("punctuation").1, "\"a\\b\"\n\x1b[2J");
}

#[test]
fn an_end_with_no_begin_is_ignored_with_a_warning() {
    // The older lavapipe crashes on this by itself.
    let outcome = Run::scenario(Rig::New, "unbalanced stray-end").timings("2").succeed();
    let capture = outcome.capture();
    assert_eq!(capture.frame(2).tree(), "submit 2 [plain]");
    capture.assert_warning("label");
}

#[test]
fn a_label_that_never_ends_is_cut_at_the_end_of_the_frame() {
    let outcome = Run::scenario(Rig::Old, "unbalanced").timings("0").succeed();
    let capture = outcome.capture();
    let frame = capture.frame(0);
    assert!(frame.sample("endless").open && !frame.sample("plain").open);
    assert!(frame.sample("endless").gpu_end_ns >= frame.sample("plain").gpu_end_ns);
}

#[test]
fn labels_that_never_end_do_not_pile_up_without_bound() {
    let outcome = Run::scenario(Rig::Old, "unbalanced frames=1500").timings("1499").succeed();
    let capture = outcome.capture();
    let frame = capture.frame(1499);
    assert!(frame.samples.len() < 1200, "{} samples", frame.samples.len());
    capture.assert_warning("label");
}
