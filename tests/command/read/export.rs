//! `export`, and where outputs go.

use std::collections::HashMap;
use std::os::unix::fs::symlink;
use std::{fs, io};

use serde_json::{Value, json};

use super::synthetic::{capture, game};
use crate::home::{Finish, Home, assert_has};

fn export(sidecar: &Value, format: &str) -> String {
    let home = Home::with(&[("a.json", sidecar)]);
    assert_eq!(home.prints(&format!("export a.json --format {format} -o out.csv"), 0), "");
    fs::read_to_string(home.path("out.csv")).unwrap()
}

#[test]
fn csv_has_a_row_for_each_sample_and_a_column_for_each_counter() {
    let mut sidecar = game();
    sidecar["frames"][0]["samples"][3]["counters"] = json!({"PSInvocations": u64::MAX});
    sidecar["frames"][0]["samples"][4]["arguments"] = json!({"count": 3, "offset": -1});
    let text = export(&sidecar, "CSV");
    assert_eq!(text.lines().count(), 1 + 8 * 5);
    let expected = "\
frame,kind,name,gpu_ns,gpu_begin_ns,gpu_end_ns,cpu_ns,queue,id,parent,path,pipeline,arguments,open,\
disturbed_by,VSInvocations,PSInvocations,PSVALUInstCount,PSBusy,overlapped,stands_for
100,submit,submit 100,10000000,1000000,11000000,250000,0,0,,,,,0,counters,,,,,0,
100,label,shadow,3000000,1000000,4000000,5000,0,1,0,shadow,,,0,counters,,,,,0,
100,label,scene,6000000,4000000,10000000,,0,2,0,scene,,,0,counters,3000,921600,41.5,80,0,
100,label,post,1000000,10000000,11000000,,0,3,0,post,,,0,counters,,18446744073709551615,,,0,
100,pass,sky,2000000,8000000,10000000,,0,4,2,scene / sky,,count=3 offset=-1,0,counters,,,,,0,
101,";
    assert_eq!(&text[..expected.len()], expected);
}

#[test]
fn frames_has_presentmons_columns_and_its_word_for_what_is_absent() {
    let text = export(&game(), "frames");
    let lines: Vec<_> = text.lines().collect();
    assert_eq!(
        [lines[0], lines[5]],
        [
            "Application,ProcessID,CPUStartTime,MsBetweenPresents,MsInPresentAPI,MsCPUBusy,MsCPUWait,\
             MsGPULatency,MsGPUTime,MsGPUBusy,MsGPUWait,MsGPUIdle,MsSubmitLatency,Frame,DisturbedBy,Hitch,\
             CPUStartTimeInMs,MsBetweenAppStart,TimeInMs,MsBetweenPresentCalls",
            "game,42,64.000000,94.000000,1.000000,93.000000,1.000000,\
             1.000000,10.000000,10.000000,0.000000,NA,NA,104,,pipeline_compile,\
             64.000000,94.000000,157.000000,94.000000"
        ]
    );
    assert!(lines[1].ends_with(",NA"), "the first frame has no present before it");
    assert_has(
        &export(&capture(1, |_| vec![("a", 1.0)]), "frames"),
        ",16.000000,NA,NA,NA,1.000000,",
    );
}

#[test]
fn no_name_becomes_a_formula() {
    let names = ["=1+1", "+a", "-a", "@a", " =a", "\t=a", "\r=a", "a,\"b\"\n=c", "é\u{1b}"];
    let text = export(&capture(1, |_| names.map(|name| (name, 1.0)).into()), "csv");
    let mut csv = csv::Reader::from_reader(text.as_bytes());
    let rows: Vec<HashMap<String, String>> = csv.deserialize().map(Result::unwrap).collect();
    let safe = ["'=1+1", "'+a", "'-a", "'@a", "' =a", "'\t=a", r"'\r=a", "a,\"b\"\n=c", r"é\u{1b}"];
    for column in ["name", "path"] {
        assert_eq!(rows[1..].iter().map(|row| &row[column]).collect::<Vec<_>>(), safe);
    }
}

#[test]
fn the_sidecar_is_never_overwritten() {
    let home = Home::with(&[("a.json", &game())]);
    symlink("a.json", home.path("soft")).unwrap();
    fs::hard_link(home.path("a.json"), home.path("hard")).unwrap();
    for words in ["export a.json --format csv -o ./a.json", "report a.json --html soft"] {
        assert_has(&home.refuses(words), "is the sidecar itself");
    }
    home.prints("report a.json --html hard", 0);
    assert_eq!(fs::read_to_string(home.path("a.json")).unwrap(), game().to_string());
}

#[test]
fn a_failed_write_is_reported_and_a_closed_pipe_is_not() {
    let home = Home::with(&[("a.json", &capture(500, |_| vec![("a", 1.0)]))]);
    let export = |target| home.vkshutter(&["export", "a.json", "--format", "csv", "-o", target]);
    assert_has(&export("no/folder").exits(1).stderr, "can't write no/folder: No such file");
    assert_has(&export("/dev/full").exits(1).stderr, "No space left");
    assert_eq!(export("-").stdout(io::pipe().unwrap().1).exits(0).stderr, "");
}
