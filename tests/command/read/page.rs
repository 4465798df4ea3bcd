//! `report --html`, driven in Chromium by `tests/viewer/page.test.mjs`.

use std::fs;
use std::process::Command;

use super::synthetic::{FIRST_RELEASE, capture, game};
use crate::home::{Finish, Home};

#[test]
fn the_page_names_no_folder_of_the_machine_that_made_it() {
    let home = Home::new();
    fs::create_dir(home.path("user's")).unwrap();
    home.write("user's/a.json", FIRST_RELEASE);
    let page = home.prints("report user's/a.json --html -", 0);
    assert!(page.contains("qrenderdoc scenario_20261225-155358-728_frame2.rdc"));
    assert!(!page.contains("user'"));
}

#[test]
fn the_page_works_in_a_browser() {
    let name = "</script><!--<img src=x onerror=alert(1)>";
    let mut markup = capture(2, |_| vec![(name, 1.0)]);
    markup["application"]["name"] = name.into();
    markup["warnings"] = vec![name].into();
    let large = capture(1, |_| (0..20_000).map(|n| (format!("draw {n}"), 0.001)).collect());

    let home = Home::new();
    for (name, text) in [
        ("game", game().to_string()),
        ("markup", markup.to_string()),
        ("large", large.to_string()),
        ("empty", capture(0, |_| vec![("", 0.0)]).to_string()),
        ("first", FIRST_RELEASE.into()),
    ] {
        home.write("a.json", text);
        home.prints(&format!("report a.json --html {name}.html"), 0);
    }
    let tests = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/viewer/page.test.mjs");
    let ended = Command::new("node").arg(tests).env("PAGES", home.path("")).finish();
    assert!(ended.status.success(), "{}{}", ended.stdout, ended.stderr);
}
