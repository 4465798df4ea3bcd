//! Shaders, from a capture to their ISA.

use std::fs;
use std::path::Path;

use naga::ShaderStage as Naga;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use serde_json::Value;
use tempfile::TempDir;
use vkshutter::model::{Pipeline, ShaderStage, Sidecar, Stage};

use crate::harness::{Rig, Run, Switch, command, source};

/// `vkshutter shaders`. Debian's rig lists only lavapipe, so there it has to find RADV by itself.
fn shaders(rig: Rig, input: &Path, archs: &str) -> Run {
    let run = Run::program(rig, command(), &format!("shaders --json --arch {archs}"));
    run.arg(input).switch(Switch::Off)
}

/// Every stage of every build, with the build's compiler.
fn stages(run: Run) -> Vec<(Value, String)> {
    let report: Value = serde_json::from_str(&run.succeed().stdout).unwrap();
    let list = |value: &Value, key: &str| value[key].as_array().unwrap().clone();
    let builds = list(&report, "shaders").into_iter().flat_map(|shader| list(&shader, "builds"));
    let with_compiler = |build: Value| {
        list(&build, "stages").into_iter().map(move |it| (it, build["compiler"].to_string()))
    };
    builds.flat_map(with_compiler).collect()
}

/// Compiles all of a sidecar's pipelines, and checks their live registers against what the compiler
/// allocated and what the hardware can have filled in. Returns how many programs that was.
pub fn assert_live_within_allocation(rig: Rig, sidecar: &Path, archs: &str) -> usize {
    let stages = stages(shaders(rig, sidecar, archs));
    for (stage, _) in &stages {
        let figure = |name: &str| stage["statistics"][name].as_u64().unwrap();
        assert!(figure("peak_live_vgprs") <= figure("vgprs"), "{stage:#}");
        assert!(figure("peak_live_sgprs") <= figure("sgprs"), "{stage:#}");
        // A write that was taken for a read would show here.
        let inputs = if stage["name"] == "comp" { 3 } else { 10 };
        assert!(stage["instructions"][0]["live_vgprs"].as_u64().unwrap() <= inputs, "{stage:#}");
        assert_eq!(stage["notes"], Value::Array(Vec::new()));
    }
    stages.len()
}

/// Keeps a WGSL file's entry points as one pipeline.
fn keep(wgsl: &Path, folder: &Path) -> Pipeline {
    let world = source("examples/renderer/shaders/world.wgsl");
    let mut text = fs::read_to_string(wgsl).unwrap();
    if wgsl.parent() == world.parent() {
        text += &fs::read_to_string(world).unwrap();
    }
    let module = naga::front::wgsl::parse_str(&text).unwrap();
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::PUSH_CONSTANT);
    let checked = validator.validate(&module).unwrap();
    let words = naga::back::spv::write_vec(&module, &checked, &Default::default(), None).unwrap();
    let name = wgsl.file_stem().unwrap().to_str().unwrap();
    let bytes: Vec<_> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    fs::write(folder.join(format!("{name}.spv")), bytes).unwrap();
    let stage = |entry: &naga::EntryPoint| ShaderStage {
        stage: match entry.stage {
            Naga::Vertex => Stage::Vertex,
            Naga::Fragment => Stage::Fragment,
            _ => Stage::Compute,
        },
        file: format!("{name}.spv"),
        entry_point: entry.name.clone(),
        specialization: Vec::new(),
        subgroup_size: None,
        flags: 0,
    };
    let stages = module.entry_points.iter().map(stage).collect();
    Pipeline { id: name.into(), name: name.into(), stages, ..Default::default() }
}

#[test]
fn the_examples_never_have_more_live_than_allocated() {
    let folder = TempDir::new().unwrap();
    let files = ["examples/renderer/shaders", "examples/compute"].into_iter();
    let files = files.flat_map(|path| fs::read_dir(source(path)).unwrap());
    let files = files.map(|file| file.unwrap().path()).filter(|path| {
        path.extension().is_some_and(|it| it == "wgsl") && !path.ends_with("world.wgsl")
    });
    let mut sidecar: Sidecar =
        serde_json::from_str(include_str!("../fixtures/sidecar-v1.json")).unwrap();
    sidecar.head.pipelines = files.map(|wgsl| keep(&wgsl, folder.path())).collect();
    let path = folder.path().join("examples.json");
    fs::write(&path, serde_json::to_vec(&sidecar).unwrap()).unwrap();

    let count: usize = sidecar.head.pipelines.iter().map(|it| it.stages.len()).sum();
    assert!(count >= 12);
    assert_eq!(assert_live_within_allocation(Rig::Old, &path, "gfx900,gfx1030"), 2 * count);
    assert_eq!(assert_live_within_allocation(Rig::Radv, &path, "gfx1100"), count);

    // Alone, each entry point of a module is a shader.
    let alone = stages(shaders(Rig::Radv, &folder.path().join("columns.spv"), "gfx1030"));
    assert_eq!(alone.iter().map(|(it, _)| &it["name"]).collect::<Vec<_>>(), ["vert", "frag"]);
}

/// With its scheduler off, ACO's own count is of nearly the same code, before it adds copies.
#[test]
fn the_peak_agrees_with_the_compilers_own_count_on_the_shim_and_off_it() {
    for name in ["varied.comp", "hungry.comp", "lone.frag"] {
        let input = source("tests/shaders").join(name);
        let stages =
            stages(shaders(Rig::Radv, &input, "gfx1030,gfx1101").env("ACO_DEBUG", "nosched"));
        let on_shim: Vec<_> = stages.iter().map(|(_, it)| it.contains("DRM shim")).collect();
        assert_eq!(on_shim, [true, false]);
        for (stage, _) in stages {
            let ours = stage["statistics"]["peak_live_vgprs"].as_u64().unwrap();
            let theirs = stage["compiler_statistics"]["Pre-Sched VGPRs"].as_u64().unwrap();
            assert!(ours.abs_diff(theirs) <= 2, "{name}: {ours} against {theirs}");
        }
    }
}
