use std::ops::Range;

use serde_json::json;

use super::*;
use crate::analysis::Busy;
use crate::model::{CpuEvent, Frame, Sample};

const MS: u64 = 1_000_000;
const MAIN: u64 = 1;
const RECORDER: u64 = 2;
const BACKGROUND: u64 = 3;

/// Builds frames one after another. In each, the main thread works, then waits for the frame's GPU work, and presents.
#[derive(Default)]
struct Program {
    frames: Vec<Frame>,
}

/// An event's thread, kind, name, and milliseconds from the frame's begin.
type Planned<'a> = (u64, CpuKind, &'a str, Range<u64>);

impl Program {
    /// `gpu` is a list such as `a:1|b+c:2|d{|e:3|}`, whose numbers are milliseconds. `+` joins a group, braces are a label
    /// around others, `*` marks a stand-in, and work with no name has no sample.
    fn frame(&mut self, cpu_ms: u64, events: &[Planned], gpu: &str) {
        let (index, begin_ns) =
            self.frames.last().map_or((0, 0), |it| (it.index + 1, it.cpu_end_ns));
        let submit_ns = begin_ns + cpu_ms * MS;
        let (mut samples, mut open, mut now_ns) = (Vec::<Sample>::new(), Vec::new(), submit_ns);
        for part in format!("submit {index}{{|{gpu}|}}").split('|') {
            let (names, ms) = part.split_once(':').unwrap_or((part, "0"));
            let end_ns = now_ns + (ms.parse::<f64>().unwrap() * 1e6) as u64;
            if names == "}" {
                let label: &mut Sample = &mut samples[open.pop().unwrap()];
                label.gpu_end_ns = now_ns;
            }
            for name in names.split('+').filter(|name| !["", "}"].contains(name)) {
                let kind = if samples.is_empty() { "submit" } else { "label" };
                let fields = json!({
                    "id": samples.len(), "parent": open.last(), "kind": kind, "queue": 0,
                    "name": name.trim_matches(['*', '{']), "gpu_begin_ns": now_ns, "gpu_end_ns": end_ns,
                    "overlapped": names.contains('+'), "stands_for": name.starts_with('*').then_some(9),
                });
                open.extend(name.ends_with('{').then_some(samples.len()));
                samples.push(serde_json::from_value(fields).unwrap());
            }
            now_ns = end_ns;
        }
        let planned = events.iter().map(|(thread, kind, name, ms)| {
            CpuEvent::new(
                *thread,
                *kind,
                (*name).into(),
                begin_ns + ms.start * MS..begin_ns + ms.end * MS,
            )
        });
        let usual = [
            CpuEvent::new(
                RECORDER,
                CpuKind::Recording,
                "command buffer".into(),
                begin_ns..submit_ns,
            ),
            CpuEvent::new(MAIN, CpuKind::Wait, "vkWaitForFences".into(), submit_ns..now_ns),
            CpuEvent::new(MAIN, CpuKind::Present, "vkQueuePresentKHR".into(), now_ns..now_ns),
        ];
        let cpu_events = planned.chain(usual).collect();
        let (cpu_begin_ns, cpu_end_ns) = (begin_ns, now_ns);
        self.frames.push(Frame {
            index,
            cpu_begin_ns,
            cpu_end_ns,
            cpu_events,
            samples,
            ..Frame::default()
        });
    }

    fn explain(&self, place: usize, usual_ns: u64) -> Hitch {
        let outlines = Vec::from_iter(self.frames.iter().map(Outline::of));
        let excess_ns = self.frames[place].cpu_ns().saturating_sub(usual_ns);
        explain(&Vec::from_iter(&outlines), place, excess_ns, None)
    }

    /// Describes the last frame's cause, taking the first frame as usual.
    fn verdict(&self) -> String {
        let hitch = self.explain(self.frames.len() - 1, self.frames[0].cpu_ns());
        let line = hitch.describe(0, 0, hitch.thread.map(|id| id.to_string()).as_deref());
        line.split_once("; ").unwrap().1.replace(" of it", "").replace(" on the GPU", "")
    }
}

/// `#` in a name is the frame's number.
fn gpu_verdict(usual: &str, slow: &str) -> String {
    let mut program = Program::default();
    for (index, gpu) in [usual; 8].into_iter().chain([slow]).enumerate() {
        program.frame(1, &[], &gpu.replace('#', &index.to_string()));
    }
    program.verdict()
}

/// The main thread usually works for 4 ms, and then once for 104.
fn cpu_verdict(usual: &[Planned], slow: &[Planned]) -> String {
    let mut program = Program::default();
    (0..8).for_each(|_| program.frame(4, usual, "a:1"));
    program.frame(104, slow, "a:1");
    program.verdict()
}

#[test]
fn a_pass_is_given_only_its_own_growth() {
    assert_eq!(gpu_verdict("a:5|b:5|c:20", "a:75|b:35|c:20"), "70 ms in a");
}

#[test]
fn when_all_grew_alike_none_is_named() {
    for (usual, slow) in [
        ("a:5|b:5|c:10", "a:15|b:15|c:30"),
        ("a:2|b:16|c:2", "a:6|b:48|c:6"),
        ("frame #{|a:7|b:7|c:6|}", "frame #{|a:19|b:24|c:17|}"),
        ("a+b:14|c:6", "a+b:42|c:18"),
    ] {
        assert_eq!(gpu_verdict(usual, slow), "40 ms because all the GPU work was slower", "{slow}");
    }
}

#[test]
fn a_pass_that_is_most_of_the_frame_is_named_if_the_rest_did_not_grow() {
    assert_eq!(gpu_verdict("a:1|b:17|c:2", "a:1|b:57|c:2"), "40 ms in b");
    assert_eq!(gpu_verdict("frame{|only:20|}", "frame{|only:60|}"), "40 ms in only");
    assert_eq!(
        gpu_verdict("shadow{|a:6|b:6|c:6|}|d:2", "shadow{|a:16|b:16|c:16|}|d:2"),
        "30 ms in shadow"
    );
}

#[test]
fn a_submission_is_never_named() {
    assert_eq!(gpu_verdict(":5", ":45"), "40 ms in unnamed work");
    assert_eq!(gpu_verdict("a:5|:1", "a:6|:41"), "40 ms in unnamed work");
}

#[test]
fn passes_that_grew_together_are_named_together() {
    let verdict = gpu_verdict("mip 0+mip 1+mip 2:3|shade:9", "mip 0:11|mip 1:11|mip 2:11|shade:9");
    assert_eq!(verdict, "30 ms in mip 0 + mip 1 + mip 2");
    assert_eq!(
        gpu_verdict("all{|a:1|b:1|c:1|d:9|}", "all{|a:11|b:11|c:11|d:9|}"),
        "30 ms in a + b + c"
    );
}

#[test]
fn names_are_folded_as_a_report_folds_them() {
    assert_eq!(
        gpu_verdict("cascade 0:30|cascade 1:1", "cascade 0:30|cascade 1:21"),
        "20 ms in cascade 1"
    );
    assert_eq!(gpu_verdict("step #:30|b:1", "step #:30|b:21"), "20 ms in b");
    let godot = |levels: [u8; 2], ms| {
        levels.map(|level| format!("Glow (L{level}) (Compute):{ms}|")).concat()
            + "Tonemap (L11) (Draw):9"
    };
    assert_eq!(gpu_verdict(&godot([7, 8], 5), &godot([9, 10], 25)), "40 ms in Glow");
}

#[test]
fn a_group_is_named_unless_its_members_were_timed_apart() {
    let usual = "cull 1+skin 2:2|shade:9";
    assert_eq!(gpu_verdict(usual, "cull 1+skin 2:42|shade:9"), "40 ms in cull 1 + skin 2");
    assert_eq!(gpu_verdict(usual, "cull 1:1|skin 2:41|shade:9"), "40 ms in skin 2");
}

#[test]
fn work_that_is_only_grouped_differently_is_not_blamed() {
    let usual = "a+b:9|c:1|*p … t (9 in all):10|shade:9";
    assert_eq!(gpu_verdict(usual, "a+b+c:10|*q … u (8 in all):10|shade:25"), "16 ms in shade");
}

#[test]
fn the_stand_in_that_grew_is_named_with_its_numbers() {
    let usual = "*k1 … k9 (9 in all):30|*k10 … k20 (11 in all):3";
    let slow = "*k1 … k7 (7 in all):29|*k8 … k20 (13 in all):44";
    assert_eq!(gpu_verdict(usual, slow), "40 ms in k8 … k20 (13 in all)");
}

#[test]
fn a_scope_is_given_only_its_own_growth_and_counts_once_inside_itself() {
    let scope = |name, ms| (MAIN, CpuKind::Scope, name, ms);
    assert_eq!(cpu_verdict(&[scope("ai", 0..2)], &[scope("ai", 0..62)]), "60 ms in ai on thread 1");
    let nested = [scope("walk", 0..40), scope("walk", 0..39), scope("walk", 1..38)];
    assert_eq!(cpu_verdict(&[], &nested), "100 ms in the program's own code");
}

#[test]
fn another_threads_scope_is_blamed_only_if_the_frame_waited_for_it() {
    let on = |thread, ms| (thread, CpuKind::Scope, "decode", ms);
    let own_code = "100 ms in the program's own code";
    assert_eq!(cpu_verdict(&[], &[on(RECORDER, 0..98)]), "98 ms in decode on thread 2");
    assert_eq!(cpu_verdict(&[], &[on(BACKGROUND, 0..98)]), own_code);
    assert_eq!(cpu_verdict(&[], &[on(RECORDER, 0..60)]), own_code);
    assert_eq!(cpu_verdict(&[], &[on(RECORDER, 0..300)]), own_code);
    let repeated = Vec::from_iter((0..26).map(|nth| on(RECORDER, 4 * nth..4 * nth + 4)));
    assert_eq!(cpu_verdict(&repeated[..1], &repeated), own_code);
    let both = [(MAIN, CpuKind::Scope, "update", 0..100), on(RECORDER, 0..90)];
    assert_eq!(cpu_verdict(&[], &both), "100 ms in update on thread 1");
}

#[test]
fn compilation_that_the_frame_did_not_wait_for_is_not_blamed() {
    let compile = |thread, ms| (thread, CpuKind::Compile, "vkCreateComputePipelines", ms);
    let own_code = "100 ms in the program's own code";
    assert_eq!(cpu_verdict(&[], &[compile(RECORDER, 0..300)]), own_code);

    let mut program = Program::default();
    program.frame(4, &[(BACKGROUND, CpuKind::Submit, "vkQueueSubmit", 0..1)], "a:1");
    (0..8).for_each(|_| program.frame(4, &[], "a:1"));
    program.frame(104, &[compile(BACKGROUND, 0..90)], "a:1");
    assert_eq!(program.verdict(), own_code);
}

#[test]
fn with_no_frame_before_it_a_sleep_is_not_blamed_on_a_busy_gpu() {
    let mut program = Program::default();
    for cpu_ms in [76, 1, 1] {
        program.frame(cpu_ms, &[], "a:50|b:50");
        let hitch = program.explain(0, 101 * MS);
        assert_eq!((hitch.cause, hitch.cause_ns), (Cause::Cpu, Some(75 * MS)));
    }
}

fn random_program(random: &mut fastrand::Rng) -> Program {
    const KINDS: [(CpuKind, &str); 7] = [
        (CpuKind::Scope, "update"),
        (CpuKind::Scope, "job"),
        (CpuKind::Label, "shadows"),
        (CpuKind::Compile, "vkCreateShaderModule"),
        (CpuKind::Compile, "vkCreateComputePipelines"),
        (CpuKind::Allocation, "vkAllocateMemory"),
        (CpuKind::Acquire, "vkAcquireNextImageKHR"),
    ];
    let mut program = Program::default();
    for _ in 0..random.usize(1..8) {
        let [cpu_ms, longest_ms] = [(); 2].map(|()| if random.u8(..3) == 0 { 90 } else { 5 });
        let events = Vec::from_iter((0..random.u8(..5)).map(|_| {
            let ((kind, name), begin) = (KINDS[random.usize(..KINDS.len())], random.u64(..cpu_ms));
            (random.u64(MAIN..=BACKGROUND), kind, name, begin..begin + random.u64(..cpu_ms))
        }));
        let parts = Vec::from_iter((0..random.u8(1..6)).map(|_| {
            let name = ["a", "b", "c", "a+b", "*d", "*e", ""][random.usize(..7)];
            let part = format!("{name}:{}", random.u64(..longest_ms));
            if random.u8(..4) == 0 {
                format!("{}{{|{part}|}}", ["a", "f"][random.usize(..2)])
            } else {
                part
            }
        }));
        program.frame(cpu_ms, &events, &parts.join("|"));
    }
    // The GPU runs behind, and frames' work overlaps as it does on several queues.
    for frame in &mut program.frames {
        let lag_ns = if random.bool() { random.u64(..40 * MS) } else { 0 };
        for sample in &mut frame.samples {
            (sample.gpu_begin_ns, sample.gpu_end_ns) =
                (sample.gpu_begin_ns + lag_ns, sample.gpu_end_ns + lag_ns);
        }
    }
    program
}

#[test]
fn no_cause_is_given_more_time_than_it_took() {
    let mut causes = std::collections::HashSet::new();
    for seed in 0..1000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let program = random_program(&mut random);
        let place = random.usize(..program.frames.len());
        let (frames, hitch) =
            (program.frames.iter(), program.explain(place, random.u64(..60 * MS)));
        let window = program.frames[place].cpu_begin_ns..program.frames[place].cpu_end_ns;

        let words = Vec::from_iter(hitch.name.split(' '));
        let names_no_pass =
            hitch.all_slower || words == ["unnamed", "work"] || words.contains(&"…");
        let samples = frames.clone().flat_map(|frame| &frame.samples);
        let passes = samples.filter(|sample| names_no_pass || words.contains(&&*sample.name));
        let events = frames.flat_map(|frame| &frame.cpu_events);
        let events = events.filter(|it| Some(it.thread) == hitch.thread && *it.name == hitch.name);
        let named: Busy = match (hitch.cause, hitch.thread) {
            (Cause::Gpu, _) => {
                passes.map(|sample| sample.gpu_begin_ns..sample.gpu_end_ns).collect()
            }
            (Cause::Cpu, None) => [window.clone()].into_iter().collect(),
            _ => events.map(|event| event.begin_ns..event.end_ns).collect(),
        };
        assert!(hitch.cause_ns.unwrap() <= named.within(&window), "seed {seed}: {hitch:?}");
        assert!(
            hitch.thread != Some(BACKGROUND) && !hitch.name.contains("submit"),
            "seed {seed}: {hitch:?}"
        );
        assert!(
            hitch.concurrent.iter().all(|it| it.duration_ns <= window.end - window.start),
            "seed {seed}"
        );
        causes.insert(hitch.cause);
    }
    assert_eq!(causes.len(), 6, "every cause is tried");
}
