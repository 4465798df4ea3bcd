//! Scopes, from C++ and Rust.

use std::path::PathBuf;
use std::sync::LazyLock;

use vkshutter::model::{Cause, CpuEvent, CpuKind, Frame};

use crate::api::{CPP, link};
use crate::harness::{FrameExt, Rig, Run, Switch};
use crate::perfetto::{FLOWS, query};

static EXAMPLE: LazyLock<PathBuf> =
    LazyLock::new(|| link(CPP, "scopes", &["examples/scopes/main.cpp"]));

#[track_caller]
fn scope<'a>(frame: &'a Frame, name: &str) -> &'a CpuEvent {
    let found = frame
        .cpu_events
        .iter()
        .find(|event| event.kind == CpuKind::Scope && event.name.starts_with(name));
    found.unwrap_or_else(|| panic!("no {name} in {:#?}", frame.cpu_events))
}

#[test]
fn a_group_links_a_call_to_another_threads_work_and_its_gpu_label() {
    for run in [Run::program(Rig::Old, &*EXAMPLE, ""), Run::scenario(Rig::New, "scoped")] {
        let capture = run.timings("2").validated().succeed().capture();
        let events = || capture.frames.iter().flat_map(|frame| &frame.cpu_events);
        for frame in &capture.frames[..5] {
            let group = Some(frame.index + 1);
            let named = |name: &str| {
                events().find(|event| &*event.name == name && event.group == group).unwrap()
            };
            let (call, recording) = (named("ClearBuffer"), named("Clear"));
            assert_eq!((call.colour, recording.colour), (Some(0x3399ff), Some(0xff8000)));
            assert!(call.thread != recording.thread && call.begin_ns < recording.begin_ns);
            assert_eq!(frame.sample("Clear").group, group);
        }
        assert!(capture.named("ungrouped").all(|label| label.group.is_none()));
    }
}

#[test]
fn perfetto_draws_a_groups_arrows() {
    let outcome = Run::program(Rig::Old, &*EXAMPLE, "").timings("2").succeed();
    let [flows] = query(&outcome.capture(), [FLOWS]);
    for arrow in ["cpu.scope ClearBuffer > cpu.scope Clear", "cpu.scope Clear > gpu.label Clear"] {
        assert!(flows.iter().filter(|flow| *flow == arrow).count() >= 5, "{flows:#?}");
    }
}

#[test]
fn a_hitch_in_the_programs_own_code_is_named_after_its_scope() {
    let run = Run::scenario(Rig::Old, "scoped frames=32 stall=30").set("HITCH", "150ms");
    let capture = run.succeed().capture();
    let (frame, hitch) = (capture.frame(30), capture.frame(30).hitch.as_ref().unwrap());
    assert_eq!((hitch.cause, &*hitch.name), (Cause::Cpu, "physics"));
    assert!((400_000_000..frame.cpu_ns()).contains(&scope(frame, "physics").duration_ns()));
    assert_eq!(*scope(frame, "é").name, "é".repeat(120), "a long name is cut");
}

#[test]
fn without_the_layer_scopes_do_nothing() {
    for run in [Run::program(Rig::Old, &*EXAMPLE, ""), Run::scenario(Rig::Old, "scoped")] {
        assert_eq!(run.switch(Switch::Off).validated().succeed().log(), [""; 0]);
    }
}

#[test]
fn two_macros_send_every_scope_to_another_tool_and_the_labels_stay() {
    let program = link(
        CPP,
        "redirected",
        &["-include", "tests/programs/c/to_stdout.h", "examples/scopes/main.cpp"],
    );
    let outcome = Run::program(Rig::Old, program, "").timings("2").succeed();
    assert!(
        outcome.stdout.contains("begin Clear ff8000 3\n")
            && outcome.stdout.matches("end ").count() == 30
    );
    let capture = outcome.capture();
    assert_eq!(capture.frame(2).tree(), "submit 2 [Clear]");
    assert!(capture.frame(2).cpu_events.iter().all(|event| event.kind != CpuKind::Scope));
}
