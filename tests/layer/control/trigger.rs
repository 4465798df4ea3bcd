//! What `vkshutter trigger` captures, prints and gives up on.

use std::collections::BTreeSet;
use std::fs;

use vkshutter::model::TriggerKind;

use super::{Desktop, assert_fails, end, signal};
use crate::harness::{RIGS, Run, Switch, command};

#[test]
fn vkcube_is_captured_as_soon_as_it_has_started() {
    for rig in RIGS {
        let desktop = Desktop::new();
        let vkcube = desktop.join(Run::program(rig, "vkcube", "")).spawn();
        let trigger = desktop.trigger(&format!("--pid {} --timeout 80", vkcube.pid())).succeed();
        signal(vkcube.pid(), libc::SIGKILL);
        let outcome = vkcube.finish();
        let capture = outcome.capture();
        assert_eq!(trigger.stdout, format!("{}\n", capture.path.display()));
        assert_eq!((capture.head.trigger.kind, &*trigger.stderr), (TriggerKind::Command, ""));
        assert!(capture.rdc().draws > 0);
    }
}

#[test]
fn a_service_with_no_swapchain_gives_the_frames_asked_for() {
    let desktop = Desktop::new();
    let service = desktop.start(desktop.scenario("busy").set("TOOLS", "renderdoc"));
    desktop.trigger("--frames 20").succeed();
    let outcome = end(service);
    let capture = outcome.capture();
    let first = capture.indices()[0];
    capture.assert_usual_frames(first..first + 20);
    assert_eq!(capture.rdc().dispatches, 1);
    desktop.assert_no_sockets();
}

#[test]
fn a_service_that_goes_quiet_straight_afterwards_is_captured() {
    let desktop = Desktop::new();
    let mut service = desktop.start(desktop.scenario("quiet jobs=2").set("TOOLS", "renderdoc"));
    let trigger = desktop.queued_trigger(&mut service, "");
    service.resume();
    trigger.succeed();
    let outcome = end(service);
    outcome.capture().assert_usual_frames([1]);
    assert_eq!(outcome.capture().rdc().dispatches, 1);
}

#[test]
fn a_service_that_never_works_again_is_given_up_and_keeps_no_request() {
    let desktop = Desktop::new();
    let mut service = desktop.service("quiet jobs=2");
    assert_fails(&desktop.trigger("").finish(), "it submitted no work");
    service.wait_for_text("dropped a queued capture");
    service.resume();
    assert!(end(service).captures().is_empty());
}

#[test]
fn a_stopped_program_is_given_up() {
    let desktop = Desktop::new();
    let service = desktop.service("busy");
    signal(service.pid(), libc::SIGSTOP);
    assert_fails(&desktop.trigger("--timeout 500ms").finish(), "it is stopped");
}

#[test]
fn a_program_that_ends_first_is_reported() {
    let desktop = Desktop::new();
    let mut service = desktop.service("quiet");
    let trigger = desktop.queued_trigger(&mut service, "");
    end(service);
    assert_fails(&trigger.finish(), "the program ended before the capture could begin");
}

#[test]
fn a_capture_that_cannot_be_written_is_reported() {
    let desktop = Desktop::new();
    let _service = desktop.start(desktop.scenario("busy").set("DIR", "/dev/null/captures"));
    assert_fails(&desktop.trigger("").finish(), "/dev/null/captures");
}

#[test]
fn several_programs_are_listed_and_a_pid_chooses_one() {
    let desktop = Desktop::new();
    let services = [desktop.service("busy"), desktop.service("busy")];
    let unsure = desktop.trigger("").finish();
    assert_eq!((unsure.status.code(), &*unsure.stdout), (Some(2), ""));
    for service in &services {
        let is_listed = |line: &&str| {
            line.starts_with(&format!("  {} (", service.pid())) && line.ends_with("/scenario)")
        };
        assert!(unsure.log().iter().any(is_listed));
    }
    desktop.trigger(&format!("--pid {}", services[1].pid())).succeed();
    assert_eq!(services.map(|service| end(service).captures().len()), [0, 1]);
}

#[test]
fn the_pid_of_run_or_of_a_launcher_stands_for_its_program() {
    let (desktop, command) = (Desktop::new(), command());
    let _bystander = desktop.service("quiet");
    for launcher in [[command.to_str().unwrap(), "run", "--"], ["sh", "-c", "\"$0\" \"$@\"; true"]]
    {
        let switch = if launcher[0] == "sh" { Switch::Explicit } else { Switch::Off };
        let service = desktop.start(desktop.scenario("busy").switch(switch).through(&launcher));
        desktop.trigger(&format!("--pid {}", service.pid())).succeed();
        assert_eq!(end(service).captures().len(), 1);
    }
}

#[test]
fn triggers_at_once_each_get_their_own_capture() {
    let desktop = Desktop::new();
    let service = desktop.service("busy");
    // More than may wait at a time.
    let triggers: Vec<_> = (0..30).map(|_| desktop.trigger("").spawn()).collect();
    let paths: BTreeSet<_> = triggers.into_iter().map(|trigger| trigger.succeed().stdout).collect();
    assert_eq!((paths.len(), end(service).captures().len()), (30, 30));
}

#[test]
fn a_program_that_waits_before_it_signals_does_not_deadlock() {
    let desktop = Desktop::new();
    let service = desktop.start(desktop.scenario("busy waits").set("TOOLS", "renderdoc"));
    desktop.trigger("").succeed();
    assert_eq!(end(service).capture().rdc().dispatches, 1);
}

#[test]
fn a_hundred_captures_leave_no_threads_descriptors_or_memory_behind() {
    let desktop = Desktop::new();
    // With one arena, the heap's size does not depend on which threads happened to overlap.
    let mut service = desktop.start(desktop.scenario("busy").env("MALLOC_ARENA_MAX", "1"));
    let process = format!("/proc/{}", service.pid());
    let mut after = |captures| {
        (0..captures).for_each(|_| drop(desktop.trigger("").succeed()));
        let count = |folder| fs::read_dir(format!("{process}/{folder}")).unwrap().count();
        service.wait_until("the clients' threads end", |_| {
            let mut threads = fs::read_dir(format!("{process}/task")).unwrap().flatten();
            threads.all(|thread| {
                fs::read(thread.path().join("comm")).is_ok_and(|name| name != b"vkshutter-peer\n")
            })
        });
        let status = fs::read_to_string(format!("{process}/status")).unwrap();
        let kilobytes = status.split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap();
        (count("task"), count("fd"), kilobytes.parse::<u64>().unwrap())
    };
    let (early, late) = (after(20), after(80));
    println!("threads, descriptors and kB: {early:?}, then {late:?}");
    assert_eq!((late.0, late.1), (early.0, early.1));
    assert!(late.2 < early.2 + 1024);
    assert_eq!(end(service).captures().len(), 100);
}
