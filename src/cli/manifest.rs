//! The manifests that make the layer known to the Vulkan loader.

use std::fs;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use serde_json::Value;
use vkshutter::os::{self, LayerKind};

pub const LAYER_NAME: &str = "VK_LAYER_VKSHUTTER_capture";

/// `run` uses a name of its own. Given two manifests of one name, new loaders warn, and 1.3.239
/// takes the later one, which would be the installed layer.
pub const RUN_LAYER_NAME: &str = "VK_LAYER_VKSHUTTER_capture_run";

/// A manifest that `install` registers.
pub struct Manifest {
    pub kind: LayerKind,
    file_name: &'static str,
    template: &'static str,
}

const EXPLICIT: Manifest = Manifest {
    kind: LayerKind::Explicit,
    file_name: "VkLayer_vkshutter.json",
    template: include_str!("../../manifest/VkLayer_vkshutter.json"),
};

const IMPLICIT: Manifest = Manifest {
    kind: LayerKind::Implicit,
    file_name: "VkLayer_vkshutter_implicit.json",
    template: include_str!("../../manifest/VkLayer_vkshutter_implicit.json"),
};

/// Both are needed: on loader 1.3.239, `VK_INSTANCE_LAYERS` finds only explicit layers.
pub const INSTALLED: [Manifest; 2] = [EXPLICIT, IMPLICIT];

impl Manifest {
    pub fn path(&self, data_home: &Path) -> PathBuf {
        os::manifest_path(data_home, self.kind, self.file_name)
    }

    pub fn text(&self, library: &str) -> String {
        format!("{:#}\n", self.json(library))
    }

    /// The library that the installed manifest names, if there is a readable one.
    pub fn installed_library(&self, data_home: &Path) -> Option<PathBuf> {
        let json: Value = serde_json::from_slice(&fs::read(self.path(data_home)).ok()?).ok()?;
        json["layer"]["library_path"].as_str().map(PathBuf::from)
    }

    fn json(&self, library: &str) -> Value {
        let mut json: Value = serde_json::from_str(self.template).expect("manifest/ holds JSON");
        json["layer"]["library_path"] = library.into();
        // The loader of a program of another word size then passes over the layer.
        json["layer"]["library_arch"] = usize::BITS.to_string().into();
        json
    }
}

/// The manifest that `run` uses, for a library in the same folder.
pub fn for_run(library_name: &str) -> String {
    let mut json = EXPLICIT.json(&format!(".{MAIN_SEPARATOR}{library_name}"));
    json["layer"]["name"] = RUN_LAYER_NAME.into();
    format!("{json:#}\n")
}
