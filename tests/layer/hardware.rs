//! Queues, clocks and groups that lavapipe lacks, which `tests/faults` presents on top of it.

use vkshutter::model::{Sample, SampleKind};

use crate::harness::{Capture, RIGS, Rig, Run, assert_one_eight_one, usual_tree};

const ROUNDS: usize = 8;
const NO_TIMESTAMPS: &str = "a queue that has no timestamps";
/// Indices into the sidecar's queues. The one after the transfer queue has no timestamps.
const TRANSFER: u32 = 3;
/// On a discrete GPU the host resets and reads the queries of every queue.
const DEVICES: [(Rig, &str); 3] =
    [(Rig::Old, "families"), (Rig::New, "families"), (Rig::New, "families discrete")];

fn on(hardware: &str, rig: Rig, scenario: &str) -> Run {
    let run = Run::scenario(rig, scenario).faulty().env("FAULTS_HARDWARE", hardware);
    // On a busy machine, a barrier's wait for lavapipe's other threads would outweigh the work.
    run.env("LP_NUM_THREADS", "0").validated().timings("0-")
}

fn five_queues((rig, hardware): (Rig, &str), arguments: &str) -> Capture {
    let outcome = on(hardware, rig, &format!("queues frames={ROUNDS} {arguments}")).succeed();
    assert!(outcome.stdout.contains("5 queues copied correctly"));
    assert!(outcome.driver_calls("vkGetQueryPoolResults") >= ROUNDS, "the host reads a queue");
    let capture = outcome.capture();
    let queues = Vec::from_iter(capture.head.queues.iter().map(|q| (q.family, q.index, &*q.name)));
    let graphics = [(0, 0, "graphics"), (0, 1, "graphics")];
    assert_eq!(
        queues,
        [&graphics[..], &[(1, 0, "compute"), (2, 0, "transfer"), (3, 0, "transfer")]].concat()
    );
    capture.assert_warning(NO_TIMESTAMPS);
    assert!(capture.samples().all(|sample| sample.queue <= TRANSFER));
    capture
}

fn work_on(capture: &Capture, queue: u32) -> impl Iterator<Item = &Sample> {
    capture.named("work").filter(move |sample| sample.queue == queue)
}

fn every_queue_has_true_times(device: (Rig, &str), arguments: &str) -> Capture {
    let capture = five_queues(device, arguments);
    assert_eq!(capture.head.warnings.len(), 1, "{:?}", capture.head.warnings);
    (0..=TRANSFER).for_each(|queue| assert_one_eight_one(work_on(&capture, queue), ROUNDS));
    capture
}

#[test]
fn queues_that_wait_before_the_signal_are_timed_in_the_order_that_they_ran() {
    for device in DEVICES {
        let capture = every_queue_has_true_times(device, "form=vulkan12");
        for queue in 0..TRANSFER {
            for (earlier, later) in work_on(&capture, queue).zip(work_on(&capture, queue + 1)) {
                assert!(earlier.gpu_end_ns <= later.gpu_begin_ns, "{earlier:?} {later:?}");
            }
        }
    }
}

#[test]
fn reused_buffers_are_timed_on_every_queue() {
    for device in DEVICES {
        every_queue_has_true_times(device, "form=features2 reuse");
    }
}

#[test]
fn threads_that_submit_at_once_are_timed_on_a_device_with_no_features() {
    for device in DEVICES {
        every_queue_has_true_times(device, "form=none");
    }
}

#[test]
fn a_transfer_queue_is_timed_in_vulkan_1_1() {
    for device in DEVICES {
        every_queue_has_true_times(device, "form=none api=1.1");
    }
}

#[test]
fn a_simultaneous_use_buffer_on_a_transfer_queue_is_timed_as_a_whole() {
    for device in DEVICES {
        let capture = five_queues(device, "simultaneous");
        capture.assert_warning("simultaneous-use");
        (0..TRANSFER).for_each(|queue| assert_one_eight_one(work_on(&capture, queue), ROUNDS));
        let kinds =
            capture.samples().filter(|sample| sample.queue == TRANSFER).map(|sample| sample.kind);
        assert_eq!(Vec::from_iter(kinds), [SampleKind::Submit; ROUNDS]);
    }
}

/// The scenario waits for each frame's work, which therefore lies before the next frame's end.
fn assert_true_durations(capture: &Capture) {
    assert_one_eight_one(capture.named("work"), ROUNDS);
    for [frame, next] in capture.frames.array_windows() {
        assert!(
            frame.samples.iter().all(|sample| sample.gpu_end_ns <= next.cpu_end_ns),
            "{frame:?}"
        );
    }
}

#[test]
fn on_a_discrete_gpu_each_execution_has_its_own_true_time() {
    for how in ["in-one-batch", "pending-together", "one-secondary", "secondaries"] {
        let run = on("discrete", Rig::New, &format!("thrice how={how} frames={ROUNDS}"));
        let capture = run.succeed().capture();
        assert_eq!(capture.head.warnings, [""; 0]);
        assert_one_eight_one(capture.named("work"), ROUNDS);
    }
}

#[test]
fn timestamps_that_wrap_during_the_capture_give_true_times() {
    for (rig, hardware) in RIGS.into_iter().zip(["bits=36", "bits=36 discrete"]) {
        let outcome =
            on(hardware, rig, &format!("thrice how=secondaries frames={ROUNDS}")).succeed();
        assert!(
            outcome.driver_calls("before the wrap") > 0
                && outcome.driver_calls("after the wrap") > 0
        );
        let capture = outcome.capture();
        assert_eq!(capture.head.warnings, [""; 0]);
        assert_true_durations(&capture);
    }
}

#[test]
fn without_calibration_durations_are_true_and_a_warning_says_what_is_not() {
    for (rig, hardware) in RIGS.into_iter().zip(["uncalibrated", "uncalibrated bits=36"]) {
        let run = on(hardware, rig, &format!("thrice how=secondaries frames={ROUNDS}"));
        let capture = run.succeed().capture();
        capture.assert_warning("no calibrated timestamps");
        assert_true_durations(&capture);
    }
}

#[test]
fn timestamps_too_narrow_to_trust_give_no_samples() {
    for rig in RIGS {
        let capture = on("bits=12", rig, "frames frames=3").succeed().capture();
        capture.assert_warning("too few bits");
        assert_eq!((capture.frames.len(), capture.samples().count()), (3, 0));
    }
}

#[test]
fn a_group_of_one_is_timed_as_any_device_is() {
    for rig in RIGS {
        let outcome = Run::scenario(rig, "group frames=3").timings("0-").validated().succeed();
        outcome.capture().assert_usual_frames(0..3);
    }
}

#[test]
fn a_group_of_two_runs_on_with_no_samples() {
    for rig in RIGS {
        let outcome = on("twins", rig, "group frames=3").succeed();
        assert!(outcome.stdout.contains("a group of 2"));
        let capture = outcome.capture();
        capture.assert_warning("a group of several GPUs");
        assert_eq!((capture.frames.len(), capture.samples().count()), (3, 0));
    }
}

#[test]
fn protected_submissions_are_absent_and_the_rest_are_timed() {
    for rig in RIGS {
        let capture = on("protected", rig, "protected frames=4").succeed().capture();
        capture.assert_warning("protected submissions are absent");
        assert_eq!(capture.trees(), [&usual_tree(0, 0), "", &usual_tree(2, 2), ""]);
    }
}
