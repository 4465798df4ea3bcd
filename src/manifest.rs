//! Reads the Vulkan loader's JSON files as the loader does.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::os;

/// The loader skips a byte order mark, reads the first value, and ignores a file that it can't parse.
pub fn read(file: &Path) -> Option<Value> {
    let bytes = fs::read(file).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter().next()?.ok()
}

/// Returns the items of the list `many`, or else the value `one`.
pub fn one_or_many(json: &Value, one: &str, many: &str) -> Vec<Value> {
    json[many].as_array().cloned().unwrap_or_else(|| json.get(one).cloned().into_iter().collect())
}

/// Returns each registered implicit layer of this name, with its manifest's path, in the loader's order.
pub fn implicit_layers(name: &str) -> Vec<(PathBuf, Value)> {
    let layers_in = |file: PathBuf| {
        let layers = one_or_many(&read(&file).unwrap_or_default(), "layer", "layers").into_iter();
        layers.filter(|layer| layer["name"] == name).map(move |layer| (file.clone(), layer))
    };
    os::loader::implicit_manifests().into_iter().flat_map(layers_in).collect()
}

/// Returns a layer's library. A relative path starts at the manifest, and a bare name is for the system to find.
pub fn library_path(manifest: &Path, layer: &Value) -> Option<PathBuf> {
    let path = Path::new(layer["library_path"].as_str()?);
    let is_bare = path.parent() == Some(Path::new(""));
    Some(if is_bare { path.into() } else { manifest.parent()?.join(path) })
}
