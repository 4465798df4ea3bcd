//! RGP on AMD's own driver, against the doubles in `tests/doubles/amd`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::json;
use vkshutter::model::ToolOutcome;

use crate::harness::{Capture, Outcome, RIGS, Rig, Run, Running, source, usual_tree};

const DRIVER: &str = "VK_LAYER_VKSHUTTER_test_amd";
const LIBRARY: &str = "libDevDriverAPI.so";

/// A folder with the library, and the manifest by which it is also the driver's layer.
type Double = LazyLock<PathBuf>;

static V1: Double = LazyLock::new(|| build("v1", &["devdriver.c", "-DVERSION=1"]));
static V2: Double = LazyLock::new(|| build("v2", &["devdriver.c"]));
static RDP: Double = LazyLock::new(|| build("rdp", &["rdp.c"]));

fn build(name: &str, arguments: &[&str]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("amd-{name}"));
    let layers = folder.join("vulkan/explicit_layer.d");
    fs::create_dir_all(&layers).unwrap();
    let mut cc = Command::new("cc");
    cc.args("-shared -fPIC -fvisibility=hidden -pthread -Wall -Wextra -Werror driver.c".split(' '));
    cc.args(arguments).arg("-o").arg(folder.join(LIBRARY)).current_dir(source("tests/doubles/amd"));
    assert!(cc.status().expect("a C compiler; tests/run.sh installs gcc").success());
    let manifest = json!({"file_format_version": "1.1.0", "layer": {
        "name": DRIVER, "type": "GLOBAL", "library_path": folder.join(LIBRARY),
        "api_version": "1.4.0", "implementation_version": "1", "description": "Plays AMD's driver",
        "functions": {
            "vkGetInstanceProcAddr": "double_get_instance_proc_addr",
            "vkGetDeviceProcAddr": "double_get_device_proc_addr",
        },
    }});
    fs::write(layers.join("amd.json"), manifest.to_string()).unwrap();
    folder
}

fn on(double: &Double, run: Run) -> Run {
    run.above(DRIVER, double).set("DEVDRIVER_LIB", double.join(LIBRARY)).set("TOOLS", "rgp")
}

fn run(double: &Double, scenario: &str) -> Run {
    on(double, Run::scenario(Rig::Old, scenario))
}

fn calls(outcome: &Outcome, call: &str) -> usize {
    outcome.stderr.lines().filter(|line| line.strip_prefix("amd: ") == Some(call)).count()
}

/// The driver traced the usual frames of these numbers and no others, and the sidecar agrees.
#[track_caller]
fn assert_traced(capture: &Capture, numbers: &[u64]) {
    let ToolOutcome::Captured { file, frame } = capture.tool("rgp") else {
        panic!("{:?}", capture.tool("rgp"))
    };
    let bytes = fs::read(capture.path.with_file_name(file)).unwrap();
    let labels = String::from_iter(numbers.iter().map(|number| format!("frame {number};")));
    assert_eq!(String::from_utf8_lossy(&bytes[72..]), labels);
    assert!(file.ends_with(".rgp") && numbers.first().is_none_or(|first| first == frame));
}

#[track_caller]
fn assert_no_trace(capture: &Capture, part: &str) {
    let outcome = capture.tool("rgp");
    let has_reason = matches!(outcome, ToolOutcome::Failed { reason } | ToolOutcome::Unavailable { reason } if reason.contains(part));
    assert!(has_reason, "{part:?}: {outcome:?}");
}

#[test]
fn each_library_traces_exactly_the_frames_asked_for() {
    for (double, way) in [(&V2, "by presents"), (&V1, "by markers"), (&RDP, "trigger")] {
        let outcome =
            run(double, "frames window frames=24").set("FRAME", "5,15").validated().succeed();
        let [first, second] = &outcome.captures()[..] else { panic!("not 2 captures") };
        assert_traced(first, &[5]);
        assert_traced(second, &[15]);
        first.assert_usual_frames(5..13);
        assert_eq!(["init", way, "finish"].map(|call| calls(&outcome, call)), [1, 2, 1]);
        assert_eq!(outcome.complaints(), [""; 0]);
    }
}

#[test]
fn a_frame_too_early_for_presents_goes_by_markers_or_fails_with_the_reason() {
    let early = |double| run(double, "frames window frames=16").set("FRAME", "0,12").succeed();
    let (v2, rdp) = (early(&V2), early(&RDP));
    assert_traced(&v2.captures()[0], &[0]);
    assert_no_trace(&rdp.captures()[0], "ask for frame 5 or later");
    [v2, rdp].iter().for_each(|outcome| assert_traced(&outcome.captures()[1], &[12]));
}

#[test]
fn a_request_is_traced_in_the_frame_that_the_sidecar_names() {
    let outcome = run(&RDP, "api-frames window frames=24 trigger=2").succeed();
    let capture = outcome.capture();
    assert_traced(&capture, &[capture.frames[0].index]);
}

#[test]
fn markers_hold_just_the_submissions_and_are_not_counted() {
    for (rig, double) in RIGS.into_iter().zip([&V1, &V2]) {
        let run = on(double, Run::scenario(rig, "frames")).set("SUBMIT", "2-3,7");
        let outcome = run.validated().succeed();
        let [range, single] = &outcome.captures()[..] else { panic!("not 2 captures") };
        assert_traced(range, &[2, 3]);
        assert_traced(single, &[7]);
        assert_eq!(single.trees(), [usual_tree(7, 7)]);
    }
}

#[test]
fn markers_serve_frames_without_presents_labels_and_the_api() {
    for (run, numbers) in [
        (run(&V2, "frames").set("FRAME", "3"), &[3][..]),
        (run(&V2, "frames window").set("LABEL", "frame 4"), &[4]),
        (run(&V1, "api-frames begin=2 end=4"), &[2, 3]),
    ] {
        assert_traced(&run.validated().succeed().capture(), numbers);
    }
}

#[test]
fn markers_reach_the_driver_of_a_program_without_debug_utils() {
    for rig in RIGS {
        let outcome = on(&V1, Run::program(rig, "vkcube", "--c 4")).set("FRAME", "2").succeed();
        assert_traced(&outcome.capture(), &[]);
    }
}

#[test]
fn the_successor_says_that_it_needs_presents() {
    let outcome = run(&RDP, "frames").set("FRAME", "6").succeed();
    assert_no_trace(&outcome.capture(), "a program that presents");
    assert_eq!(calls(&outcome, "trigger"), 0);
}

#[test]
fn renderdoc_and_rgp_take_consecutive_frames_for_one_sidecar() {
    for double in [&V2, &V1] {
        let run = run(double, "frames window").set("TOOLS", "renderdoc,rgp");
        let outcome = run.set("FRAME", "6").succeed();
        let capture = outcome.capture();
        assert_eq!(capture.rdc().labels, ["frame 6", "cull", "shade"]);
        assert_traced(&capture, &[7]);
        capture.assert_usual_frames(6..10);
    }
}

/// Each run's RenderDoc or timings still deliver, and `captures` sees that nothing else is left.
fn assert_each_costs_only_its_file(tools: &str, cases: &[(&Double, &str, &str)]) {
    let start = |&(double, mode, _): &(&Double, &str, _)| {
        run(double, "frames window")
            .set("TOOLS", tools)
            .set("FRAME", "6")
            .env("AMD_DOUBLE", mode)
            .spawn()
    };
    let running: Vec<_> = cases.iter().map(start).collect();
    for (outcome, (_, _, reason)) in running.into_iter().map(Running::succeed).zip(cases) {
        let capture = outcome.capture();
        assert_no_trace(&capture, reason);
        outcome.assert_complaint(&[reason]);
        capture.assert_usual_frames(6..10);
        assert!(
            tools == "rgp" || matches!(capture.tool("renderdoc"), ToolOutcome::Captured { .. })
        );
    }
}

#[test]
fn a_library_that_fails_costs_only_its_file() {
    for double in [&V2, &RDP] {
        assert_each_costs_only_its_file(
            "rgp",
            &[
                (double, "version", "version"),
                (double, "fail:init", "could not be initialised (status -2)"),
                (double, "fail:trigger", "refused to trace"),
                (double, "fail:poll", "failed to trace (status -2)"),
                (double, "cut", "no whole .rgp"),
                (double, "wrong", "no whole .rgp"),
            ],
        );
    }
}

#[test]
fn the_successors_own_reason_for_a_failure_is_passed_on() {
    let outcome = run(&RDP, "frames window frames=12")
        .env("AMD_DOUBLE", "fail:trigger")
        .set("FRAME", "7")
        .succeed();
    assert_no_trace(&outcome.capture(), "it said: The double was told to fail.");
}

#[test]
fn a_library_that_stalls_costs_only_its_file() {
    assert_each_costs_only_its_file(
        "rgp,renderdoc",
        &[
            (&V2, "stall:table", "did not start within 2s"),
            (&RDP, "stall:init", "did not start within 2s"),
            (&V1, "stall:trigger", "did not answer"),
            (&V2, "stall:poll", "the program ended before"),
            (&RDP, "silent", "the program ended before"),
        ],
    );
}

#[test]
fn a_trace_of_earlier_work_is_not_passed_off_as_the_frame() {
    // The pause lets the layer see the early trace, however busy the machine.
    let run = run(&V2, "frames window pause-at=5").set("FRAME", "6").env("AMD_DOUBLE", "hasty");
    let folder = run.cwd().join("captures");
    let mut running = run.spawn();
    running.wait_for_pause();
    running.wait_until("the file's removal", |_| fs::read_dir(&folder).unwrap().count() == 0);
    running.resume();
    assert_no_trace(&running.succeed().capture(), "before the work that was asked for");
}

#[test]
fn the_library_is_ended_on_quit_and_a_stall_there_does_not_hold_the_exit() {
    for (scenario, quit) in [("frames", "0"), ("frames frames=100000", "1")] {
        let run = run(&V2, scenario).set("SUBMIT", "1").set("QUIT", quit);
        let outcome = run.env("AMD_DOUBLE", "stall:finish").succeed();
        assert_traced(&outcome.capture(), &[1]);
        assert_eq!(calls(&outcome, "finish"), 1);
    }
}

#[test]
fn many_instances_share_one_initialisation() {
    let mut running = run(&V2, "probes").set("FRAME", "1").spawn();
    running.resume();
    let outcome = running.succeed();
    assert_traced(&outcome.capture(), &[1]);
    assert_eq!(calls(&outcome, "init"), 1);
}

#[test]
fn a_file_that_is_not_amds_library_is_named() {
    for (file, reason) in [("/no/such.so", "could not be loaded"), ("libm.so.6", "is neither")] {
        let run = Run::scenario(Rig::Old, "frames").set("TOOLS", "rgp").set("FRAME", "1");
        run.set("DEVDRIVER_LIB", file).succeed().assert_complaint(&[file, reason]);
    }
}

#[test]
fn auto_loads_nothing_without_an_amd_gpu() {
    let run = Run::scenario(Rig::Old, "frames pause-at=1").set("TOOLS", "auto").set("FRAME", "2");
    let mut running = run.env("LD_LIBRARY_PATH", &*V2).spawn();
    running.wait_for_pause();
    assert!(!running.has_loaded(LIBRARY), "this test needs a machine without an AMD GPU");
    running.resume();
    assert_no_trace(&running.succeed().capture(), "not an AMD device");
}
