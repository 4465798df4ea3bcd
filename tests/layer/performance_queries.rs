//! VK_KHR_performance_query: values on the double in `tests/doubles/gpa`, then the Khronos mock
//! driver and RADV, on which nothing executes.

use std::fs;

use serde_json::{Value, json};
use vkshutter::model::SampleKind;

use crate::gpa::{assert_counts, assert_weighted, by_label, frames_with, on_double};
use crate::harness::{FrameExt, Outcome, RIGS, Rig, Run, command};

const MOCK: &str = "/usr/lib/chromium/libVkICD_mock_icd.so";

fn counted(arguments: &str, counters: &str) -> Run {
    let run = Run::scenario(Rig::New, &format!("counted {arguments}"));
    on_double(run, "queries").validated().set("COUNTERS", counters)
}

fn on_mock(run: Run) -> Run {
    assert!(fs::exists(MOCK).unwrap(), "tests/run.sh installs chromium-common, which has {MOCK}");
    let manifest = run.cwd().with_file_name("mock.json");
    let driver = json!({"library_path": MOCK, "api_version": "1.4.0"});
    fs::write(&manifest, json!({"file_format_version": "1.0.1", "ICD": driver}).to_string())
        .unwrap();
    run.env("VK_ICD_FILENAMES", manifest)
}

fn listed(run: Run) -> Value {
    let report: Value = serde_json::from_str(&run.succeed().stdout).unwrap();
    report["devices"][0].clone()
}

#[test]
fn the_default_set_is_exact_and_the_lock_goes_while_the_program_idles() {
    for (rig, api) in RIGS.into_iter().zip(["1.0", "1.3"]) {
        let run = Run::scenario(rig, &format!("counted api={api} frames=3 pause"));
        let mut running = on_double(run, "queries").validated().set("FRAME", "2").spawn();
        running.wait_for_text("double: lock released");
        running.resume();
        let outcome = running.succeed();
        let submissions =
            outcome.stderr.lines().filter_map(|line| line.strip_prefix("double: submit "));
        assert_eq!(Vec::from_iter(submissions), ["free", "free", "locked"]);
        let capture = outcome.capture();
        let names = Vec::from_iter(capture.head.counters.iter().map(|counter| &*counter.name));
        assert_eq!(names, ["Waves", "VALU Busy", "L0 cache hit ratio"]);
        assert_counts(capture.frame(2), "Waves", [2., 0.]);
        let ratios = by_label(capture.frame(2), "L0 cache hit ratio");
        assert_eq!(ratios, [None, Some(48.), None, None, None, Some(0.)]);
        // The pass's own segments end at its last command, which no draw need precede.
        assert!(capture.frame(2).sample("shade").counters.contains_key("VALU Busy"));
    }
}

#[test]
fn each_kind_of_value_is_read_as_it_is_stored_and_passes_rotate() {
    let run = counted("", "groups,vertices,*debt,waves").set("FRAME", "0-9");
    let capture = run.succeed().capture();
    for (counter, scales, frames) in [
        ("Groups", [1., 0.], [0, 7, 9]),
        ("Vertices", [0., 1.], [0, 7, 9]),
        ("Debt", [-1., 0.], [0, 7, 9]),
        ("Deep debt", [-1e10, 0.], [0, 7, 9]),
    ] {
        assert_eq!(frames_with(&capture, counter), frames, "{counter}");
        frames.iter().for_each(|&frame| assert_counts(capture.frame(frame), counter, scales));
    }
    assert_eq!(frames_with(&capture, "Waves"), [1, 8]);
}

#[test]
fn a_share_of_time_is_weighted() {
    let run = counted("uneven frames=1", "valu busy").set("DETAIL", "draw").set("FRAME", "0");
    let capture = run.succeed().capture();
    assert_weighted(capture.frame(0), "VALU Busy", &[10., 80.], SampleKind::Dispatch, "both");
}

#[test]
fn a_resubmitted_buffer_is_reset_and_gives_each_execution_its_own_values() {
    let capture = counted("reuse", "Submission").set("FRAME", "3").succeed().capture();
    let number = |frame| by_label(frame, "Submission")[1];
    assert_eq!(
        Vec::from_iter(capture.frames.iter().map(number)),
        [4., 5., 6., 7., 8., 9., 10.].map(Some)
    );
}

#[test]
fn buffers_recorded_at_once_or_abandoned_share_the_lock() {
    let run = counted("threads=4 abandon frames=3", "Groups").set("FRAME", "1");
    let capture = run.succeed().capture();
    let scenes = capture.frame(1).samples.iter().filter(|sample| &*sample.name == "scene");
    assert_eq!(Vec::from_iter(scenes.map(|one| json!(one.counters["Groups"]))), [48; 4]);
}

/// Checks that each frame that the driver saw under the lock is disturbed, and that five clean ones follow the settling.
#[track_caller]
pub fn assert_clean_frames_come_after_the_lock(outcome: &Outcome) {
    let submissions =
        outcome.stderr.lines().filter_map(|line| line.strip_prefix("double: submit "));
    let last_locked =
        Vec::from_iter(submissions).iter().rposition(|&state| state == "locked").unwrap() as u64;
    let capture = outcome.capture();
    let (disturbed, clean) = capture.frames.split_at(capture.frames.len() - 5);
    assert!(
        clean.iter().all(|frame| frame.disturbed_by.is_empty() && frame.index > last_locked + 2)
    );
    let causes = Vec::from_iter(disturbed.iter().map(|frame| frame.disturbed_by[0].as_str()));
    let between =
        causes.strip_prefix(&["counters"]).and_then(|rest| rest.strip_suffix(&["settling"; 2]));
    assert!(between.is_some_and(|all| all.iter().all(|&cause| cause == "clocks")), "{causes:?}");
}

#[test]
fn no_frame_under_the_lock_is_clean_and_a_discarded_buffer_does_not_hold_it() {
    for arguments in ["", "discard=pool", "discard=buffer"] {
        let run = counted(&format!("frames=80 pace=2 {arguments}"), "");
        assert_clean_frames_come_after_the_lock(&run.set("FRAME", "2").succeed());
    }
}

#[test]
fn a_hundred_small_buffers_share_two_pools() {
    let outcome = counted("buffers=100 frames=1", "Groups").set("FRAME", "0").succeed();
    assert!(outcome.stderr.contains("double: most queries 4096\n"));
    let capture = outcome.capture();
    assert_eq!(
        Vec::from_iter(capture.named("scene").map(|one| json!(one.counters["Groups"]))),
        [48; 100]
    );
}

#[test]
fn counts_that_come_just_after_the_fence_are_kept() {
    let run = counted("frames=1 pause", "Groups").env("GPA_DOUBLE", "queries late");
    let mut running = run.set("FRAME", "0").spawn();
    running.wait_for_text("double: lock released");
    running.resume();
    assert_counts(running.succeed().capture().frame(0), "Groups", [1., 0.]);
}

#[test]
fn a_forced_performance_level_survives() {
    for (counters, source) in [("default", "pipeline_statistics"), ("Waves", "performance_query")] {
        let level = tempfile::NamedTempFile::new().unwrap();
        fs::write(&level, "high\n").unwrap();
        // The driver is real, and the double beneath us sets the level back as its kernel would.
        let run = on_double(Run::scenario(Rig::Radv, "counted frames=2"), "queries");
        let run = run.env("POWER_LEVEL", level.path()).set("COUNTERS", counters);
        let capture = run.set("FRAME", "0").succeed().capture();
        assert_eq!(capture.head.counters[0].source, source);
        assert_eq!(
            capture.head.warnings.iter().any(|it| it.contains("from high back to auto")),
            counters == "Waves"
        );
        assert_eq!(fs::read_to_string(&level).unwrap().trim(), "high");
    }
}

#[test]
fn scopes_are_kept_and_what_no_pass_can_hold_is_named() {
    let capture =
        counted("frames=2", "Whole*,Two passes,Groups").set("FRAME", "0").succeed().capture();
    let outside_passes = [None, Some(16.), Some(0.), Some(32.), None, None];
    assert_eq!(by_label(capture.frame(0), "Whole passes"), outside_passes);
    assert_counts(capture.frame(1), "Groups", [1., 0.]);
    for part in ["whole command buffers: Whole buffers", "once: Two passes", "only outside one"] {
        capture.assert_warning(part);
    }
}

#[test]
fn trouble_costs_only_the_counters_and_is_explained() {
    for (words, arguments, warning) in [
        ("queries busy", "", "profiling lock"),
        ("queries lost", "", "never came back"),
        ("queries", "secondaries", "a secondary or simultaneous-use"),
    ] {
        let run = counted(&format!("frames=1 {arguments}"), "Waves").env("GPA_DOUBLE", words);
        let capture = run.set("FRAME", "0").succeed().capture();
        capture.assert_warning(warning);
        assert!(capture.frame(0).sample("scene").counters.is_empty());
    }
}

#[test]
fn a_program_that_has_the_extension_keeps_the_lock_to_itself() {
    let run = counted("frames=1 device-extensions=VK_KHR_performance_query", "");
    let outcome = run.set("FRAME", "0").succeed();
    assert!(!outcome.stderr.contains("locked"));
    assert_counts(outcome.capture().frame(0), "CSInvocations", [64., 0.]);
}

#[test]
fn renderdoc_shares_the_frame() {
    let run = on_double(Run::scenario(Rig::Old, "counted"), "queries").set("TOOLS", "renderdoc");
    let capture = run.set("FRAME", "1").succeed().capture();
    assert_eq!(capture.frame(1).disturbed_by, ["renderdoc", "counters", "timestamps"]);
    assert_counts(capture.frame(1), "Waves", [2., 0.]);
}

#[test]
fn the_mock_drivers_three_scopes_pass_validation() {
    let run = on_mock(Run::scenario(Rig::New, "counted frames=2")).validated().set("TOOLS", "none");
    let outcome = run.set("COUNTERS", "Counter ?").set("FRAME", "0").finish();
    // The mock's largest allocation is 0 bytes.
    let mocks_own = ["UNASSIGNED-vkAllocateMemory-maxMemoryAllocationSize"];
    assert!(outcome.status.success() && outcome.broken_rules().is_subset(&mocks_own.into()));
    let capture = outcome.capture();
    let names = Vec::from_iter(capture.head.counters.iter().map(|counter| &*counter.name));
    assert_eq!(names, ["Counter 1", "Counter 2"]);
    capture.assert_warning("whole command buffers: Counter 0");
    // It writes no timestamps, so there are no samples to hold its values.
    assert!(capture.frames.iter().all(|frame| frame.disturbed_by == ["counters", "timestamps"]));
}

#[test]
fn a_driver_with_no_known_counters_leaves_the_default_set_to_statistics() {
    let device = listed(on_mock(Run::program(Rig::New, command(), "counters --json")));
    assert_eq!(device["counters"][2]["name"], "Counter 2");
    assert_eq!(device["passes"][0][0], "InputVertices");
}

#[test]
fn radvs_counters_are_listed_with_what_they_are_and_sorted_into_passes() {
    let radv =
        |list| listed(Run::program(Rig::Radv, command(), &format!("counters --json {list}")));
    let device = radv("");
    let all = device["counters"].as_array().unwrap();
    let own = Vec::from_iter(all.iter().filter(|one| one["source"] == "performance_query"));
    assert_eq!(own.len(), 17);
    for (name, wanted) in [
        ("VRAM read size", ["bytes", "sum", "Memory"]),
        ("VALU Busy", ["percent", "by_time", "Shader Utilization"]),
        ("L2 cache hit ratio", ["percent", "never", "Memory"]),
    ] {
        let counter = own.iter().find(|one| one["name"] == name).unwrap();
        assert_eq!(["unit", "combine", "category"].map(|field| &counter[field]), wanted);
    }
    assert_eq!(device["passes"].as_array().unwrap().len(), 1);
    assert_eq!(device["passes"][0].as_array().unwrap().len(), 7);
    let passes = &radv("--counters vram*,waves")["passes"];
    assert_eq!(*passes, json!([["VRAM read size", "Waves"], ["VRAM write size"]]));
}

#[test]
fn radv_records_the_queries_and_gives_no_value_for_work_that_never_ran() {
    let run = Run::scenario(Rig::Radv, "counted frames=2").validated().set("TOOLS", "none");
    let capture = run.set("FRAME", "0").succeed().capture();
    assert_eq!(capture.head.counters[0].source, "performance_query");
    assert_eq!(frames_with(&capture, "Waves"), [0; 0]);
}
