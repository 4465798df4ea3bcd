//! What `run` says at the end. Scripts stand in for programs, so that any folder can be staged.

use std::fs;

use crate::home::{Finish, Home, assert_has};

/// Defines `capture NAME EXECUTABLE PID`. Its frames are cut short, as they must not be read.
const CAPTURE: &str = r#"capture() { mkdir -p captures; cat >"captures/$1.json" <<END
{"format_version": 1, "started_at": "2026-01-01T00:00:00Z",
 "application": {"name": "$2", "executable": "$2", "pid": $3},
 "device": {"name": "", "driver": "", "api_version": ""}, "trigger": {"kind": "frame"},
 "tools": [${4-}], "loaded_tools": [], "queues": [], "counters": [], "warnings": [], "frames": [{
END
}"#;

fn listed(home: &Home, script: &str) -> Vec<String> {
    let ended = home.run_script(&[], &format!("{CAPTURE}; {script}")).exits(0);
    assert_eq!(ended.stdout, "");
    ended.stderr.lines().map(|line| line["vkshutter:".len()..].trim().to_owned()).collect()
}

#[test]
fn only_new_finished_captures_are_listed_in_order() {
    let home = Home::new();
    listed(&home, "capture old game 1");
    let script = "capture frame10 game 1; capture frame9 other 2; capture .frame11 game 1
                  touch -r captures/frame9.json captures/frame10.json
                  echo {} >captures/save.json; mkfifo captures/pipe.json";
    let expected = ["2 captures:", "captures/frame9.json", "captures/frame10.json"];
    assert_eq!(listed(&home, script), expected);
}

#[test]
fn a_concurrent_run_into_the_same_folder_is_left_out() {
    let script = "capture ours sh $$; capture theirs sh 1";
    assert_eq!(listed(&Home::new(), script), ["1 capture:", "captures/ours.json"]);
}

#[test]
fn a_launcher_that_ends_in_exec_has_all_its_captures_listed() {
    assert_eq!(listed(&Home::new(), "capture a game 1; capture b game $$")[0], "2 captures:");
}

#[test]
fn each_tool_has_its_file_or_its_reason_as_plain_text() {
    let script = r#"capture a game 1 '
        {"name": "renderdoc", "status": "captured", "file": "a.rdc", "frame": 0},
        {"name": "other", "status": "failed", "reason": "full\u001b[2J"}'"#;
    assert_eq!(
        listed(&Home::new(), script)[2..],
        ["captures/a.rdc", r"no other file: full\u{1b}[2J"]
    );
}

#[test]
fn a_sidecar_that_is_slow_to_read_is_left_to_report() {
    let lines = listed(&Home::new(), "capture a game 1; truncate -s 1G captures/a.json");
    assert_eq!(lines[2], "`vkshutter report` sums up captures/a.json, which is large");
}

#[test]
fn a_program_that_never_loaded_the_layer_is_told_so_whatever_was_asked() {
    let home = Home::new();
    let said = |flags, variable| home.run_script(flags, "true").env(variable, "1").exits(0).stderr;
    for flags in [&[][..], &["--hitch", "33ms"], &["--frame", "1", "--process", "x*"]] {
        assert_has(
            &said(flags, "UNRELATED"),
            "no captures: the layer was never loaded: the program made no Vulkan instance",
        );
    }
    assert_has(&said(&["--frame", "1"], "VK_CAPTURE_DISABLE"), "VK_CAPTURE_DISABLE is set");
    assert_has(&said(&[], "VK_CAPTURE_FRAMES"), "the nearest is VK_CAPTURE_FRAME\n");
    assert!(!fs::exists(home.path("captures")).unwrap());
}
