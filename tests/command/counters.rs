//! `counters`, on lavapipe.

use serde_json::{Value, json};

use crate::home::{Finish, Home, assert_has};

fn lavapipe(flags: &[&str]) -> (String, Value) {
    let home = Home::new();
    let print =
        |more: &[&str]| home.vkshutter(&[&["counters"], flags, more].concat()).exits(0).stdout;
    let report = serde_json::from_str(&print(&["--json"])).unwrap();
    (print(&[]), crate::doctor::lavapipe(&report).clone())
}

#[test]
fn every_counter_is_listed_with_what_it_is_and_each_missing_source_with_why() {
    let (text, device) = lavapipe(&[]);
    assert_eq!(device["counters"].as_array().unwrap().len(), 11);
    for field in ["name", "description", "type", "unit", "source"] {
        assert_has(&text, device["counters"][10][field].as_str().unwrap());
    }
    assert_eq!(device["unavailable"].as_array().unwrap().len(), 3);
    assert_has(&text, device["unavailable"][0]["remedy"].as_str().unwrap());
}

#[test]
fn a_list_shows_its_passes_and_its_unknown_names() {
    let (text, device) = lavapipe(&["--counters", "gs*, csinvocations, Pixels"]);
    assert_eq!(device["passes"], json!([["GSInvocations", "GSPrimitives", "CSInvocations"]]));
    assert_has(&text, "1 pass");
    assert_has(&text, "no counter \"Pixels\"");
}

#[test]
fn a_bad_list_is_bad_usage() {
    let ended = Home::new().vkshutter(&["counters", "--counters", "none,PS*"]).exits(2);
    assert_has(&ended.stderr, "none can't be part of a list");
}
