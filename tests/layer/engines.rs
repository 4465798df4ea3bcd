//! What the reports say of llama.cpp, FFmpeg and Godot, held against what is known of each run. The programs take too
//! long to install for every run, so `tests/more_programs.sh` runs these.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use vkshutter::model::FrameDelimiter;

use crate::harness::{Outcome, Rig, Run, Switch, command, report, source};

const TOKENS: usize = 40;

/// Starts a program by `vkshutter WORDS`, as a user would.
fn by_command(words: &str, run: Run) -> Run {
    let command = command();
    let words = [command.to_str().unwrap()].into_iter().chain(words.split(' ')).chain(["--"]);
    run.switch(Switch::Off).through(&Vec::from_iter(words))
}

/// Returns the exit status of `diff --fail-over 5%`, and its JSON.
fn gate(both: [&Outcome; 2]) -> (Option<i32>, Value) {
    let mut diff = Command::new(command());
    diff.args(["diff", "--fail-over", "5%", "--json"]).args(both.map(|it| it.capture().path));
    let output = diff.output().unwrap();
    (output.status.code(), serde_json::from_slice(&output.stdout).unwrap())
}

fn llama(folder: &Path) -> Run {
    let model = folder.join("tiny.gguf");
    let mut writer = Command::new(Rig::python_tool("python"));
    assert!(
        writer.arg(source("tests/programs/tiny_llama.py")).arg(&model).status().unwrap().success()
    );
    let arguments = format!("-ngl 99 -p 0 -n {TOKENS} -r 1 -o jsonl -m");
    // It takes a CPU for a device only when told to.
    Run::program(Rig::New, Rig::installed("llama/bin/llama-bench"), &arguments)
        .arg(model)
        .env("GGML_VK_VISIBLE_DEVICES", "0")
        .env("GGML_NO_BACKTRACE", "1")
}

#[test]
#[ignore = "run by tests/more_programs.sh"]
fn llama_cpp_has_its_own_pace_and_named_kernels() {
    let folder = tempfile::tempdir().unwrap();
    let outcome = by_command("profile", llama(folder.path())).succeed();
    let capture = outcome.capture();
    assert_eq!(capture.head.delimiter, Some(FrameDelimiter::Wait));
    assert!(!outcome.stderr.contains("fps"));

    let report = report(&capture.path, "");
    let own = outcome.stdout.parse::<Value>().unwrap()["avg_ts"].as_f64().unwrap();
    let ours = report["pace"]["per_second"].as_f64().unwrap();
    // Its figure is a mean and ours a median, which one slow token sets apart.
    assert!((0.5..2.0).contains(&(ours / own)), "{ours} against its own {own}");
    // With an empty cache, lavapipe spends most of the run compiling at first calls.
    let slowest = outcome.stderr.lines().rfind(|line| line.to_lowercase().contains("slowest "));
    let slowest = slowest.unwrap().split_once("mul_mat_vec_q8_0").unwrap().0;
    assert!(!slowest.contains('%'), "{slowest}");
    let deepest =
        report["passes"].as_array().unwrap().iter().map(|it| it["path"].as_array().unwrap().len());
    assert!(deepest.max().unwrap() <= 4, "the tokens' labels nest");
}

#[test]
#[ignore = "run by tests/more_programs.sh"]
fn llama_cpps_tokens_are_no_hitches() {
    let folder = tempfile::tempdir().unwrap();
    let outcome = by_command("run --hitch 2.5x", llama(folder.path())).succeed();
    // Two cores that also stand in for the GPU do delay a token now and then.
    let hitches = outcome.log().into_iter().filter(|line| line.contains(" took ")).count();
    assert!(hitches < TOKENS / 10, "{}", outcome.stderr);
}

fn ffmpeg(upscaler: &str) -> Outcome {
    let arguments = format!(
        "-nostdin -init_hw_device vulkan=vk:0 -filter_hw_device vk -f lavfi -i testsrc2=s=320x180:r=30 -frames:v 12 \
         -vf format=yuv420p,libplacebo=w=960:h=540:upscaler={upscaler}:format=yuv420p -f md5 -"
    );
    by_command("profile", Run::program(Rig::New, Rig::installed("ffmpeg/bin/ffmpeg"), &arguments))
        .succeed()
}

#[test]
#[ignore = "run by tests/more_programs.sh"]
fn ffmpegs_costlier_upscaler_fails_the_gate_and_the_cheaper_one_passes() {
    let [bilinear, lanczos] = ["bilinear", "ewa_lanczos"].map(ffmpeg);
    assert!(lanczos.stderr.contains("debug=1") && !lanczos.stderr.contains("fps)"));
    let (status, diff) = gate([&bilinear, &lanczos]);
    assert!(status == Some(1) && diff["gpu_busy"]["change"].as_f64().unwrap() > 0.5, "{diff:#}");
    assert_eq!(gate([&lanczos, &bilinear]).0, Some(0));
}

/// Runs Godot on the C library and the driver that were unpacked with it.
fn godot(arguments: &str) -> Outcome {
    let usr = Rig::installed("godot/usr");
    let libraries = usr.join("lib/x86_64-linux-gnu");
    let path = std::env::join_paths([libraries.clone(), libraries.join("pulseaudio")]).unwrap();
    let run = Run::program(Rig::Old, libraries.join("ld-linux-x86-64.so.2"), "--library-path")
        .arg(path)
        .arg(usr.join("bin/godot"))
        .arg("--script")
        .arg(source("tests/programs/courtyard.gd"))
        .env("VK_ICD_FILENAMES", usr.join("share/vulkan/icd.d/lvp_icd.json"));
    // Without a project, it would start its project manager instead.
    std::fs::write(run.cwd().join("project.godot"), "config_version=5\n").unwrap();
    let words = format!(
        "--path . --verbose --audio-driver Dummy --resolution 320x180 --rendering-method forward_plus --rendering-driver vulkan \
         {arguments}"
    );
    let run = words.split_whitespace().fold(run, Run::arg);
    by_command("run --frame 10-29 --tools none --counters none --quit 1", run).succeed()
}

#[test]
#[ignore = "run by tests/more_programs.sh"]
fn godots_added_pass_is_named_and_its_level_numbers_make_no_new_passes() {
    let [before, after] = ["", "-- ssao"].map(godot);
    let (status, diff) = gate([&before, &after]);
    let verdict = diff["verdict"][0].as_str().unwrap();
    assert!(
        status == Some(1) && verdict.contains("Added work") && verdict.contains("Gather Samples"),
        "{verdict}"
    );
    let is_glow = |row: &&Value| row["path"][0] == "Gaussian Glow";
    let glow = diff["passes"].as_array().unwrap().iter().find(is_glow).unwrap();
    assert!(glow["change"].as_f64().unwrap().abs() < 1.0, "{glow}");
}

#[test]
#[ignore = "run by tests/more_programs.sh"]
fn godots_frame_limiter_is_not_called_cpu_bound_and_its_largest_passes_come_first() {
    let report = report(&godot("--max-fps 4").capture().path, "");
    assert_eq!((&report["limit"], &report["limit_reason"]), (&"neither".into(), &"asleep".into()));
    let first_three = report["totals"].as_array().unwrap().iter().take(3);
    assert!(first_three.map(|row| row["share"].as_f64().unwrap()).sum::<f64>() > 0.5);
}
