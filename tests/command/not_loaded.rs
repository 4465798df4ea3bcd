//! What keeps the loader from loading the layer: `run` gets around it, or `run` and `doctor` name it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::home::{Finish, Home, VKSHUTTER, assert_has};
use crate::loader::rigs;

const PROBE: [&str; 5] = ["run", "--tools=none", "--", "vulkaninfo", "--summary"];
const LOADED: &str = "no captures: vulkaninfo made a Vulkan";
const NOT_LOADED: &str = "no captures: the layer was never loaded: ";
const SETTINGS: &str = ".local/share/vulkan/loader_settings.d/vk_loader_settings.json";
const OVERRIDE: &str = ".local/share/vulkan/implicit_layer.d/VkLayer_override.json";
const RUN_LAYERS: [&str; 2] =
    ["VK_LAYER_VKSHUTTER_capture_run", "VK_LAYER_VKSHUTTER_capture_run_implicit"];

fn write(home: &Home, name: &str, json: Value) -> PathBuf {
    let path = home.path(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, json.to_string()).unwrap();
    path
}

fn closing_line(run: &mut Command) -> String {
    run.exits(0).stderr.lines().last().unwrap().into()
}

/// For each way to switch the layer on, why it does not load. That is empty if it does.
fn reasons(doctor: &mut Command) -> Vec<String> {
    let report: Value = serde_json::from_str(&doctor.exits(0).stdout).unwrap();
    let checks = report["loading"].as_array().unwrap().iter();
    checks.map(|check| check["reason"].as_str().unwrap_or_default().into()).collect()
}

fn doctor(home: &Home) -> Command {
    home.vkshutter(&["doctor", "--json"])
}

#[test]
fn doctor_tries_each_way_and_names_the_variable_that_stops_it() {
    let home = Home::new();
    assert_eq!(reasons(&mut doctor(&home)), [""]);
    home.vkshutter(&["install"]).exits(0);
    let [old, new] = rigs();
    // The ways are `run`, `VK_CAPTURE=1` and `VK_INSTANCE_LAYERS`.
    for (rig, variable, value, is_stopped) in [
        (&old, "VK_LAYER_PATH", "/no/such/folder", [false, false, true]),
        (&old, "VK_IMPLICIT_LAYER_PATH", "/no/such/folder", [false, false, false]),
        (&new, "VK_IMPLICIT_LAYER_PATH", "/no/such/folder", [false, true, false]),
        (&old, "VK_LOADER_LAYERS_DISABLE", "~implicit~", [false, true, false]),
        (&new, "VK_LOADER_LAYERS_DISABLE", "other,*vkshutter*", [false, true, true]),
        (&new, "VK_CAPTURE_DISABLE", "0", [false, true, false]),
        (&old, "VK_CAPTURE_DISABLE", "1", [true, true, true]),
    ] {
        let reasons = reasons(doctor(&home).envs(rig.clone()).env(variable, value));
        let named = reasons.iter().map(|reason| reason.split(' ').next().unwrap());
        assert_eq!(
            Vec::from_iter(named),
            is_stopped.map(|it| if it { variable } else { "" }),
            "{variable}={value}"
        );
    }
}

#[test]
fn a_settings_file_that_shuts_the_layer_out_is_named() {
    let (home, [_, new]) = (Home::new(), rigs());
    let others = json!({"control": "unordered_layer_location"});
    let [off, also_off] =
        RUN_LAYERS.map(|name| json!({"name": name, "path": "/a.json", "control": "off"}));
    let for_program = json!({"app_keys": ["/usr/bin/vulkaninfo"], "layers": []});
    for (settings, stops_program, stops_doctor) in [
        (json!([{"layers": []}]), true, true),
        (json!([{"layers": [off, also_off, others]}]), true, true),
        (json!([{"layers": [others]}, for_program]), true, false),
        (json!([{"layers": [off, others]}]), false, false),
    ] {
        let file = write(
            &home,
            SETTINGS,
            json!({"file_format_version": "1.0.0", "settings_array": settings}),
        );
        let file = file.to_str().unwrap();
        let expected = if stops_program { format!("{NOT_LOADED}{file} ") } else { LOADED.into() };
        assert_has(&closing_line(home.vkshutter(&PROBE).envs(new.clone())), &expected);
        assert_eq!(reasons(doctor(&home).envs(new.clone()))[0].starts_with(file), stops_doctor);
    }
}

#[test]
fn an_override_layer_is_got_around_unless_it_excludes_ours() {
    let home = Home::new();
    for rig in rigs() {
        for excluded in [&[][..], &RUN_LAYERS[1..]] {
            let file = write(
                &home,
                OVERRIDE,
                json!({"file_format_version": "1.2.0", "layer": {
                    "name": "VK_LAYER_LUNARG_override",
                    "type": "GLOBAL",
                    "api_version": "1.4.0",
                    "implementation_version": "1",
                    "description": "",
                    "component_layers": [],
                    "override_paths": ["/no/such/folder"],
                    "blacklisted_layers": excluded,
                    "disable_environment": {"DISABLE_VK_LAYER_LUNARG_override": "1"},
                }}),
            );
            let named = format!("{NOT_LOADED}the override layer in {} ", file.display());
            let mut run = home.vkshutter(&PROBE);
            assert_has(
                &closing_line(run.envs(rig.clone())),
                if excluded.is_empty() { LOADED } else { &named },
            );
            assert_has(&closing_line(run.env("DISABLE_VK_LAYER_LUNARG_override", "1")), LOADED);
        }
    }
}

/// Runs `script`, in which `$0` is the command, with a `noexec` file system as the folder `noexec`.
fn with_noexec(home: &Home, script: &str) -> Command {
    let mut command = home.command("unshare");
    let script = format!("mkdir -p noexec && mount -t tmpfs -o noexec none noexec && {script}");
    command.args(["--map-root-user", "--mount", "sh", "-c", &script, VKSHUTTER]);
    command.env("XDG_CACHE_HOME", home.path("noexec")).env("XDG_DATA_HOME", home.path("noexec"));
    command
}

#[test]
fn a_home_that_forbids_execution_is_got_around_or_named() {
    let home = Home::new();
    let mut run = with_noexec(&home, r#""$0" "$@""#);
    assert_has(&closing_line(run.args(PROBE)), LOADED);
    run.env("TMPDIR", home.path("noexec")).env("XDG_RUNTIME_DIR", home.path("noexec"));
    let line = closing_line(&mut run);
    assert_has(&line, &format!("{NOT_LOADED}{}", home.path("noexec").display()));
    assert_has(&line, "forbids execution");

    let reasons =
        reasons(&mut with_noexec(&home, r#""$0" install >/dev/null && "$0" doctor --json"#));
    assert_eq!(
        Vec::from_iter(reasons.iter().map(|it| it.contains("(noexec)"))),
        [false, true, true]
    );
}
