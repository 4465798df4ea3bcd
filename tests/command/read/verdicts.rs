//! What `report` says of the limit and of hitches, where a sidecar is from an earlier version.

use serde_json::{Value, json};

use super::synthetic::{MS, capture, game, list, sample};
use crate::home::{Home, assert_has};

/// Returns the report as JSON, and its top lines.
fn report(sidecar: &Value) -> (Value, String) {
    let home = Home::with(&[("a.json", sidecar)]);
    (home.json("report a.json", 0), home.prints("report a.json --brief", 0))
}

fn event(thread: u64, kind: &str, name: &str, [begin, end]: [u64; 2]) -> Value {
    json!({"thread": thread, "kind": kind, "name": name, "begin_ns": begin, "end_ns": end})
}

/// Makes frames from each one's milliseconds on the CPU and in the labels `a` and `b`. The thread waits for the GPU.
fn frames(times: &[[u64; 3]]) -> Value {
    let (mut sidecar, mut now) = (capture(times.len() as u64, |_| vec![("", 0.0)]), 0);
    for (frame, [cpu, a, b]) in list(&mut sidecar["frames"]).iter_mut().zip(times) {
        let (begin, submit) = (now, now + cpu * MS);
        now = submit + (a + b) * MS;
        (frame["cpu_begin_ns"], frame["cpu_end_ns"]) = (begin.into(), now.into());
        frame["samples"] = json!([
            sample(0, None, "submit", "submit 1", [submit, now]),
            sample(1, Some(0), "label", "a", [submit, submit + a * MS]),
            sample(2, Some(0), "label", "b", [submit + a * MS, now]),
        ]);
        frame["cpu_events"] = json!([
            event(7, "submit", "vkQueueSubmit", [submit, submit]),
            event(7, "wait", "vkWaitForFences", [submit, now]),
        ]);
    }
    sidecar
}

#[test]
fn without_the_threads_processor_time_only_the_gpu_can_be_the_limit() {
    let mut old = game();
    list(&mut old["frames"]).iter_mut().for_each(|frame| frame["thread_time"] = Value::Null);
    let (json, text) = report(&old);
    assert_eq!([&json["limit"], &json["cpu_blocked_ns"]], [&Value::Null, &json!(1e6)]);
    assert_has(&text, "unknown, as the capture doesn't say whether the CPU worked or slept: ");
    assert_eq!(report(&game()).0["limit"], "cpu");
    assert_eq!(report(&capture(5, |_| vec![("all", 15.0)])).0["limit"], "gpu");
}

#[test]
fn submissions_that_are_frames_are_judged_by_their_sums() {
    let (json, text) = report(&frames(&[[1, 0, 0], [1, 0, 0], [1, 0, 0], [1, 48, 48]]));
    assert_eq!([&json["limit"], &json["cpu_blocked_ns"]], [&json!("gpu"), &json!(24e6)]);
    assert_has(
        &text,
        "GPU-bound: the GPU is busy for 96 ms of 100 ms (96%), and the CPU waits for 96 ms\n",
    );
}

#[test]
fn a_stored_hitch_that_its_data_contradicts_is_explained_again() {
    let says = |slow: [u64; 3], cause: &str, name: &str, thread: Option<u64>| {
        let mut sidecar = frames(&[[2, 5, 5], [2, 5, 5], [2, 5, 5], slow]);
        let frame = &mut sidecar["frames"][3];
        list(&mut frame["cpu_events"]).push(event(8, "scope", "decode", [36 * MS, 96 * MS]));
        frame["hitch"] = json!({"cause": cause, "name": name, "thread": thread, "excess_ns": 100 * MS, "cause_ns": 100 * MS});
        let text = report(&sidecar).0["hitches"][0]["text"].take();
        text.as_str().unwrap().strip_prefix("frame 103 took 112 ms; ").unwrap().to_owned()
    };
    assert_eq!(says([2, 95, 15], "gpu", "a", None), "90 ms of it in a on the GPU");
    assert_eq!(
        says([2, 55, 55], "gpu", "submit 1", None),
        "100 ms of it because all the GPU work was slower"
    );
    assert_eq!(
        says([102, 5, 5], "cpu", "decode", Some(8)),
        "100 ms of it in the program's own code"
    );
}
