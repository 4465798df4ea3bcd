//! These tests use `tests/shaders/rga.sh` as a double for AMD's `rga`, which no package registry carries.

use std::fs;

use serde_json::json;

use super::{Report, glsl, source, stages};
use crate::home::{Finish, Home, assert_has};

#[test]
fn its_statistics_and_isa_are_read_and_what_it_does_not_count_is_absent() {
    let home = Home::new();
    let mut command = home.shaders(source("trivial.comp"), "gfx1201");
    let report = command.args(["--compiler", "rga"]).env("PATH", home.path_with_rga()).report(0);
    assert_eq!(report["shaders"][0]["builds"][0]["compiler"], "rga 2.14.2.0");
    let stage = &stages(&report, 0, 0)[0];
    let expected = json!({
        "vgprs": 3, "sgprs": 6, "lds_bytes": 512, "code_bytes": 16, "wave_size": 32,
        "peak_live_vgprs": 2, "peak_live_sgprs": 0,
    });
    assert_eq!(stage["statistics"], expected);
    assert_eq!(stage["edges"][2], json!({"from": 1, "to": 1, "taken": true, "back": true}));
}

/// The double runs `spirv-val` on every module that it is given, so an invalid stand-in fails this test.
#[test]
fn the_stand_ins_for_every_stage_are_valid() {
    let home = Home::new();
    let path = home.path_with_rga();
    for name in ["vert", "tesc", "tese", "geom", "frag"] {
        let mut command = home.shaders(source(&format!("lone.{name}")), "gfx1100");
        let report = command.args(["--compiler", "rga"]).env("PATH", &path).report(0);
        let [stage] = stages(&report, 0, 0) else { panic!("{report:#}") };
        assert_eq!(stage["name"], name);
        assert_eq!(stage["stand_ins"][0] == "vertex", ["tesc", "geom"].contains(&name));
    }
}

#[test]
fn a_crash_a_hang_and_a_refusal_each_lose_one_shader_and_another_runs_error_loses_none() {
    let home = Home::new();
    let pipeline = |name: &str| {
        let text = glsl("trivial.comp").replace("values", name);
        json!({"id": name, "name": name, "stages": [home.add_stage(&format!("{name}.comp"), "compute", &text)]})
    };
    home.sidecar(["CRASHES", "HANGS", "REFUSED", "UNLUCKY_fine"].map(pipeline).into());
    fs::create_dir(home.path("tmp")).unwrap();
    let path = home.path_with_rga();
    let run = |flags: [&str; 2]| {
        let mut command = home.shaders("game.json", "gfx1100");
        command.args(["--compiler", "rga"]).args(flags).env("PATH", &path);
        command.env("TMPDIR", home.path("tmp")).exits(1)
    };
    let ended = run(["--only", "*E*"]);
    assert!(ended.stdout.starts_with("UNLUCKY_fine (comp"), "{ended:?}");
    assert_has(&ended.stderr, "CRASHES: rga failed (signal: 9");
    assert_has(&ended.stderr, "ERROR: no such instruction");
    assert_has(&run(["--only=HANGS", "--timeout=1s"]).stderr, "stopped after 1s");
    assert_eq!(fs::read_dir(home.path("tmp")).unwrap().count(), 0);
}

#[test]
fn the_list_has_what_each_compiler_targets_or_why_it_is_absent() {
    let home = Home::new();
    let mut command = home.vkshutter(&["shaders", "--list-archs"]);
    let printed = command.env("PATH", home.path_with_rga()).exits(0).stdout;
    for [arch, compiler] in [["gfx900", "RADV"], ["gfx1100", "RADV"], ["gfx1201", "rga 2.14"]] {
        let has_both = |line: &str| line.starts_with(arch) && line.contains(compiler);
        assert!(printed.lines().any(has_both), "{printed}");
    }

    let mut command = home.vkshutter(&["shaders", "--list-archs", "--compiler", "rga"]);
    let survey = command.env("PATH", home.path("")).report(1);
    assert_eq!(survey["unavailable"]["rga"]["reason"], "it is not installed");
}
