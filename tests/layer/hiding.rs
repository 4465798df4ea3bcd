//! RenderDoc hides nothing from a program that it won't capture, and the user hears of whatever it does hide.

use crate::harness::{Outcome, RIGS, Rig, Run, Switch, command};

/// The program's lines, without the extensions that the layer offers by itself.
fn offers(outcome: &Outcome) -> Vec<&str> {
    outcome.stdout.lines().filter(|line| !line.starts_with("added ")).collect()
}

/// Runs the newer loader with the older lavapipe, of Vulkan 1.3, beside the newer one, of 1.4.
fn on_two_gpus(arguments: &str) -> Run {
    let drivers = std::env::join_paths(RIGS.map(|rig| rig.manifest("lvp"))).unwrap();
    Run::scenario(Rig::New, &format!("offered {arguments}")).env("VK_ICD_FILENAMES", drivers)
}

/// Checks that the program sees what it sees alone, and that nothing says otherwise.
#[track_caller]
fn assert_nothing_hidden(run: impl Fn() -> Run, reason: &str) -> Outcome {
    let outcome = run().set("FRAME", "2").succeed();
    assert_eq!(offers(&outcome), offers(&run().switch(Switch::Off).succeed()));
    let capture = outcome.captures().pop().unwrap();
    capture.assert_no_rdc(reason);
    capture.assert_usual_frames(2..=7);
    assert_eq!((capture.hidden, capture.head.loaded_tools), (None, vec![]));
    outcome.assert_complaint(&["no renderdoc capture", reason]);
    outcome
}

/// Returns `N of M extensions`, and any features, by what the program saw with RenderDoc and without.
fn amount_hidden(outcome: &Outcome, bare: &Outcome) -> String {
    let (shown, all) = (offers(outcome), offers(bare));
    let missing =
        |kind| all.iter().filter(|line| line.starts_with(kind) && !shown.contains(line)).count();
    let total = bare.stdout.lines().filter(|line| line.contains(" VK_")).count();
    let features = match missing("feature ") {
        0 => String::new(),
        1 => " and 1 feature".into(),
        count => format!(" and {count} features"),
    };
    format!("{} of {total} extensions{features}", missing("extension "))
}

#[test]
fn a_program_of_a_newer_vulkan_sees_the_drivers_own_lists() {
    let run = || Run::scenario(Rig::New, "offered api=1.4").validated();
    let outcome = assert_nothing_hidden(run, "Vulkan 1.4");
    assert!(outcome.log()[0].ends_with("no tool loaded") && outcome.hiding_warnings().is_empty());
    let waiting = run().set("LOG", "debug").succeed();
    assert_eq!(offers(&waiting), offers(&outcome));
    assert!(waiting.stderr.contains("RenderDoc is left out (the program uses Vulkan 1.4"));
}

#[test]
fn renderdoc_lets_go_of_an_instance_on_an_old_loader_too() {
    let run = || {
        Run::scenario(Rig::Old, "offered api=1.4").env("VK_ICD_FILENAMES", Rig::New.manifest("lvp"))
    };
    assert_nothing_hidden(run, "Vulkan 1.4");
}

#[test]
fn a_program_that_asks_for_a_newer_vulkan_than_its_gpu_has_gets_its_rdc() {
    let outcome = Run::scenario(Rig::Old, "offered api=1.4").set("FRAME", "2").succeed();
    assert_eq!(outcome.capture().rdc().labels[0], "frame 2");
}

#[test]
fn of_two_gpus_the_one_that_renderdoc_refuses_is_shown_as_it_is_and_the_other_gets_its_rdc() {
    for window in ["", "window"] {
        assert_nothing_hidden(|| on_two_gpus(&format!("api=1.4 gpu=4 {window}")), "Vulkan 1.4");
    }
    let outcome = on_two_gpus("api=1.4 gpu=3").set("FRAME", "2").succeed();
    let capture = outcome.capture();
    assert_eq!(capture.rdc_unreplayed().count("vkCmdDispatch"), 1);
    assert!(capture.hidden.is_some() && capture.head.loaded_tools == ["renderdoc"]);
}

#[test]
fn while_renderdoc_has_a_device_another_gpu_is_shown_as_it_is() {
    let outcome = assert_nothing_hidden(|| on_two_gpus("beside=3 gpu=4"), "only one live device");
    assert_eq!(outcome.hiding_warnings(), [""; 0]);
}

#[test]
fn an_instance_that_renderdoc_refuses_sees_the_drivers_own_lists() {
    let scenario = "offered instance-extensions=VK_KHR_surface,VK_KHR_wayland_surface";
    assert_nothing_hidden(|| Run::scenario(Rig::Old, scenario), "XWayland");
}

#[test]
fn a_process_that_is_not_chosen_sees_the_drivers_own_lists() {
    let run = || Run::scenario(Rig::New, "offered").set("FRAME", "2");
    let outcome = run().set("PROCESS", "another").succeed();
    assert_eq!(offers(&outcome), offers(&run().switch(Switch::Off).succeed()));
}

#[test]
fn the_start_up_line_the_sidecar_and_the_report_count_what_is_hidden() {
    for rig in RIGS {
        let run = || Run::scenario(rig, "offered").set("FRAME", "2");
        let outcome = run().succeed();
        let amount = amount_hidden(&outcome, &run().switch(Switch::Off).succeed());
        let capture = outcome.capture();
        let hidden = capture.hidden.as_ref().unwrap();
        assert!(hidden.starts_with(&format!("RenderDoc hides {amount}, ")), "{amount}: {hidden}");
        assert!(hidden.contains("other code than the program normally runs; --tools none"));
        assert!(outcome.log()[0].starts_with("on in ") && outcome.log()[0].ends_with(hidden));
        assert!(capture.path.with_extension("rdc").exists());
        let report = Run::program(rig, command(), "report").arg(&capture.path).succeed();
        assert!(report.stdout.contains(&amount));

        // The older lavapipe has nothing that changes performance.
        let is_new = rig == Rig::New;
        for name in ["cooperative matrices", "ray tracing", "mesh shaders", "descriptor buffers"] {
            assert_eq!(hidden.contains(name), is_new, "{name}");
        }
        assert_eq!(outcome.hiding_warnings().len(), usize::from(is_new));
    }
}

#[test]
fn a_device_that_goes_past_renderdoc_after_seeing_its_lists_is_warned_of_but_not_called_slowed() {
    for arguments in ["device-extensions=VK_EXT_multi_draw", "beside=3"] {
        let run = || Run::scenario(Rig::Old, &format!("offered {arguments}")).set("FRAME", "2");
        let outcome = run().succeed();
        let amount = amount_hidden(&outcome, &run().switch(Switch::Off).succeed());
        let capture = outcome.capture();
        assert!(capture.hidden.unwrap().contains(&amount) && outcome.log()[0].contains(&amount));
        assert_eq!(capture.head.loaded_tools, [""; 0]);
    }
}

#[test]
fn what_the_users_own_renderdoc_hides_is_counted_where_it_can_be() {
    let run = || Run::scenario(Rig::Old, "offered window").set("FRAME", "4");
    let bare = run().switch(Switch::Off).succeed();
    let launcher = ["renderdoccmd", "capture", "--wait-for-exit", "--working-dir", "."];
    // The loader puts RenderDoc above an explicit layer, and beneath an implicit one of the user's.
    for way in [Switch::Explicit, Switch::Implicit] {
        for tools in ["renderdoc", "none"] {
            let run = run().switch(way).set("TOOLS", tools).env("XDG_DATA_DIRS", "/usr/share");
            let outcome = run.through(&launcher).finish();
            let amount = amount_hidden(&outcome, &bare);
            let expected = match (way, tools) {
                (Switch::Explicit, _) => {
                    format!(
                        "at least {} and every Vulkan version after 1.2,",
                        amount.replace(" and ", ", ")
                    )
                }
                (_, "none") => "the extensions that it does not know,".into(),
                _ => format!("{amount},"),
            };
            let hidden = outcome.capture().hidden.unwrap();
            // The loader adds the extensions of implicit layers to the driver's, so the totals differ.
            let [expected, hidden] =
                [expected, hidden].map(|text| match text.split_once(" extensions") {
                    Some((count, rest)) if count.contains(" of ") => {
                        format!("{}{rest}", count.trim_end_matches(|c: char| c.is_ascii_digit()))
                    }
                    _ => text,
                });
            assert!(
                hidden.starts_with(&format!("RenderDoc hides {expected}")),
                "{expected}: {hidden}"
            );
            assert!(hidden.contains("start the program without it"));
        }
    }
}
