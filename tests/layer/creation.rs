//! However the program makes its device and finds its functions, it gets what it asked for.

use ash::vk;

use crate::harness::{RIGS, Rig, Run, Switch};

fn is_timed_and_valid(scenario: &str) {
    for rig in RIGS {
        let outcome = Run::scenario(rig, scenario).timings("2").validated().succeed();
        outcome.capture().assert_usual_frames(2..=7);
    }
}

#[test]
fn read_only_features_are_kept_in_every_form() {
    for form in ["", "form=pointer", "form=features2"] {
        is_timed_and_valid(&format!("features {form}"));
    }
}

#[test]
fn read_only_vulkan_12_features_are_kept_beside_every_form() {
    for form in ["", "form=pointer", "form=features2"] {
        is_timed_and_valid(&format!("features vulkan12 {form}"));
    }
}

#[test]
fn an_unknown_structure_reaches_the_driver() {
    for place in ["first", "last"] {
        let scenario = format!("features form=features2 vulkan12 future={place}");
        let outcome = Run::scenario(Rig::Old, &scenario).timings("2").faulty().succeed();
        let request = outcome.stderr.lines().rfind(|line| line.starts_with("faults: device with"));
        for structure in ["1999999000", "DEVICE_FEATURES_2", "VULKAN_1_2_FEATURES"] {
            assert_eq!(request.unwrap().matches(structure).count(), 1, "{structure}");
        }
        outcome.capture().assert_usual_frames(2..=7);
    }
}

#[test]
fn if_the_driver_refuses_our_additions_the_program_gets_exactly_its_own_device() {
    for rig in RIGS {
        let run = Run::scenario(rig, "frames").timings("2").validated();
        let outcome =
            run.failing("vkCreateDevice", vk::Result::ERROR_FEATURE_NOT_PRESENT).succeed();
        assert_eq!(outcome.driver_calls("vkCreateDevice"), 2);
        assert_eq!(outcome.capture().indices(), Vec::from_iter(2..=7));
    }
}

#[test]
fn a_vulkan_10_program_is_timed() {
    is_timed_and_valid("frames api=1.0");
}

#[test]
fn a_vulkan_11_program_is_timed() {
    is_timed_and_valid("frames api=1.1");
}

#[test]
fn a_queue_from_the_second_getter_is_timed() {
    is_timed_and_valid("second-queue-getter");
}

#[test]
fn functions_fetched_through_the_instance_are_hooked() {
    is_timed_and_valid("instance-functions");
}

#[test]
fn a_function_that_the_driver_lacks_stays_null() {
    for rig in RIGS {
        for scenario in ["functions", "functions api=1.0"] {
            let run = || Run::scenario(rig, scenario).timings("0");
            let bare = run().switch(Switch::Off).succeed().stdout;
            assert!(bare.contains("found") && bare.contains("null"));
            assert_eq!(run().succeed().stdout, bare);
        }
    }
}
