//! These tests compile the pipelines of a sidecar, which must be built with the state that it records.

use std::fs;

use ash::vk;
use serde_json::json;

use super::{Report, figure, glsl, isa, stages};
use crate::home::{Finish, Home, assert_has};

#[test]
fn constants_layouts_and_subgroup_sizes_are_the_programs() {
    let home = Home::new();
    let plain = home.add_stage("hungry.comp", "compute", &glsl("hungry.comp"));
    let mut special = plain.clone();
    special["specialization"] = json!([{"id": 7, "bytes": [2, 0, 0, 0]}]);
    special["subgroup_size"] = json!(32);
    let kind = vk::DescriptorType::STORAGE_BUFFER.as_raw();
    let binding =
        |at, count| json!({"binding": at, "descriptor_type": kind, "count": count, "stages": 32});
    let layout = json!({
        "sets": [{}, {"bindings": [binding(0, 0x77), binding(2, 1)]}],
        "push_constants": [{"stages": 32, "offset": 0, "size": 4}],
    });
    home.sidecar(json!([
        {"id": "1", "name": "plain", "stages": [plain]},
        {"id": "2", "name": "special", "stages": [special], "layout": layout},
    ]));
    let report = home.shaders("game.json", "gfx1030").report(0);
    assert_eq!(report["shaders"][1]["pipeline"], "2");
    let [plain, special] = [0, 1].map(|index| &stages(&report, index, 0)[0]);
    assert!(figure(plain, "peak_live_vgprs") > 48 && figure(special, "peak_live_vgprs") < 20);
    assert_eq!([plain, special].map(|it| figure(it, "wave_size")), [64, 32]);
    assert_eq!(figure(special, "waves_per_simd"), 16);
    // A buffer's descriptor takes 16 bytes, so the one after 0x77 others lies at offset 0x770.
    assert_has(&isa(special), ", 0x770\n");
}

#[test]
fn fixed_state_and_the_other_stages_shape_the_isa() {
    let home = Home::new();
    let vertex = home.add_stage("lone.vert", "vertex", &glsl("lone.vert"));
    let fragment = home.add_stage("lone.frag", "fragment", &glsl("lone.frag"));
    let target = json!({"format": vk::Format::R8G8B8A8_UNORM.as_raw(), "write_mask": 15});
    home.sidecar(json!([
        {"id": "1", "name": "wide", "stages": [fragment, vertex]},
        {"id": "2", "name": "narrow", "stages": [vertex, fragment], "graphics": {"color_targets": [target]}},
        {"id": "3", "name": "shadow", "stages": [vertex], "graphics": {}},
    ]));
    let report = home.shaders("game.json", "gfx900").report(0);
    let has = |shader, stage: usize, part| isa(&stages(&report, shader, 0)[stage]).contains(part);
    assert_eq!([0, 1].map(|shader| has(shader, 1, "v_cvt_pkrtz_f16_f32")), [false, true]);
    assert_eq!([0, 2].map(|shader| has(shader, 0, "v_sin_f32")), [true, false]);
    assert_eq!(stages(&report, 2, 0).len(), 1);

    let printed = home.shaders("game.json", "gfx900").args(["--only", "SHA*"]).exits(0).stdout;
    assert!(printed.starts_with("shadow (vert, pipeline 3)") && !printed.contains("wide"));
}

#[test]
fn a_bad_pipeline_loses_only_itself_and_names_stay_inside_the_folder() {
    let home = Home::new();
    let good = home.add_stage("a.comp", "compute", &glsl("trivial.comp"));
    let with = |key: &str, value| {
        let mut stage = good.clone();
        stage[key] = json!(value);
        stage
    };
    home.sidecar(json!([
        {"id": "1", "name": "gone", "stages": [with("file", "game.shaders/gone.spv")]},
        {"id": "2", "name": "outside", "stages": [with("file", "../a.spv")]},
        {"id": "3", "name": "misnamed", "stages": [with("entry_point", "other")]},
        {"id": "4", "name": "empty"},
        {"id": "5", "name": "../\"a\"\n\u{1b}[2J", "stages": [good]},
    ]));
    fs::create_dir(home.path("out")).unwrap();
    fs::write(home.path("out/mine.isa"), "mine").unwrap();
    let before = home.files("").len();
    let ended = home.shaders("game.json", "gfx1030").args(["-o", "out"]).exits(2);
    for cause in ["gone.spv: can't read it", "lies outside", "entry point \"other\"", "empty: its"]
    {
        assert_has(&ended.stderr, cause);
    }
    assert!(ended.stdout.contains("VGPRs") && !ended.stdout.contains('\u{1b}'), "{ended:?}");
    assert_eq!((home.files("out").len(), home.files("").len()), (4, before + 3));
}

#[test]
fn a_crash_in_the_driver_loses_one_pipeline() {
    let home = Home::new();
    let stage = home.add_stage("hungry.comp", "compute", &glsl("hungry.comp"));
    home.sidecar(json!([
        {"id": "1", "name": "lacks its sets", "stages": [stage], "layout": {}},
        {"id": "2", "name": "sound", "stages": [stage]},
    ]));
    let ended = home.shaders("game.json", "gfx1030").exits(1);
    assert_has(&ended.stderr, "lacks its sets: RADV crashed");
    assert!(ended.stdout.starts_with("sound (comp"), "{ended:?}");
}

#[test]
fn a_capture_without_shaders_says_how_to_get_them() {
    let home = Home::new();
    home.sidecar(json!([]));
    assert_has(&home.shaders("game.json", "gfx1030").exits(2).stderr, "VK_CAPTURE_SHADERS=1");
}
