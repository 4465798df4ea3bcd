//! What engines do differently: how their labels are switched on, the noise in their names, and how they use command
//! buffers. The layer and the command both read one table, and know no engine by name otherwise.

mod names;
mod table;
mod variable;

use std::ffi::CStr;

pub use names::{LabelSuffix, ObjectNames};
pub use table::ENGINES;
pub use variable::{Purpose, Variable};

use crate::model::Application;

/// The habits of one engine or translation layer.
#[derive(Debug)]
pub struct Engine {
    pub name: &'static str,
    /// One of these begins the engine's or the program's name in `VkApplicationInfo`, or the executable's, in any case.
    known_as: &'static [&'static str],
    pub variable: Option<Variable>,
    /// This tells a user how to get names, and completes the sentence "To get names from the engine, …".
    pub how_to_get_names: &'static str,
    pub label_suffix: Option<LabelSuffix>,
    pub object_names: Option<ObjectNames>,
    /// The engine closes a program's labels at the end of each command buffer, and opens them again in the next.
    pub splits_labels: Option<SplitLabels>,
    pub own_labels: Option<OwnLabels>,
    /// The engine leaves out `ONE_TIME_SUBMIT`, though nearly every primary runs once.
    pub runs_buffers_once: bool,
    requirements: &'static [Requirement],
}

/// What is needed to join the parts of the labels that an engine splits.
#[derive(Debug)]
pub struct SplitLabels {
    /// The labels on the buffers that the engine puts between two of the program's.
    pub side_buffers: &'static [&'static str],
}

/// The labels that an engine adds to the program's. Its regions don't nest with the program's labels.
#[derive(Debug)]
pub struct OwnLabels {
    /// This region holds a whole command buffer.
    pub buffer_region: &'static str,
    /// This region opens with a render pass, and is the first to close after it.
    pub pass_region: &'static str,
    /// An inserted label of any other colour is the engine's note of a command.
    pub programs_color: [f32; 4],
}

/// Device extensions without which an engine refuses a GPU.
#[derive(Debug)]
struct Requirement {
    from_engine_version: u32,
    from_api_version: u32,
    extensions: &'static [&'static CStr],
}

impl Engine {
    /// This stands for an engine that is not in the table.
    pub const PLAIN: Self = Self {
        name: "",
        known_as: &[],
        variable: None,
        how_to_get_names: "",
        label_suffix: None,
        object_names: None,
        splits_labels: None,
        own_labels: None,
        runs_buffers_once: false,
        requirements: &[],
    };

    /// Finds the engine by the first of the names that is known. Games have any name, so the engine's goes first.
    pub fn named<'a>(names: impl IntoIterator<Item = &'a str>) -> Option<&'static Self> {
        names.into_iter().find_map(|name| {
            let begins = |known: &&str| {
                name.get(..known.len()).is_some_and(|it| it.eq_ignore_ascii_case(known))
            };
            ENGINES.iter().find(|engine| engine.known_as.iter().any(begins))
        })
    }

    pub fn of(application: &Application) -> Option<&'static Self> {
        let Application { engine, name, executable, .. } = application;
        Self::named(engine.iter().chain([name, executable]).map(String::as_str))
    }

    /// Finds the engine by a label that only it would write, for a sidecar that doesn't name the engine.
    pub fn of_label(label: &str) -> Option<&'static Self> {
        ENGINES.iter().find(|it| it.label_suffix.as_ref().is_some_and(|suffix| suffix.ends(label)))
    }

    /// Returns the device extensions that this version of the engine needs. A version of 0 is taken for the newest.
    pub fn required_extensions(&self, version: u32, api_version: u32) -> Vec<&'static CStr> {
        let applies = |one: &&Requirement| {
            (version == 0 || version >= one.from_engine_version)
                && api_version >= one.from_api_version
        };
        self.requirements.iter().filter(applies).flat_map(|one| one.extensions).copied().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vk;

    #[test]
    fn the_engines_name_goes_before_the_programs() {
        let name = |names: &[&str]| Engine::named(names.iter().copied()).map(|engine| engine.name);
        assert_eq!(name(&["mesa zink", "godot"]), Some("Zink"));
        assert_eq!(name(&["", "probe", "godot.x86_64"]), Some("Godot"));
        assert_eq!(name(&["", "日本語のゲーム"]), None);
    }

    #[test]
    fn only_the_newer_translators_require_the_newer_extensions() {
        let count = |name, [major, minor]: [u32; 2], api_version| {
            let version = vk::make_api_version(0, major, minor, 0);
            Engine::named([name]).unwrap().required_extensions(version, api_version).len()
        };
        let dxvk =
            [[2, 6], [2, 7], [3, 0], [0, 0]].map(|it| count("DXVK", it, vk::API_VERSION_1_3));
        assert_eq!(dxvk, [0, 1, 3, 3]);
        assert_eq!(count("vkd3d", [3, 0], vk::API_VERSION_1_3), 2);
        assert_eq!(count("vkd3d", [2, 1], vk::API_VERSION_1_1), 0, "Wine's own vkd3d");
    }
}
