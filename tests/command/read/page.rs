//! `report --html`, driven in Chromium by `tests/viewer/page.test.mjs`.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::synthetic::{FIRST_RELEASE, capture, counted, game, list};
use crate::home::{Finish, Home, assert_has};

#[test]
fn the_page_names_no_folder_of_the_machine_that_made_it() {
    let home = Home::new();
    fs::create_dir(home.path("user's")).unwrap();
    home.write("user's/a.json", FIRST_RELEASE);
    let page = home.prints("report user's/a.json --html -", 0);
    assert!(page.contains("qrenderdoc scenario_20261225-155358-728_frame2.rdc"));
    assert!(!page.contains("user'"));
}

/// Writes `shaders.html` for two architectures, and `uncompiled.html` where no compiler works.
fn write_shader_pages(home: &Home, name: &str) {
    let glsl = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/shaders/hungry.comp");
    home.command("glslangValidator").args(["-V", glsl, "-o", "a.spv"]).exits(0);
    let pipeline = |id: &str, file| {
        let executable = json!({"name": "CS", "stages": [], "subgroup_size": 32, "statistics": {"Registers": 7}});
        let stage = json!({"stage": "compute", "file": file, "entry_point": "main"});
        json!({"id": id, "name": id, "stages": [stage], "executables": [executable]})
    };
    let mut game = game();
    game["pipelines"] =
        json!([pipeline("cheap", "a.spv"), pipeline(name, "a.spv"), pipeline("lost", "gone.spv")]);
    for sample in list(&mut game["frames"]).iter_mut().flat_map(|it| list(&mut it["samples"])) {
        sample["pipelines"] = match sample["name"].as_str().unwrap() {
            "sky" => json!([name, "no such id"]),
            "shadow" => json!(["lost"]),
            _ => json!([]),
        };
    }
    home.write("a.json", game.to_string());
    let report = |page, flags: &[&str]| {
        let mut command = home.vkshutter(&["report", "a.json", "--html", page]);
        command.args(flags);
        command
    };
    let ended = report("shaders.html", &["--arch=gfx900,gfx1030", "--shader-limit=2"]).exits(0);
    assert_has(&ended.stderr, "only the 2 slowest of 3 pipelines");
    // No compiler runs without a temporary folder.
    report("uncompiled.html", &[]).env("TMPDIR", home.path("absent")).exits(0);
    assert_has(&report("bad.html", &["--arch", "gfx1"]).exits(2).stderr, "--arch takes");
}

#[test]
fn the_page_works_in_a_browser() {
    let name = "</script><!--<img src=x onerror=alert(1)>";
    let mut markup = capture(2, |_| vec![(name, 1.0)]);
    markup["application"]["name"] = name.into();
    markup["warnings"] = vec![name].into();
    let large = capture(1, |_| (0..20_000).map(|n| (format!("draw {n}"), 0.001)).collect());
    let mut groups = counted("cull:2 skin:3|shade:1");
    groups["warnings"] = json!(["short labels are absent"]);
    list(&mut groups["frames"]).iter_mut().for_each(|frame| frame["measuring_ns"] = 200_000.into());

    let home = Home::new();
    for (name, text) in [
        ("game", game().to_string()),
        ("markup", markup.to_string()),
        ("groups", groups.to_string()),
        ("large", large.to_string()),
        ("empty", capture(0, |_| vec![("", 0.0)]).to_string()),
        ("first", FIRST_RELEASE.into()),
    ] {
        home.write("a.json", text);
        home.prints(&format!("report a.json --html {name}.html"), 0);
    }
    write_shader_pages(&home, name);
    let tests = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/viewer/page.test.mjs");
    let ended = Command::new("node").arg(tests).env("PAGES", home.path("")).finish();
    assert!(ended.status.success(), "{}{}", ended.stdout, ended.stderr);
}
