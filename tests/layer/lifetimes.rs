//! Instances, devices, pools and swapchains that come and go.

use crate::harness::{FrameExt, Outcome, RIGS, Rig, Run, Running, Switch};

#[test]
fn a_probe_costs_no_thread_no_file_and_no_trigger() {
    for rig in RIGS {
        let after_probes = |way| -> Running {
            let mut running = Run::scenario(rig, "probes").switch(way).timings("0").spawn();
            running.wait_for_pause();
            running
        };
        let bare = after_probes(Switch::Off);
        let mut running = after_probes(Switch::Explicit);
        assert!(running.has_loaded("libvkshutter"), "it outlives the last instance");
        running
            .wait_until("the probe's threads end", |run| run.thread_count() <= bare.thread_count());
        assert!(running.sidecars().is_empty());
        running.resume();
        let outcome = running.succeed();
        outcome.capture().assert_usual_frames(0..=5);
        assert_eq!(outcome.complaints(), [""; 0]);
    }
}

#[test]
fn renderdoc_captures_frame_0_of_the_device_that_follows_the_probes() {
    for rig in RIGS {
        let mut running = Run::scenario(rig, "probes").set("FRAME", "0").spawn();
        running.resume();
        let outcome = running.succeed();
        assert_eq!(outcome.capture().rdc().labels, ["frame 0", "cull", "shade"]);
        assert_eq!(outcome.complaints(), [""; 0]);
    }
}

/// Checks that each device has a capture that starts at frame 2, with its own work alone.
fn assert_one_capture_each(outcome: &Outcome, devices: usize) {
    let mut trees: Vec<_> =
        outcome.captures().iter().map(|capture| capture.frames[0].tree()).collect();
    trees.sort();
    let expected = (0..devices).map(|device| format!("submit 2 [device {device} frame 2]"));
    assert_eq!(trees, Vec::from_iter(expected));
}

#[test]
fn each_device_counts_its_own_frames_together_or_in_turn() {
    for rig in RIGS {
        for how in ["", "together", "one-instance", "one-instance together"] {
            let run = Run::scenario(rig, &format!("devices count=3 {how}"));
            assert_one_capture_each(&run.timings("2").validated().succeed(), 3);
        }
    }
}

#[test]
fn renderdoc_captures_each_device_in_turn_and_each_instance_together() {
    for how in ["", "one-instance", "together"] {
        let outcome =
            Run::scenario(Rig::Old, &format!("devices {how}")).set("FRAME", "2").succeed();
        assert_one_capture_each(&outcome, 2);
        let mut with_file = outcome.captures();
        if how == "together" {
            // RenderDoc takes one capture at a time, and both devices want frame 2.
            with_file.retain(|capture| capture.path.with_extension("rdc").exists());
            assert!(!with_file.is_empty());
        }
        for capture in with_file {
            assert_eq!(
                capture.frames[0].tree(),
                format!("submit 2 [{}]", capture.rdc().labels.join(", "))
            );
        }
    }
}

#[test]
fn a_second_live_device_works_although_renderdoc_refuses_one() {
    for rig in RIGS {
        let outcome =
            Run::scenario(rig, "devices one-instance together").set("FRAME", "2").succeed();
        assert_one_capture_each(&outcome, 2);
        let captures = outcome.captures();
        let first = captures.iter().find(|capture| capture.path.with_extension("rdc").exists());
        assert_eq!(first.unwrap().rdc().labels, ["device 0 frame 2"]);
    }
}

#[test]
fn buffers_and_pools_that_are_reset_freed_or_destroyed_give_their_queries_back() {
    for rig in RIGS {
        let pools_made = |frames: u64| {
            let run = Run::scenario(rig, &format!("pools frames={frames}")).timings("0-");
            // Validation, which is slow, reports whatever is left when the device goes.
            let outcome = if frames < 100 { run.validated() } else { run }.faulty().succeed();
            outcome.capture().assert_usual_frames(0..frames);
            outcome.driver_calls("vkCreateQueryPool")
        };
        let (short, long) = (pools_made(20), pools_made(600));
        assert!(0 < long && long <= short, "{short} query pools grew to {long}");
    }
}

#[test]
fn frames_count_on_across_several_and_recreated_swapchains() {
    for rig in RIGS {
        let outcome = Run::scenario(rig, "swapchains").timings("1-8").validated().succeed();
        outcome.capture().assert_usual_frames(1..=8);
    }
}

#[test]
fn renderdoc_captures_a_frame_among_several_and_recreated_swapchains() {
    let outcome = Run::scenario(Rig::Old, "swapchains").set("FRAME", "5").succeed();
    assert_eq!(outcome.capture().rdc().labels, ["frame 5", "cull", "shade"]);
}
