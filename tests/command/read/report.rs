//! `report` in the terminal, and as JSON.

use serde_json::{Value, json};

use super::synthetic::{FIRST_RELEASE, MS, capture, counter, game, list, sample, squeezed};
use crate::home::{Home, assert_has};

fn report(sidecar: &Value) -> String {
    squeezed(&Home::with(&[("a.json", sidecar)]).prints("report a.json", 0))
}

fn passes(sidecar: &Value) -> Value {
    Home::with(&[("a.json", sidecar)]).json("report a.json", 0)["passes"].take()
}

#[test]
fn a_capture_is_summed_up_on_one_screen() {
    let expected = "\
Game on Some GPU
frames 100-107, hitch trigger, 2026-01-01T00:00:00Z

Frame time median 16 ms (62.5 fps), p95 70.6 ms, p99 89.3 ms, max 94 ms, 1% low 10.6 fps
timings come from 7 clean frames of 8
Limit CPU-bound: the GPU is busy for 10 ms (62% of a frame); thread main runs for 15 ms and waits in Vulkan for 1 ms
Slowest scene itself 40.0%, shadow 30.0%, sky 20.0%
Hitch frame 104 took 94 ms; 77 ms of it in vkCreateGraphicsPipelines on thread dxvk-cs; \
concurrently, 12 ms in vkCreateComputePipelines on thread worker

Pipeline or pass Calls Total ms Mean ms Longest ms Share In
scene itself 7 28.000 4.000 4.000 40.0% ████
shadow 7 21.000 3.000 3.000 30.0% ███
sky 7 14.000 2.000 2.000 20.0% ██ scene
post 7 7.000 1.000 1.000 10.0% █

Pass Median ms Spread Share VSInvocations PSInvocations PSVALUInstCount PSBusy
shadow 3.000 ±0.000 30.0% ███
scene 6.000 ±0.000 60.0% ██████ 3000 921600 41.5 80.0%
sky 2.000 ±0.000 20.0% ██
post 1.000 ±0.000 10.0% █
";
    assert_eq!(report(&game()), expected);
    let brief = Home::with(&[("a.json", &game())]).prints("report a.json --brief", 0);
    assert_eq!(squeezed(&brief).trim_end(), expected.split("\n\n").nth(1).unwrap());
}

#[test]
fn the_first_releases_sidecar_reports_with_its_tool_file() {
    let home = Home::new();
    home.write("a.json", FIRST_RELEASE);
    assert_has(&home.prints("report a.json", 0), "(not beside the sidecar)");
    home.write("scenario_20261225-155358-728_frame2.rdc", "");
    let text = squeezed(&home.prints("report a.json", 0));
    assert_has(&text, "timings come from 5 clean frames of 8");
    assert_has(&text, "the GPU is busy for 2.2 ms");
    assert_has(&text, "\nframe # 2.111 ±0.279 96.0%");
    assert_has(&text, "renderdoc frame 2: qrenderdoc scenario_20261225-155358-728_frame2.rdc\n");
}

#[test]
fn timings_come_from_clean_frames_or_else_say_that_they_do_not() {
    let mut sidecar = capture(5, |frame| vec![("cull", if frame < 103 { 9.0 } else { 1.0 })]);
    for frame in 0..5 {
        if frame == 3 {
            assert_has(&report(&sidecar), "\ncull 1.000 ");
        }
        sidecar["frames"][frame]["disturbed_by"] = json!(["settling"]);
    }
    assert_has(&report(&sidecar), "no clean frame, so timings come from 5 disturbed frames");
    assert_has(&report(&sidecar), "\ncull 9.000 ");
    assert_has(&report(&capture(0, |_| vec![("", 0.0)])), "the capture has no frames");
}

#[test]
fn a_path_leaves_out_submissions_and_frame_numbers_and_adds_up_repeats() {
    let mut sidecar = capture(5, |_| vec![("", 0.0)]);
    for (nth, frame) in list(&mut sidecar["frames"]).iter_mut().enumerate() {
        // Children come first here, and ids are not places.
        frame["samples"] = json!([
            sample(50, Some(20), "label", "blur", [0, MS]),
            sample(40, Some(30), "label", "blur", [2 * MS, 4 * MS]),
            sample(30, Some(10), "submit", "submit 1", [2 * MS, 4 * MS]),
            sample(20, Some(10), "submit", "submit 0", [0, MS]),
            sample(10, None, "label", &format!("view {}", 7000 + nth), [0, 4 * MS]),
        ]);
    }
    let passes = passes(&sidecar);
    assert_eq!(passes.as_array().unwrap().len(), 2);
    let blur = ["path", "median_ns", "calls", "share"].map(|key| &passes[1][key]);
    assert_eq!(json!(blur), json!([["view #", "blur"], 3e6, 2, 1.0]));
}

#[test]
fn counters_of_repeats_combine_by_their_own_rule_and_absent_is_not_zero() {
    let mut sidecar = capture(4, |_| vec![("blur", 1.0), ("blur", 3.0), ("once", 1.0)]);
    sidecar["counters"] = json!([
        counter("Waves", "items", "sum"),
        counter("Busy", "percent", "by_time"),
        counter("Hits", "percent", "never"),
    ]);
    let samples = &mut sidecar["frames"][0]["samples"];
    samples[1]["counters"] = json!({"Waves": 10, "Busy": 20, "Hits": 50});
    samples[2]["counters"] = json!({"Waves": 30, "Busy": 60, "Hits": 70});
    samples[3]["counters"] = json!({"Hits": 90, "Undescribed": 1.5});
    sidecar["frames"][1]["samples"][1]["counters"] = json!({"Waves": 1});
    let passes = passes(&sidecar);
    assert_eq!(passes[0]["counters"], json!({"Waves": 40, "Busy": 50}));
    assert_eq!(passes[1]["counters"], json!({"Hits": 90, "Undescribed": 1.5}));
}

#[test]
fn shares_hold_where_frames_take_turns_at_unlike_work() {
    let turn = |frame| vec![if frame % 3 == 0 { ("solve", 8.0) } else { ("upload", 1.0) }];
    let passes = passes(&capture(6, turn));
    assert_eq!([&passes[0]["share"], &passes[1]["share"]], [0.2, 0.8]);
}

#[test]
fn a_long_tree_keeps_its_largest_passes() {
    let sidecar = capture(2, |_| (0..100).map(|n| (format!("p{n}"), n as f64 / 1e3)).collect());
    let home = Home::with(&[("a.json", &sidecar)]);
    let text = home.prints("report a.json", 0);
    assert!(text.contains("\np40 ") && !text.contains("\np39 "), "{text}");
    assert_has(&text, "--all adds 40 smaller passes.");
    assert_has(&home.prints("report a.json --all", 0), "\np0 ");
}

#[test]
fn names_cannot_steer_the_terminal() {
    let name = "a\u{1b}[2J\u{9b}\r\n\u{202e}z";
    let mut sidecar = capture(5, |_| vec![(name, 1.0)]);
    sidecar["application"]["name"] = name.into();
    sidecar["warnings"] = json!([name]);
    sidecar["tools"] =
        json!([{"name": name, "status": "captured", "file": "$(x)'.rdc", "frame": 1}]);
    let home = Home::with(&[("a.json", &sidecar)]);
    for words in
        ["report a.json", "report a.json --json", "diff a.json a.json", "diff a.json a.json --json"]
    {
        let text = home.prints(words, 0);
        assert!(!text.contains(['\u{1b}', '\u{9b}', '\r', '\u{202e}']), "{text:?}");
    }
    assert_eq!(passes(&sidecar)[0]["name"], name);
    assert_has(&report(&sidecar), r"qrenderdoc '$(x)'\''.rdc'");
}
