//! Which frames the timings come from, and how much of their time is our own.

use serde_json::{Value, json};

use super::synthetic::{FIRST_RELEASE, MS, capture, list, squeezed};
use crate::home::{Home, assert_has};

/// Each frame has its disturbances, and milliseconds for its busy time, our timestamps and the most lost overlap.
/// The layer's estimate is half of that.
fn frames(frames: &[(&str, f64, f64, Option<u64>)]) -> Value {
    let mut sidecar =
        capture(frames.len() as u64, |index| vec![("a", frames[index as usize - 100].1)]);
    for (frame, &(causes, _, measuring, lost)) in
        list(&mut sidecar["frames"]).iter_mut().zip(frames)
    {
        frame["disturbed_by"] = causes.split_whitespace().collect();
        frame["measuring_ns"] = ((measuring * 1e6).round() as u64).into();
        frame["max_lost_overlap_ns"] = lost.map(|ms| ms * MS).into();
        frame["lost_overlap_ns"] = lost.map(|ms| ms * MS / 2).into();
    }
    sidecar
}

fn report(sidecar: &Value) -> String {
    squeezed(&Home::with(&[("a.json", sidecar)]).prints("report a.json", 0))
}

fn measuring(sidecar: &Value) -> Value {
    Home::with(&[("a.json", sidecar)]).json("report a.json", 0)["measuring"].take()
}

#[test]
fn timings_come_from_the_least_disturbed_frames() {
    let all = [
        ("renderdoc", 9.0),
        ("counters timestamps", 7.0),
        ("timestamps", 3.0),
        ("overhead", 2.0),
        ("", 1.0),
    ];
    let first = |count| report(&frames(&all.map(|(causes, ms)| (causes, ms, 0.0, None))[..count]));
    for (count, median) in [(5, "1.000"), (4, "2.000"), (3, "3.000"), (2, "8.000")] {
        assert_has(&first(count), &format!("\na {median} "));
    }
    assert!(!first(5).contains("Disturbed"));
    assert_has(
        &first(4),
        "from the least disturbed 1 frame of 4 and may be too high\nDisturbed by overhead: our",
    );
    assert_has(
        &first(3),
        "\nDisturbed by timestamps: our timestamps kept work apart that the program lets overlap\n",
    );
}

#[test]
fn our_share_of_the_timed_frames_is_given_once_it_is_over_two_percent() {
    let with =
        |ms| frames(&[("counters", 10.0, 9.0, None), ("", 4.0, ms, None), ("", 6.0, ms, None)]);
    assert_has(
        &report(&with(0.25)),
        "\nMeasuring about 5.0% of the GPU time shown is our own measuring\n",
    );
    assert_eq!(
        measuring(&with(0.25)),
        json!({"share": 0.05, "max_share": 0.05, "lost_overlap": "none"})
    );
    assert_eq!(measuring(&with(0.1)), Value::Null);
    assert!(!report(&with(0.1)).contains("measuring"));
    assert!(!report(&serde_json::from_str(FIRST_RELEASE).unwrap()).contains("measuring"));

    let home = Home::with(&[("a.json", &with(0.25)), ("b.json", &with(0.4))]);
    assert_has(
        &home.prints("diff a.json b.json", 0),
        "is our own measuring.\nAfter, about 8.0% of the GPU time",
    );
    assert_eq!(home.json("diff a.json b.json", 0)["measuring"]["before"]["share"], 0.05);
}

#[test]
fn lost_overlap_is_an_estimate_unless_an_unsplit_frame_does_the_same_work() {
    let split = ("timestamps", 10.0, 1.0, Some(7));
    let text = report(&frames(&[split, ("renderdoc", 5.0, 0.0, None)]));
    assert_has(&text, "about 45.0% of the GPU time shown is our own measuring, and at most 80.0%");
    assert_has(&text, "to see the frame as it really runs, capture with --counters none");
    assert_eq!(measuring(&frames(&[("timestamps", 10.0, 4.0, Some(9))]))["max_share"], 0.999);

    let against = |ms| frames(&[split, ("settling", ms, 0.0, None)]);
    assert_eq!(
        measuring(&against(4.0)),
        json!({"share": 0.6, "max_share": 0.6, "lost_overlap": "measured"})
    );
    assert_eq!([0.5, 12.0].map(|ms| measuring(&against(ms))["share"].take()), [0.8, 0.1]);

    let mut other_work = against(4.0);
    list(&mut other_work["frames"][1]["samples"]).pop();
    assert_eq!(measuring(&other_work)["lost_overlap"], "estimated");
}

#[test]
fn the_sidecars_warnings_are_in_the_report() {
    let mut sidecar = frames(&[("", 1.0, 0.0, None)]);
    sidecar["warnings"] = json!(["short labels are absent"]);
    assert_has(&report(&sidecar), "\nWarning short labels are absent\n");
}
