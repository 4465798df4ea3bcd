//! `diff` of folders of repeated runs. `benches/gate.py` measures its rates on real ones.

use std::fs;

use serde_json::Value;

use super::synthetic::{capture, squeezed};
use crate::home::{Home, assert_has};

const GATE: &str = "diff a b --fail-over 5%";
const PLAIN: [f64; 4] = [3.0, 2.0, 1.0, 1.0];

/// A run on a machine that is `load` times as slow as a quiet one.
fn run(times: [f64; 4], load: f64) -> Value {
    let names = ["shadow", "scene", "bloom", "post"];
    capture(10, |index| {
        names
            .into_iter()
            .zip(times.map(|ms| ms * load * (1.0 + (index % 3) as f64 / 100.0)))
            .collect()
    })
}

fn folders(before: &[Value], after: &[Value]) -> Home {
    let home = Home::new();
    for (folder, runs) in [("a", before), ("b", after)] {
        fs::create_dir(home.path(folder)).unwrap();
        (0..)
            .zip(runs)
            .for_each(|(nth, run)| home.write(&format!("{folder}/{nth}.json"), run.to_string()));
    }
    home
}

fn busy(times: [f64; 4]) -> [Value; 3] {
    [1.3, 1.05, 1.2].map(|load| run(times, load))
}

#[test]
fn a_busier_machine_fails_one_pair_but_not_three() {
    let home = folders(&[1.0, 1.25, 1.1].map(|load| run(PLAIN, load)), &busy(PLAIN));
    assert_has(
        &home.prints("diff a/0.json b/0.json --fail-over 5%", 1),
        "Every pass is slower alike",
    );
    let text = home.prints(GATE, 0);
    assert_has(&text, "The noise is that between 3 runs before and 3 after.");
    assert_has(
        &text,
        "not past the noise, so add runs to both sides, or use a quieter machine: GPU busy +6.0%.",
    );
    assert_has(
        &home.prints("diff a/0.json b --fail-over 5%", 0),
        "between 1 run before and 3 after",
    );
    assert_eq!(home.prints("diff a b --html -", 0).matches("<b style").count(), 6 * 6);
}

#[test]
fn a_pass_is_caught_against_the_others_however_busy_the_machine() {
    let home = folders(&busy(PLAIN), &busy([3.6, 2.0, 1.0, 1.0]));
    assert_has(&home.prints(GATE, 1), "5%: shadow +20.0% (+20.0% against the other passes).");
    let shadow = &home.json(GATE, 1)["passes"][0];
    assert_eq!(
        (shadow["after_runs_ns"].as_array().unwrap().len(), &shadow["fails"]),
        (3, &true.into())
    );
}

#[test]
fn a_pass_that_got_faster_casts_no_suspicion_on_the_others() {
    let after = [1.4, 1.15, 1.3].map(|load| run([1.5, 2.0, 1.0, 1.0], load));
    let text = squeezed(&folders(&busy(PLAIN), &after).prints(GATE, 0));
    assert!(
        text.lines().any(|line| line.starts_with("shadow") && line.ends_with("faster")),
        "{text}"
    );
}

#[test]
fn steady_runs_catch_a_change_of_everything_despite_one_cold_run() {
    let home = folders(
        &[2.0, 1.0, 1.01].map(|load| run(PLAIN, load)),
        &[1.2, 1.21, 1.19].map(|load| run(PLAIN, load)),
    );
    let text = home.prints(GATE, 1);
    assert_has(&text, "Before, 0.json is left out");
    assert_has(&text, "\nGPU busy");
}

#[test]
fn a_folder_holds_runs_of_one_thing_among_other_files() {
    let home = folders(&busy(PLAIN), &[]);
    fs::create_dir(home.path("b/old.json")).unwrap();
    for (name, text) in [
        ("b/0.pftrace", "x"),
        ("b/._0.json", "x"),
        ("b/result.json", r#"{"failed": true}"#),
        ("b/list.json", "[1]"),
    ] {
        home.write(name, text);
    }
    assert_has(&home.refuses(GATE), "b has no sidecar");
    home.write("b/RUN 1.JSON", format!("\u{feff}{}", run(PLAIN, 1.0)));
    assert_has(&home.prints(GATE, 0), "3 runs before and 1 after");
    assert_has(&home.refuses("diff a b --html a/1.json"), "is the sidecar itself");

    let mut other = run(PLAIN, 1.0);
    other["application"]["name"] = "Editor".into();
    for (text, cause) in [
        (other.to_string(), "0.json and 3.json differ in their program (Game, Editor)"),
        (
            capture(10, |_| vec![("menu", 1.0)]).to_string(),
            "spend most of their time in different passes",
        ),
        (other.to_string()[..900].into(), "3.json is truncated"),
    ] {
        home.write("a/3.json", text);
        assert_has(&home.refuses(GATE), cause);
    }
}
