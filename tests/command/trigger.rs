//! `vkshutter trigger`, with no program to capture.

use crate::home::{Finish, Home, assert_has};

#[test]
fn a_bad_value_is_bad_usage() {
    for flag in ["--pid", "--frames", "--timeout"] {
        for value in ["0", "-1", "soon", "", "1e99"] {
            assert_has(
                &Home::new().vkshutter(&["trigger", flag, value]).exits(2).stderr,
                "expected",
            );
        }
    }
}

#[test]
fn with_no_program_it_says_how_to_switch_the_layer_on() {
    let pid = format!(" {} ", std::process::id());
    for arguments in [&["trigger"][..], &["trigger", "--pid", &pid, "--timeout", "0.1"]] {
        let ended = Home::new().vkshutter(arguments).exits(1);
        assert_has(&ended.stderr, "vkshutter run -- PROGRAM");
        assert_eq!(ended.stdout, "");
    }
}

#[test]
fn a_pid_that_nothing_has_is_refused() {
    let ended = Home::new().vkshutter(&["trigger", "--pid", "4000000000"]).exits(1);
    assert_has(&ended.stderr, "no process has the pid 4000000000");
}
