//! A folder stands for its newest sidecar.

use std::fs;

use serde_json::json;

use super::synthetic::capture;
use crate::home::{Finish, Home, assert_has};

#[test]
fn every_reader_takes_the_newest_sidecar_of_captures_or_of_another_folder() {
    let home = Home::new();
    assert_has(&home.refuses("report"), "captures is not in this folder");
    fs::create_dir(home.path("captures")).unwrap();
    home.write("captures/report.json", "{}");
    assert_has(&home.refuses("report captures"), "is a folder with no sidecar in it");

    // The newest was saved again by an editor, and neither its name nor the time of its file gives it away.
    for (file, day, start) in [("b.JSON", 3, "\u{feff}"), ("c.json", 2, ""), (".d.json", 4, "")] {
        let mut sidecar = capture(2, |_| vec![(format!("day {day}"), 1.0)]);
        sidecar["started_at"] = json!(format!("2026-01-0{day}T00:00:00Z"));
        home.write(
            &format!("captures/{file}"),
            format!("{start}{sidecar:#}").replace('\n', "\r\n"),
        );
    }
    for words in ["report", "report ./captures/ --json", "export --format csv -o -"] {
        let ended = home.vkshutter(&Vec::from_iter(words.split(' '))).exits(0);
        assert_has(&ended.stdout, "day 3");
        assert_has(&ended.stderr, "captures/b.JSON");
    }
    assert_has(&home.vkshutter(&["shaders"]).exits(2).stderr, "b.JSON: it holds no shaders");
}
