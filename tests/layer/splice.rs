//! No handle, function or allocator crosses RenderDoc in the wrong form.

use crate::harness::{Outcome, RIGS, Rig, Run, Switch};

/// Runs the scenario with RenderDoc, and checks that it prints what it prints alone.
#[track_caller]
fn as_alone(run: impl Fn() -> Run) -> Outcome {
    let outcome = run().succeed();
    assert_eq!(outcome.stdout, run().switch(Switch::Off).succeed().stdout);
    assert_eq!(outcome.capture().head.loaded_tools, ["renderdoc"]);
    outcome
}

#[test]
fn a_physical_device_function_that_renderdoc_does_not_know_gives_the_drivers_answer() {
    let functions = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR,vkGetPhysicalDeviceCooperativeMatrixFlexibleDimensionsPropertiesNV";
    // The system's loader doesn't know these either, and so looks them up in another way.
    for loader in RIGS {
        let with_new_driver = |run: Run| match loader {
            Rig::New => run,
            _ => run.env("VK_ICD_FILENAMES", Rig::New.manifest("lvp")),
        };
        let outcome = as_alone(|| {
            with_new_driver(Run::scenario(loader, &format!("newer-queries functions={functions}")))
                .set("FRAME", "2")
        });
        assert!(
            outcome
                .stdout
                .starts_with("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR: SUCCESS, ")
        );
        assert!(!outcome.stdout.contains("KHR: SUCCESS, 0"));
    }
}

#[test]
fn objects_of_every_kind_are_named_and_the_debug_callback_hears_nothing_from_renderdoc() {
    // There is no run without the layer to compare with, since lavapipe itself crashes on some of these names.
    for rig in RIGS {
        // RenderDoc refuses the second device, which is then made beneath it.
        for device in ["", "device-extensions=VK_EXT_multi_draw"] {
            let outcome = Run::scenario(rig, &format!("named-objects markers {device}"))
                .set("FRAME", "2")
                .succeed();
            let (named, rest): (Vec<_>, Vec<_>) =
                outcome.stdout.lines().partition(|line| line.ends_with("(Ok(()), Ok(()))"));
            assert_eq!((named.len(), rest), (8, vec![r#"message: "the program\'s own""#, "done"]));
            assert_eq!(outcome.capture().path.with_extension("rdc").exists(), device.is_empty());
        }
    }
}

#[test]
fn the_programs_allocator_gets_every_block_back() {
    for rig in RIGS {
        // RenderDoc puts off destroying a buffer with an address until its capture ends.
        let outcome = as_alone(|| Run::scenario(rig, "own-allocator").set("SUBMIT", "2-5"));
        assert!(outcome.stdout.contains("blocks left: 0"));
        assert!(outcome.capture().path.with_extension("rdc").exists());
    }
}

#[test]
fn buffer_addresses_that_the_driver_cannot_replay_do_not_cost_the_rdc() {
    for rig in RIGS {
        for form in ["", "on", "on api=1.1"] {
            let outcome =
                Run::scenario(rig, &format!("address-features {form}")).set("FRAME", "2").succeed();
            let capture = outcome.capture();
            assert_eq!(capture.rdc_unreplayed().count("vkCmdDispatch"), 1);
            assert_eq!(
                capture.head.warnings.iter().any(|warning| warning.contains("buffer addresses")),
                !form.is_empty()
            );
        }
    }
}

#[test]
fn the_reason_for_a_missing_rdc_is_the_real_one_and_is_given_at_start_up() {
    let refusing_driver = Run::scenario(Rig::Old, "frames")
        .failing("vkCreateDevice", ash::vk::Result::ERROR_FEATURE_NOT_PRESENT);
    let unknown = "device-extensions=VK_KHR_buffer_device_address,VK_EXT_multi_draw api=1.1";
    for (run, reason) in [
        (
            Run::scenario(Rig::Old, &format!("frames {unknown}")),
            "does not support the device extension VK_EXT_multi_draw;",
        ),
        (Run::scenario(Rig::Old, "devices one-instance together"), "only one live device"),
        (Run::scenario(Rig::New, "frames api=1.4"), "Vulkan 1.4"),
        (refusing_driver, "the driver refused the device with the features that RenderDoc adds"),
    ] {
        // Nothing is captured, so the line can only have come at start-up.
        run.succeed().assert_complaint(&["no renderdoc capture", reason]);
    }
}

#[test]
fn renderdoc_leaves_no_log_behind() {
    let temporary = tempfile::tempdir().unwrap();
    let run = Run::scenario(Rig::Old, "frames").set("FRAME", "2");
    run.env("TMPDIR", temporary.path())
        .env("RENDERDOC_TEMP", temporary.path())
        .succeed()
        .capture()
        .rdc();
    let files =
        Run::program(Rig::Old, "find", "").arg(temporary.path()).arg("-type").arg("f").succeed();
    assert_eq!(files.stdout, "");
}
