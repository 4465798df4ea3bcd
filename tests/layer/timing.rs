//! The samples are those of the program's work, and their times are true.

use crate::harness::{Capture, FrameExt, RIGS, Rig, Run, Switch, usual_tree};

/// A busy machine only ever adds time, so the quickest run is the truest.
fn quickest(capture: &Capture, name: &str) -> u64 {
    capture.frames.iter().map(|frame| frame.sample(name).gpu_ns()).min().unwrap()
}

fn eight_times_the_work_takes_several_times_as_long(rig: Rig) {
    let outcome =
        Run::scenario(rig, "uneven-work frames=13").timings("1-12").set("ISOLATE", "1").succeed();
    let capture = outcome.capture();
    for kind in ["pass", "dispatch", "draw"] {
        let [before, heavy, after] =
            ["before", "heavy", "after"].map(|name| quickest(&capture, &format!("{kind} {name}")));
        for light in [before, after] {
            assert!(
                (3 * light..40 * light).contains(&heavy),
                "{kind}: {before} {heavy} {after} ns"
            );
        }
    }
}

#[test]
fn eight_times_the_work_takes_several_times_as_long_on_old_lavapipe() {
    eight_times_the_work_takes_several_times_as_long(Rig::Old);
}

#[test]
fn eight_times_the_work_takes_several_times_as_long_on_new_lavapipe() {
    eight_times_the_work_takes_several_times_as_long(Rig::New);
}

#[test]
fn work_that_the_program_waits_for_lies_inside_its_frame_on_the_cpu_clock() {
    for rig in RIGS {
        let outcome = Run::scenario(rig, "frames window").timings("2").succeed();
        for frame in &outcome.capture().frames {
            let (cull, shade) = (frame.sample("cull"), frame.sample("shade"));
            assert!(cull.gpu_ns() > 0 && cull.gpu_end_ns <= shade.gpu_begin_ns, "{frame:?}");
            assert!(shade.gpu_ns() > 0 && shade.gpu_end_ns <= frame.cpu_end_ns, "{frame:?}");
        }
    }
}

#[test]
fn a_buffer_recorded_once_is_timed_each_time_it_runs() {
    for rig in RIGS {
        let run = Run::scenario(rig, "frames window reuse frames=30").timings("20");
        let outcome = run.validated().succeed();
        let capture = outcome.capture();
        assert_eq!(capture.indices(), Vec::from_iter(20..=25));
        for frame in &capture.frames {
            assert_eq!(frame.tree(), usual_tree(frame.index, 0));
        }
    }
}

#[test]
fn the_second_kind_of_submission_is_timed() {
    for rig in RIGS {
        let outcome = Run::scenario(rig, "frames submit2").timings("2").validated().succeed();
        outcome.capture().assert_usual_frames(2..=7);
    }
}

#[test]
fn secondary_buffers_run_unharmed() {
    for rig in RIGS {
        let run = || Run::scenario(rig, "secondaries").timings("2").validated();
        let outcome = run().succeed();
        assert_eq!(outcome.stdout, run().switch(Switch::Off).succeed().stdout);
        assert!(outcome.capture().frame(2).sample("scene").gpu_ns() > 0);
    }
}

#[test]
fn the_results_are_the_same_and_validation_has_nothing_to_say() {
    for rig in RIGS {
        for scenario in ["frames", "frames window"] {
            let run = || Run::scenario(rig, scenario).validated();
            let bare = run().switch(Switch::Off).succeed().stdout;
            let lines: std::collections::BTreeSet<_> = bare.lines().collect();
            assert_eq!(lines.len(), 11, "each frame has results of its own");
            let outcome = run().timings("0-").succeed();
            assert_eq!(outcome.stdout, bare);
            outcome.capture().assert_usual_frames(0..10);
        }
    }
}

#[test]
fn with_renderdoc_the_results_are_the_same_and_validation_has_nothing_to_say() {
    for rig in RIGS {
        let run = || Run::scenario(rig, "frames window").set("FRAME", "2");
        let outcome = run().succeed();
        assert_eq!(outcome.stdout, run().switch(Switch::Off).succeed().stdout);
        let outcome = run().validated().succeed();
        outcome.capture().assert_usual_frames(2..10);
    }
}
