//! `doctor`, on the real loader, lavapipe and RenderDoc, and without each of them.

use std::fs;

use serde_json::Value;

use crate::home::{Finish, Home, assert_has};

/// The text and the JSON.
fn doctor(home: &Home, vars: &[(&str, &str)]) -> (String, Value) {
    let print = |words| home.vkshutter(words).envs(vars.iter().copied()).exits(0).stdout;
    (print(&["doctor"]), serde_json::from_str(&print(&["doctor", "--json"])).unwrap())
}

pub fn lavapipe(report: &Value) -> &Value {
    let mut devices = report["devices"].as_array().unwrap().iter();
    let found = devices.find(|device| device["name"].as_str().unwrap().contains("llvmpipe"));
    found.expect("lavapipe is missing: install mesa-vulkan-drivers")
}

/// Both forms say that it does not work, and the text has the JSON's reason and remedy.
#[track_caller]
fn assert_explained(text: &str, check: &Value) {
    assert_eq!(check["status"], "unavailable");
    assert_has(text, check["reason"].as_str().unwrap());
    assert_has(text, check["remedy"].as_str().unwrap());
}

#[test]
fn a_working_machine_has_timestamps_and_renderdoc() {
    let home = Home::new();
    let (text, report) = doctor(&home, &[]);
    let device = lavapipe(&report);
    assert_has(device["driver"].as_str().unwrap(), "Mesa");
    assert_eq!(device["tools"][0]["name"], "renderdoc");
    let timing = [&device["timestamps"], &device["calibrated_timestamps"]];
    for check in
        [&report["loader"], &device["tools"][0], &device["counters"][3]].into_iter().chain(timing)
    {
        assert_eq!(check["status"], "available", "{check}");
        assert_has(&text, check["detail"].as_str().unwrap());
    }
}

#[test]
fn a_missing_renderdoc_is_explained() {
    let (text, report) = doctor(&Home::new(), &[("VK_CAPTURE_RENDERDOC_LIB", "/no/such/rd.so")]);
    assert_explained(&text, &lavapipe(&report)["tools"][0]);
    assert_has(&text, "/no/such/rd.so");
}

#[test]
fn with_no_driver_it_says_what_to_install() {
    let (text, report) = doctor(&Home::new(), &[("VK_ICD_FILENAMES", "/no/such/driver.json")]);
    assert_eq!(report["loader"]["status"], "available");
    assert_explained(&text, &report["driver"]);
    assert_has(&text, "mesa-vulkan-drivers");
}

#[test]
fn with_no_usable_loader_it_says_what_to_install() {
    let home = Home::new();
    fs::write(home.path("libvulkan.so.1"), "").unwrap();
    let (text, report) = doctor(&home, &[("LD_LIBRARY_PATH", home.path("").to_str().unwrap())]);
    assert_explained(&text, &report["loader"]);
    assert_has(&text, "libvulkan1");
}

#[test]
fn the_state_of_the_install_is_told() {
    let home = Home::new();
    let state = || doctor(&home, &[]).1["layer"]["status"].take();
    assert_eq!(state(), "not_installed");
    home.vkshutter(&["install"]).exits(0);
    assert_eq!(state(), "installed");

    let (ours, other) = (home.library(".local"), home.path("other.so"));
    fs::rename(&ours, &other).unwrap();
    assert_eq!(state(), "broken");
    for manifest in home.files(".local/share/vulkan") {
        let text = fs::read_to_string(&manifest).unwrap();
        fs::write(manifest, text.replace(ours.to_str().unwrap(), other.to_str().unwrap())).unwrap();
    }
    assert_eq!(state(), "other_version");
}

#[test]
fn bad_variables_are_warned_of_and_the_layer_does_not_act_in_doctor() {
    let home = Home::new();
    home.vkshutter(&["install"]).exits(0);
    let vars = [("VK_INSTANCE_LAYERS", "VK_LAYER_VKSHUTTER_capture"), ("VK_CAPTURE_FRAME", "x")];
    let ended = home.vkshutter(&["doctor"]).envs(vars).exits(0);
    assert_has(&ended.stdout, "warning: bad VK_CAPTURE_FRAME");
    assert!(!ended.stderr.contains("vkshutter:"), "{ended:?}");
}
