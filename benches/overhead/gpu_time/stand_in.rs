//! Builds the stand-in swapchain, so that a program can present on a GPU that has no display.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::process::Command;

use tempfile::TempDir;

const LAYER: &str = "VK_LAYER_VKSHUTTER_test_swapchain";
/// They are embedded because the benchmark may be copied to a machine that lacks the source.
const FILES: [(&str, &str); 2] = [
    ("layer.c", include_str!("../../../tests/doubles/swapchain/layer.c")),
    ("layer.json", include_str!("../../../tests/doubles/swapchain/layer.json")),
];

pub struct StandIn(TempDir);

impl StandIn {
    /// Needs `cc` and Vulkan's headers.
    pub fn build() -> Result<Self, String> {
        let folder = TempDir::new().unwrap();
        FILES.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        let mut cc = Command::new("cc");
        cc.args(["-O2", "-shared", "-fPIC", "-pthread", "layer.c", "-o", "libswapchain.so"]);
        let output = cc.current_dir(&folder).output().map_err(|error| format!("cc: {error}"))?;
        if output.status.success() {
            Ok(Self(folder))
        } else {
            Err(String::from_utf8_lossy(&output.stderr).into())
        }
    }

    /// Returns the variables that put it beneath all other layers.
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        let value = |name| env::var_os(name).filter(|value| !value.is_empty());
        let append = |name, entry: OsString| {
            let entries = Vec::from_iter(value(name).into_iter().chain([entry]));
            (name, entries.join(":".as_ref()))
        };
        // A loader that is given VK_LAYER_PATH ignores VK_ADD_LAYER_PATH.
        let search_path = value("VK_LAYER_PATH").map_or("VK_ADD_LAYER_PATH", |_| "VK_LAYER_PATH");
        vec![append(search_path, self.0.path().into()), append("VK_INSTANCE_LAYERS", LAYER.into())]
    }
}
