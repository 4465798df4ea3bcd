use serde_json::json;

use super::*;
use crate::analysis::{Outline, explain};
use crate::model::{Cause, Concurrent, CpuEvent, CpuKind, Hitch, Sample};

const MS: u64 = 1_000_000;
const MAIN: u64 = 1;
const RECORDER: u64 = 2;
const BACKGROUND: u64 = 3;

/// The milliseconds that each part of a frame takes. The main thread works, allocates, submits, waits and presents
/// in turn.
#[derive(Clone, Copy)]
struct Plan {
    physics: u64,
    allocate: u64,
    wait: u64,
    present: u64,
    /// This thread compiles for this long, from the frame's begin.
    compile: (u64, u64),
    shadows: u64,
    lighting: u64,
}

const USUAL: Plan = Plan {
    physics: 4,
    allocate: 0,
    wait: 10,
    present: 2,
    compile: (MAIN, 0),
    shadows: 5,
    lighting: 9,
};

/// The GPU begins a frame when the CPU has ended it, or as soon after as it is free.
fn frames(plans: impl Iterator<Item = Plan>) -> Vec<Frame> {
    let (mut cpu_ns, mut gpu_ns) = (0, 0);
    let frame = |(index, plan): (u64, Plan)| {
        let cpu_begin_ns = cpu_ns;
        let event = |thread, kind, name: &str, begin_ns, ms| {
            CpuEvent::new(thread, kind, name.into(), begin_ns..begin_ns + ms * MS)
        };
        let mut cpu_events = vec![
            event(RECORDER, CpuKind::Recording, "recording", cpu_ns, 1),
            event(
                plan.compile.0,
                CpuKind::Compile,
                "vkCreateGraphicsPipelines",
                cpu_ns,
                plan.compile.1,
            ),
            event(MAIN, CpuKind::Scope, "update", cpu_ns, plan.physics + 1),
        ];
        for (kind, name, ms) in [
            (CpuKind::Scope, "physics", plan.physics),
            (CpuKind::Allocation, "vkAllocateMemory", plan.allocate),
            (CpuKind::Submit, "vkQueueSubmit", 0),
            (CpuKind::Wait, "vkWaitForFences", plan.wait),
            (CpuKind::Present, "vkQueuePresentKHR", plan.present),
        ] {
            cpu_events.push(event(MAIN, kind, name, cpu_ns, ms));
            cpu_ns += ms * MS;
        }
        let begin = cpu_ns.max(gpu_ns);
        let middle = begin + plan.shadows * MS;
        gpu_ns = middle + plan.lighting * MS;
        let samples = [
            (None, "submit", format!("submit {index}"), begin, gpu_ns),
            (Some(0), "label", format!("frame {index}"), begin, gpu_ns),
            (Some(1), "label", "shadows".into(), begin, middle),
            (Some(2), "pass", "2048x2048 D32".into(), begin + 1, middle),
            (Some(1), "pass", "lighting".into(), middle, gpu_ns),
        ];
        let sample = |((parent, kind, name, begin, end), id)| -> Sample {
            let fields = json!({
                "id": id, "parent": parent, "kind": kind, "name": name, "queue": 0,
                "gpu_begin_ns": begin, "gpu_end_ns": end
            });
            serde_json::from_value(fields).unwrap()
        };
        let samples = samples.into_iter().zip(0..).map(sample).collect();
        Frame { index, cpu_begin_ns, cpu_end_ns: cpu_ns, cpu_events, samples, ..Frame::default() }
    };
    (0..).zip(plans).map(frame).collect()
}

/// Returns the hitches among 45 frames, in which `odd` replaces the usual frames from frame 40 on.
fn hitches(threshold: Threshold, usual: Plan, odd: &[Plan]) -> Vec<(u64, Hitch)> {
    let frames =
        frames((0..45usize).map(|index| {
            index.checked_sub(40).and_then(|at| odd.get(at)).copied().unwrap_or(usual)
        }));
    let outlines = Vec::from_iter(frames.iter().map(Outline::of));
    let (all, mut detector) = (Vec::from_iter(&outlines), Detector::new(threshold));
    let judge = |frame: &Frame| {
        Some((frame.index, explain(&all, frame.index as usize, detector.check_frame(frame)?, None)))
    };
    frames.iter().filter_map(judge).collect()
}

/// Returns the only hitch's frame, cause and name, and the cause's milliseconds.
#[track_caller]
fn verdict(odd: &[Plan]) -> (u64, Cause, String, u64) {
    let [(index, hitch)] = hitches(Threshold::TimesMedian(2.5), USUAL, odd).try_into().unwrap();
    (index, hitch.cause, hitch.name, hitch.cause_ns.unwrap() / MS)
}

#[test]
fn each_kind_of_call_is_named_with_what_it_grew_by() {
    for (plan, cause, name) in [
        (Plan { allocate: 50, ..USUAL }, Cause::Allocation, "vkAllocateMemory"),
        (Plan { wait: 60, ..USUAL }, Cause::Wait, "vkWaitForFences"),
        (Plan { present: 52, ..USUAL }, Cause::Present, "vkQueuePresentKHR"),
        (
            Plan { physics: 54, compile: (MAIN, 50), ..USUAL },
            Cause::PipelineCompile,
            "vkCreateGraphicsPipelines",
        ),
    ] {
        assert_eq!(verdict(&[plan]), (40, cause, name.into(), 50));
    }
}

#[test]
fn the_programs_own_time_is_named_after_the_innermost_scope_that_grew() {
    assert_eq!(verdict(&[Plan { physics: 54, ..USUAL }]), (40, Cause::Cpu, "physics".into(), 50));
}

#[test]
fn a_wait_for_a_slow_gpu_is_the_fault_of_the_earlier_frames_pass() {
    let (waits, presents) = (Plan { wait: 58, ..USUAL }, Plan { present: 50, ..USUAL });
    assert_eq!(
        verdict(&[Plan { shadows: 55, ..USUAL }, waits]),
        (41, Cause::Gpu, "shadows".into(), 50)
    );
    assert_eq!(
        verdict(&[Plan { lighting: 59, ..USUAL }, presents]),
        (41, Cause::Gpu, "lighting".into(), 50)
    );
}

#[test]
fn heavy_gpu_work_that_comes_after_the_long_frame_did_not_cause_it() {
    assert_eq!(verdict(&[Plan { physics: 44, shadows: 90, ..USUAL }]).1, Cause::Cpu);
}

#[test]
fn compilation_is_the_cause_on_a_recording_thread_and_only_concurrent_on_another() {
    let waits = Plan { wait: 60, ..USUAL };
    let judged = |thread| {
        hitches(Threshold::Time { ns: 33 * MS }, USUAL, &[Plan { compile: (thread, 48), ..waits }])
            .remove(0)
            .1
    };
    let (recorder, background) = (judged(RECORDER), judged(BACKGROUND));
    assert_eq!(
        (recorder.cause, recorder.thread, recorder.concurrent),
        (Cause::PipelineCompile, Some(RECORDER), vec![])
    );
    let concurrent = Concurrent {
        thread: BACKGROUND,
        name: "vkCreateGraphicsPipelines".into(),
        duration_ns: 48 * MS,
    };
    assert_eq!(
        (background.cause, background.excess_ns, background.concurrent),
        (Cause::Wait, 50 * MS, vec![concurrent])
    );
}

#[test]
fn a_steady_run_and_a_fast_menu_have_no_hitch() {
    let menu = Plan { physics: 1, wait: 0, present: 0, shadows: 0, lighting: 1, ..USUAL };
    let count = |usual, odd| hitches(Threshold::TimesMedian(2.5), usual, &[odd]).len();
    assert_eq!(
        [
            count(USUAL, USUAL),
            count(menu, Plan { physics: 8, ..menu }),
            count(menu, Plan { physics: 9, ..menu })
        ],
        [0, 0, 1]
    );
}

#[test]
fn where_every_frame_is_too_long_the_first_30_pass_and_the_rest_name_what_takes_the_time() {
    let all = hitches(Threshold::Time { ns: 10 * MS }, USUAL, &[]);
    assert!(all.iter().map(|hitch| hitch.0).eq(30..45));
    assert_eq!((all[0].1.cause, &*all[0].1.name), (Cause::Gpu, "lighting"));
}

#[test]
fn a_frame_that_a_tool_stalled_is_no_hitch() {
    let frame = Frame {
        index: 99,
        cpu_end_ns: 500 * MS,
        disturbed_by: vec!["renderdoc".into()],
        ..Frame::default()
    };
    assert_eq!(Detector::new(Threshold::Time { ns: MS }).check_frame(&frame), None);
}
