//! The help and the manual keep up with the code.

use std::fs::File;
use std::io;

use vkshutter::config::SETTINGS;

use crate::home::{Finish, Home, assert_has};

#[test]
fn the_committed_schema_is_current() {
    assert!(
        Home::new().vkshutter(&["schema"]).exits(0).stdout
            == include_str!("../../docs/sidecar.schema.json"),
        "run: cargo run -- schema >docs/sidecar.schema.json"
    );
}

#[test]
fn every_setting_is_in_the_help_and_the_manual() {
    let help = Home::new().vkshutter(&["run", "--help"]).exits(0).stdout;
    for setting in SETTINGS {
        for text in [&help, include_str!("../../docs/settings.md")] {
            assert_has(text, &format!("--{}", setting.flag()));
            assert_has(text, &setting.variable());
        }
    }
}

#[test]
fn the_manual_pages_and_the_completions_have_every_setting() {
    let home = Home::new();
    home.vkshutter(&["manual", "my pages"]).exits(0);
    let page = std::fs::read_to_string(home.path("my pages/vkshutter-run.1")).unwrap();
    let script = home.vkshutter(&["completions", "Bash"]).exits(0).stdout;
    let complete = "COMP_WORDS=(vkshutter run --) COMP_CWORD=2; _vkshutter vkshutter -- run
                    printf '%s\n' \"${COMPREPLY[@]}\"";
    std::fs::write(home.path("script"), script + complete).unwrap();
    let offered = home.command("bash").arg("script").exits(0).stdout;
    for setting in SETTINGS {
        assert_has(&page, &setting.variable());
        assert_has(&offered, &format!("--{}\n", setting.flag()));
    }
}

#[test]
fn a_closed_pipe_is_no_error_but_a_full_disk_is() {
    let home = Home::new();
    let closed = || io::pipe().unwrap().1;
    for command in ["schema", "doctor", "install", "uninstall", "--help"] {
        let ended = home.vkshutter(&[command]).stdout(closed()).exits(0);
        assert!(!ended.stderr.contains("vkshutter"), "{ended:?}");
    }
    home.run_script(&[], "exit 3").stderr(closed()).exits(3);

    let full = File::options().write(true).open("/dev/full").unwrap();
    assert_has(&home.vkshutter(&["schema"]).stdout(full).exits(1).stderr, "No space left");
}
