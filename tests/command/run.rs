//! How `run` starts a program.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;

use vkshutter::config::SETTINGS;

use crate::home::{Finish, Home, assert_has};

/// The value that the program sees, or "unset".
fn seen(home: &Home, flags: &[&str], vars: &[(&str, &str)], name: &str) -> String {
    let script = format!("printf %s \"${{{name}-unset}}\"");
    home.run_script(flags, &script).envs(vars.iter().copied()).exits(0).stdout
}

#[test]
fn streams_arguments_and_status_pass_through() {
    let home = Home::new();
    fs::write(home.path("input"), "in\n").unwrap();
    let ended = home
        .run_script(&[], r#"cat; printf '[%s]' "$@"; echo err >&2; exit 42"#)
        .args(["sh", "two words", "--frame", "--", "", "--help"])
        .stdin(File::open(home.path("input")).unwrap())
        .exits(42);
    assert_eq!(ended.stdout, "in\n[two words][--frame][--][][--help]");
    assert!(ended.stderr.starts_with("err\n"), "{ended:?}");
}

#[test]
fn the_double_dash_is_optional() {
    let ended = Home::new().vkshutter(&["run", "--frame=1", "echo", "--dir", "x"]).exits(0);
    assert_eq!(ended.stdout, "--dir x\n");
}

#[test]
fn bad_values_exit_2_before_anything_starts_and_each_names_its_source() {
    let home = Home::new();
    let mut run = home.run_script(&["--frame", "-5", "--tools", "pix"], "touch started");
    let ended = run.env("VK_CAPTURE_LOG", "loud").exits(2);
    for part in ["--frame \"-5\"", "--tools \"pix\"", "VK_CAPTURE_LOG \"loud\""] {
        assert_has(&ended.stderr, part);
    }
    assert_eq!(ended.stderr.lines().count(), 3);
    assert_eq!(home.files("").len(), 0);
}

#[test]
fn bad_usage_exits_2() {
    for arguments in [&[][..], &["run"], &["run", "--frames", "1", "--", "true"], &["capture"]] {
        assert_has(&Home::new().vkshutter(arguments).exits(2).stderr, "Usage:");
    }
}

#[test]
fn a_flag_wins_over_its_variable_even_a_bad_one() {
    let home = Home::new();
    let frame = |flags, inherited| {
        seen(&home, flags, &[("VK_CAPTURE_FRAME", inherited)], "VK_CAPTURE_FRAME")
    };
    assert_eq!(frame(&[], "3"), "3");
    assert_eq!(frame(&["--frame", "6", "--frame", "7"], "soon"), "7");
    assert_eq!(frame(&["--frame="], "3"), "");
}

#[test]
fn a_switch_works_with_or_without_a_value() {
    let home = Home::new();
    for (flags, value) in [(&["--quit"][..], "1"), (&["--quit", "1"], "1"), (&["--quit=0"], "0")] {
        assert_eq!(seen(&home, flags, &[], "VK_CAPTURE_QUIT"), value);
    }
}

#[test]
fn paths_are_made_absolute_whatever_their_bytes() {
    let home = Home::new();
    assert_eq!(home.path("captures"), seen(&home, &[], &[], "VK_CAPTURE_DIR"));
    let library = |path| seen(&home, &["--renderdoc-lib", path], &[], "VK_CAPTURE_RENDERDOC_LIB");
    assert_eq!(home.path("lib/rd.so"), library("lib/rd.so"));
    for setting in SETTINGS.iter().filter(|setting| setting.name.ends_with("_LIB")) {
        let flag = format!("--{}=lib/a.so", setting.flag());
        assert_eq!(home.path("lib/a.so"), seen(&home, &[&flag], &[], &setting.variable()));
    }
    assert_eq!(library("on-the-search-path.so"), "on-the-search-path.so");

    let name = OsStr::from_bytes(b"caf\xe9");
    let mut run = home.run_script(&[], r#"d=$VK_CAPTURE_DIR; cd / && mkdir "$d""#);
    run.env("VK_CAPTURE_DIR", name).exits(0);
    assert!(home.path("").join(name).is_dir());
}

#[test]
fn a_tilde_and_quotes_mean_what_they_would_to_a_shell() {
    let home = Home::new();
    for flag in ["--dir=~/shots", "--dir=\"shots\"", "--dir='~/shots'"] {
        assert_eq!(home.path("shots"), seen(&home, &[flag], &[], "VK_CAPTURE_DIR"));
    }
    let variable = "VK_CAPTURE_RENDERDOC_LIB";
    assert_eq!(home.path("rd.so"), seen(&home, &[], &[(variable, "\"~/rd.so\"\r")], variable));
    assert_eq!(
        home.vkshutter(&["run", "echo", "'a'", "--b=\"~\""]).exits(0).stdout,
        "'a' --b=\"~\"\n"
    );
    assert_has(
        &home.run_script(&["--frame", "1,000"], "true").exits(2).stderr,
        "write 1000 or 1,0",
    );
}

#[test]
fn so_they_do_in_the_other_commands() {
    let home = Home::new();
    fs::write(home.path("a.json"), include_str!("../fixtures/sidecar-v1.json")).unwrap();
    home.vkshutter(&["export", "\"~/a.json\"", "--format='csv'", "--output=~/a.csv"]).exits(0);
    home.vkshutter(&["report", "'a.json'", "--html=\"~/a.html\""]).exits(0);
    assert_eq!(home.files(""), ["a.csv", "a.html", "a.json"].map(|name| home.path(name)));
}

#[test]
fn the_status_file_is_gone_when_run_is() {
    let home = Home::new();
    for ending in ["true", "kill $$"] {
        let ended = home.run_script(&[], &format!("ls \"$VKSHUTTER_STATUS\"; {ending}")).finish();
        assert!(
            ended.stdout.starts_with('/') && !fs::exists(ended.stdout.trim_end()).unwrap(),
            "{ended:?}"
        );
    }
}

#[test]
fn the_users_layers_and_search_paths_are_kept_after_ours() {
    let home = Home::new();
    let layers = [("VK_INSTANCE_LAYERS", "VK_LAYER_a:VK_LAYER_VKSHUTTER_capture:VK_LAYER_b")];
    assert_eq!(
        seen(&home, &[], &layers, "VK_INSTANCE_LAYERS"),
        "VK_LAYER_VKSHUTTER_capture_run:VK_LAYER_a:VK_LAYER_b"
    );
    let ours = home.library(".cache").parent().unwrap().display().to_string();
    for name in ["VK_LAYER_PATH", "VK_ADD_LAYER_PATH"] {
        assert_eq!(seen(&home, &[], &[(name, "/a:/b")], name), format!("{ours}:/a:/b"));
    }
    assert_eq!(seen(&home, &[], &[], "VK_LAYER_PATH"), "unset");
}

#[test]
fn disable_wins_over_run() {
    let vars = [("VK_CAPTURE_DISABLE", "1")];
    assert_eq!(seen(&Home::new(), &["--frame", "1"], &vars, "VK_INSTANCE_LAYERS"), "unset");
}

#[test]
fn a_program_that_cannot_start_gets_a_shells_status_and_the_cause() {
    let home = Home::new();
    fs::write(home.path("plain"), "").unwrap();
    let script = r"printf '#!/bin/sh\r\n' >crlf; chmod +x crlf";
    home.command("sh").args(["-c", script]).exits(0);
    for (program, status, cause) in [
        ("no-such-game", 127, "not on PATH"),
        ("./no-such-game", 127, "no such file"),
        ("plain", 127, "put ./ before it"),
        ("./crlf", 127, "line ends"),
        ("./plain", 126, "Permission denied"),
    ] {
        let mut run = home.vkshutter(&["run", "--", program]);
        let ended = run.env("PATH", "/usr/bin").exits(status);
        assert_has(&ended.stderr, program);
        assert_has(&ended.stderr, cause);
        assert_eq!(ended.stderr.lines().count(), 1);
    }
}

#[test]
fn a_cache_folder_that_cannot_be_used_is_named() {
    let home = Home::new();
    fs::write(home.path("file"), "").unwrap();
    for (folder, cause) in [("file", "can't write"), ("a:b", "colon")] {
        let ended = home.run_script(&[], "true").env("XDG_CACHE_HOME", home.path(folder)).exits(1);
        assert_has(&ended.stderr, cause);
        assert_has(&ended.stderr, home.path(folder).to_str().unwrap());
    }
}

#[test]
fn first_runs_at_the_same_time_share_one_whole_library() {
    let home = Home::new();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| home.run_script(&[], "true").exits(0));
        }
    });
    assert_eq!(home.files("").len(), 3, "only the library and its manifests");
    assert!(fs::read(home.library(".cache")).unwrap().starts_with(b"\x7fELF"));
}
