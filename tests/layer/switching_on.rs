//! Each way to switch the installed layer on, or leave it off, on both loaders.

use crate::harness::{LAYER, RIGS, Rig, Run, Switch, VALIDATION};

const WAYS: [Switch; 3] = [Switch::Explicit, Switch::Implicit, Switch::Both];

#[test]
fn every_way_captures_once_with_one_line_at_start_and_one_for_the_capture() {
    for rig in RIGS {
        for way in WAYS {
            let outcome =
                Run::scenario(rig, "frames").switch(way).timings("2").validated().succeed();
            let capture = outcome.capture();
            capture.assert_usual_frames(2..=7);
            let [_, written] = outcome.log()[..] else { panic!("wanted two lines") };
            assert!(written.contains(capture.path.file_stem().unwrap().to_str().unwrap()));
            assert_eq!(outcome.complaints(), [""; 0]);
        }
    }
}

#[test]
fn switched_on_twice_it_loads_renderdoc_once() {
    for rig in RIGS {
        let outcome = Run::scenario(rig, "frames").switch(Switch::Both).set("FRAME", "1").succeed();
        assert_eq!(outcome.capture().rdc().labels, ["frame 1", "cull", "shade"]);
    }
}

#[test]
fn installed_but_off_it_is_not_even_loaded() {
    for rig in RIGS {
        for way in [Switch::Off, Switch::Implicit] {
            let mut running =
                Run::scenario(rig, "frames pause-at=9").switch(way).timings("2").spawn();
            running.wait_for_pause();
            assert_eq!(running.has_loaded("libvkshutter"), way != Switch::Off);
            running.resume();
            assert_eq!(running.succeed().folder.exists(), way != Switch::Off);
        }
    }
}

#[test]
fn disable_wins_over_every_way() {
    for rig in RIGS {
        for way in WAYS {
            let run = Run::scenario(rig, "frames pause-at=9").switch(way).set("FRAME", "2");
            let mut running = run.set("DISABLE", "1").spawn();
            running.wait_for_pause();
            assert!(!running.has_loaded("librenderdoc"));
            running.resume();
            let outcome = running.succeed();
            assert_eq!(outcome.log(), [""; 0]);
            assert!(!outcome.folder.exists());
        }
    }
}

#[test]
fn the_loader_warns_of_nothing_but_what_the_user_asked_for() {
    for rig in RIGS {
        for way in [Switch::Off, Switch::Explicit, Switch::Implicit, Switch::Both] {
            let run = Run::scenario(rig, "frames frames=1").switch(way).set("TOOLS", "none");
            let outcome = run.env("VK_LOADER_DEBUG", "error,warn").succeed();
            let mut lines: Vec<_> = outcome.stderr.lines().collect();
            lines.retain(|line| !line.starts_with("vkshutter: "));
            lines.retain(|line| {
                line.to_lowercase().contains("vkshutter_") || line.contains(".json")
            });
            // The loader says this of any layer that is named in the variable.
            lines.retain(|line| !line.contains("env var 'VK_INSTANCE_LAYERS' defined and adding"));
            assert_eq!(lines, [""; 0]);
        }
    }
}

#[test]
fn the_rigs_are_two_loaders_with_validation_awake_beneath_the_layer() {
    for rig in RIGS {
        let run = Run::scenario(rig, "break-a-rule").set("TOOLS", "none").validated();
        let outcome = run.env("VK_LOADER_DEBUG", "info,layer").finish();
        assert_eq!(outcome.layer_stack(), [LAYER, VALIDATION]);
        assert_eq!(outcome.broken_rules().len(), 1);
        let loader = if rig == Rig::New { "Loader Version 1.4." } else { "Loader Version 1." };
        assert!(outcome.stderr.contains(loader));
    }
}
