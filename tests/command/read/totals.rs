//! The totals, and the habits of real programs that a report has to see through.

use serde_json::{Value, json};

use super::synthetic::{MS, capture, list, overlapping, sample, squeezed, stretches};
use crate::home::{Finish, Home, assert_has};

fn text(sidecar: &Value, flags: &str) -> String {
    squeezed(
        &Home::with(&[("a.json", sidecar)]).prints(format!("report a.json {flags}").trim_end(), 0),
    )
}

/// Returns each row as its name, calls, and total in milliseconds.
fn totals(sidecar: &Value, flags: &[&str]) -> Value {
    let home = Home::with(&[("a.json", sidecar)]);
    let mut report: Value = home
        .vkshutter(&[&["report", "a.json", "--json"], flags].concat())
        .exits(0)
        .stdout
        .parse()
        .unwrap();
    let row =
        |row: &Value| json!([row["name"], row["calls"], row["total_ns"].as_u64().unwrap() / MS]);
    list(&mut report["totals"]).iter().map(row).collect()
}

fn call(id: u32, parent: u32, kind: &str, pipeline: &str, arguments: Value, ms: [u64; 2]) -> Value {
    let function = if kind == "draw" { "vkCmdDraw" } else { "vkCmdDispatch" };
    let mut call = sample(id, Some(parent), kind, function, ms.map(|ms| ms * MS));
    (call["pipeline"], call["arguments"]) = (pipeline.into(), arguments);
    call
}

#[test]
fn time_inside_a_child_counts_for_the_child_and_calls_go_by_pipeline_shape_or_name() {
    let mut sidecar = capture(2, |_| vec![("", 0.0)]);
    let groups = |x| json!({"base_group_x": x, "groups_x": x, "groups_y": 2, "groups_z": 1});
    let vertices = |first| json!({"first_vertex": first, "vertex_count": 3});
    for frame in list(&mut sidecar["frames"]) {
        frame["samples"] = json!([
            sample(0, None, "submit", "submit 0", [0, 20 * MS]),
            sample(1, Some(0), "label", "scene", [0, 20 * MS]),
            sample(2, Some(1), "pass", "cull", [0, 9 * MS]),
            call(3, 2, "dispatch", "cull", groups(64), [0, 6]),
            call(4, 2, "dispatch", "cull", groups(8), [6, 7]),
            call(5, 2, "dispatch", "cull", groups(8), [7, 9]),
            sample(6, Some(1), "pass", "Colour", [9 * MS, 19 * MS]),
            call(7, 6, "draw", "sky", vertices(0), [9, 11]),
            call(8, 6, "draw", "walls", vertices(3), [11, 15]),
            call(9, 6, "draw", "walls", vertices(6), [15, 19]),
        ]);
    }
    assert_eq!(
        totals(&sidecar, &[]),
        json!([["cull", 6, 18], ["walls", 4, 16], ["sky", 2, 4], ["scene", 2, 2]])
    );
    assert_eq!(
        totals(&sidecar, &["--by", "Shape"]),
        json!([
            ["walls, vertex_count 3", 4, 16],
            ["cull, 64×2×1 groups", 2, 12],
            ["cull, 8×2×1 groups", 4, 6],
            ["sky, vertex_count 3", 2, 4],
            ["scene", 2, 2]
        ])
    );
    assert_eq!(
        totals(&sidecar, &["--by=name"]),
        json!([["Colour", 2, 20], ["cull", 6, 18], ["scene", 2, 2]])
    );
    assert_has(
        &text(&sidecar, ""),
        "Pipeline or pass Calls Total ms Mean ms Longest ms Share\ncull 6 18.000 3.000 6.000 45.0% ",
    );
    assert_has(&text(&sidecar, ""), "\nscene itself 2 2.000 1.000 1.000 5.0% ");
}

#[test]
fn work_that_ran_together_is_one_row_in_any_order() {
    let order = |index: u64| {
        stretches(if index.is_multiple_of(2) { "a:2 b:1|c:1 c:3" } else { "b:2 a:1|c:3 c:1" })
    };
    assert_eq!(
        totals(&overlapping(4, |_| false, order), &[]),
        json!([["c", 8, 12], ["a + b", 8, 8]])
    );
}

/// An older sidecar of llama.cpp. Each token is three unequal submissions, made at once, and then a wait.
fn tokens() -> Value {
    let work = |index: u64| match (index - 100) % 3 {
        0 => vec![("compute 0a1b2c3d", 2.0), ("compute 4e5f6a7b", 8.0)],
        1 => vec![("compute 0a1b2c3d", 280.0)],
        _ => vec![("compute 4e5f6a7b", 10.0)],
    };
    let mut sidecar = capture(18, work);
    sidecar["application"]["name"] = "ggml-vulkan".into();
    let begin = |nth: u64| nth / 3 * 320 * MS + nth % 3 * 50_000;
    for (nth, frame) in (0..).zip(list(&mut sidecar["frames"])) {
        (frame["cpu_begin_ns"], frame["cpu_end_ns"]) = (begin(nth).into(), begin(nth + 1).into());
        let event = |kind, begin_ns, end_ns| json!({"thread": 7, "kind": kind, "name": kind, "begin_ns": begin_ns, "end_ns": end_ns});
        let wait = (nth % 3 == 2).then(|| event("wait", begin(nth), begin(nth) + 300 * MS));
        frame["cpu_events"] = wait
            .into_iter()
            .chain([event("submit", begin(nth + 1) - 1000, begin(nth + 1))])
            .collect();
        list(&mut frame["samples"])
            .iter_mut()
            .skip(1)
            .for_each(|sample| sample["kind"] = "pass".into());
    }
    sidecar
}

#[test]
fn submissions_have_no_frame_rate_but_a_pace_and_shares_of_all_the_time() {
    let text = text(&tokens(), "");
    for part in [
        "\nPace 3.12 a second: ",
        "Slowest compute 0a1b2c3d 94.0%, compute 4e5f6a7b 6.0%\n",
        "To get names from llama.cpp, set GGML_VK_DEBUG_MARKERS=1",
        "consecutive dispatches of one pipeline count as one call",
    ] {
        assert_has(&text, part);
    }
    assert!(["fps", " low", "vsync"].iter().all(|word| !text.contains(word)), "{text}");
    assert_has(&self::text(&tokens(), "--by shape"), "The capture has no shapes");
}

#[test]
fn a_compute_programs_frames_all_count_unless_a_tool_or_counters_disturbed_them() {
    let mut sidecar = tokens();
    list(&mut sidecar["frames"])
        .iter_mut()
        .skip(1)
        .step_by(3)
        .for_each(|frame| frame["disturbed_by"] = json!(["overhead"]));
    sidecar["frames"][0]["disturbed_by"] = json!(["counters"]);
    assert_eq!(totals(&sidecar, &[])[0], json!(["compute 0a1b2c3d", 11, 1690]));
    assert_has(&text(&sidecar, ""), "timings come from 17 frames of 18, with 11 of them clean");
}

#[test]
fn an_older_sidecars_staircase_of_one_open_label_is_one_pass() {
    let mut sidecar = capture(1, |_| vec![("", 0.0)]);
    sidecar["counters"] = json!([super::synthetic::counter("CSInvocations", "items", "sum")]);
    let token = |nth: u32| {
        let (id, begin) = (nth * 3, u64::from(nth) * 20 * MS);
        let mut label = sample(id, id.checked_sub(3), "label", "graph", [begin, 230 * MS]);
        (label["open"], label["counters"]) = (true.into(), json!({"CSInvocations": 12 - nth}));
        let submit = sample(id + 1, Some(id), "submit", "submit", [begin, begin + 10 * MS]);
        [label, submit, sample(id + 2, Some(id + 1), "pass", "multiply", [begin, begin + 9 * MS])]
    };
    sidecar["frames"][0]["samples"] = (0..12).flat_map(token).collect();
    assert_eq!(totals(&sidecar, &[]), json!([["multiply", 12, 108], ["graph", 12, 12]]));
    assert_has(
        &text(&sidecar, ""),
        "\ngraph 230.000 100.0% ██████████ 12 12\nmultiply 108.000 90.0% █████████ 12\n",
    );
}

#[test]
fn godots_levels_make_no_passes_and_its_empty_labels_no_rows() {
    let labels = |index: u64| {
        let level = 16 + index % 2 * 2;
        let empty = (0..16).map(|level| (format!("Command Graph (L{level})"), 0.0));
        let work = [
            ("Gaussian Glow", "Compute", 2.0),
            ("Gaussian Glow", "Copy+Compute", 1.0),
            ("Tonemap", "Draw", 7.0),
        ];
        empty
            .chain(
                (level..)
                    .zip(work)
                    .map(|(level, (name, kinds, ms))| (format!("{name} (L{level}) ({kinds})"), ms)),
            )
            .collect()
    };
    let sidecar = capture(4, labels);
    assert_eq!(totals(&sidecar, &[]), json!([["Tonemap", 4, 28], ["Gaussian Glow", 8, 12]]));
    assert!(!text(&sidecar, "").contains("Command Graph"));
    assert_has(&text(&sidecar, "--all"), "\nCommand Graph 0.000 ");
}

#[test]
fn unnamed_render_passes_are_told_apart_by_their_labels() {
    let mut sidecar = capture(2, |_| vec![("Bloom", 1.0), ("Tonemap", 3.0)]);
    for frame in list(&mut sidecar["frames"]) {
        for id in [1, 2] {
            let mut pass = frame["samples"][id].clone();
            (pass["id"], pass["parent"]) = ((id + 2).into(), id.into());
            (pass["kind"], pass["name"]) = ("pass".into(), "64x64 R8_UNORM".into());
            list(&mut frame["samples"]).push(pass);
        }
    }
    let text = text(&sidecar, "");
    assert_has(&text, "Slowest Tonemap 75.0%, Bloom 25.0%\n");
    assert_has(&text, "\n64x64 R8_UNORM 2 6.000 3.000 3.000 75.0% ███████▌ Tonemap\n");
    assert!(!text.contains("To get names"), "{text}");
}

#[test]
fn rename_joins_names_as_they_were_recorded_or_as_they_are_shown() {
    let sidecar = capture(3, |index| {
        vec![("tile a7".into(), 1.0), ("tile f3".into(), 2.0), (format!("step {index}"), 4.0)]
    });
    let rules = ["--rename", r"tile \w+=>tile", "--rename", "'^step #$ => solve'"];
    assert_eq!(totals(&sidecar, &rules), json!([["solve", 3, 12], ["tile", 6, 9]]));
    let refused = Home::with(&[("a.json", &sidecar)])
        .vkshutter(&["report", "a.json", "--rename", "tile="])
        .exits(2);
    assert_has(&refused.stderr, "expected REGEX=>TEXT");
}

#[test]
fn a_report_has_the_note_and_no_line_about_another_vendors_tool() {
    let mut sidecar = capture(2, |_| vec![("a", 1.0)]);
    sidecar["note"] = "shadows at 4K\nsecond try\u{1b}[2J".into();
    let unavailable = |name| json!({"name": name, "status": "unavailable", "reason": "absent"});
    sidecar["tools"] = ["renderdoc", "rgp", "nsight"].map(unavailable).into();
    assert_has(&text(&sidecar, ""), "\nNote shadows at 4K\nNote second try");
    for (field, value, wanted) in [
        ("name", json!("llvmpipe"), "renderdoc"),
        ("driver", json!("radv"), "renderdoc rgp"),
        ("vendor_id", json!(0x10de), "renderdoc nsight"),
    ] {
        sidecar["device"][field] = value;
        let text = text(&sidecar, "");
        let tools = Vec::from_iter(
            text.lines().filter_map(|line| line.strip_suffix(" unavailable: absent")),
        );
        assert_eq!((tools.join(" "), text.contains('\u{1b}')), (wanted.into(), false));
    }
}

#[test]
fn first_calls_that_distort_the_totals_are_named_with_the_order_without_them() {
    let with_first =
        |ms| capture(5, |frame| vec![("norm", if frame == 100 { ms } else { 0.2 }), ("mul", 0.6)]);
    let expected = "First calls, in which a driver may compile, took an extra 12 ms (75.0%).
Without that, the slowest are mul 75.0%, norm 25.0%.";
    assert_has(&text(&with_first(12.2), ""), expected);
    assert!(!text(&with_first(0.5), "").contains("First calls"));
}
