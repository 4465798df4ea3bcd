//! Sidecars as people save them, and files that are none.

use std::fs::{self, File};

use serde_json::{Value, json};

use super::synthetic::{FIRST_RELEASE, capture, game, list, sample};
use crate::home::{Home, assert_has};

#[test]
fn the_way_that_a_sidecar_was_saved_makes_no_difference() {
    let home = Home::with(&[("a.json", &game())]);
    let read =
        || [home.prints("report a.json", 0), home.prints("export a.json --format csv -o -", 0)];
    let expected = read();

    let mut extended = game();
    for place in ["", "/device", "/frames/0", "/frames/0/samples/1", "/frames/0/cpu_events/0"] {
        extended.pointer_mut(place).unwrap()["later"] = json!({"frames": [1, {"a": "]}"}]});
    }
    let pretty = serde_json::to_string_pretty(&game()).unwrap();
    for text in [
        format!("\u{feff}{}\r\n", pretty.replace('\n', "\r\n").replace("  ", "\t")),
        pretty.replace("scene", r"sc\u0065ne").replace("samples", r"s\u0061mples"),
        extended.to_string(),
    ] {
        home.write("a.json", text);
        assert_eq!(read(), expected);
    }
}

#[test]
fn a_file_larger_than_the_readers_window_is_read_and_its_lines_are_counted() {
    let mut sidecar = capture(40, |_| vec![("cull", 1.0)]);
    list(&mut sidecar["frames"]).iter_mut().for_each(|frame| frame["padding"] = "@".into());
    let text = sidecar.to_string().replace("\"@\"", &format!("\n\"{}\"", "€".repeat(350_000)));
    let home = Home::new();
    home.write("a.json", &text);
    assert_eq!(home.json("report a.json", 0)["passes"][0]["frames"], 40);
    home.write("a.json", text + "\n}");
    assert_has(&home.refuses("report a.json"), "more follows its end, on line 42");
}

#[test]
fn a_sidecar_that_is_cut_anywhere_is_called_truncated() {
    let (home, text) = (Home::new(), FIRST_RELEASE.trim_end());
    for length in (1..text.len()).step_by(211).chain([text.len() - 1]) {
        home.write("a.json", &text[..length]);
        assert_has(&home.refuses("report a.json"), "a.json is truncated");
    }
}

#[test]
fn every_command_names_what_is_wrong_with_another_kind_of_file() {
    let home = Home::with(&[("good.json", &game())]);
    let newer = r#"{"format_version": 2, "frames": "are different now"}"#;
    for (content, cause) in [
        (&b" \n"[..], "is empty"),
        (b"RDOC\0\0\0\0", "is a RenderDoc capture"),
        (b"frame,kind\n1,label\n", "is not a sidecar"),
        (b"{\"name\": \"\xe9t\"}", "is not UTF-8 text, near byte 10"),
        (b"{\"name\": \"\xc3", "is truncated"),
        (b"[1, 2]", "is not a sidecar"),
        (br#"{"traceEvents": []}"#, "not a sidecar: it has no format_version"),
        (b"\xff\xfe{\0}\0", "is UTF-16"),
        (newer.as_bytes(), "has format_version 2, which is newer"),
    ] {
        home.write("bad", content);
        for words in [
            "report bad",
            "report bad --html out",
            "export bad --format csv -o out",
            "diff good.json bad",
        ] {
            assert_has(&home.refuses(words), cause);
        }
    }
    assert!(!fs::exists(home.path("out")).unwrap());
    assert_has(&home.refuses("report absent.json"), "absent.json can't be read: No such file");
}

#[test]
fn a_sidecar_that_contradicts_itself_is_refused() {
    for (place, value, cause) in [
        (
            "/frames/1/samples/1/parent",
            json!(9),
            "frame 101 names a parent that is not in it (id 9)",
        ),
        ("/frames/1/samples/0/parent", json!(1), "nested in a circle"),
        ("/frames/1/samples/1/id", json!(2), "two samples with id 2"),
        ("/frames/1/samples/1/queue", json!(3), "on queue 3"),
        ("/frames/1/samples/1/gpu_end_ns", json!(0), "ends before it begins (id 1)"),
        ("/frames/1/cpu_end_ns", json!(0), "frame 101 ends before it begins"),
        (
            "/frames/1/samples/1/gpu_end_ns",
            json!("soon"),
            "string \"soon\", expected u64, on line 1",
        ),
        ("/frames/1", json!({"index": 1}), "a frame has no `cpu_begin_ns`"),
        ("/device", json!({}), "missing field `name`"),
    ] {
        let mut sidecar = game();
        *sidecar.pointer_mut(place).unwrap() = value;
        assert_has(&Home::with(&[("a.json", &sidecar)]).refuses("report a.json"), cause);
    }
}

#[test]
fn the_limits_on_size_and_nesting_hold() {
    let nested = |depth: u32| {
        let mut sidecar = capture(1, |_| vec![("", 0.0)]);
        let level = |id: u32| sample(id, id.checked_sub(1), "label", "a", [0, 1]);
        sidecar["frames"][0]["samples"] = (0..depth).map(level).collect::<Value>();
        sidecar
    };
    let home = Home::with(&[("deep.json", &nested(300)), ("deeper.json", &nested(301))]);
    assert_eq!(home.json("report deep.json", 0)["passes"][299]["path"][299], "a");
    assert_has(&home.refuses("report deeper.json"), "the limit of 300 levels");

    home.write("brackets.json", format!("{{\"a\": {}", "[".repeat(100_000)));
    assert_has(&home.refuses("report brackets.json"), "recursion limit exceeded");
    home.write("long.json", format!("{{\"a\": \"{}\"}}", "x".repeat(33 << 20)));
    assert_has(&home.refuses("report long.json"), "over the limit of 16 MB");
    File::create(home.path("huge.json")).unwrap().set_len(5 << 30).unwrap();
    assert_has(&home.refuses("report huge.json"), "over the limit of 4 GB");
}
