//! The manifests that make the layer known to the Vulkan loader.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use vkshutter::os::{self, LayerKind};

pub const LAYER_NAME: &str = "VK_LAYER_VKSHUTTER_capture";

/// `run` uses a name of its own. Given two manifests of one name, new loaders warn, and 1.3.239
/// takes the later one, which would be the installed layer.
pub const RUN_LAYER_NAME: &str = "VK_LAYER_VKSHUTTER_capture_run";

/// The programs that one build of the layer is for. Both builds' manifests give one layer name, and
/// a loader passes over that of the other word size.
#[derive(Clone, Copy, Hash, PartialEq)]
pub enum Programs {
    /// Of the command's own word size.
    Native,
    Of32Bits,
}

impl Programs {
    pub const ALL: [Self; 2] = [Self::Native, Self::Of32Bits];

    /// `run.json` stays as it is, or becomes `run32.json`.
    pub fn file_name(self, native: &str) -> String {
        match self {
            Self::Native => native.into(),
            Self::Of32Bits => native.replacen('.', "32.", 1),
        }
    }

    fn bits(self) -> u32 {
        if self == Self::Native { usize::BITS } else { 32 }
    }
}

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
    pub fn path(&self, data_home: &Path, programs: Programs) -> PathBuf {
        os::manifest_path(data_home, self.kind, &programs.file_name(self.file_name))
    }

    pub fn text(&self, programs: Programs, library: &str) -> String {
        format!("{:#}\n", self.json(programs, library))
    }

    /// The library that the installed manifest names, if there is a readable one.
    pub fn installed_library(&self, data_home: &Path, programs: Programs) -> Option<PathBuf> {
        let text = fs::read(self.path(data_home, programs)).ok()?;
        let json: Value = serde_json::from_slice(&text).ok()?;
        json["layer"]["library_path"].as_str().map(PathBuf::from)
    }

    fn json(&self, programs: Programs, library: &str) -> Value {
        let mut json: Value = serde_json::from_str(self.template).expect("manifest/ holds JSON");
        json["layer"]["library_path"] = library.into();
        json["layer"]["library_arch"] = programs.bits().to_string().into();
        json
    }
}

/// The manifest that `run` uses.
pub fn for_run(programs: Programs, library: &str) -> String {
    let mut json = EXPLICIT.json(programs, library);
    json["layer"]["name"] = RUN_LAYER_NAME.into();
    format!("{json:#}\n")
}
