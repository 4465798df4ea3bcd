//! Captures of programs that die, and of a disk that fills.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use vkshutter::journal::read_frames;
use vkshutter::model::{Frame, TriggerKind};

use crate::harness::{FrameExt, Outcome, RIGS, Rig, Run, Switch, command, usual_tree};

fn files_in(folder: &Path) -> BTreeSet<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

/// Returns the frames that a death would now leave.
fn saved_frames(folder: &Path) -> Vec<Frame> {
    let mut frames = Vec::new();
    for path in files_in(folder).iter().filter(|path| path.extension().is_none()) {
        // Closing a lock file releases only our own locks, and any other file simply has no frames.
        let _ = read_frames(path, |frame| frames.push(frame));
    }
    frames
}

fn has_frame(index: u64) -> impl Fn(&[Frame]) -> bool {
    move |frames| frames.iter().any(|frame| frame.index == index)
}

fn recover(folder: &Path) -> String {
    let output = Command::new(command()).arg("recover").arg(folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Lets the scenario `die` do so once the frames on disk are as `is_saved` wants them.
fn die(run: Run, is_saved: impl Fn(&[Frame]) -> bool) -> Outcome {
    let folder = run.cwd().join("captures");
    let mut running = run.spawn();
    running.wait_for_pause();
    running.wait_until("the frames are saved", |_| is_saved(&saved_frames(&folder)));
    running.resume();
    running.finish()
}

fn under_run(rig: Rig, flags: &str, scenario: &str) -> Run {
    let command = command();
    let words =
        [command.to_str().unwrap(), "run"].into_iter().chain(flags.split(' ')).chain(["--"]);
    Run::scenario(rig, scenario).switch(Switch::Off).through(&Vec::from_iter(words))
}

#[test]
fn run_recovers_an_open_range_after_any_death_and_says_how() {
    for (by, how) in [
        ("abort", "SIGABRT"),
        ("segv", "SIGSEGV"),
        ("kill", "SIGKILL"),
        ("exit", "status 0"),
        ("kill fork", "SIGKILL"),
    ] {
        let outcome = die(
            under_run(Rig::New, "--frame 3- --counters none", &format!("die by={by}")),
            has_frame(9),
        );
        let capture = outcome.capture();
        assert!(capture.head.recovered && outcome.stderr.contains("1 capture:"));
        capture.assert_usual_frames(3..10);
        capture.assert_warning(how);
        assert_eq!(outcome.status.success(), by == "exit", "the status is the program's");
    }
}

#[test]
fn run_recovers_a_game_that_dies_just_after_its_launcher() {
    let launcher = r#""$@" & read line <stop; (sleep 0.2; kill -9 $!) >&- 2>&- & kill -9 $$"#;
    let run = Run::scenario(Rig::New, "frames frames=1000000").switch(Switch::Off);
    let (command, script) = (command(), format!("mkfifo stop; {launcher}"));
    let run = run.through(&[
        command.to_str().unwrap(),
        "run",
        "--hang",
        "60s",
        "--",
        "bash",
        "-c",
        &script,
        "bash",
    ]);
    let cwd = run.cwd();
    let mut running = run.spawn();
    running.wait_until("a frame is saved", |_| !saved_frames(&cwd.join("captures")).is_empty());
    fs::write(cwd.join("stop"), "\n").unwrap();
    assert_eq!(running.finish().capture().head.trigger.kind, TriggerKind::Crash);
}

#[test]
fn a_finished_rdc_is_delivered() {
    for rig in RIGS {
        let capture = die(under_run(rig, "--frame 2", "die frames=3 by=abort"), has_frame(2));
        assert_eq!(capture.capture().rdc().labels, ["frame 2", "cull", "shade"]);
    }
}

#[test]
fn a_range_of_submissions_is_recovered_with_its_shaders() {
    let is_saved = |frames: &[Frame]| {
        frames.iter().flat_map(|frame| &frame.samples).any(|it| &*it.name == "frame 9")
    };
    let outcome =
        die(under_run(Rig::New, "--submit 0- --tools none --shaders", "die by=exit"), is_saved);
    let capture = outcome.capture();
    assert_eq!(
        (capture.frames.len(), capture.named("cull").count(), capture.head.pipelines.len()),
        (1, 10, 2)
    );
    assert!(capture.frames[0].disturbed_by.contains(&Frame::UNFINISHED.into()));
}

#[test]
fn with_hitch_or_hang_the_recent_frames_become_a_capture_of_kind_crash() {
    for setting in ["HITCH", "HANG"] {
        let run = Run::scenario(Rig::New, "die frames=40 by=segv")
            .set(setting, "60s")
            .set("HISTORY", "6");
        let outcome = die(run, has_frame(39));
        assert_eq!(outcome.status.signal(), Some(libc::SIGSEGV));
        let printed = recover(&outcome.folder);
        let capture = outcome.capture();
        assert_eq!(printed.trim_end(), capture.path.to_str().unwrap());
        assert_eq!(
            (capture.head.trigger.kind, capture.head.trigger.frame),
            (TriggerKind::Crash, Some(39))
        );
        capture.assert_usual_frames(34..40);
        assert_eq!((capture.head.recovered, capture.frames[0].cpu_begin_ns), (true, 0));
        assert_eq!(recover(&outcome.folder), "");
    }
}

#[test]
fn a_living_programs_files_are_never_touched_and_no_crash_signal_has_a_handler() {
    let run = Run::scenario(Rig::New, "frames pause-at=5").timings("0-").set("HANG", "60s");
    let folder = run.cwd().join("captures");
    let mut running = run.spawn();
    running.wait_for_pause();
    running.wait_until("both are saved", |_| {
        saved_frames(&folder).iter().filter(|frame| frame.index == 4).count() == 2
    });
    let before = files_in(&folder);
    assert_eq!((recover(&folder), files_in(&folder)), (String::new(), before));
    let status = fs::read_to_string(format!("/proc/{}/status", running.pid())).unwrap();
    let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap().trim();
    // Rust's own start-up handles SIGSEGV and SIGBUS.
    let crashes = [libc::SIGABRT, libc::SIGILL, libc::SIGFPE].map(|signal| 1 << (signal - 1));
    assert_eq!(u64::from_str_radix(caught, 16).unwrap() & crashes.iter().sum::<u64>(), 0);
    running.resume();
    let capture = running.succeed().capture();
    assert_eq!((capture.head.recovered, capture.indices()), (false, Vec::from_iter(0..10)));
}

#[test]
fn files_with_no_lock_go_only_once_they_are_old() {
    let folder = tempfile::tempdir().unwrap();
    let [old, new, users] =
        [".vkshutter-17-99-0.rdc", ".vkshutter-18-99-0.rdc", ".vkshutter-my-notes"]
            .map(|name| folder.path().join(name));
    for path in [&old, &new, &users] {
        let age = Duration::from_secs(if path == &new { 60 } else { 7200 });
        fs::File::create(path).unwrap().set_modified(SystemTime::now() - age).unwrap();
    }
    assert_eq!(
        (recover(folder.path()), files_in(folder.path())),
        (String::new(), [new, users].into())
    );
}

#[test]
fn a_file_of_frames_that_is_cut_anywhere_gives_its_whole_frames() {
    let outcome = die(Run::scenario(Rig::New, "die frames=3 by=kill").timings("0-"), has_frame(2));
    let path = files_in(&outcome.folder)
        .into_iter()
        .find(|path| path.to_str().unwrap().ends_with("-frames"))
        .unwrap();
    let file = fs::File::options().write(true).open(&path).unwrap();
    let mut counts =
        Vec::from_iter((0..file.metadata().unwrap().len()).rev().step_by(7).map(|length| {
            file.set_len(length).unwrap();
            saved_frames(&outcome.folder).len()
        }));
    counts.dedup();
    assert_eq!(counts, [3, 2, 1, 0]);
}

#[test]
fn a_kill_at_any_of_200_moments_leaves_sidecars_that_read_and_no_hidden_file() {
    let mut random = fastrand::Rng::with_seed(19);
    let (mut recovered, mut published) = (0, 0);
    // Short captures follow each other, so that many kills come while one is being published.
    let short = Vec::from_iter((0..100).map(|at| format!("{}-{}", 3 * at, 3 * at + 1))).join(",");
    for round in 0..200 {
        let run = Run::scenario(Rig::Old, "frames frames=1000000").timings(if round % 2 == 0 {
            "0-"
        } else {
            &short
        });
        let run = if round % 4 < 2 { run.set("HANG", "60s") } else { run };
        let folder = run.cwd().join("captures");
        let mut running = run.env("LP_NUM_THREADS", "0").spawn();
        running.wait_until("a first file", |_| folder.exists());
        std::thread::sleep(Duration::from_micros(random.u64(0..160_000)));
        let saved = saved_frames(&folder).len();
        // SAFETY: this is our own child.
        unsafe { libc::kill(running.pid() as i32, libc::SIGKILL) };
        let outcome = running.finish();
        fs::create_dir_all(&folder).unwrap();
        recover(&folder);
        let files = files_in(&folder);
        assert!(
            files.iter().all(|path| !path
                .file_name()
                .unwrap()
                .as_encoded_bytes()
                .starts_with(b".")),
            "{files:?}"
        );
        let sidecars =
            Vec::from_iter(files.iter().filter(|path| path.extension().unwrap() == "json"));
        assert_eq!(2 * sidecars.len(), files.len(), "each has its trace: {files:?}");
        assert!(saved == 0 || !sidecars.is_empty());
        let mut ranges = BTreeSet::new();
        for path in sidecars {
            let sidecar: vkshutter::model::Sidecar =
                serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
            let first = &sidecar.frames[0];
            assert!(
                first.disturbed_by.contains(&Frame::UNFINISHED.into())
                    || first.tree() == usual_tree(first.index, first.index)
            );
            assert!(
                sidecar.head.trigger.kind == TriggerKind::Crash || ranges.insert(first.index),
                "none comes twice"
            );
            *(if sidecar.head.recovered { &mut recovered } else { &mut published }) += 1;
        }
        // The harness's own checks run the command many times, so only some rounds have them.
        if round % 20 == 0 {
            outcome.captures();
        }
    }
    assert!(recovered > 20 && published > 20, "{recovered} recovered, {published} published");
}

/// The limit on a file's size stands in for the disk. Past it a write fails, as on a full one.
#[test]
fn a_range_that_outgrows_the_disk_keeps_the_frames_that_fit() {
    let small_disk = ["sh", "-c", "trap '' XFSZ; ulimit -f 800; exec \"$@\"", "sh"];
    let run = Run::scenario(Rig::New, "frames frames=400")
        .timings("0-")
        .env("MESA_SHADER_CACHE_DISABLE", "true");
    let outcome = run.through(&small_disk).succeed();
    let [path] = &Vec::from_iter(files_in(&outcome.folder))[..] else {
        panic!("only the sidecar has room")
    };
    let text = fs::read_to_string(path).unwrap();
    let sidecar = crate::harness::check_sidecar(&text);
    assert!(text.len() > 300_000 && sidecar.frames.len() < 400);
    assert!(
        sidecar
            .frames
            .iter()
            .zip(0..)
            .all(|(frame, index)| frame.tree() == usual_tree(index, index))
    );
    assert!(sidecar.head.warnings.iter().any(|warning| warning.contains("last frames are absent")));
}

#[test]
fn a_large_sidecar_is_the_very_file_that_its_frames_went_to() {
    use std::os::unix::fs::MetadataExt;
    let run = Run::scenario(Rig::New, "frames frames=300 pause-at=299").timings("0-");
    let folder = run.cwd().join("captures");
    let mut running = run.spawn();
    running.wait_for_pause();
    let inode = |ending: &str| {
        let path =
            files_in(&folder).into_iter().find(|path| path.to_str().unwrap().ends_with(ending));
        path.unwrap().metadata().unwrap().ino()
    };
    let hidden = ["-frames", "-trace"].map(inode);
    running.resume();
    let outcome = running.succeed();
    outcome.capture().assert_usual_frames(0..300);
    assert_eq!([".json", ".pftrace"].map(inode), hidden);
}
