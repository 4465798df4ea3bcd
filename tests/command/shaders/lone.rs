//! These tests compile a shader that comes in a file of its own, with no pipeline around it.

use std::collections::BTreeSet;
use std::fs;

use super::{Report, figure, glsl, isa, source, stages};
use crate::home::{Finish, Home, assert_has};

#[test]
fn each_generation_gets_its_own_isa_and_a_column() {
    let (home, archs) = (Home::new(), ["gfx900", "gfx1010", "gfx1030", "gfx1100"]);
    let mut command = home.vkshutter(&["shaders", "--isa", "-o", "out"]);
    let printed = command.arg(source("varied.comp")).exits(0).stdout;
    let has_all = |line: &&str| line.split_whitespace().eq(archs);
    assert_eq!(printed.lines().filter(has_all).count(), 2, "{printed}");
    assert_has(&printed, "gfx900, gfx1010, gfx1030, gfx1100: RADV, Mesa ");

    let read = |name: String| fs::read_to_string(home.path("out").join(name)).unwrap();
    let report = serde_json::from_str(&read("shaders.json".into())).unwrap();
    let mut listings = BTreeSet::new();
    for (index, arch) in archs.into_iter().enumerate() {
        let stage = &stages(&report, 0, index)[0];
        listings.insert(isa(stage));
        assert_eq!(figure(stage, "lds_bytes"), 1024);
        // This shader is so small that it fills all the wave slots of a SIMD, whose number differs between generations.
        assert_eq!(figure(stage, "waves_per_simd"), [10, 20, 16, 16][index]);
        assert_has(&read(format!("varied.comp.{arch}.isa")), "    0     0   s_endpgm");
        assert_has(&read(format!("varied.comp.{arch}.dot")), "back edge");
    }
    assert_eq!(listings.len(), 4);
}

#[test]
fn holding_many_values_costs_registers_and_occupancy_and_a_loop_is_a_back_edge() {
    let home = Home::new();
    let [trivial, hungry] = ["trivial.comp", "hungry.comp"]
        .map(|name| stages(&home.shaders(source(name), "gfx900").report(0), 0, 0)[0].clone());
    assert!(figure(&trivial, "vgprs") <= 8 && figure(&hungry, "vgprs") > 48);
    assert!(figure(&trivial, "peak_live_vgprs") == 2 && figure(&hungry, "peak_live_vgprs") > 48);
    assert!(figure(&hungry, "waves_per_simd") < figure(&trivial, "waves_per_simd"));
    let back_edges = |stage: &serde_json::Value| {
        stage["edges"].as_array().unwrap().iter().filter(|edge| edge["back"] == true).count()
    };
    assert_eq!([&trivial, &hungry].map(back_edges), [0, 1]);
}

/// Each shader takes the sine of an input for one output, so the sine is gone if the stand-ins lose either.
#[test]
fn every_graphics_stage_keeps_its_inputs_and_outputs() {
    let home = Home::new();
    for name in ["vert", "tesc", "tese", "geom", "frag"] {
        let report = home.shaders(source(&format!("lone.{name}")), "gfx1100").report(0);
        let [stage] = stages(&report, 0, 0) else { panic!("{report:#}") };
        assert_eq!(stage["name"], name);
        assert_has(&isa(stage), "v_sin_f32");
        let is_merged = ["tesc", "geom"].contains(&name);
        assert_eq!(stage["stand_ins"][0] == "vertex", is_merged, "{name}");
    }
}

#[test]
fn files_and_names_work_as_people_type_them() {
    let home = Home::new();
    let isa_of = |name, arch, flags: &[&str]| {
        let report = home.shaders(name, arch).args(flags).report(0);
        assert_eq!(report["shaders"][0]["builds"].as_array().unwrap().len(), 1);
        isa(&stages(&report, 0, 0)[0])
    };
    let text = glsl("trivial.comp");
    home.add_stage("a.comp", "compute", &text);
    fs::rename(home.path("game.shaders/a.comp.spv"), home.path("a.bin")).unwrap();
    fs::write(home.path("My Blur.COMP.glsl"), format!("\u{feff}{}", text.replace('\n', "\r\n")))
        .unwrap();
    let including =
        "#version 450\n#extension GL_GOOGLE_include_directive : require\n#include \"b.h\"\n";
    fs::write(home.path("b.glsl"), including).unwrap();
    fs::write(home.path("b.h"), text.replace("#version 450", "")).unwrap();

    let expected = isa_of("a.bin", "gfx1030", &[]);
    assert_eq!(isa_of("My Blur.COMP.glsl", " GFX1030, Navi21,", &[]), expected);
    assert_eq!(isa_of("b.glsl", "gfx1030", &["--stage", "Comp"]), expected);
}
