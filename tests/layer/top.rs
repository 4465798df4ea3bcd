//! `vkshutter top`, on a real program.

use serde_json::Value;

use crate::harness::{Rig, Run, Switch};

const VKSHUTTER: &str = env!("CARGO_BIN_EXE_vkshutter");

#[test]
fn top_shows_frame_times_and_passes_and_records_only_while_it_watches() {
    let runtime = tempfile::tempdir().unwrap();
    let run =
        Run::scenario(Rig::Old, "stutter frames=4000000000").env("XDG_RUNTIME_DIR", runtime.path());
    let mut running = run.set("TOOLS", "none").set("LOG", "debug").spawn();
    let top = |flags: &str| {
        let run =
            Run::program(Rig::Old, VKSHUTTER, &format!("top --pid {} {flags}", running.pid()));
        run.switch(Switch::Off).env("XDG_RUNTIME_DIR", runtime.path()).succeed().stdout
    };
    let update: Value = top("--json --count 4").lines().last().unwrap().parse().unwrap();
    let figure = |name: &str| update[name].as_f64().unwrap();
    assert!(update["fps"].is_null() && update["delimiter"] == "submit");
    assert!(figure("frames_per_second") > 0.0);
    assert!(figure("median_gpu_busy_ns") < figure("median_frame_ns"));
    let mut passes = Vec::from_iter(
        update["passes"].as_array().unwrap().iter().map(|pass| pass["name"].as_str().unwrap()),
    );
    passes.sort();
    assert_eq!(passes, ["frame", "particles", "shade"]);
    let text = top("--count 3");
    assert!(
        ["scenario), submission ", "a second", "GPU busy", "particles"]
            .iter()
            .all(|part| text.contains(part)),
        "{text}"
    );
    assert!(!text.contains("fps") && !text.contains("1% low"), "{text}");
    running.wait_for_text("no longer recording every frame");
    assert!(running.sidecars().is_empty());
}

#[test]
fn top_folds_a_counter_in_a_name_as_the_report_does_and_q_ends_it() {
    let runtime = tempfile::tempdir().unwrap();
    let run = Run::scenario(Rig::Old, "tokens frames=4000000000 numbered")
        .env("XDG_RUNTIME_DIR", runtime.path());
    let running = run.set("TOOLS", "none").spawn();
    // `script` gives it a terminal, whose modes `stty` shows afterwards.
    let line = format!("{VKSHUTTER} top --pid {} && stty -a", running.pid());
    let top =
        Run::program(Rig::Old, "script", "-qec").arg(line).arg("/dev/null").switch(Switch::Off);
    let mut top = top.env("XDG_RUNTIME_DIR", runtime.path()).spawn();
    top.wait_until("the folded name", |top| top.stdout().contains("multiply #"));
    top.type_text("q");
    let text = top.succeed().stdout;
    assert!(
        text.contains(" icanon ") && text.contains(" echo ") && text.contains("intr = ^C"),
        "{text}"
    );
}
