//! Larger programs, which take too long to install for every run. `tests/more_programs.sh` runs these.

use vkshutter::model::{Sample, SampleKind};

use crate::harness::{Capture, FrameExt, Rig, Run, source};
use crate::shaders::assert_all_live_within_allocation;

fn last_frames(capture: &Capture, kind: SampleKind) -> Vec<&Sample> {
    let samples = capture.frames.last().unwrap().samples.iter();
    samples.filter(|sample| sample.kind == kind).collect()
}

#[test]
#[ignore = "run by tests/more_programs.sh"]
fn neverball_through_zink_has_a_named_pass_of_draws() {
    let run = Run::program(Rig::Old, "/usr/games/neverball", "")
        .env("MESA_LOADER_DRIVER_OVERRIDE", "zink")
        .env("GALLIUM_DRIVER", "zink")
        .env("LIBGL_ALWAYS_SOFTWARE", "1")
        .env("SDL_AUDIODRIVER", "dummy");
    let run = run.set("FRAME", "10").set("DETAIL", "draw").set("SHADERS", "1");
    let outcome = run.set("QUIT", "1").succeed();
    let capture = outcome.capture();
    let pass = last_frames(&capture, SampleKind::Pass)[0];
    assert!(pass.name.starts_with("800x600 B8G8R8A8_UNORM + D"), "{pass:?}");
    let draws = last_frames(&capture, SampleKind::Draw);
    assert!(
        draws.len() > 50
            && draws.iter().all(|draw| draw.parent == Some(pass.id) && draw.pipeline.is_some())
    );
    assert!(capture.rdc().draws > 50);
    assert!(draws.iter().all(|draw| draw.pipelines.len() == 1));
    // LLVM 15 can't decode an instruction or two in some of them.
    assert!(assert_all_live_within_allocation(&capture, &["the disassembler failed"]) >= 4);
}

#[test]
#[ignore = "run by tests/more_programs.sh"]
fn mpv_has_labelled_passes_beside_its_own_queries() {
    let arguments = "--no-config --really-quiet --vo=gpu --gpu-api=vulkan --gpu-sw --gpu-debug \
                     --geometry=320x240 av://lavfi:testsrc=size=160x120";
    // It takes a CPU for a device only by its full name.
    let device =
        Run::scenario(Rig::Old, "frames").timings("0").succeed().capture().head.device.name;
    let run = Run::program(Rig::Old, "mpv", arguments).arg(format!("--vulkan-device={device}"));
    let outcome = run.set("FRAME", "10").set("QUIT", "1").succeed();
    let capture = outcome.capture();
    assert!(!last_frames(&capture, SampleKind::Label).is_empty());
    assert!(last_frames(&capture, SampleKind::Pass).iter().any(|pass| pass.gpu_ns() > 0));
    assert!(capture.rdc().draws > 0);
}

#[test]
#[ignore = "run by tests/more_programs.sh"]
fn a_wgpu_program_has_its_labels() {
    let run = Run::program(Rig::Old, Rig::python_tool("python"), "");
    let outcome = run.arg(source("tests/programs/squares.py")).set("SUBMIT", "1-2").succeed();
    let capture = outcome.capture();
    assert_eq!(outcome.stdout.trim(), "5.0");
    let submit = |number| format!("submit {number} [Squares, Clear [pass]]");
    assert_eq!(capture.frames[0].tree(), [submit(1), submit(2)].join(", "));
    assert_eq!(&*last_frames(&capture, SampleKind::Pass)[0].name, "Target");
    assert_eq!(capture.rdc().dispatches, 2);
}
