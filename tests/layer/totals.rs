//! The totals of real captures of a compute program.

use serde_json::{Value, json};
use vkshutter::model::SampleKind;

use crate::harness::{RIGS, Rig, Run, report};

const TOKENS: u64 = 6;

/// Returns the calls of the rows whose names begin so, each with the rest of its name after any hash.
fn calls(totals: &Value, start: &str) -> Value {
    let rows =
        totals.as_array().unwrap().iter().map(|row| (row["name"].as_str().unwrap(), &row["calls"]));
    let rows = rows.filter(|(name, _)| name.starts_with(start));
    Value::from_iter(
        rows.map(|(name, calls)| (name.split_once(", ").map_or("", |it| it.1), calls.clone())),
    )
}

#[test]
fn calls_are_real_dispatches_at_every_detail() {
    for detail in ["pass", "dispatch", "draw"] {
        let outcome = Run::scenario(Rig::New, "uneven-work frames=3")
            .timings("0-")
            .set("DETAIL", detail)
            .succeed();
        let totals = &report(&outcome.capture().path, "")["totals"];
        assert_eq!(
            calls(totals, "fragment "),
            if detail == "draw" { json!({"": 18}) } else { json!({}) }
        );

        let run = Run::scenario(Rig::New, &format!("tokens frames={TOKENS}")).timings("0-");
        let outcome = run.set("DETAIL", detail).succeed();
        let totals = &report(&outcome.capture().path, "")["totals"];
        assert_eq!(calls(totals, "compute "), json!({"": 5 * TOKENS}), "{detail}");
    }
}

#[test]
fn dispatches_have_shapes_and_no_timestamp_splits_those_that_run_together() {
    for rig in RIGS {
        let run = Run::scenario(rig, &format!("tokens frames={TOKENS} together")).timings("0-");
        let outcome = run.set("DETAIL", "dispatch").validated().succeed();
        let capture = outcome.capture();
        assert!(capture.frames.iter().all(|frame| frame.disturbed_by.is_empty()));
        let dispatches =
            capture.frames[1].samples.iter().filter(|sample| sample.kind == SampleKind::Dispatch);
        assert_eq!(
            Vec::from_iter(dispatches.map(|sample| sample.overlapped)),
            [false, false, false, true, true]
        );
        let totals = &report(&capture.path, "--by shape")["totals"];
        assert_eq!(
            calls(totals, "compute "),
            json!({"32×1×1 groups": 3 * TOKENS, "1×1×1 groups": 2 * TOKENS})
        );
    }
}

#[test]
fn a_label_that_is_never_closed_is_one_pass_however_many_tokens_there_are() {
    let run = Run::scenario(Rig::New, "tokens frames=300 groups=1 numbered").set("SUBMIT", "0-");
    let outcome = run.set("TOOLS", "none").set("COUNTERS", "none").succeed();
    let capture = outcome.capture();
    assert!(capture.named("graph").all(|label| label.parent.is_none() && label.open));
    let report = report(&capture.path, "");
    let passes = report["passes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|pass| json!([pass["path"], pass["calls"]]));
    assert_eq!(
        Value::from_iter(passes.skip(1)),
        json!([[["graph"], 300], [["graph", "multiply #"], 300], [["graph", "norm"], 300]])
    );
    assert_eq!(report["low_1_percent_fps"], Value::Null);
}
