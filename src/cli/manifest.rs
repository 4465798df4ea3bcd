//! The manifests that make the layer known to the Vulkan loader.

use std::fs;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use serde_json::Value;
use vkshutter::os::{self, LayerKind};

pub const LAYER_NAME: &str = "VK_LAYER_VKSHUTTER_capture";
pub const IMPLICIT_LAYER_NAME: &str = "VK_LAYER_VKSHUTTER_capture_implicit";

/// `run` uses a name of its own. Given two manifests of one name, new loaders warn, and 1.3.239
/// takes the later one, which would be the installed layer.
pub const RUN_LAYER_NAME: &str = "VK_LAYER_VKSHUTTER_capture_run";
pub const RUN_IMPLICIT_LAYER_NAME: &str = "VK_LAYER_VKSHUTTER_capture_run_implicit";
pub const RUN_MANIFEST: &str = "run.json";

/// The folder of the implicit manifest for `run`, relative to the library's folder.
const RUN_IMPLICIT_FOLDER: &str = "vulkan/implicit_layer.d";

/// The word size of the programs that one build of the layer is for. Both builds' manifests give the same layer
/// name, and a loader skips the manifest of the other word size.
#[derive(Clone, Copy, Hash, PartialEq)]
pub enum Programs {
    /// These programs have the command's own word size.
    Native,
    Of32Bits,
}

impl Programs {
    pub const ALL: [Self; 2] = [Self::Native, Self::Of32Bits];

    /// Returns a file's name for this word size. For example, `run.json` stays as it is, or becomes `run32.json`.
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

/// `install` registers both, because on loader 1.3.239 `VK_INSTANCE_LAYERS` finds only explicit layers.
pub const INSTALLED: [Manifest; 2] = [EXPLICIT, IMPLICIT];

impl Manifest {
    pub fn path(&self, data_home: &Path, programs: Programs) -> PathBuf {
        os::manifest_path(data_home, self.kind, &programs.file_name(self.file_name))
    }

    pub fn text(&self, programs: Programs, library: &str) -> String {
        format!("{:#}\n", self.json(programs, library))
    }

    /// Returns the library that the installed manifest names, if that manifest can be read.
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

/// Returns the path and text of each manifest that `run` uses. `library` is a file name, and the paths are relative
/// to its folder.
///
/// The implicit one is for a program that replaces `VK_LAYER_PATH` or `VK_INSTANCE_LAYERS`. It needs no
/// variable to switch it on, since only `run` has the loader search its folder.
pub fn for_run(programs: Programs, library: &str) -> [(PathBuf, String); 2] {
    let mut explicit = EXPLICIT.json(programs, &format!(".{MAIN_SEPARATOR}{library}"));
    explicit["layer"]["name"] = RUN_LAYER_NAME.into();

    let mut implicit = IMPLICIT.json(programs, &format!("../../{library}"));
    let layer = implicit["layer"].as_object_mut().expect("a manifest has a layer");
    layer.remove("enable_environment");
    layer["name"] = RUN_IMPLICIT_LAYER_NAME.into();
    layer["description"] = "vkshutter, switched on by `vkshutter run`".into();

    let file = programs.file_name(RUN_MANIFEST);
    [("", explicit), (RUN_IMPLICIT_FOLDER, implicit)]
        .map(|(folder, json)| (Path::new(folder).join(&file), format!("{json:#}\n")))
}
