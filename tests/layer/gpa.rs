//! GPUPerfAPI, against the doubles in `tests/doubles/gpa`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::json;
use vkshutter::model::{Frame, Sample, SampleKind};

use crate::harness::{Capture, FrameExt, Outcome, Rig, Run, source};
use crate::performance_queries::assert_clean_frames_come_after_the_lock;

const DRIVER: &str = "VK_LAYER_VKSHUTTER_test_counters";
const LIBRARY: &str = "libGPUPerfAPIVK.so";
const GROUPS: &str = "CSThreadGroupsLaunched";
/// The samples of the scenario `counted`.
const LABELS: [&str; 6] = ["scene", "cull", "empty", "twice", "shade", "walls"];

/// A folder with the library, and the manifest by which it is also the driver's layer.
static DOUBLE: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("gpa");
    let (layers, library) = (folder.join("vulkan/explicit_layer.d"), folder.join(LIBRARY));
    fs::create_dir_all(&layers).unwrap();
    let flags = "-shared -fPIC -fvisibility=hidden -pthread -Wall -Wextra -Werror -Wl,-z,nodelete";
    let mut cc = Command::new("cc");
    cc.args(flags.split(' ')).args(["layer.c", "amd.c", "library.c", "queries.c", "-o"]);
    let status = cc.arg(&library).current_dir(source("tests/doubles/gpa")).status();
    assert!(status.expect("a C compiler; tests/run.sh installs gcc").success());
    let functions = json!({
        "vkGetInstanceProcAddr": "double_get_instance_proc_addr",
        "vkGetDeviceProcAddr": "double_get_device_proc_addr",
    });
    let manifest = json!({"file_format_version": "1.1.0", "layer": {
        "name": DRIVER, "description": "Plays a driver with counters", "functions": functions,
        "type": "GLOBAL", "library_path": library, "api_version": "1.4.0", "implementation_version": "1",
    }});
    fs::write(layers.join("counters.json"), manifest.to_string()).unwrap();
    folder
});

/// Runs on the driver that `words` describe.
pub fn on_double(run: Run, words: &str) -> Run {
    run.above(DRIVER, &DOUBLE).env("GPA_DOUBLE", words).set("TOOLS", "none")
}

/// A counter in each of [`LABELS`].
pub fn by_label(frame: &Frame, counter: &str) -> [Option<f64>; 6] {
    LABELS.map(|label| frame.sample(label).counters.get(counter)?.as_f64())
}

/// Checks that a counter is so many times the groups, and so many times the vertices.
#[track_caller]
pub fn assert_counts(frame: &Frame, counter: &str, [per_group, per_vertex]: [f64; 2]) {
    let work = [[48, 18], [16, 0], [0, 0], [32, 0], [0, 18], [0, 9]].map(|one| one.map(f64::from));
    let wanted = work.map(|[groups, vertices]| Some(groups * per_group + vertices * per_vertex));
    assert_eq!(by_label(frame, counter), wanted, "{counter} in frame {}", frame.index);
}

/// A label with no work in it counts 0 without being measured.
pub fn frames_with(capture: &Capture, counter: &str) -> Vec<u64> {
    let is_measured = |one: &Sample| &*one.name != "empty" && one.counters.contains_key(counter);
    let has = |frame: &&Frame| frame.samples.iter().any(is_measured);
    capture.frames.iter().filter(has).map(|frame| frame.index).collect()
}

/// Checks that a label's share of time is the mean of those of its draws or dispatches, by their
/// times. The capture must time each.
#[track_caller]
pub fn assert_weighted(
    frame: &Frame,
    counter: &str,
    shares: &[f64],
    kind: SampleKind,
    label: &str,
) {
    let share = |sample: &Sample| sample.counters[counter].as_f64().unwrap();
    let time = |sample: &Sample| (sample.gpu_end_ns - sample.gpu_begin_ns) as f64;
    let parts = Vec::from_iter(frame.samples.iter().filter(|sample| sample.kind == kind));
    assert_eq!(Vec::from_iter(parts.iter().map(|part| share(part))), shares);
    let sum = |of: &dyn Fn(&Sample) -> f64| parts.iter().map(|part| of(part)).sum::<f64>();
    let mean = sum(&|part| share(part) * time(part)) / sum(&time);
    let found = share(frame.sample(label));
    assert!((found - mean).abs() < 1e-6, "{found} is not {mean}: {frame:#?}");
}

/// `$VKSHUTTER_TEST_GPA_LIB` puts AMD's own library in the double's place.
fn library() -> PathBuf {
    std::env::var_os("VKSHUTTER_TEST_GPA_LIB").map_or_else(|| DOUBLE.join(LIBRARY), Into::into)
}

fn counted(arguments: &str, counters: &str) -> Run {
    let run = on_double(Run::scenario(Rig::New, &format!("counted {arguments}")), "amd");
    run.set("GPA_LIB", DOUBLE.join(LIBRARY)).set("COUNTERS", counters)
}

fn contexts_closed(outcome: &Outcome) -> usize {
    outcome.stderr.matches("double: context closed").count()
}

#[test]
fn the_default_set_takes_one_pass_from_a_library_on_the_search_path() {
    let run = on_double(Run::scenario(Rig::Old, "counted api=1.0 frames=80 pace=2"), "amd");
    let outcome = run.env("LD_LIBRARY_PATH", &*DOUBLE).set("FRAME", "2").succeed();
    let capture = outcome.capture();
    let described = capture.head.counters.iter().map(|counter| {
        let counter = json!(counter);
        ["name", "type", "unit", "source", "category", "combine"]
            .map(|field| counter[field].as_str().unwrap())
            .join(" ")
    });
    let wanted = [
        "VsGsBusy float64 percent gpa Timing by_time",
        "CSBusy float64 percent gpa Timing by_time",
        "L2CacheHit float64 percent gpa MemoryCache never",
        "CSThreadGroupsLaunched float64 items gpa ComputeShader sum",
        "CSTime float64 nanoseconds gpa Timing sum",
    ];
    assert_eq!(Vec::from_iter(described), wanted);
    assert_eq!((frames_with(&capture, GROUPS), contexts_closed(&outcome)), (vec![2], 1));
    assert_counts(capture.frame(2), GROUPS, [1., 0.]);
    assert_eq!(capture.head.warnings, [""; 0]);
}

#[test]
fn passes_rotate_over_frames_with_old_names_and_other_sources_among_them() {
    let run = counted("frames=14", "csthreadgroups,VSVerticesIn,CSWavefronts,CSInvocations");
    let capture = run.set("FRAME", "0-13").succeed().capture();
    for (counter, scales, frames) in [
        (GROUPS, [1., 0.], [0, 8, 11]),
        ("VsGsVerticesIn", [0., 1.], [0, 8, 11]),
        ("CSWavefrontsLaunched", [2., 0.], [1, 9, 12]),
        ("CSInvocations", [64., 0.], [2, 10, 13]),
    ] {
        assert_eq!(frames_with(&capture, counter), frames, "{counter}");
        frames.iter().for_each(|&frame| assert_counts(capture.frame(frame), counter, scales));
    }
}

#[test]
fn shares_of_time_are_weighted_and_other_ratios_stay_with_their_own_work() {
    let run = counted("uneven frames=1", "CSBusy,L2CacheHit,CSVALUInsts").set("DETAIL", "draw");
    let capture = run.set("FRAME", "0").succeed().capture();
    let frame = capture.frame(0);
    assert_weighted(frame, "CSBusy", &[10., 80.], SampleKind::Dispatch, "both");
    let light = json!({"CSBusy": 10., "L2CacheHit": 54., "CSVALUInsts": 7.});
    assert_eq!(json!(frame.sample("light").counters), light);
    assert_eq!(frame.sample("both").counters.len(), 1);
}

#[test]
fn a_counter_that_needs_two_passes_is_left_out_with_the_reason() {
    let outcome = counted("", "PrimitivesIn,CSThreadGroups").set("FRAME", "0").succeed();
    outcome.assert_complaint(&["more than once: PrimitivesIn"]);
    assert_counts(outcome.capture().frame(0), GROUPS, [1., 0.]);
}

#[test]
fn stage_times_and_the_pixel_shaders_share_come_from_one_pass() {
    let run = counted("frames=1", "PSBusy,PSTime,CSTime,CSBusy").set("DETAIL", "draw");
    let capture = run.set("FRAME", "0").succeed().capture();
    let value = |sample: &Sample, name: &str| sample.counters[name].as_f64().unwrap();
    // The double's busiest packer has 4 cycles for each vertex, of 200.
    let walls = capture.frame(0).sample("walls");
    assert_eq!(value(walls, "PSBusy"), 18.);
    for (kind, stage) in [(SampleKind::Draw, "PS"), (SampleKind::Dispatch, "CS")] {
        let calls = Vec::from_iter(capture.samples().filter(|sample| sample.kind == kind));
        let time_ns = |sample: &Sample| value(sample, &format!("{stage}Time"));
        for call in &calls {
            let wanted_ns = value(call, &format!("{stage}Busy")) / 100. * call.gpu_ns() as f64;
            assert!(wanted_ns > 0. && (time_ns(call) - wanted_ns).abs() <= 1., "{call:?}");
        }
        let sum_ns: f64 = calls.iter().map(|call| time_ns(call)).sum();
        assert!((time_ns(capture.frame(0).sample("scene")) - sum_ns).abs() <= 3.);
    }
}

#[test]
fn the_clock_mode_is_set_once_for_a_capture_and_only_where_counters_need_it() {
    for (device, switches) in [("744c", 1), ("7590", 1), ("73bf", 0)] {
        let run = counted("frames=4 pace=20", "CSThreadGroups,CSWavefronts")
            .env("GPA_DOUBLE_DEVICE", device);
        let outcome = run.set("FRAME", "1").succeed();
        assert_counts(outcome.capture().frame(1), GROUPS, [1., 0.]);
        assert_counts(outcome.capture().frame(2), "CSWavefrontsLaunched", [2., 0.]);
        assert_eq!(outcome.stderr.matches("double: clocks pinned").count(), switches);
    }
    assert_clean_frames_come_after_the_lock(
        &counted("frames=80 pace=2", "").set("FRAME", "2").succeed(),
    );
}

#[test]
fn a_refused_clock_mode_gives_a_warning_and_no_zeros() {
    let run = counted("frames=1", "").env("GPA_DOUBLE", "amd no-clocks");
    let capture = run.set("FRAME", "0").succeed().capture();
    capture.assert_warning("refused the profiling clock mode");
    assert_eq!(frames_with(&capture, GROUPS), [0; 0]);
}

#[test]
fn the_clock_mode_is_reset_when_the_program_exits_with_a_counted_buffer_alive() {
    let outcome = counted("frames=1 abandon exit", "").set("FRAME", "0").succeed();
    assert!(outcome.stderr.contains("double: clocks freed"));
}

#[test]
fn a_call_that_fails_costs_only_the_counters() {
    for (call, warning) in [
        ("initialize", "GPA_LIB is set, but GPUPerfAPI refused (status -23)"),
        ("open_context", "The double was told to fail"),
        ("get_name", "GPUPerfAPI refused"),
        ("begin_session", "refused to measure"),
        ("begin_list", "refused to measure"),
        ("end_session", "refused to measure"),
        ("begin_sample", "refused to measure"),
        ("end_list", "refused to measure"),
        ("get_result", "refused to measure"),
    ] {
        let run = counted("frames=2", "").env("GPA_DOUBLE", format!("amd fail:{call};"));
        let capture = run.set("FRAME", "0").succeed().capture();
        capture.assert_warning(warning);
        assert_eq!(frames_with(&capture, GROUPS), [0; 0]);
        assert_eq!(capture.named("walls").count(), 2);
    }
}

#[test]
fn a_named_library_that_is_no_use_says_why_and_statistics_take_over() {
    for (words, library, reason) in [
        ("amd old", DOUBLE.join(LIBRARY), "older than 4.1"),
        ("amd", "absent.so".into(), "could not be loaded"),
        ("amd", "libm.so.6".into(), "is not GPUPerfAPI"),
        ("", DOUBLE.join(LIBRARY), "AMD's own driver"),
    ] {
        let run = counted("frames=1", "").env("GPA_DOUBLE", words).set("GPA_LIB", library);
        let outcome = run.set("FRAME", "0").succeed();
        outcome.assert_complaint(&["VK_CAPTURE_GPA_LIB is set", reason]);
        assert_counts(outcome.capture().frame(0), "CSInvocations", [64., 0.]);
    }
}

#[test]
fn a_program_that_uses_amds_counters_keeps_them() {
    let run = counted("frames=1 device-extensions=VK_AMD_gpa_interface", "");
    run.set("FRAME", "0").succeed().assert_complaint(&["uses AMD's counters itself"]);
}

/// These hold for AMD's own library too.
mod any_library {
    use super::*;

    /// Twice the groups: AMD's library adds up two events, and the driver gives each that number.
    const WAVES: &str = "CSWavefrontsLaunched";

    fn waves(arguments: &str) -> Run {
        counted(arguments, WAVES).set("GPA_LIB", library())
    }

    #[test]
    fn the_pixel_shaders_share_and_time_take_one_pass() {
        let run = counted("frames=1", "PSBusy,PSTime").set("GPA_LIB", library());
        let outcome = run.set("FRAME", "0").succeed();
        assert_eq!(outcome.complaints(), [""; 0]);
        assert_eq!(outcome.capture().frame(0).sample("walls").counters.len(), 2);
    }

    #[test]
    fn each_label_has_its_count_beneath_renderdoc_too() {
        let run = on_double(Run::scenario(Rig::Old, "counted"), "amd").set("GPA_LIB", library());
        let run = run.set("COUNTERS", WAVES).set("TOOLS", "renderdoc");
        let capture = run.set("FRAME", "1").succeed().capture();
        assert_eq!(capture.frame(1).disturbed_by, ["renderdoc", "counters", "timestamps"]);
        assert_counts(capture.frame(1), WAVES, [2., 0.]);
    }

    #[test]
    fn buffers_recorded_at_once_or_abandoned_spoil_no_other() {
        let capture = waves("threads=4 abandon frames=3").set("FRAME", "1").succeed().capture();
        let scenes = capture.frame(1).samples.iter().filter(|sample| &*sample.name == "scene");
        assert_eq!(Vec::from_iter(scenes.map(|one| json!(one.counters[WAVES]))), [96.; 4]);
    }

    #[test]
    fn a_resubmitted_buffer_is_counted_once_and_never_gives_that_value_again() {
        let capture = waves("reuse").set("FRAME", "0").succeed().capture();
        assert_eq!(frames_with(&capture, WAVES), [0]);
        assert_counts(capture.frame(0), WAVES, [2., 0.]);
        capture.assert_warning("only the first execution");
        let later = waves("reuse").set("FRAME", "2").succeed().capture();
        assert_eq!(frames_with(&later, WAVES), [0; 0]);
    }

    #[test]
    fn only_samples_with_secondaries_in_them_go_without() {
        let capture = waves("secondaries frames=1").set("FRAME", "0").succeed().capture();
        let values = capture.samples().filter_map(|one| one.counters.get(WAVES)?.as_f64());
        assert_eq!(Vec::from_iter(values), [2.]);
        capture.assert_warning("a secondary or simultaneous-use");
    }

    #[test]
    fn results_that_never_come_do_not_hold_up_the_capture() {
        let run = waves("pause").env("GPA_DOUBLE", "amd lost").set("FRAME", "0");
        let mut running = run.spawn();
        running.wait_until("a sidecar", |running| !running.sidecars().is_empty());
        running.resume();
        let capture = running.succeed().capture();
        assert_eq!(frames_with(&capture, WAVES), [0; 0]);
        capture.assert_warning("never came back");
    }

    #[test]
    fn a_device_that_follows_another_has_counters_and_the_program_may_exit_at_once() {
        let outcome = waves("second-device exit frames=1").set("FRAME", "0").succeed();
        assert_counts(outcome.capture().frame(0), WAVES, [2., 0.]);
    }
}
