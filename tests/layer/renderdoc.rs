//! The `.rdc`, and living with RenderDoc.

use std::net::TcpListener;

use vkshutter::model::ToolOutcome;

use crate::harness::{
    Capture, FrameExt, Outcome, RIGS, Rig, Run, Switch, listening_ports, usual_tree,
};

/// The file replays, and holds the usual frame of that number and nothing else.
#[track_caller]
fn assert_rdc_holds_only(capture: &Capture, number: u64) {
    let rdc = capture.rdc();
    assert_eq!(rdc.labels, [&format!("frame {number}"), "cull", "shade"]);
    assert_eq!(rdc.count("vkCmdBeginDebugUtilsLabelEXT"), 3);
    assert_eq!((rdc.dispatches, rdc.draws), (1, 1));
    let is_ours = |call: &&String| call.contains("Query") || call.contains("Timestamp");
    assert_eq!(rdc.calls.iter().find(is_ours), None);
    assert!(
        matches!(capture.tool("renderdoc"), ToolOutcome::Captured { frame, .. } if *frame == number)
    );
}

/// So does the sidecar's frame.
#[track_caller]
fn assert_holds_only(capture: &Capture, number: u64) {
    assert_rdc_holds_only(capture, number);
    assert_eq!(capture.frame(number).tree(), usual_tree(number, number));
}

fn captures_exactly(scenario: &str, frames: &str, numbers: &[u64]) {
    for rig in RIGS {
        let outcome = Run::scenario(rig, scenario).set("FRAME", frames).succeed();
        let captures = outcome.captures();
        assert_eq!(captures.len(), numbers.len());
        for (capture, &number) in captures.iter().zip(numbers) {
            assert_holds_only(capture, number);
        }
        assert_eq!(outcome.complaints(), [""; 0]);
    }
}

#[test]
fn frame_0_is_captured_exactly() {
    captures_exactly("frames window", "0", &[0]);
}

#[test]
fn frame_7_is_captured_exactly() {
    captures_exactly("frames window", "7", &[7]);
}

#[test]
fn each_frame_of_a_list_is_captured_exactly_even_next_to_another() {
    captures_exactly("frames window frames=16", "2, 3,14", &[2, 3, 14]);
}

#[test]
fn without_a_swapchain_a_submission_is_captured_exactly() {
    captures_exactly("frames", "0,4", &[0, 4]);
}

#[test]
fn a_second_kind_of_submission_is_captured_exactly() {
    captures_exactly("frames submit2", "4", &[4]);
}

#[test]
fn a_buffer_recorded_long_before_holds_none_of_our_queries() {
    let outcome = Run::scenario(Rig::Old, "frames window reuse").set("FRAME", "7").succeed();
    let capture = outcome.capture();
    let rdc = capture.rdc();
    assert_eq!(rdc.labels, ["frame 0", "cull", "shade"]);
    assert_eq!(rdc.count("vkCmdWriteTimestamp") + rdc.count("vkCreateQueryPool"), 0);
    assert_eq!(capture.frame(7).tree(), usual_tree(7, 0));
}

#[test]
fn two_frames_settle_and_five_are_clean() {
    let outcome = Run::scenario(Rig::Old, "frames window frames=14").set("FRAME", "3").succeed();
    let capture = outcome.capture();
    capture.assert_usual_frames(3..=10);
    let disturbed: Vec<_> =
        capture.frames.iter().map(|frame| frame.disturbed_by.join("+")).collect();
    assert_eq!(disturbed, ["renderdoc+counters", "settling", "settling", "", "", "", "", ""]);
    assert_eq!(capture.head.loaded_tools, ["renderdoc"]);
    let start_up = outcome.log()[0];
    assert!(start_up.to_lowercase().contains("renderdoc") && start_up.contains("TOOLS=none"));
}

#[test]
fn renderdoc_is_not_loaded_for_a_range_or_for_no_tools() {
    let run = || Run::scenario(Rig::Old, "frames pause-at=9");
    for run in [run().set("FRAME", "2-4"), run().timings("2")] {
        let mut running = run.spawn();
        running.wait_for_pause();
        assert!(!running.has_loaded("librenderdoc"));
        running.resume();
        assert_eq!(running.succeed().capture().head.loaded_tools, [""; 0]);
    }
}

#[test]
fn no_port_is_left_listening() {
    let _control = TcpListener::bind("127.0.0.1:0").unwrap();
    assert!(!listening_ports(std::process::id()).is_empty());

    let mut running = Run::scenario(Rig::Old, "frames pause-at=3").set("FRAME", "1").spawn();
    running.wait_for_pause();
    assert!(running.has_loaded("librenderdoc"));
    assert_eq!(listening_ports(running.pid()), [""; 0]);
}

#[test]
fn the_environment_is_unchanged() {
    for rig in RIGS {
        let run = || Run::scenario(rig, "environment").set("FRAME", "1");
        let outcome = run().succeed();
        assert_eq!(outcome.capture().head.loaded_tools, ["renderdoc"]);
        assert_eq!(outcome.stdout, run().switch(Switch::Off).succeed().stdout);
    }
}

/// The loader puts implicit layers above explicit ones, and the user's above the system's.
fn started_under_renderdoc(rig: Rig, way: Switch, frame: &str) -> Outcome {
    let run = Run::scenario(rig, "frames window frames=14").switch(way).set("FRAME", frame);
    let run = run.env("XDG_DATA_DIRS", "/usr/share").env("VK_LOADER_DEBUG", "layer");
    let launcher = ["renderdoccmd", "capture", "--wait-for-exit", "--working-dir", "."];
    let outcome = run.through(&launcher).finish();
    // The launcher's status is not the program's.
    assert!(outcome.stdout.lines().any(|line| line == "done"));
    let stack = outcome.layer_stack();
    let depth = stack.iter().position(|&name| name == "VK_LAYER_RENDERDOC_Capture");
    assert_eq!((stack.len(), depth), (2, Some(usize::from(way == Switch::Implicit))));
    outcome
}

#[test]
fn started_under_renderdoc_that_is_above_us_it_captures_exactly() {
    for rig in RIGS {
        let outcome = started_under_renderdoc(rig, Switch::Explicit, "4");
        let capture = outcome.capture();
        assert_rdc_holds_only(&capture, 4);
        assert!(capture.frame(4).tree().contains("[frame 4 [cull, shade [pass]]]"));
    }
}

#[test]
fn with_renderdoc_above_us_the_sidecar_warns_that_its_submissions_are_counted() {
    let outcome = started_under_renderdoc(Rig::Old, Switch::Explicit, "4");
    outcome.capture().assert_warning("own submissions are counted");
}

#[test]
fn started_under_renderdoc_that_is_beneath_us_it_captures_exactly() {
    for rig in RIGS {
        assert_holds_only(&started_under_renderdoc(rig, Switch::Implicit, "4").capture(), 4);
    }
}

#[test]
fn with_renderdoc_above_us_frame_0_has_only_its_timings() {
    let outcome = started_under_renderdoc(Rig::Old, Switch::Explicit, "0");
    let capture = outcome.capture();
    assert!(matches!(capture.tool("renderdoc"), ToolOutcome::Failed { .. }));
    capture.frame(0).sample("frame 0");
}

#[test]
fn a_renderdoc_that_lies_anywhere_is_found_through_its_manifest() {
    let folder = tempfile::tempdir().unwrap();
    let (layers, library) =
        (folder.path().join("vulkan/implicit_layer.d"), folder.path().join("librenderdoc.so"));
    std::fs::create_dir_all(&layers).unwrap();
    let system = ["/usr/lib/x86_64-linux-gnu/renderdoc", "/usr/lib/x86_64-linux-gnu", "/usr/lib"];
    let packaged = system.map(|folder| format!("{folder}/librenderdoc.so"));
    packaged
        .iter()
        .find_map(|path| std::fs::copy(path, &library).ok())
        .expect("Debian's RenderDoc");
    let manifest = serde_json::json!({"file_format_version": "1.1.2", "layer": {
        "name": "VK_LAYER_RENDERDOC_Capture", "type": "GLOBAL", "library_path": "../../librenderdoc.so",
        "api_version": "1.3.0", "implementation_version": "1", "description": "RenderDoc",
        "enable_environment": {"ENABLE_VULKAN_RENDERDOC_CAPTURE": "1"}, "disable_environment": {"NO_RENDERDOC": "1"},
    }});
    std::fs::write(layers.join("renderdoc_capture.json"), manifest.to_string()).unwrap();
    let run = Run::scenario(Rig::Old, "frames pause-at=3").env("XDG_CONFIG_HOME", folder.path());
    let mut program = run.set("FRAME", "2").spawn();
    program.wait_for_pause();
    let mapped = std::fs::read_to_string(format!("/proc/{}/maps", program.pid())).unwrap();
    assert!(mapped.contains(library.to_str().unwrap()));
    program.resume();
    assert_eq!(program.succeed().capture().rdc().labels, ["frame 2", "cull", "shade"]);
}
