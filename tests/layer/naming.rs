//! Programs without labels stay readable, and DXVK's labels come out whole.

use vkshutter::model::SampleKind;

use crate::harness::{FrameExt, RIGS, Rig, Run};

/// Those of a classic, an imageless and a dynamic pass, and of a run of dispatches.
fn pass_names(rig: Rig, named: &str) -> Vec<String> {
    let run = Run::scenario(rig, &format!("unlabelled frames=1 {named}")).timings("0-");
    let capture = run.validated().succeed().capture();
    let passes = capture.samples().filter(|sample| sample.kind == SampleKind::Pass);
    passes.map(|pass| pass.name.to_string()).collect()
}

#[test]
fn a_pass_is_named_after_its_view_or_else_its_image_and_a_run_after_its_pipeline() {
    for rig in RIGS {
        assert_eq!(
            pass_names(rig, "images views pipelines"),
            ["view 1", "view 2", "view 3", "churn"]
        );
        assert_eq!(pass_names(rig, "images pipelines"), ["image 1", "image 2", "image 3", "churn"]);
    }
}

#[test]
fn nameless_objects_are_described_alike_in_every_run() {
    let [names, again] = RIGS.map(|rig| pass_names(rig, ""));
    assert_eq!(names, again);
    assert_eq!(names.len(), 4);
    assert_eq!(names[..3], ["64x64 R8G8B8A8_UNORM"; 3]);
    let hash = names[3].strip_prefix("compute ").unwrap();
    assert!(hash.len() == 8 && u32::from_str_radix(hash, 16).unwrap() != 0, "{hash}");
}

#[test]
fn labels_split_between_buffers_are_joined_for_dxvk_alone() {
    for rig in RIGS {
        for (engine, tree) in [
            ("DXVK", "submit 0 [scene [shadows [pass, pass]]]"),
            ("Other", "submit 0 [scene [shadows [pass]], scene [shadows [pass]]]"),
        ] {
            let run = Run::scenario(rig, &format!("split-labels frames=2 engine={engine}"));
            let capture = run.timings("0-").validated().succeed().capture();
            assert_eq!(capture.frame(0).tree(), tree);
            assert_eq!(capture.frame(1).tree(), tree.replace('0', "1"));
        }
    }
}
