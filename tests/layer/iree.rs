//! IREE from PyPI, as it comes: a compute runtime with no window.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use vkshutter::model::SampleKind;

use crate::harness::{Capture, Outcome, RIGS, Rig, Run, Switch, source};

static MODULE: LazyLock<PathBuf> = LazyLock::new(|| {
    let module = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cube.vmfb");
    let compiler = Rig::python_tool("iree-compile");
    let run = Run::program(Rig::Old, compiler, "--iree-hal-target-device=vulkan -o");
    run.arg(&module).arg(source("tests/programs/cube.mlir")).switch(Switch::Off).succeed();
    module
});

fn run(rig: Rig) -> Run {
    let arguments = "--device=vulkan --input=64x64xf32=1 --expected_output=64x64xf32=4096";
    let run = Run::program(rig, Rig::python_tool("iree-run-module"), arguments);
    run.arg(format!("--module={}", MODULE.display())).set("SUBMIT", "0-")
}

/// Checks that the answer was right, and that its work was timed.
#[track_caller]
fn timed(outcome: &Outcome) -> Capture {
    assert!(outcome.stdout.contains("[SUCCESS]"));
    let capture = outcome.capture();
    let mut samples = capture.frame(0).samples.iter();
    assert!(samples.any(|sample| sample.kind == SampleKind::Submit && sample.gpu_ns() > 0));
    capture
}

#[test]
fn a_modules_whole_life_yields_an_rdc_that_replays_its_dispatches() {
    // lavapipe can't replay buffer addresses.
    let run = run(Rig::New).arg("--vulkan_buffer_device_addresses=false");
    let outcome = run.succeed();
    let capture = timed(&outcome);
    assert_eq!(capture.rdc().dispatches, 2);
    assert_eq!(capture.head.warnings, [""; 0]);
    assert_eq!(outcome.complaints(), [""; 0]);
}

#[test]
fn with_buffer_addresses_the_rdc_holds_the_dispatches_and_a_warning_says_that_it_does_not_replay() {
    let outcome = run(Rig::Old).succeed();
    let capture = timed(&outcome);
    assert_eq!(capture.rdc_unreplayed().count("vkCmdDispatch"), 2);
    capture.assert_warning("does not replay");
}

#[test]
fn it_breaks_no_rule_that_it_does_not_break_alone() {
    for rig in RIGS {
        let run = || run(rig).set("TOOLS", "none").validated();
        let (bare, outcome) = (run().switch(Switch::Off).finish(), run().finish());
        assert_eq!(outcome.broken_rules(), bare.broken_rules());
        assert_eq!(timed(&outcome).head.warnings, [""; 0]);
    }
}
