//! When a capture can't be had, the program runs on, and one line says why and what to do.

use std::fs;

use ash::vk;
use vkshutter::model::ToolOutcome;

use crate::harness::{FrameExt, Outcome, RIGS, Rig, Run, Switch};

/// The timings are there, and both the sidecar and one log line say why the `.rdc` is not.
#[track_caller]
fn assert_timed_without_renderdoc(outcome: &Outcome, why: &[&str]) {
    let capture = outcome.capture();
    capture.assert_usual_frames(2..=7);
    assert!(capture.frames.iter().flat_map(|frame| &frame.disturbed_by).eq(["counters"]));
    let ToolOutcome::Unavailable { reason } = capture.tool("renderdoc") else {
        panic!("{:?}", capture.head.tools)
    };
    assert!(why.iter().all(|part| reason.contains(part)), "{reason}");
    assert_eq!(outcome.log().iter().filter(|line| line.contains(reason)).count(), 1);
}

#[test]
fn without_renderdoc_the_sidecar_says_how_to_get_it() {
    for library in ["/nowhere/librenderdoc.so", "libm.so.6"] {
        let run = Run::scenario(Rig::Old, "frames").set("FRAME", "2");
        let outcome = run.set("RENDERDOC_LIB", library).succeed();
        assert_timed_without_renderdoc(&outcome, &[library, "RENDERDOC_LIB"]);
    }
}

#[test]
fn an_instance_extension_that_renderdoc_rejects_still_reaches_the_program() {
    let newer = "VK_KHR_surface,VK_KHR_get_surface_capabilities2,VK_EXT_surface_maintenance1";
    for (rig, names) in [(Rig::Old, "VK_KHR_surface,VK_KHR_wayland_surface"), (Rig::New, newer)] {
        let run = Run::scenario(rig, &format!("frames instance-extensions={names}"));
        let outcome = run.set("FRAME", "2").validated().succeed();
        assert_timed_without_renderdoc(&outcome, &[names.rsplit(',').next().unwrap()]);
    }
}

#[test]
fn a_device_extension_that_renderdoc_rejects_still_reaches_the_program() {
    for rig in RIGS {
        let run = Run::scenario(rig, "frames device-extensions=VK_EXT_multi_draw");
        let outcome = run.set("FRAME", "2").succeed();
        assert_timed_without_renderdoc(&outcome, &["VK_EXT_multi_draw"]);
    }
}

#[test]
fn portability_enumeration_does_not_cost_the_rdc() {
    let run = Run::scenario(Rig::Old, "frames instance-extensions=VK_KHR_portability_enumeration");
    assert_eq!(run.set("FRAME", "2").succeed().capture().rdc().labels[0], "frame 2");
}

#[test]
fn an_unwritable_folder_gets_one_line_and_quit_does_not_end_the_program() {
    for tools in ["none", "auto"] {
        let run = Run::scenario(Rig::Old, "frames frames=20").set("FRAME", "2").set("TOOLS", tools);
        // Not even root can make a folder under a file.
        fs::write(run.cwd().join("file"), "").unwrap();
        let outcome = run.set("DIR", "file/captures").set("QUIT", "1").succeed();
        assert!(outcome.stdout.ends_with("done\n"));
        outcome.assert_complaint(&["file/captures", "VK_CAPTURE_DIR"]);
    }
}

#[test]
fn a_full_disk_gets_one_line_and_leaves_no_part_of_a_file() {
    // A limit on file size stands in for the disk: writes succeed at first, and then fail.
    let small_disk = ["sh", "-c", "trap '' XFSZ; ulimit -f 1; exec \"$@\"", "sh"];
    for tools in ["none", "auto"] {
        let run = Run::scenario(Rig::Old, "frames").set("FRAME", "2").set("TOOLS", tools);
        let outcome = run.through(&small_disk).succeed();
        assert!(outcome.stdout.ends_with("done\n"));
        outcome.assert_complaint(&["File too large", "VK_CAPTURE_DIR"]);
        assert!(outcome.captures().is_empty());
    }
}

#[test]
fn a_frame_never_reached_gets_one_warning() {
    for scenario in ["frames", "exit"] {
        let outcome = Run::scenario(Rig::Old, scenario).timings("500").finish();
        outcome.assert_complaint(&["warning: ", "500", "never reached"]);
        assert!(!outcome.folder.exists());
    }
}

#[test]
fn a_lost_device_reaches_the_program_and_what_was_gathered_is_written() {
    for rig in RIGS {
        let mut running = Run::scenario(rig, "lose-device frames=6").timings("2-").faulty().spawn();
        running.wait_for_pause();
        for function in [
            "vkDeviceWaitIdle",
            "vkGetFenceStatus",
            "vkGetQueryPoolResults",
            "vkQueueSubmit",
            "vkQueueWaitIdle",
            "vkWaitForFences",
        ] {
            running.fail(function, vk::Result::ERROR_DEVICE_LOST);
        }
        running.resume();
        let outcome = running.succeed();
        assert!(outcome.stdout.contains("submit: Err(ERROR_DEVICE_LOST)"));
        let capture = outcome.capture();
        for index in 2..6 {
            capture.frame(index).sample(&format!("frame {index}"));
        }
        assert!(capture.frames.iter().skip(4).all(|frame| frame.samples.is_empty()));
    }
}

#[test]
fn when_our_own_calls_run_out_of_memory_the_program_sees_nothing_and_no_time_is_made_up() {
    let run = |way, failing: Option<&str>| {
        let run = Run::scenario(Rig::Old, "frames pause-at=0").timings("2").switch(way);
        let mut running = run.faulty().validated().spawn();
        // From here on the program itself creates none of these.
        running.wait_for_pause();
        if let Some(function) = failing {
            running.fail(function, vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        }
        running.resume();
        running.succeed()
    };
    let bare = run(Switch::Off, None);
    for function in
        ["vkAllocateMemory", "vkCreateCommandPool", "vkCreateFence", "vkCreateQueryPool"]
    {
        let outcome = run(Switch::Explicit, Some(function));
        assert!(outcome.driver_calls(function) > bare.driver_calls(function), "{function}");
        assert_eq!(outcome.stdout, bare.stdout);
        let capture = outcome.capture();
        if capture.head.warnings.is_empty() {
            capture.assert_usual_frames(2..=7);
        } else {
            capture.assert_warning("absent");
            assert!(capture.frames.iter().all(|frame| frame.samples.is_empty()));
        }
    }
}
