//! Samples that ran together, in `report`, `diff` and `export`.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::synthetic::{capture, counted, counter, list, overlapping, sample, squeezed, stretches};
use crate::home::{Home, assert_has};

fn printed(sidecar: &Value, words: &str) -> String {
    squeezed(&Home::with(&[("a.json", sidecar)]).prints(words, 0))
}

fn passes(sidecar: &Value) -> Vec<Value> {
    std::mem::take(list(&mut Home::with(&[("a.json", sidecar)]).json("report a.json", 0)["passes"]))
}

fn gate(before: &Value, after: &Value, status: i32) -> String {
    let home = Home::with(&[("a.json", before), ("b.json", after)]);
    squeezed(&home.prints("diff a.json b.json --fail-over 5%", status))
}

fn csv_rows(sidecar: &Value) -> Vec<HashMap<String, String>> {
    let text = Home::with(&[("a.json", sidecar)]).prints("export a.json --format csv -o -", 0);
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn a_group_is_one_row_with_its_members_own_figures_beneath() {
    // The second `cull` is in no group, and its row must not have the first one's counters.
    let sidecar = counted("cull:2 skin:3|shade:1|cull:1|mip:1 mip:1");
    let expected = "\
Slowest cull + skin 50.0%, cull 16.7%, shade 16.7%

Pipeline or pass Calls Total ms Mean ms Longest ms Share
cull + skin [together] 14 21.000 1.500 1.500 50.0% █████
cull 7 7.000 1.000 1.000 16.7% █▋
shade 7 7.000 1.000 1.000 16.7% █▋
mip 14 7.000 0.500 0.500 16.7% █▋

Pass Median ms Spread Share Calls Alone ms CSInvocations
cull + skin [together] 3.000 ±0.000 50.0% █████
· skin 3.000 200
· cull 2.000 100
shade 1.000 ±0.000 16.7% █▋ 300
cull 1.000 ±0.000 16.7% █▋ 400
mip [together] 1.000 ±0.000 16.7% █▋ 2 2.000 1100
";
    let text = printed(&sidecar, "report a.json");
    assert_has(&text, expected);
    assert_has(
        &text,
        "from frame 100, where each was timed alone and the GPU took 50% longer than in the clean frames",
    );

    let report = Home::with(&[("a.json", &sidecar)]).json("report a.json", 0);
    assert_eq!(report["timed_alone"], json!({"frames": [100], "slowdown": 1.5}));
    let pass = |name: &str| {
        report["passes"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()
    };
    assert_eq!(pass("cull + skin")["overlapped"], true);
    assert_eq!(
        pass("cull + skin")["members"][0],
        json!({"name": "cull", "calls": 1, "alone_ns": 2e6, "counters": {"CSInvocations": 100}})
    );
    assert_eq!(
        *pass("skin"),
        json!({"name": "skin", "path": ["skin"], "kind": "label", "counters": {"CSInvocations": 200},
               "alone_ns": 3e6, "folded_into": ["cull + skin"]})
    );
}

#[test]
fn a_members_child_keeps_its_counters_under_the_group() {
    let mut sidecar = counted("a:2 b:3");
    for frame in list(&mut sidecar["frames"]) {
        let begin = frame["samples"][2]["gpu_begin_ns"].as_u64().unwrap();
        list(&mut frame["samples"]).push(sample(
            3,
            Some(2),
            "pass",
            "inner",
            [begin, begin + 600_000],
        ));
    }
    sidecar["frames"][0]["samples"][3]["counters"] = json!({"CSInvocations": 7});
    assert_has(
        &printed(&sidecar, "report a.json"),
        "· a 2.000 100\ninner 0.600 ±0.000 20.0% ██ 7\n[together]",
    );
}

#[test]
fn a_group_of_200_lists_its_slowest_members() {
    let labels = Vec::from_iter((1..=200).map(|nth| format!("k{nth}:{}", f64::from(nth) / 1e3)));
    let sidecar = counted(&labels.join(" "));
    let text = printed(&sidecar, "report a.json");
    assert_has(
        &text,
        "k1 … k200 (200 in all) [together] 0.200 ±0.000 100.0% ██████████\n· k200 0.200 20000\n",
    );
    assert_has(&text, "· k193 0.193 19300\n· and 192 more\n--all adds 192 group members.");
    assert_has(&text, "100.5 times as long");
    assert_eq!(printed(&sidecar, "report a.json --all").matches("· k").count(), 200);
}

#[test]
fn frames_may_differ_in_their_groups() {
    let labels =
        |index| stretches(["a:2 b:2|c:2|x:1 x:1", "a:4 b:4 c:4|x:1 x:1 x:1"][index as usize % 2]);
    let text = printed(&overlapping(10, |_| false, labels), "report a.json");
    assert_has(&text, "\na + b [together] 2.000 ±0.000 20.0% ██ 5/10\n");
    assert_has(&text, "\na + b + c [together] 4.000 ±0.000 40.0% ████ 5/10\n");
    assert_has(&text, "\nc 2.000 ±0.000 20.0% ██ 5/10\n");
    assert_has(&text, "\nx [together] 1.000 ±0.000 20.0% ██ 2.5\n");
    assert_has(&text, "Capture with --isolate");
}

#[test]
fn a_label_that_ran_with_unlabelled_work_keeps_its_name() {
    let mut sidecar = capture(5, |_| vec![("a", 1.0)]);
    list(&mut sidecar["frames"])
        .iter_mut()
        .for_each(|it| it["samples"][1]["overlapped"] = true.into());
    assert_has(&printed(&sidecar, "report a.json"), "\na [with other work] 1.000 ");
}

#[test]
fn a_groups_time_and_device_wide_counters_count_once() {
    let mut sidecar = overlapping(1, |_| false, |_| stretches("a:2 b:2|c:1"));
    sidecar["counters"] = json!([counter("dram", "bytes", "sum"), counter("own", "items", "sum")]);
    sidecar["counters"][0]["device_wide"] = true.into();
    let samples = list(&mut sidecar["frames"][0]["samples"]);
    samples[1..].iter_mut().for_each(|label| label["counters"] = json!({"dram": 50, "own": 3}));
    samples[3]["stands_for"] = 4.into();
    assert_eq!(passes(&sidecar)[0]["counters"], json!({"dram": 50, "own": 6}));
    assert_eq!(passes(&sidecar)[1]["stands_for"], 4);

    let columns =
        ["name", "path", "gpu_ns", "gpu_end_ns", "dram", "own", "overlapped", "stands_for"];
    let rows =
        Vec::from_iter(csv_rows(&sidecar).iter().map(|row| columns.map(|it| &*row[it]).join(",")));
    assert_eq!(
        rows[1..],
        [
            "a,a + b,2000000,3000000,50,3,1,",
            "b,a + b,0,3000000,,3,1,",
            "c,c,1000000,4000000,50,3,0,4"
        ]
    );
}

#[test]
fn diff_compares_groups_with_groups() {
    let before = counted("a:2 b:3|c:1");
    let text = gate(&before, &counted("a:2 b:4|c:1"), 1);
    assert_has(&text, "\na + b [together] 3.000 4.000 +33.3% ±2.0% slower: FAILS\n");
    assert!(!text.contains("\na too") && !text.contains("Warning"), "{text}");
    assert_has(&gate(&before, &counted("a:2.5 b:3|c:1"), 0), "Passed");
}

#[test]
fn diff_leaves_a_pass_that_is_grouped_differently_to_the_gpus_busy_time() {
    // `a` has twice the time afterwards, but only because its other call has left the group.
    let text = gate(&counted("a:1|a:1 b:3|c:1"), &counted("a:1|a:1|b:2|c:1"), 0);
    assert_has(&text, "\na 1.000 2.000 not comparable\n");
    assert_has(&text, "\na + b [together] 3.000 not comparable\n");
    assert_has(&text, "only the first capture has passes that ran together");
    assert_has(&text, "GPU busy stands in for 3 passes");
    assert_has(
        &gate(&counted("a:1 b:3"), &counted("a:1|b:3"), 1),
        "Failed: slower by more than 5%: GPU busy +33.3%.",
    );
}

#[test]
fn diff_does_not_judge_a_capture_that_was_split_against_one_that_was_not() {
    let grouped = counted("a:2 b:3|c:1");
    let isolated = overlapping(8, |_| true, |_| stretches("a:2 b:3|c:1"));
    let old = capture(8, |_| vec![("a", 2.0), ("b", 3.0), ("c", 1.0)]);
    for (before, after, which, status) in [
        (&grouped, &isolated, "second", 2),
        (&isolated, &grouped, "first", 2),
        (&old, &grouped, "first", 0),
    ] {
        let text = gate(before, after, status);
        assert_has(&text, &format!("only the {which} capture timed each piece"));
        assert_has(&text, "Not judged");
        assert!(!text.contains("slower") && !text.contains("faster"), "{text}");
    }
    assert_has(
        &gate(&isolated, &counted("a:2 b:3|c:2"), 1),
        "Failed: slower by more than 5%: c +100.0%.",
    );
    assert_has(&gate(&old, &isolated, 0), "Passed");
    assert_has(&gate(&isolated, &isolated, 0), "Passed");
}

#[test]
fn in_random_captures_no_share_is_over_its_parents_and_the_csv_adds_up() {
    for seed in 0..25 {
        let labels = |index: u64| {
            let mut random = fastrand::Rng::with_seed(seed * 10 + index % 3);
            let stretch = |_| {
                let count = random.usize(1..5);
                Vec::from_iter(
                    (0..count).map(|_| (random.char('a'..='d').into(), f64::from(random.u8(1..9)))),
                )
            };
            (0..3).map(stretch).collect()
        };
        let mut sidecar = overlapping(7, |index| index == 100, labels);
        let mut random = fastrand::Rng::with_seed(seed);
        for frame in list(&mut sidecar["frames"]) {
            let samples = list(&mut frame["samples"]);
            for parent in 1..samples.len() {
                let [begin, end] =
                    ["gpu_begin_ns", "gpu_end_ns"].map(|it| samples[parent][it].as_u64().unwrap());
                let mut times = [random.u64(begin..=end), random.u64(begin..=end)];
                times.sort_unstable();
                let mut child =
                    sample(samples.len() as u32, Some(parent as u32), "label", "inner", times);
                child["overlapped"] = (samples[parent]["overlapped"] == true).into();
                samples.push(child);
            }
        }

        let passes = passes(&sidecar);
        let share =
            |path: &[Value]| passes.iter().find(|it| it["path"] == json!(path))?["share"].as_f64();
        for pass in &passes {
            let path = pass["path"].as_array().unwrap();
            assert!(
                share(path) <= share(&path[..path.len() - 1]).or(Some(1.0)),
                "seed {seed}: {pass}"
            );
        }
        let rows = csv_rows(&sidecar);
        for frame in rows.chunk_by(|one, other| one["frame"] == other["frame"]) {
            let total = |is_chosen: &dyn Fn(&str) -> bool| -> u64 {
                frame
                    .iter()
                    .filter(|row| is_chosen(&row["path"]))
                    .map(|row| row["gpu_ns"].parse::<u64>().unwrap())
                    .sum()
            };
            let submitted = total(&str::is_empty);
            assert_eq!(
                total(&|path| !path.is_empty() && !path.contains(" / ")),
                submitted,
                "seed {seed}"
            );
            assert!(total(&|path| path.contains(" / ")) <= submitted, "seed {seed}");
        }
    }
}
