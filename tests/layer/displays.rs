//! Frames as players see them: in several windows, in a headset, and under gamescope.

use vkshutter::model::{Frame, FrameDelimiter, SampleKind};

use crate::harness::{RIGS, Rig, Run};

const EVERY_SURFACE: &str =
    "instance-extensions=VK_KHR_surface,VK_KHR_xcb_surface,VK_KHR_wayland_surface";

#[track_caller]
fn assert_both_halves(frame: &Frame) {
    let labels = frame.samples.iter().filter(|sample| sample.kind == SampleKind::Label);
    let names = labels.map(|label| &*label.name).filter(|name| !name.starts_with("vr-marker"));
    assert_eq!(
        Vec::from_iter(names),
        ["left", "right"].map(|half| format!("{half} {}", frame.index))
    );
}

#[test]
fn two_windows_are_one_frame() {
    for rig in RIGS {
        let capture =
            Run::scenario(rig, "two-windows").timings("0-8").validated().succeed().capture();
        assert_eq!(capture.indices(), Vec::from_iter(0..=8));
        capture.frames.iter().for_each(assert_both_halves);
    }
}

#[test]
fn a_vr_marker_ends_a_frame_and_a_mirror_window_does_not() {
    for arguments in ["", "queue", "window", "queue window"] {
        let run = Run::scenario(Rig::New, &format!("vr frames=12 {arguments}"));
        let capture = run.timings("4-9").validated().succeed().capture();
        assert_eq!(capture.indices(), Vec::from_iter(4..=9), "{arguments}");
        assert_eq!(capture.head.delimiter, Some(FrameDelimiter::Present));
        capture.frames.iter().for_each(assert_both_halves);
    }
}

#[test]
fn a_vr_marker_leaves_the_users_delimiter_alone() {
    let run = Run::scenario(Rig::New, "vr").set("DELIMITER", "submit").timings("3-8");
    assert_eq!(run.succeed().capture().trees()[..2], ["submit 3 [left 1]", "submit 4 [right 1]"]);
}

#[test]
fn under_gamescope_renderdoc_is_left_out_and_the_wayland_surface_is_made() {
    let under = |scenario| {
        Run::scenario(Rig::Old, &format!("{scenario} {EVERY_SURFACE}"))
            .env("GAMESCOPE_WAYLAND_DISPLAY", "gamescope-0")
    };
    assert!(under("unchecked-wayland").succeed().stdout.contains("surface: Ok"));
    under("frames").set("FRAME", "2").succeed().assert_complaint(&["DISABLE_GAMESCOPE_WSI=1"]);
    let without_its_layer = under("frames").env("DISABLE_GAMESCOPE_WSI", "1").set("FRAME", "2");
    assert_eq!(without_its_layer.succeed().capture().rdc().labels, ["frame 2", "cull", "shade"]);
}

#[test]
fn a_function_of_an_extension_that_was_kept_from_renderdoc_fails_and_is_not_null() {
    let outcome = Run::scenario(Rig::Old, &format!("unchecked-wayland {EVERY_SURFACE}")).succeed();
    assert!(outcome.stdout.contains("surface: Err(ERROR_EXTENSION_NOT_PRESENT)"));
    outcome.assert_complaint(&["vkCreateWaylandSurfaceKHR", "VK_CAPTURE_TOOLS=none"]);
}
