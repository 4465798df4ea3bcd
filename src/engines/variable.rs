//! The environment variables by which `run` has an engine give what a capture needs.

use std::ffi::{OsStr, OsString};

use crate::config::{Delimiter, Detail, Settings, Tool, ToolChoice};

/// What a word in an engine's variable is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// The engine passes the program's labels and names on to Vulkan.
    Labels,
    /// RenderDoc captures the engine faster, at a cost to every frame.
    RenderDoc,
    /// The engine creates its pipelines from SPIR-V.
    Shaders,
}

impl Purpose {
    fn serves(self, settings: &Settings) -> bool {
        let names =
            |tool| matches!(&settings.tools, Some(ToolChoice::Only(all)) if all.contains(&tool));
        match self {
            Self::Labels => {
                settings.recording_detail() > Detail::Submit
                    || matches!(settings.delimiter, Delimiter::Label(_))
                    || Tool::ALL.into_iter().any(names)
            }
            // `auto` may find no RenderDoc, or leave it out, and the frames would then be slower for nothing.
            Self::RenderDoc => names(Tool::RenderDoc),
            Self::Shaders => settings.shaders,
        }
    }
}

/// An environment variable that an engine reads.
#[derive(Debug)]
pub struct Variable {
    pub name: &'static str,
    pub(super) words: &'static [(Purpose, &'static str)],
    /// If the value is a list, these are its separators. Any other value of the user's is left as it is.
    pub(super) separators: &'static [char],
    /// This tells the user what else the labels' word switches on.
    pub(super) labels_warning: Option<&'static str>,
}

impl Variable {
    /// Returns the value to set for these settings, given the user's, or `None` to leave that.
    pub fn value(&self, settings: &Settings, users: Option<OsString>) -> Option<OsString> {
        let users = users.unwrap_or_default();
        let separator = self.separators.first().map(char::to_string).unwrap_or_default();
        let mut value = users.clone();
        for &(purpose, word) in self.words {
            let fits = value.is_empty() || !separator.is_empty() && !self.has(&value, word);
            if purpose.serves(settings) && fits {
                value.push(format!("{}{word}", if value.is_empty() { "" } else { &separator }));
            }
        }
        (value != users).then_some(value)
    }

    /// Returns what the user has to be told while the variable has this value.
    pub fn warning(&self, value: &OsStr) -> Option<&'static str> {
        let is_on = |&(purpose, word): &(_, _)| purpose == Purpose::Labels && self.has(value, word);
        self.labels_warning.filter(|_| self.words.iter().any(is_on))
    }

    fn has(&self, value: &OsStr, word: &str) -> bool {
        value.to_string_lossy().split(self.separators).any(|one| one == word)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engines::ENGINES;

    const VKD3D: &str = "VKD3D_CONFIG=debug_utils,app_debug_marker_only";

    fn added(settings: &Settings, users: &[(&str, &str)]) -> Vec<String> {
        let set = |variable: &Variable| {
            let users = users.iter().find(|one| one.0 == variable.name).map(|one| one.1.into());
            Some(format!("{}={}", variable.name, variable.value(settings, users)?.display()))
        };
        ENGINES.iter().filter_map(|engine| set(engine.variable.as_ref()?)).collect()
    }

    #[test]
    fn labels_are_switched_on_and_the_users_own_choices_stay() {
        let added = |users: &[_]| added(&Settings::default(), users);
        let all = ["DXVK_DEBUG=markers", VKD3D, "GGML_VK_DEBUG_MARKERS=1"];
        assert_eq!(added(&[]), all);
        assert_eq!(added(&[("DXVK_DEBUG", ""), ("VKD3D_CONFIG", "")]), all);
        assert_eq!(
            added(&[
                ("DXVK_DEBUG", "hang"),
                ("VKD3D_CONFIG", "dxr;no_debug_utils"),
                ("GGML_VK_DEBUG_MARKERS", "on")
            ]),
            ["VKD3D_CONFIG=dxr;no_debug_utils,debug_utils,app_debug_marker_only"]
        );
        assert_eq!(
            added(&[("VKD3D_CONFIG", "app_debug_marker_only;debug_utils")]),
            [all[0], all[2]]
        );
    }

    #[test]
    fn each_word_is_set_only_where_it_is_needed() {
        let added = |settings: Settings| added(&settings, &[]);
        assert!(added(Settings { detail: Detail::Submit, ..Settings::default() }).is_empty());
        let shaders = added(Settings { shaders: true, ..Settings::default() });
        assert_eq!(shaders[1], format!("{VKD3D},pipeline_library_ignore_spirv"));
        let tools = Some(ToolChoice::Only(vec![Tool::RenderDoc]));
        let renderdoc = added(Settings { tools, detail: Detail::Submit, ..Settings::default() });
        assert_eq!(renderdoc[1], format!("{VKD3D},force_host_cached"));
    }
}
