//! The rules for a guest in `docs/architecture.md` that no other file tests.

use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::{LAYER, RIGS, Rig, Run, Running, Switch, VALIDATION};

/// The `/proc` folders of the layer's threads.
fn our_threads(program: &Running) -> Vec<PathBuf> {
    let threads = fs::read_dir(format!("/proc/{}/task", program.pid()))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    threads
        .filter(|thread| {
            fs::read_to_string(thread.join("comm")).is_ok_and(|name| name.starts_with("vkshutter"))
        })
        .collect()
}

fn status_field(thread: &Path, name: &str) -> String {
    let status = fs::read_to_string(thread.join("status")).unwrap();
    status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(":\t")).unwrap().into()
}

#[test]
#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
fn floating_point_traps_stay_on_and_never_fire_in_our_code_or_a_tools() {
    for when in ["early", "late"] {
        let run = || Run::scenario(Rig::Old, &format!("float-traps {when} frames=20"));
        let counted = run()
            .set("SUBMIT", "0-")
            .set("DETAIL", "draw")
            .set("COUNTERS", "*")
            .set("TOOLS", "none");
        for run in [run().set("FRAME", "2"), counted, run().set("HITCH", "2.5x").set("FRAME", "2")]
        {
            assert!(!run.succeed().captures().is_empty());
        }
    }
}

#[test]
fn our_threads_block_every_signal_and_inherit_no_priority_or_affinity() {
    const NICENESS: usize = 16;
    const POLICY: usize = 38;
    let mut program = Run::scenario(Rig::Old, "privileged-thread").timings("2-").spawn();
    program.wait_for_pause();
    program.wait_until("the worker, control and exit threads", |program| {
        our_threads(program).len() == 3
    });
    let everywhere = status_field("/proc/self".as_ref(), "Cpus_allowed");
    for thread in our_threads(&program) {
        let stat = || {
            let text = fs::read_to_string(thread.join("stat")).unwrap();
            Vec::from_iter(
                text.rsplit_once(") ")
                    .unwrap()
                    .1
                    .split(' ')
                    .map(|field| field.parse::<i64>().unwrap_or(0)),
            )
        };
        program.wait_until("an ordinary niceness", |_| stat()[NICENESS] >= 0);
        assert!(![libc::SCHED_FIFO, libc::SCHED_RR].contains(&(stat()[POLICY] as i32)));
        assert_eq!(status_field(&thread, "Cpus_allowed"), everywhere);
        let blocked = u64::from_str_radix(&status_field(&thread, "SigBlk"), 16).unwrap();
        assert_eq!(
            Vec::from_iter((1..32).filter(|signal| blocked >> (signal - 1) & 1 == 0)),
            [libc::SIGKILL, libc::SIGSTOP]
        );
    }
    program.resume();
    program.succeed();
}

#[test]
fn outside_run_no_signal_gets_a_handler() {
    let caught = |switch| {
        let mut program =
            Run::scenario(Rig::Old, "frames pause-at=5").set("FRAME", "2").switch(switch).spawn();
        program.wait_for_pause();
        status_field(format!("/proc/{}", program.pid()).as_ref(), "SigCgt")
    };
    assert_eq!(caught(Switch::Explicit), caught(Switch::Off));
}

#[test]
fn a_probe_with_default_tools_leaves_no_thread_and_no_file() {
    let mut program = Run::scenario(Rig::Old, "probes").set("FRAME", "0").spawn();
    program.wait_for_pause();
    assert!(program.has_loaded("librenderdoc"));
    assert_eq!((our_threads(&program), program.sidecars()), (vec![], vec![]));
}

#[test]
fn the_programs_thread_writes_no_file_during_a_capture() {
    let run =
        || Run::scenario(Rig::Old, "thread-io frames=200").timings("12,30-60").set("HITCH", "2.5x");
    let outcome = run().succeed();
    assert!(outcome.captures().len() >= 2);
    assert_eq!(outcome.stdout, run().switch(Switch::Off).succeed().stdout);
}

#[test]
fn a_standard_error_that_nobody_reads_holds_up_neither_the_program_nor_the_captures() {
    let frames = Vec::from_iter((0..200).map(|capture| (2 * capture).to_string())).join(",");
    for pipe in ["full-pipe", "unread-pipe"] {
        let run = Run::scenario(Rig::Old, &format!("no-stderr {pipe} frames=400")).timings(&frames);
        assert_eq!(run.set("LOG", "debug").succeed().captures().len(), 200);
    }
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only debug builds can be made to panic")]
fn a_panic_in_any_step_of_the_set_up_fails_no_call_of_the_programs() {
    let steps = [
        "renderdoc",
        "vendors",
        "variables",
        "splice",
        "device-check",
        "capabilities",
        "counters",
        "session",
    ];
    for rig in RIGS {
        let run = || Run::scenario(rig, "frames window frames=4").set("FRAME", "2");
        let bare = run().switch(Switch::Off).succeed();
        for step in steps {
            let outcome = run().env("VKSHUTTER_PANIC_IN", step).succeed();
            assert_eq!(outcome.stdout, bare.stdout);
            outcome.assert_complaint(&["error: ", "internal fault"]);
        }
    }
}

#[test]
fn what_another_thread_changes_in_the_environment_survives() {
    for (rig, tool) in [(Rig::Old, "renderdoc"), (Rig::Radv, "rgp")] {
        let outcome =
            Run::scenario(rig, "changing-environment frames=1").set("TOOLS", tool).succeed();
        assert!(outcome.stdout.contains("undone: []"));
    }
}

#[test]
fn threads_that_share_an_internally_synchronised_queue_are_all_timed() {
    let run =
        Run::scenario(Rig::Old, "shared-queue frames=150").set("SUBMIT", "0-").set("TOOLS", "none");
    let outcome = run.faulty().validated().succeed();
    assert_eq!(outcome.complaints(), [""; 0]);
    let capture = outcome.capture();
    assert_eq!(capture.named("work").count(), 600);
    let submissions = Vec::from_iter(capture.samples().filter(|sample| sample.parent.is_none()));
    assert!(
        submissions.is_sorted_by_key(|sample| sample.gpu_begin_ns),
        "they are in the queue's order"
    );
}

#[test]
fn the_sidecar_names_a_layer_above_only_if_it_has_work_of_its_own() {
    for (above, named) in [("VK_LAYER_MESA_overlay", 1), (VALIDATION, 0)] {
        // Only the newer loader stacks the layers in the order in which they are named.
        let run = Run::scenario(Rig::New, "frames window")
            .timings("2")
            .env("VK_INSTANCE_LAYERS", format!("{above}:{LAYER}"));
        let overlay = "/usr/share/vulkan/explicit_layer.d/VkLayer_MESA_overlay.json";
        let outcome = run.env("VK_ADD_LAYER_PATH", overlay).succeed();
        let warnings = outcome.capture().head.warnings;
        assert_eq!(warnings.len(), named, "{warnings:?}");
        assert!(warnings.iter().all(|warning| warning.contains("libVkLayer_MESA_overlay.so")));
    }
}
