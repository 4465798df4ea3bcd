//! `diff` where the work itself differs: unlike frames, and passes that were added, edited, renamed or moved.

use serde_json::{Value, json};

use super::synthetic::{capture, list, sample, squeezed};
use crate::home::{Home, assert_has};

const GATE: &str = "diff a.json b.json --fail-over 5%";

#[track_caller]
fn gate(before: &Value, after: &Value, status: i32) -> String {
    squeezed(&Home::with(&[("a.json", before), ("b.json", after)]).prints(GATE, status))
}

fn steady(labels: &[(&str, f64)]) -> Value {
    capture(10, |_| labels.into())
}

/// Changes every sample but the submissions.
fn edited(mut sidecar: Value, edit: impl Fn(&mut Value)) -> Value {
    let samples =
        list(&mut sidecar["frames"]).iter_mut().flat_map(|frame| list(&mut frame["samples"]));
    samples.filter(|sample| sample["kind"] != "submit").for_each(edit);
    sidecar
}

/// Puts the samples with these ids into a label.
fn enclosed(mut sidecar: Value, name: &str, [first, last]: [usize; 2]) -> Value {
    for frame in list(&mut sidecar["frames"]) {
        let samples = list(&mut frame["samples"]);
        let span = [&samples[first]["gpu_begin_ns"], &samples[last]["gpu_end_ns"]]
            .map(|it| it.as_u64().unwrap());
        let id = samples.len() as u32;
        samples[first..=last].iter_mut().for_each(|sample| sample["parent"] = id.into());
        samples.insert(first, sample(id, Some(0), "label", name, span));
    }
    sidecar
}

/// A filter that never presents: each picture takes one submission for each step, and each submission is a frame.
fn filter(pictures: u64, steps: &[(&str, f64)]) -> Value {
    let mut sidecar = capture(pictures * steps.len() as u64, |index| {
        vec![steps[(index - 100) as usize % steps.len()]]
    });
    sidecar["delimiter"] = "submit".into();
    sidecar
}

/// The same work as `--submit 0-` captures it, in one frame.
fn as_one_frame(mut sidecar: Value) -> Value {
    let frames = std::mem::take(list(&mut sidecar["frames"]));
    let (mut whole, mut samples) = (frames[0].clone(), Vec::new());
    for mut frame in frames {
        let first = samples.len() as u64;
        for mut sample in std::mem::take(list(&mut frame["samples"])) {
            for key in ["id", "parent"] {
                sample[key] = sample[key].as_u64().map(|id| id + first).into();
            }
            samples.push(sample);
        }
        whole["cpu_end_ns"] = frame["cpu_end_ns"].take();
    }
    whole["samples"] = samples.into();
    (sidecar["frames"], sidecar["trigger"]) = (json!([whole]), json!({"kind": "submit"}));
    sidecar
}

const BILINEAR: &[(&str, f64)] = &[("upload", 1.0), ("luma", 2.0), ("chroma", 2.0), ("pack", 2.0)];
const LANCZOS: &[(&str, f64)] = &[
    ("upload", 1.0),
    ("compute 494f85d7", 5.0),
    ("compute 0302f129", 11.0),
    ("chroma", 1.65),
    ("pack", 1.65),
];

#[test]
fn unlike_submissions_are_judged_by_their_total() {
    for form in [|it| it, as_one_frame] {
        let [light, heavy] = [BILINEAR, LANCZOS].map(|steps| form(filter(12, steps)));
        let text = gate(&light, &heavy, 1);
        assert_has(&text, "\nTotals of 48 submissions before and 60 after.\n");
        assert_has(
            &text,
            "GPU busy +190.0%. Added work takes 192 ms, in place of 24 ms: compute 0302f129 132 ms, compute 494f85d7 60 ms.",
        );
        assert!(!text.to_lowercase().contains("frame"), "{text}");
        assert_has(
            &gate(&heavy, &light, 0),
            "Passed: the total GPU time fell by 65.5%.\nSlower, but outweighed",
        );
        assert_has(&gate(&light, &light, 0), "Passed");
    }
}

#[test]
fn a_longer_run_is_not_taken_for_a_slower_one() {
    let [short, long] = [10, 20].map(|pictures| filter(pictures, BILINEAR));
    assert_has(&gate(&short, &long, 0), "covers 2.00 times as much work");
    assert_has(&gate(&long, &filter(10, LANCZOS), 1), "GPU busy +190.0%");
    let [short, long] = [short, long].map(as_one_frame);
    assert_has(
        &gate(&short, &long, 2),
        "Not judged: the total GPU time grew by 100.0%, but no call is",
    );
    assert_has(&gate(&long, &short, 0), "covers 0.50 times as much work");
    // Only one step is repeated, so this is no longer run.
    let twice = as_one_frame(filter(10, &[BILINEAR, &[("luma", 2.0)]].concat()));
    assert_has(&gate(&short, &twice, 1), "5%: luma +100.0%, GPU busy +28.6%.");
}

#[test]
fn a_shader_that_compiles_in_its_first_use_neither_fails_nor_hides_a_change() {
    let run = |delimiter: &str, first, ms| {
        let mut sidecar = capture(12, |index| {
            vec![("norm", 1.0), ("matmul", if index == 100 { first } else { ms })]
        });
        sidecar["delimiter"] = delimiter.into();
        if delimiter == "submit" { as_one_frame(sidecar) } else { sidecar }
    };
    for delimiter in ["submit", "wait", "label"] {
        let text = gate(&run(delimiter, 1.0, 1.0), &run(delimiter, 13.0, 1.0), 0);
        assert_has(
            &text,
            if delimiter == "submit" {
                "an extra 0 ns before and 12 ms after"
            } else {
                "Medians of 12 steps"
            },
        );
        assert!(!text.to_lowercase().contains("frame"), "{text}");
        assert_has(
            &gate(&run(delimiter, 13.0, 1.0), &run(delimiter, 9.0, 1.2), 1),
            "matmul +20.0%",
        );
    }
}

#[test]
fn heavy_frames_that_a_median_hides_are_found() {
    let bake = |frames, every, ms| {
        capture(frames, |index| {
            [("scene", 4.0), ("bake", ms)][..1 + usize::from(index % every == 1)].into()
        })
    };
    assert_has(
        &gate(&bake(60, 10, 8.0), &bake(60, 5, 8.0), 1),
        "\nbake [mean] 0.800 1.600 +100.0%",
    );
    assert_has(&gate(&bake(30, 10, 3.0), &bake(30, 10, 9.0), 1), "bake +200.0%");
    assert_has(&gate(&bake(30, 1000, 0.0), &bake(30, 10, 8.0), 1), "Added work takes 800 µs: bake");
    // One more call fell into the range, and so did one spike.
    assert_has(&gate(&bake(51, 10, 8.0), &bake(52, 10, 8.0), 0), "Passed");
    let spikes =
        |every| capture(60, |index| vec![("scene", if index % every == 7 { 15.0 } else { 2.0 })]);
    assert_has(&gate(&spikes(1000), &spikes(100), 0), "Passed");
    assert_has(&gate(&spikes(1000), &spikes(10), 1), "scene +65.0%");
}

#[test]
fn an_effect_that_shifts_godots_levels_is_named_and_the_glow_is_not() {
    let frame = |ssao: &[(&str, f64)]| {
        let glow = [
            ("Gaussian Glow", 3.0),
            ("Gaussian Glow", 0.5),
            ("Gaussian Glow", 0.1),
            ("Tonemap", 2.0),
        ];
        let passes = [&[("Render Opaque Pass", 4.0)], ssao, &glow].concat();
        capture(10, |_| {
            (0..)
                .zip(&passes)
                .map(|(level, (name, ms))| (format!("{name} (L{level}) (Compute)"), *ms))
                .collect()
        })
    };
    let text = gate(&frame(&[]), &frame(&[("Gather Samples", 2.0), ("Edge-Aware Blur", 0.4)]), 1);
    assert_has(&text, "\nGaussian Glow 3.600 3.600 +0.0% ±2.0%\n");
    let verdict = "Failed: slower by more than 5%: GPU busy +25.0%. \
                   Added work takes 2.4 ms: Gather Samples 2 ms, Edge-Aware Blur 400 µs.\n";
    assert!(text.ends_with(verdict), "{text}");
}

#[test]
fn added_work_fails_even_where_the_total_is_too_noisy_to() {
    let with = |count| {
        capture(10, |index| [("scene", 4.0 + (index % 5) as f64), ("fog", 1.0)][..count].into())
    };
    let text = gate(&with(1), &with(2), 1);
    assert_has(&text, "\nfog 1.000 added: FAILS\n");
    assert_has(&text, "Failed: more than 5% of work was added. Added work takes 1 ms: fog 1 ms.");
}

#[test]
fn work_that_was_only_renamed_moved_or_labelled_is_not_added() {
    let plain = steady(&[("sky", 2.0), ("fog", 3.0), ("post", 1.0)]);
    let renamed = steady(&[("sky", 2.0), ("mist", 3.0), ("post", 1.0)]);
    assert_has(&gate(&plain, &renamed, 0), "\nfog → mist 3.000 3.000 +0.0% ±2.0% renamed\n");
    let wrapped = enclosed(plain.clone(), "air", [1, 2]);
    assert_has(&gate(&plain, &wrapped, 0), "\nfog → air / fog 3.000 3.000 +0.0% ±2.0% moved\n");
    assert_has(
        &gate(&enclosed(plain.clone(), "air", [1, 1]), &wrapped, 0),
        "\nair 2.000 5.000 not comparable\n",
    );
    let mut unlabelled = plain.clone();
    list(&mut unlabelled["frames"])
        .iter_mut()
        .for_each(|frame| _ = list(&mut frame["samples"]).remove(2));
    assert!(!gate(&unlabelled, &plain, 0).contains("Added work"));

    let home = Home::with(&[
        ("a.json", &steady(&[("tile-a", 1.0)])),
        ("b.json", &steady(&[("tile-b", 2.0)])),
    ]);
    assert_has(&home.prints(&format!("{GATE} --rename -[ab]$=>"), 1), "5%: tile +100.0%");
}

#[test]
fn an_edited_shader_is_matched_by_its_place_and_shape() {
    let kernels = |kernels: &[(&str, f64)]| {
        edited(steady(kernels), |sample| sample["kind"] = "dispatch".into())
    };
    let before =
        kernels(&[("compute aaaa0001", 1.0), ("compute bbbb0001", 2.0), ("compute cccc0001", 3.0)]);
    let one =
        kernels(&[("compute aaaa0001", 1.0), ("compute bbbb0002", 3.0), ("compute cccc0001", 3.0)]);
    assert_has(
        &gate(&before, &one, 1),
        "5%: compute bbbb0001 → compute bbbb0002 +50.0%, GPU busy +16.7%.\n",
    );
    let row = &Home::with(&[("a.json", &before), ("b.json", &one)]).json(GATE, 1)["passes"][1];
    assert_eq!(
        json!([row["former_path"], row["matched"]]),
        json!([["compute bbbb0001"], "edited"])
    );

    let all =
        kernels(&[("compute aaaa0002", 3.0), ("compute bbbb0002", 2.0), ("compute cccc0002", 1.0)]);
    let text = gate(&before, &all, 1);
    assert_has(&text, "aaaa0001 → compute aaaa0002 1.000 3.000");
    assert_has(&text, "cccc0001 → compute cccc0002 3.000 1.000");

    // A new kernel comes just before the edited one, and takes as long as that one used to.
    let shaped = |sidecar| {
        edited(sidecar, |sample| {
            let groups = sample["name"].as_str().unwrap().as_bytes()[8];
            sample["arguments"] = json!({"groups_x": groups, "groups_y": 1, "groups_z": 1});
        })
    };
    let more = [
        ("compute aaaa0001", 1.0),
        ("compute dddd0001", 2.0),
        ("compute bbbb0002", 1.0),
        ("compute cccc0001", 3.0),
    ];
    let text = gate(&shaped(before), &shaped(kernels(&more)), 1);
    assert_has(
        &text,
        "\ncompute dddd0001 2.000 added: FAILS\ncompute bbbb0001 → compute bbbb0002 2.000 1.000",
    );
}

#[test]
fn a_render_pass_with_other_attachments_is_matched_under_its_label() {
    let with = |name: &str, ms| {
        enclosed(edited(steady(&[(name, ms)]), |it| it["kind"] = "pass".into()), "pre-pass", [1, 1])
    };
    let text = gate(&with("depth", 1.0), &with("depth + normals", 3.0), 1);
    assert_has(
        &text,
        "\npre-pass / depth → depth + normals 1.000 3.000 +200.0% ±2.0% other attachments, slower: FAILS\n",
    );
    assert_has(
        &gate(&with("depth", 1.0), &with(&"normals ".repeat(9), 1.0), 0),
        "other attachments\n· was depth\n",
    );
}
