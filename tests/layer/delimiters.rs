//! What ends a frame: `DELIMITER` and `VK_EXT_frame_boundary`.

use vkshutter::model::{CpuKind, Frame, FrameDelimiter};

use crate::harness::{FrameExt, RIGS, Rig, Run};

#[test]
fn with_a_swapchain_presents_end_frames_unless_submissions_are_asked_to() {
    let whole = "submit 4 [before 1], submit 5 [middle 1], submit 6 [after 1], submit 7";
    let one = "submit 1 [middle 0]";
    for (delimiter, tree) in [("auto", whole), ("present", whole), (" Submit", one)] {
        let run = Run::scenario(Rig::Old, "rare-label window").set("DELIMITER", delimiter);
        assert_eq!(run.timings("1").validated().succeed().capture().frame(1).tree(), tree);
    }
}

#[test]
fn renderdoc_takes_one_submission_of_a_program_that_presents() {
    let run = Run::scenario(Rig::Old, "rare-label window").set("DELIMITER", "submit");
    assert_eq!(run.set("FRAME", "5").succeed().capture().rdc().labels, ["middle 1"]);
}

#[test]
fn without_a_swapchain_submissions_end_frames_unless_presents_are_asked_to() {
    let run = |delimiter| {
        let run = Run::scenario(Rig::Old, "rare-label frames=1").set("DELIMITER", delimiter);
        run.timings("0-").validated().succeed().capture().trees()
    };
    let each = ["submit 0 [before 0]", "submit 1 [middle 0]", "submit 2 [after 0]"];
    assert_eq!(run("auto"), each);
    assert_eq!(run("submit"), each);
    assert_eq!(run("present"), [each.join(", ")]);
}

const FRAME_2: &str = "submit 4 [first 2], submit 5 [last 2]";

#[test]
fn a_boundary_ends_a_frame_and_stays_valid() {
    for rig in RIGS {
        for scenario in ["boundaries", "boundaries submit2"] {
            let capture = Run::scenario(rig, scenario).timings("2").validated().succeed().capture();
            assert_eq!(capture.indices(), Vec::from_iter(2..=7));
            assert_eq!(capture.frame(2).tree(), FRAME_2);
        }
    }
}

#[test]
fn renderdoc_takes_the_frame_between_two_boundaries() {
    for (rig, scenario) in [(Rig::Old, "boundaries submit2"), (Rig::New, "boundaries")] {
        let outcome = Run::scenario(rig, scenario).set("FRAME", "2").succeed();
        let capture = outcome.capture();
        assert_eq!(capture.frame(2).tree(), FRAME_2);
        assert_eq!(capture.rdc().labels, ["first 2", "last 2"]);
    }
}

#[test]
fn a_label_runs_to_the_next_boundary() {
    let run = Run::scenario(Rig::Old, "boundaries").set("LABEL", "first 2").set("TOOLS", "none");
    assert_eq!(run.succeed().capture().trees(), [FRAME_2]);
}

#[test]
fn a_frame_with_a_boundary_and_a_present_counts_once() {
    for rig in RIGS {
        let run = Run::scenario(rig, "boundaries window").timings("3").validated();
        let tree = run.succeed().capture().frame(3).tree();
        assert_eq!(tree, "submit 8, submit 9 [first 3], submit 10 [last 3]");
    }
}

#[test]
fn boundaries_mean_nothing_where_submissions_are_frames() {
    let run = Run::scenario(Rig::Old, "boundaries").set("DELIMITER", "submit").timings("4");
    assert_eq!(run.validated().succeed().capture().frame(4).tree(), "submit 4 [first 2]");
}

const WAITS: &str =
    "fence,any-fence,status,no-timeout,semaphore,any-semaphore,counter,queue,device,thread";

fn inference(arguments: &str, delimiter: &str) -> Run {
    Run::scenario(Rig::Old, &format!("inference {arguments}")).set("DELIMITER", delimiter)
}

/// Returns the names of a frame's labels, but for the queue label.
pub fn steps(frame: &Frame) -> Vec<&str> {
    let labels =
        frame.samples.iter().filter(|sample| sample.kind == vkshutter::model::SampleKind::Label);
    labels.map(|label| &*label.name).filter(|&name| name != "Graph").collect()
}

#[test]
fn every_way_to_learn_that_all_work_is_done_ends_one_frame() {
    let run = Run::scenario(Rig::New, &format!("inference waits={WAITS}")).set("DELIMITER", "wait");
    let capture = run.timings("0-").succeed().capture();
    assert_eq!((capture.head.delimiter, capture.frames.len()), (Some(FrameDelimiter::Wait), 10));
    for (frame, how) in capture.frames.iter().zip(WAITS.split(',')) {
        assert_eq!(steps(frame), [&format!("Step {}", frame.index), "rest"], "{how}");
        // The wait that timed out is in the frame, and the call that follows the decisive one is not.
        let events = |name| Vec::from_iter(frame.cpu_events.iter().filter(|it| &*it.name == name));
        let last_submit_ns = events("vkQueueSubmit").last().unwrap().begin_ns;
        let later = |name| events(name).iter().filter(|it| it.begin_ns > last_submit_ns).count();
        assert!(later("vkWaitForFences") >= 2 && later("vkAllocateMemory") == 0, "{how}");
    }
}

#[test]
fn a_spin_is_one_wait_and_not_an_event_for_each_poll() {
    let run = Run::scenario(Rig::New, "inference frames=6 waits=status work=100").timings("0-");
    let capture = run.set("DELIMITER", "wait").succeed().capture();
    let events = capture.frames.iter().flat_map(|frame| &frame.cpu_events);
    let spins = Vec::from_iter(events.filter(|event| &*event.name == "vkGetFenceStatus"));
    // A busy machine can hide a spin, or split one.
    assert!((1..=30).contains(&spins.len()) && spins[0].kind == CpuKind::Wait, "{spins:?}");
}

#[test]
fn a_wait_ends_a_frame_only_once_every_queue_is_done() {
    let run =
        Run::scenario(Rig::Old, "queues frames=3").faulty().env("FAULTS_HARDWARE", "families");
    let capture = run.set("DELIMITER", "wait").timings("0-").succeed().capture();
    // Each round has the label three times on each of the four queues that have timestamps.
    let works = |frame: &Frame| frame.samples.iter().filter(|it| &*it.name == "work").count();
    let counts = Vec::from_iter(capture.frames.iter().map(works).filter(|&count| count > 0));
    assert_eq!(counts, [12; 3]);
}

#[test]
fn a_label_on_a_queue_or_in_a_buffer_starts_a_frame_even_far_from_a_capture() {
    for (delimiter, uploads) in [("label:Graph", 0), ("Label:Step *", 2)] {
        let run = inference(&format!("frames=40 uploads={uploads}"), delimiter).timings("30");
        let capture = run.succeed().capture();
        assert_eq!(capture.head.delimiter, Some(FrameDelimiter::Label));
        // Work before the first label is a frame of its own.
        assert_eq!(steps(capture.frame(30)), [&format!("Step {}", 30 - uploads / 2), "rest"]);
    }
}

#[test]
fn renderdoc_and_counters_take_a_frame_of_waits_or_labels() {
    for delimiter in ["wait", "label:Step *"] {
        let outcome = inference("frames=20 waits=status", delimiter).set("FRAME", "12").succeed();
        let capture = outcome.capture();
        assert_eq!((capture.indices(), capture.rdc().dispatches), ((12..20).collect(), 2));
        let rest = capture.frame(12).samples.iter().find(|sample| &*sample.name == "rest");
        assert!(!rest.unwrap().counters.is_empty(), "{delimiter}");
    }
}

#[test]
fn a_label_trigger_runs_to_the_end_of_a_frame_of_waits_or_labels() {
    for delimiter in ["wait", "label:Step *"] {
        let run = inference("", delimiter).set("LABEL", "Step 4").set("TOOLS", "none");
        assert_eq!(steps(run.succeed().capture().frame(4)), ["Step 4", "rest"]);
    }
}

#[test]
fn a_frame_that_never_ends_names_the_delimiter() {
    for (arguments, delimiter, cause) in
        [("window", "auto", "never presented"), ("", "label:step *", "no label matched \"step *\"")]
    {
        let outcome = inference(arguments, delimiter).timings("5").succeed();
        outcome.assert_complaint(&["frame 5 was never reached", cause, "--delimiter"]);
    }
}
