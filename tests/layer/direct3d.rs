//! What vkd3d-proton and DXVK do, as the scenario `translated` imitates it.

use vkshutter::model::SampleKind;

use crate::harness::{Capture, FrameExt, Outcome, Rig, Run, Switch, assert_one_eight_one, command};

const EVENTS: [&str; 3] = ["shadows", "scene", "post"];

fn by_run(flags: &str, run: Run) -> Run {
    let command = command();
    let words =
        [command.to_str().unwrap(), "run"].into_iter().chain(flags.split(' ')).chain(["--"]);
    run.switch(Switch::Off).through(&Vec::from_iter(words))
}

fn game(arguments: &str) -> Run {
    Run::scenario(Rig::New, &format!("translated cookie=4711 {arguments}"))
}

#[track_caller]
fn assert_only_the_games_labels_with_true_times(capture: &Capture) {
    let labels = || capture.samples().filter(|sample| sample.kind == SampleKind::Label);
    let names = Vec::from_iter(labels().map(|label| &*label.name));
    assert_eq!(names, [&EVENTS[..], &["the game's marker"]].concat().repeat(6));
    assert_one_eight_one(labels().filter(|label| EVENTS.contains(&&*label.name)), 6);
    assert_eq!(capture.head.warnings, [""; 0]);
}

#[test]
fn a_games_markers_have_their_true_times_under_run() {
    let outcome = by_run("--frame 2-7 --counters none", game("")).succeed();
    assert_only_the_games_labels_with_true_times(&outcome.capture());
}

#[test]
fn they_do_so_among_the_translators_own_regions_too() {
    let run = game("").env("VKD3D_CONFIG", "debug_utils").timings("2-7");
    assert_only_the_games_labels_with_true_times(&run.validated().succeed().capture());
}

#[test]
fn a_game_gets_default_counters_from_its_first_frames_and_clean_frames_after() {
    let capture = game("").set("FRAME", "1").set("TOOLS", "none").validated().succeed().capture();
    assert!(capture.frame(1).sample("scene").counters.contains_key("PSInvocations"));
    assert!(capture.frames[1..].iter().all(|frame| frame.disturbed_by.is_empty()));
}

#[test]
fn an_idle_game_has_no_timestamps_after_its_first_frame() {
    let outcome = game("changes=300").set("TOOLS", "none").counting().succeed();
    assert_eq!(outcome.timestamps()[1..], [0; 9]);
}

#[test]
fn inserted_labels_have_no_timestamps_of_their_own_under_the_budget() {
    let most = |arguments: &str| {
        let run = Run::scenario(Rig::New, &format!("notes {arguments}")).set("TOOLS", "none");
        run.counting().succeed().timestamps().into_iter().max().unwrap()
    };
    assert_eq!(most("count=300"), most("count=0"));
}

#[test]
fn a_pass_has_the_games_name_whatever_the_translators_counter_says() {
    let capture = game("").timings("1").succeed().capture();
    let mut passes = capture.samples().filter(|sample| sample.kind == SampleKind::Pass).peekable();
    assert!(passes.peek().is_some() && passes.all(|pass| &*pass.name == "Scene colour"));
}

fn has_renderdoc(outcome: &Outcome) -> bool {
    outcome.capture().head.loaded_tools.contains(&"renderdoc".into())
}

#[test]
fn auto_leaves_out_a_renderdoc_that_would_make_a_translator_refuse_the_gpu() {
    let run =
        |arguments: &str| Run::scenario(Rig::Old, &format!("frames {arguments}")).set("FRAME", "2");
    for engine in ["DXVK", "vkd3d"] {
        let outcome = run(&format!("engine={engine}")).succeed();
        outcome.capture().assert_no_rdc("VK_KHR_maintenance5");
        outcome.assert_complaint(&["refuses the GPU"]);
        assert!(!has_renderdoc(&outcome));
    }
    assert!(has_renderdoc(&run("engine=DXVK").set("TOOLS", "renderdoc").succeed()));
    assert!(has_renderdoc(&run("engine=vkd3d api=1.1").succeed()), "Wine's own vkd3d");
}

#[test]
fn dxvks_debug_mode_is_on_only_for_labels_and_the_user_is_told() {
    for (detail, is_on) in [("pass", true), ("submit", false)] {
        let flags = format!("--frame 1-2 --detail {detail}");
        let outcome = by_run(&flags, Run::scenario(Rig::New, "frames engine=DXVK")).succeed();
        let tells = |line: &str| line.contains("DXVK's debug mode");
        assert_eq!(tells(outcome.log()[0]), is_on);
        assert_eq!(outcome.capture().head.warnings.iter().any(|warning| tells(warning)), is_on);
    }
}
