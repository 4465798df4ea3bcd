//! The `.pftrace`, as Perfetto's own trace processor reads it.

use vkshutter::model::{CpuKind, SampleKind};

use crate::harness::{Capture, Rig, Run, Switch, source};

const ERRORS: &str =
    "select name from stats where severity in ('error', 'data_loss') and value > 0";
/// Each arrow, as the categories and names at its ends.
pub const FLOWS: &str = "select a.category || ' ' || a.name || ' > ' || b.category || ' ' || b.name
    from flow join slice a on a.id = slice_out join slice b on b.id = slice_in order by a.ts, b.ts";

/// The rows of each query, which must give one column of text. The trace must load with no error.
pub fn query<const COUNT: usize>(
    capture: &Capture,
    queries: [&str; COUNT],
) -> [Vec<String>; COUNT] {
    let run = Run::program(Rig::Old, Rig::python_tool("python"), "").switch(Switch::Off);
    let run =
        run.arg(source("tests/perfetto/query.py")).arg(capture.path.with_extension("pftrace"));
    let printed = [ERRORS].into_iter().chain(queries).fold(run, Run::arg).succeed().stdout;
    let mut results = Vec::from_iter(
        printed.lines().map(|line| serde_json::from_str::<Vec<String>>(line).unwrap()),
    );
    assert_eq!(results.remove(0), [""; 0]);
    results.try_into().unwrap()
}

/// Every CPU event, sample and group of samples is a slice with its own times.
fn assert_slices_are_the_sidecars(capture: &Capture, mut slices: Vec<String>) {
    let line = |name: &str, begin: u64, end: u64| format!("{name} {begin} {end}");
    let events = capture.frames.iter().flat_map(|frame| &frame.cpu_events);
    let mut wanted =
        Vec::from_iter(events.map(|event| line(&event.name, event.begin_ns, event.end_ns)));
    for frame in &capture.frames {
        let samples = vkshutter::analysis::Folded::new(&frame.samples).samples;
        wanted.extend(samples.iter().map(|it| line(&it.name, it.gpu_begin_ns, it.gpu_end_ns)));
    }
    wanted.sort();
    slices.sort();
    assert_eq!(slices, wanted);
}

fn assert_export_is_the_same(capture: &Capture) {
    let mut export = std::process::Command::new(env!("CARGO_BIN_EXE_vkshutter"));
    let exported = export
        .args(["export", "--format", "perfetto", "-o", "-"])
        .arg(&capture.path)
        .output()
        .unwrap();
    assert!(exported.stdout == std::fs::read(capture.path.with_extension("pftrace")).unwrap());
}

const SLICES: &str =
    "select name || ' ' || ts || ' ' || (ts + dur) from slice where category glob '?pu.*'";

#[test]
fn sql_finds_the_threads_queues_frames_counters_and_flows() {
    let outcome =
        Run::scenario(Rig::Old, "counted").set("FRAME", "2").set("TOOLS", "none").succeed();
    let capture = outcome.capture();
    assert_export_is_the_same(&capture);
    let [slices, threads, frames, tree, flows, counts, plots] = query(
        &capture,
        [
            SLICES,
            "select distinct t.name from slice s join thread_track k on s.track_id = k.id \
             join thread t using (utid) where s.name = 'vkQueueSubmit'",
            "select name from slice where category = 'frame' order by ts",
            "select distinct k.name || ': ' || p.name from slice s join slice p on s.parent_id = p.id \
             join track k on k.id = s.track_id where s.category = 'gpu.label' and s.name = 'twice'",
            FLOWS,
            "select distinct '' || cast(value as int) from counter c join counter_track k on c.track_id = k.id \
             where k.name glob 'CSInvocations*' order by 1",
            "select name from counter_track where unit = 'ms' order by 1",
        ],
    );
    assert_slices_are_the_sidecars(&capture, slices);
    assert_eq!((threads, tree), (vec!["scenario".into()], vec!["GPU graphics 0.0: scene".into()]));
    assert_eq!(frames, Vec::from_iter((2..8).map(|index| format!("frame {index}"))));
    let arrows = |number| {
        [
            "cpu.recording command buffer > cpu.submit vkQueueSubmit".into(),
            format!("cpu.submit vkQueueSubmit > gpu.submit submit {number}"),
        ]
    };
    assert_eq!(flows, Vec::from_iter((2..8).flat_map(arrows)));
    assert_eq!(
        (counts.join(" "), plots.join(", ")),
        ("0 1024".into(), "Frame time, GPU busy, GPU idle, Submit latency".into())
    );
}

#[test]
fn samples_that_ran_together_are_one_slice_with_their_counters_once() {
    let outcome = crate::streams::captured_at_draw();
    let capture = outcome.capture();
    let label = |id: u32, parent: Option<u32>, name: &str, begin: u64, end: u64| {
        serde_json::json!({
            "id": id, "parent": parent, "kind": "label", "name": name, "queue": 0, "overlapped": true,
            "gpu_begin_ns": begin, "gpu_end_ns": end, "counters": {"dram": end - begin},
        })
    };
    let mut sidecar: serde_json::Value =
        serde_json::from_slice(&std::fs::read(&capture.path).unwrap()).unwrap();
    sidecar["frames"] = serde_json::json!([{
        "index": 0, "cpu_begin_ns": 0, "cpu_end_ns": 99, "disturbed_by": [],
        "samples": [
            label(0, None, "a", 10, 90), label(1, Some(0), "x", 20, 50),
            label(2, None, "b", 10, 90), label(3, Some(2), "y", 20, 50),
        ],
    }]);
    std::fs::write(&capture.path, sidecar.to_string()).unwrap();
    let mut export = std::process::Command::new(env!("CARGO_BIN_EXE_vkshutter"));
    export
        .args(["export", "--format", "perfetto", "-o"])
        .arg(capture.path.with_extension("pftrace"));
    assert!(export.arg(&capture.path).status().unwrap().success());
    let [slices, plotted] = query(
        &capture,
        [
            "select name || ' ' || depth || ' ' || dur || ' ' || extract_arg(arg_set_id, 'debug.members')
             from slice where category = 'gpu.label' order by ts",
            "select ts || ' ' || cast(value as int) from counter where ts > 0 order by ts",
        ],
    );
    assert_eq!(slices, ["a + b 0 80 a, b", "x + y 1 30 x, y"]);
    assert_eq!(plotted, ["20 30", "50 0"]);
}

#[test]
fn samples_that_overlap_without_nesting_keep_their_times() {
    let outcome = crate::streams::captured_at_draw();
    let capture = outcome.capture();
    let overlaps = |frame: &vkshutter::model::Frame| {
        frame
            .samples
            .iter()
            .any(|sample| sample.kind == SampleKind::Label && sample.parent.is_none())
    };
    assert!(capture.frames.iter().any(overlaps));
    assert!(
        capture
            .frames
            .iter()
            .flat_map(|frame| &frame.cpu_events)
            .any(|event| event.kind == CpuKind::Label)
    );
    assert_export_is_the_same(&capture);
    let [slices] = query(&capture, [SLICES]);
    assert_slices_are_the_sidecars(&capture, slices);
}
