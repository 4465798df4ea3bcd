//! What the old and the new loader make of `run` and `install`.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use crate::home::{Finish, Home, VKSHUTTER, assert_has};

const VALIDATION: &str = "VK_LAYER_KHRONOS_validation";
const UNDER_RUN: &str = "VK_LAYER_VKSHUTTER_capture_run";
const UNDER_RUN_IMPLICIT: &str = "VK_LAYER_VKSHUTTER_capture_run_implicit";
const PROBE: [&str; 4] = ["run", "--", "vulkaninfo", "--summary"];

/// What loaders say of any use of `VK_INSTANCE_LAYERS`, and 1.3.239 of any active implicit layer.
const UNAVOIDABLE: [&str; 2] = ["defined and adding layers", "Unable to resolve symbol \"\""];

/// The variables for the system's loader, and those for conda-forge's.
pub fn rigs() -> [Vec<(&'static str, PathBuf)>; 2] {
    let default = || env::home_dir().unwrap().join(".cache/vkshutter-rigs");
    let new = env::var_os("VKSHUTTER_TEST_RIGS").map_or_else(default, PathBuf::from).join("new");
    assert!(new.is_dir(), "{} is missing; tests/run.sh installs it", new.display());
    [vec![], vec![("LD_LIBRARY_PATH", new.join("lib")), ("XDG_DATA_DIRS", new.join("share"))]]
}

/// The layers of the instance from the top down. Fails if the loader complains of ours.
#[track_caller]
fn chain(command: &mut Command) -> Vec<String> {
    let log = command.env("VK_LOADER_DEBUG", "error,warn,layer").exits(0).stderr;
    for line in log.lines().filter(|line| line.to_lowercase().contains("vkshutter")) {
        let complains = line.contains("WARNING") || line.contains("ERROR");
        assert!(!complains || UNAVOIDABLE.iter().any(|note| line.contains(note)), "{line}");
    }
    let (_, stack) = log.split_once("vkCreateInstance layer callstack").expect(&log);
    let (stack, _) = stack.split_once("<Drivers>").expect(&log);
    let is_wanted = |word: &&str| word.starts_with("VK_LAYER_VKSHUTTER") || *word == VALIDATION;
    stack.split_whitespace().filter(is_wanted).map(str::to_owned).collect()
}

#[test]
fn run_puts_only_its_own_layer_above_validation_whether_or_not_it_is_installed() {
    let home = Home::new();
    for step in ["uninstall", "install"] {
        home.vkshutter(&[step]).exits(0);
        for rig in rigs() {
            let layers = format!("{VALIDATION}:VK_LAYER_VKSHUTTER_capture");
            let mut run = home.vkshutter(&PROBE);
            run.envs(rig).env("VK_INSTANCE_LAYERS", layers).env("VK_CAPTURE", "1");
            assert_eq!(chain(&mut run), [UNDER_RUN_IMPLICIT, UNDER_RUN, VALIDATION]);
        }
    }
}

#[test]
fn run_works_when_the_user_has_replaced_the_search_path() {
    let home = Home::new();
    for rig in rigs() {
        for path in ["/no/such/folder", ""] {
            let mut run = home.vkshutter(&PROBE);
            assert_eq!(
                chain(run.envs(rig.clone()).env("VK_LAYER_PATH", path)),
                [UNDER_RUN_IMPLICIT, UNDER_RUN]
            );
        }
    }
}

#[test]
fn run_works_when_the_program_chooses_its_own_layers_and_these_stay() {
    let home = Home::new();
    for rig in rigs() {
        let data = rig.last().map_or("/usr/share".into(), |(_, share)| share.clone());
        let path = format!("VK_LAYER_PATH={}/vulkan/explicit_layer.d", data.display());
        let layers = format!("VK_INSTANCE_LAYERS={VALIDATION}");
        let mut run =
            home.vkshutter(&["run", "--", "env", &path, &layers, "vulkaninfo", "--summary"]);
        assert_eq!(chain(run.envs(rig)), [UNDER_RUN_IMPLICIT, VALIDATION]);
    }
}

#[test]
fn a_filter_that_disables_every_layer_leaves_ours_alone_under_run() {
    let home = Home::new();
    for rig in rigs() {
        let mut run = home.vkshutter(&PROBE);
        run.envs(rig).env("VK_LOADER_LAYERS_DISABLE", "~all~").env("VK_LOADER_DEBUG", "layer");
        let log = run.exits(0).stderr;
        let inserted =
            Vec::from_iter(log.lines().filter(|line| line.contains("Insert instance layer")));
        assert!(
            !inserted.is_empty() && inserted.iter().all(|line| line.contains(UNDER_RUN)),
            "{log}"
        );
    }
}

#[test]
fn an_installed_layer_is_loaded_only_when_switched_on() {
    let home = Home::new();
    home.vkshutter(&["install"]).exits(0);
    for rig in rigs() {
        let with = |vars: &[(&str, &str)]| {
            let mut probe = home.command("vulkaninfo");
            chain(probe.arg("--summary").envs(rig.clone()).envs(vars.iter().copied()))
        };
        let name = "VK_LAYER_VKSHUTTER_capture";
        assert_eq!(with(&[]), [""; 0]);
        assert_eq!(with(&[("VK_INSTANCE_LAYERS", name)]), [name]);
        assert_eq!(with(&[("VK_CAPTURE", "1")]), [format!("{name}_implicit")]);
        assert_eq!(with(&[("VK_CAPTURE", "1"), ("VK_CAPTURE_DISABLE", "1")]), [""; 0]);
    }
}

#[test]
fn run_lists_the_files_that_the_layer_wrote() {
    let home = Home::new();
    let mut run = home.command("xvfb-run");
    run.args(["-a", VKSHUTTER, "run", "--frame", "2,12", "--dir", "my shots", "--"]);
    let ended = run.args(["vkcube", "--c", "25"]).exits(0);

    // Some versions of xvfb-run send standard error to standard output.
    let said = ended.stdout + &ended.stderr;
    let (_, listing) = said.split_once("2 captures:\n").expect(&said);
    let (listing, headline) = listing.split_once("vkshutter: in the last of them:\n").expect(&said);
    assert_has(headline, "vkshutter: Frame time");
    let files = home.files("my shots");
    assert_eq!((files.len(), listing.lines().count()), (6, 6), "{files:?}\n{said}");
    for file in files {
        assert_has(listing, &format!(" my shots/{}\n", file.file_name().unwrap().display()));
    }
}
