//! The double in `tests/doubles/swapchain`, through which the benchmark presents.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::harness::{FrameExt, RIGS, Run, source, usual_tree};

const STAND_IN: &str = "VK_LAYER_VKSHUTTER_test_swapchain";

#[test]
fn presents_through_the_stand_in_end_frames() {
    let data = Path::new(env!("CARGO_TARGET_TMPDIR")).join("swapchain");
    let (double, layers) =
        (source("tests/doubles/swapchain"), data.join("vulkan/explicit_layer.d"));
    fs::create_dir_all(&layers).unwrap();
    fs::copy(double.join("layer.json"), layers.join("layer.json")).unwrap();
    let mut cc = Command::new("cc");
    cc.args("-shared -fPIC -pthread -Wall -Wextra -Werror layer.c -o".split(' '));
    let status = cc.arg(layers.join("libswapchain.so")).current_dir(double).status();
    assert!(status.expect("a C compiler; tests/run.sh installs gcc").success());

    for rig in RIGS {
        // Frame 5 reuses an image. Its submission is number 5 only if the stand-in's own stay hidden from the layer.
        let run = Run::scenario(rig, "frames window frames=8").above(STAND_IN, &data);
        let outcome = run.timings("5").validated().succeed();
        assert_eq!(outcome.capture().frame(5).tree(), usual_tree(5, 5));
    }
}
