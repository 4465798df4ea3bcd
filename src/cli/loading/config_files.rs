//! Checks the loader's settings file and the override layer, either of which can exclude a layer. Vulkan
//! Configurator writes both.

use std::env;
use std::path::Path;

use serde_json::Value;
use vkshutter::manifest::{implicit_layers, one_or_many, read};
use vkshutter::model::Unavailable;
use vkshutter::os::{LayerKind, loader};

use super::switch::Layer;

const OVERRIDE_LAYER: &str = "VK_LAYER_LUNARG_override";
const OTHER_LAYERS: &str = "unordered_layer_location";

/// Returns the configuration that excludes the layer, if any. `program` is the executable's real path, by which a
/// file may single it out.
pub fn obstacle(layer: Layer, program: Option<&Path>) -> Option<Unavailable> {
    let by_settings = loader::settings_file().and_then(|file| in_settings(&file, layer, program));
    by_settings.or_else(|| in_override_layer(layer, program))
}

fn in_settings(file: &Path, layer: Layer, program: Option<&Path>) -> Option<Unavailable> {
    let json = read(file).filter(|json| json["file_format_version"].is_string())?;
    let all = one_or_many(&json, "settings", "settings_array");
    let settings = choose(&all, program, |settings| settings.get("app_keys").map(items))?;
    let (listed, file) = (settings["layers"].as_array()?, file.display());
    match listed.iter().find(|entry| entry["name"] == layer.name) {
        Some(entry) => (entry["control"] == "off").then(|| {
            Unavailable::new(
                format!("{file} switches {} off", layer.name),
                "switch it on in Vulkan Configurator, or remove its entry",
            )
        }),
        None => listed.iter().all(|entry| entry["control"] != OTHER_LAYERS).then(|| {
            Unavailable::new(
                format!("{file} has newer Vulkan loaders ignore every layer that it doesn't list"),
                format!(r#"close Vulkan Configurator, remove the file, or add {{"control": "{OTHER_LAYERS}"}} to its layers"#),
            )
        }),
    }
}

fn in_override_layer(layer: Layer, program: Option<&Path>) -> Option<Unavailable> {
    let overrides = implicit_layers(OVERRIDE_LAYER);
    let (file, chosen) = choose(&overrides, program, |(_, one)| {
        Some(items(&one["app_keys"])).filter(|keys| !keys.is_empty())
    })?;
    let (off_switch, _) = chosen["disable_environment"].as_object()?.iter().next()?;
    let effect = if env::var_os(off_switch).is_some() {
        return None;
    } else if items(&chosen["blacklisted_layers"]).iter().any(|name| name == layer.name) {
        format!("excludes {}", layer.name)
    } else if matches!(layer.kind, LayerKind::Explicit)
        && !items(&chosen["override_paths"]).is_empty()
    {
        "replaces the folders that explicit layers are found in".into()
    } else {
        return None;
    };
    Some(Unavailable::new(
        format!("the override layer in {} {effect}", file.display()),
        format!("close Vulkan Configurator, or set {off_switch}=1"),
    ))
}

/// The loader takes the first entry whose `app_keys` name the program, or else the first with none.
fn choose<'a, T>(
    all: &'a [T],
    program: Option<&Path>,
    app_keys: impl Fn(&T) -> Option<&[Value]>,
) -> Option<&'a T> {
    let is_program = |key: &Value| key.as_str().is_some_and(|key| Some(Path::new(key)) == program);
    let own = all.iter().find(|one| app_keys(one).is_some_and(|keys| keys.iter().any(is_program)));
    own.or_else(|| all.iter().find(|one| app_keys(one).is_none()))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
