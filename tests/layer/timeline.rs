//! CPU events, and each frame's GPU figures.

use vkshutter::model::{CpuEvent, CpuKind, Frame};

use crate::harness::{FrameExt, RIGS, Rig, Run};

fn events(frame: &Frame, kind: CpuKind) -> Vec<&CpuEvent> {
    frame.cpu_events.iter().filter(|event| event.kind == kind).collect()
}

#[test]
fn a_frame_has_its_calls_and_recordings_in_order_on_a_named_thread() {
    for rig in RIGS {
        let outcome = Run::scenario(rig, "frames window").timings("2").succeed();
        let capture = outcome.capture();
        let threads =
            Vec::from_iter(capture.head.threads.iter().map(|thread| (thread.id, &*thread.name)));
        assert_eq!(threads, [(outcome.pid.into(), "scenario")]);
        for frame in &capture.frames {
            let labels = events(frame, CpuKind::Label);
            assert!(labels.iter().map(|label| &*label.name).eq([
                &format!("frame {}", frame.index),
                "cull",
                "shade"
            ]));
            let [acquire, submit, present] = [CpuKind::Acquire, CpuKind::Submit, CpuKind::Present]
                .map(|kind| events(frame, kind)[0]);
            let recording = events(frame, CpuKind::Recording)[0];
            let times = [
                frame.cpu_begin_ns,
                recording.begin_ns,
                labels[0].begin_ns,
                labels[0].end_ns,
                recording.end_ns,
            ]
            .into_iter()
            .chain(
                [acquire, submit, present]
                    .into_iter()
                    .flat_map(|call| [call.begin_ns, call.end_ns]),
            )
            .chain([frame.cpu_end_ns]);
            assert!(times.is_sorted(), "{:#?}", frame.cpu_events);
            assert!(submit.recordings.contains(&recording.recordings[0]));
            assert_eq!(
                (&*submit.name, submit.submission),
                ("vkQueueSubmit", frame.samples[0].submission)
            );
            assert!(frame.sample("cull").cpu_ns.unwrap().abs_diff(labels[1].duration_ns()) <= 2);
        }
    }
}

#[test]
fn a_buffer_that_is_resubmitted_was_recorded_once() {
    let capture = Run::scenario(Rig::Old, "frames reuse submit2").timings("0").succeed().capture();
    let recordings = capture.frames.iter().map(|frame| events(frame, CpuKind::Recording).len());
    assert!(recordings.eq([1, 0, 0, 0, 0, 0]));
    let names = Vec::from_iter(capture.frame(1).cpu_events.iter().map(|event| &*event.name));
    assert_eq!(names, ["vkQueueWaitIdle", "vkQueueSubmit2"]);
}

#[test]
fn busy_and_idle_time_tile_the_gpus_timeline_and_latency_counts_from_the_call() {
    let capture = Run::scenario(Rig::New, "frames").timings("1").succeed().capture();
    let mut gpu_end_ns = 0;
    for frame in &capture.frames {
        let (work, call) = (&frame.samples[0], events(frame, CpuKind::Submit)[0]);
        assert_eq!(frame.gpu_busy_ns, Some(work.gpu_ns()));
        assert_eq!(frame.gpu_idle_ns, Some(work.gpu_begin_ns - gpu_end_ns));
        assert_eq!(frame.submit_latency_ns, Some(work.gpu_begin_ns - call.begin_ns));
        gpu_end_ns = work.gpu_end_ns;
    }
}
