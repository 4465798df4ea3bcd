//! Builds and installs, once, what the tests run.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::json;

pub const FAULTS: &str = "VK_LAYER_VKSHUTTER_test_faults";

const COMMAND: &str = env!("CARGO_BIN_EXE_vkshutter");

/// `cargo test` alone leaves the cdylib out of this folder, and with a filter the examples too.
static BUILT: LazyLock<&Path> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--lib", "--bins", "--examples"]).current_dir(super::source(""));
    if !cfg!(debug_assertions) {
        cargo.arg("--release");
    }
    // These are set for the test, and would make cargo see a changed build environment.
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("CARGO_PKG_")) {
        cargo.env_remove(name);
    }
    succeed(cargo.env_remove("CARGO_MANIFEST_DIR"));
    Path::new(COMMAND).parent().unwrap()
});

/// An `XDG_DATA_HOME` in which `vkshutter install` has run.
pub static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
    let data = fresh_folder("installed");
    let mut install = Command::new(command());
    succeed(install.arg("install").env_clear().env("HOME", &data).env("XDG_DATA_HOME", &data));
    data
});

/// An entry for `XDG_DATA_DIRS` that holds the layer in `tests/faults`.
pub static FAULTS_DATA: LazyLock<PathBuf> = LazyLock::new(|| {
    let manifest = json!({"file_format_version": "1.1.0", "layer": {
        "name": FAULTS,
        "type": "GLOBAL",
        "library_path": example("libfaults.so"),
        "api_version": "1.4.0",
        "implementation_version": "1",
        "description": "Plays a failing driver",
        "functions": {
            "vkGetInstanceProcAddr": "faults_get_instance_proc_addr",
            "vkGetDeviceProcAddr": "faults_get_device_proc_addr",
        },
    }});
    let data = fresh_folder("faults");
    let layers = data.join("vulkan/explicit_layer.d");
    fs::create_dir_all(&layers).unwrap();
    fs::write(layers.join("faults.json"), manifest.to_string()).unwrap();
    data
});

pub fn command() -> PathBuf {
    BUILT.join("vkshutter")
}

pub fn example(name: &str) -> PathBuf {
    BUILT.join("examples").join(name)
}

fn fresh_folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("layer").join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}
