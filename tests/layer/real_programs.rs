//! Programs that were not written for these tests.

use vkshutter::model::SampleKind;

use crate::harness::{Capture, FrameExt, RIGS, Rig, Run, Switch};

/// Every frame has a timed render pass, and the `.rdc` replays with a draw in it.
#[track_caller]
fn assert_captured(capture: &Capture, first: u64) {
    assert_eq!(capture.indices(), Vec::from_iter(first..first + 8));
    for frame in &capture.frames {
        let mut passes = frame.samples.iter().filter(|sample| sample.kind == SampleKind::Pass);
        assert!(passes.any(|pass| pass.gpu_ns() > 0), "{frame:?}");
    }
    assert!(capture.rdc().draws > 0);
}

#[test]
fn vkcube_is_captured() {
    for rig in RIGS {
        let outcome = Run::program(rig, "vkcube", "--c 120").set("FRAME", "100").succeed();
        assert_captured(&outcome.capture(), 100);
    }
}

#[test]
fn vkd3d_gears_is_captured() {
    for rig in RIGS {
        let run = Run::program(rig, "vkd3d-gears", "").set("FRAME", "10").set("QUIT", "1");
        assert_captured(&run.succeed().capture(), 10);
    }
}

#[test]
fn vkcube_breaks_no_rule_that_it_does_not_break_alone() {
    for rig in RIGS {
        let run = || Run::program(rig, "vkcube", "--c 20").timings("0-").validated();
        let (bare, outcome) = (run().switch(Switch::Off).finish(), run().finish());
        assert!(outcome.status.success());
        assert_eq!(outcome.broken_rules(), bare.broken_rules());
        assert_eq!(outcome.capture().indices()[..20], Vec::from_iter(0..20));
    }
}

#[test]
fn the_renderer_example_has_a_time_for_each_of_its_passes() {
    const PASSES: [&str; 5] = ["Simulate sparks", "Shadow map", "Scene", "Bloom", "Tone map"];
    let outcome = Run::example(Rig::Old, "renderer", "--frames 12").set("FRAME", "3").succeed();
    let capture = outcome.capture();
    assert_captured(&capture, 3);
    let labels = capture.rdc().labels;
    for pass in PASSES {
        assert!(labels.iter().any(|label| label == pass), "{pass} in {labels:?}");
        assert!(capture.frames.iter().all(|frame| frame.sample(pass).gpu_ns() > 0), "{pass}");
    }
    let frame = capture.frame(10);
    assert_eq!(frame.sample("Bloom").parent, Some(frame.sample("Post-processing").id));
}

#[test]
fn the_renderer_example_stays_valid() {
    for rig in RIGS {
        let outcome =
            Run::example(rig, "renderer", "--frames 6").timings("0-").validated().succeed();
        assert_eq!(outcome.capture().indices()[..6], Vec::from_iter(0..6));
    }
}

#[test]
fn the_compute_example_gives_the_same_answer() {
    for rig in RIGS {
        let run = || Run::example(rig, "compute", "").timings("1").validated();
        let outcome = run().succeed();
        assert_eq!(outcome.stdout, run().switch(Switch::Off).succeed().stdout);
        assert!(outcome.capture().frame(1).sample("Mark primes").gpu_ns() > 0);
    }
}

#[test]
fn a_program_with_stb_functions_of_its_own_is_captured() {
    let run = Run::program(Rig::Old, "vkcube", "--c 20").preloading("libsixel.so.1");
    let outcome = run.set("FRAME", "5").succeed();
    assert!(!outcome.stderr.contains("cannot be preloaded"), "{}", outcome.stderr);
    assert_captured(&outcome.capture(), 5);
}

#[test]
fn a_program_that_enables_every_kind_of_surface_and_uses_x11_is_captured() {
    let run = Run::scenario(Rig::Old, "frames window instance-extensions=VK_KHR_wayland_surface");
    assert_captured(&run.set("FRAME", "2").succeed().capture(), 2);
}
