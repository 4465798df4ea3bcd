//! Sidecars with known figures.

use std::fs;

use serde_json::{Value, json};

use crate::home::{Finish, Home};

pub const FIRST_RELEASE: &str = include_str!("../../fixtures/sidecar-v1.json");
pub const MS: u64 = 1_000_000;

/// A capture of 16 ms frames from 100 on. Each has one submission, which holds these labels one
/// after another, by name and milliseconds.
pub fn capture<N: AsRef<str>>(frames: u64, labels: impl Fn(u64) -> Vec<(N, f64)>) -> Value {
    let frame = |nth: u64| {
        let (index, begin) = (100 + nth, nth * 16 * MS);
        let (mut samples, mut now) = (Vec::new(), begin + MS);
        for (id, (name, ms)) in (1..).zip(labels(index)) {
            let start = now;
            now += (ms * 1e6).round() as u64;
            samples.push(sample(id, Some(0), "label", name.as_ref(), [start, now]));
        }
        samples.insert(0, sample(0, None, "submit", &format!("submit {index}"), [begin + MS, now]));
        json!({"index": index, "cpu_begin_ns": begin, "cpu_end_ns": begin + 16 * MS,
               "disturbed_by": [], "samples": samples})
    };
    json!({
        "format_version": 1, "started_at": "2026-01-01T00:00:00Z",
        "application": {"name": "Game", "executable": "game", "pid": 42},
        "device": {"name": "Some GPU", "driver": "1.0", "api_version": "1.3.0"},
        "trigger": {"kind": "frame"}, "tools": [], "loaded_tools": [], "warnings": [],
        "queues": [{"family": 0, "index": 0, "name": "graphics"}], "counters": [],
        "frames": (0..frames).map(frame).collect::<Vec<_>>(),
    })
}

pub fn sample(
    id: u32,
    parent: Option<u32>,
    kind: &str,
    name: &str,
    [begin, end]: [u64; 2],
) -> Value {
    json!({"id": id, "parent": parent, "kind": kind, "name": name, "queue": 0,
           "gpu_begin_ns": begin, "gpu_end_ns": end})
}

pub fn counter(name: &str, unit: &str, combine: &str) -> Value {
    json!({"name": name, "description": "", "type": "float64", "unit": unit, "source": "gpa",
           "combine": combine})
}

pub fn list(value: &mut Value) -> &mut Vec<Value> {
    value.as_array_mut().unwrap()
}

/// Frames 100 to 107, with threads. Frame 100 has the counters, and 104 is a hitch.
pub fn game() -> Value {
    let mut game = capture(8, |_| vec![("shadow", 3.0), ("scene", 6.0), ("post", 1.0)]);
    game["trigger"] = json!({"kind": "hitch", "frame": 104});
    game["threads"] = json!([{"id": 7, "name": "main"}, {"id": 8, "name": "dxvk-cs"}, {"id": 9, "name": "worker"}]);
    game["counters"] = json!([
        counter("VSInvocations", "items", "sum"),
        counter("PSInvocations", "items", "sum"),
        counter("PSVALUInstCount", "items", "never"),
        counter("PSBusy", "percent", "by_time"),
    ]);
    for (nth, frame) in (0..).zip(list(&mut game["frames"])) {
        let delay = |is_late| if is_late { 78 * MS } else { 0 };
        let (begin, end) = (nth * 16 * MS + delay(nth > 4), (nth + 1) * 16 * MS + delay(nth >= 4));
        (frame["cpu_begin_ns"], frame["cpu_end_ns"]) = (begin.into(), end.into());
        for sample in list(&mut frame["samples"]) {
            for edge in ["gpu_begin_ns", "gpu_end_ns"] {
                sample[edge] = (sample[edge].as_u64().unwrap() + delay(nth > 4)).into();
            }
        }
        list(&mut frame["samples"]).push(sample(
            4,
            Some(2),
            "pass",
            "sky",
            [begin + 8 * MS, begin + 10 * MS],
        ));
        frame["thread_time"] = json!({"thread": 7, "running_ns": end - begin - MS});
        frame["samples"][0]["submission"] = nth.into();
        frame["samples"][1]["cpu_ns"] = 5000.into();
        frame["cpu_events"] = json!([
            {"thread": 7, "kind": "submit", "name": "vkQueueSubmit", "submission": nth,
             "begin_ns": begin + MS / 2, "end_ns": begin + MS * 3 / 4},
            {"thread": 7, "kind": "present", "name": "vkQueuePresentKHR",
             "begin_ns": end - MS, "end_ns": end},
        ]);
    }
    game["frames"][0]["disturbed_by"] = json!(["counters"]);
    game["frames"][0]["samples"][2]["counters"] = json!({
        "VSInvocations": 3000, "PSInvocations": 921_600, "PSVALUInstCount": 41.5, "PSBusy": 80.0
    });
    game["frames"][4]["hitch"] = json!({
        "cause": "pipeline_compile", "name": "vkCreateGraphicsPipelines", "thread": 8,
        "excess_ns": 78 * MS, "cause_ns": 77 * MS,
        "concurrent": [{"thread": 9, "name": "vkCreateComputePipelines", "duration_ns": 12 * MS}],
    });
    game
}

/// A capture like `capture`'s, in which the labels of each list ran together and took as long as the longest.
/// `is_split` chooses the frames in which they were timed one by one instead.
pub fn overlapping(
    frames: u64,
    is_split: impl Fn(u64) -> bool,
    stretches: impl Fn(u64) -> Vec<Vec<(String, f64)>>,
) -> Value {
    let mut sidecar = capture(frames, |index| stretches(index).concat());
    for (index, frame) in (100..).zip(list(&mut sidecar["frames"])) {
        frame["measuring_ns"] = 1.into();
        if is_split(index) {
            frame["disturbed_by"] = json!(["timestamps"]);
            continue;
        }
        let (submit, labels) = list(&mut frame["samples"]).split_first_mut().unwrap();
        let (mut now, mut labels) = (submit["gpu_begin_ns"].as_u64().unwrap(), labels.iter_mut());
        for stretch in stretches(index) {
            let end = now + stretch.iter().map(|it| (it.1 * 1e6).round() as u64).max().unwrap();
            for label in labels.by_ref().take(stretch.len()) {
                (label["gpu_begin_ns"], label["gpu_end_ns"]) = (now.into(), end.into());
                label["overlapped"] = (stretch.len() > 1).into();
            }
            now = end;
        }
        submit["gpu_end_ns"] = now.into();
    }
    sidecar
}

/// Reads stretches such as `a:1 b:2|c:3`, in which `|` is a barrier and the numbers are milliseconds.
pub fn stretches(text: &str) -> Vec<Vec<(String, f64)>> {
    let label =
        |text: &str| text.split_once(':').map(|(name, ms)| (name.into(), ms.parse().unwrap()));
    text.split('|').map(|stretch| stretch.split(' ').filter_map(label).collect()).collect()
}

/// Frames 100 to 107 as the default settings capture them. Frame 100 has the counters, which count up by label.
pub fn counted(labels: &str) -> Value {
    let mut sidecar = overlapping(8, |index| index == 100, |_| stretches(labels));
    sidecar["counters"] = json!([counter("CSInvocations", "items", "sum")]);
    sidecar["frames"][0]["disturbed_by"] = json!(["counters", "timestamps"]);
    for (nth, label) in list(&mut sidecar["frames"][0]["samples"]).iter_mut().enumerate().skip(1) {
        label["counters"] = json!({"CSInvocations": nth * 100});
    }
    sidecar
}

impl Home {
    pub fn with(files: &[(&str, &Value)]) -> Self {
        let home = Self::new();
        files.iter().for_each(|(name, value)| home.write(name, value.to_string()));
        home
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// What a command prints, which has to end with this status and say nothing else.
    #[track_caller]
    pub fn prints(&self, words: &str, status: i32) -> String {
        let ended = self.vkshutter(&words.split(' ').collect::<Vec<_>>()).exits(status);
        assert_eq!(ended.stderr, "");
        ended.stdout
    }

    /// The one line with which a command exits 2.
    #[track_caller]
    pub fn refuses(&self, words: &str) -> String {
        let ended = self.vkshutter(&words.split(' ').collect::<Vec<_>>()).exits(2);
        assert_eq!((&*ended.stdout, ended.stderr.lines().count()), ("", 1), "{ended:?}");
        ended.stderr
    }

    #[track_caller]
    pub fn json(&self, words: &str, status: i32) -> Value {
        serde_json::from_str(&self.prints(&format!("{words} --json"), status)).unwrap()
    }
}

/// Has one space wherever columns were padded.
pub fn squeezed(text: &str) -> String {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}
