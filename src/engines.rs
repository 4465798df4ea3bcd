//! What engines do differently: how their labels are switched on, the noise in their names, and how they use command
//! buffers. The layer and the command both read this table, and know no engine by name otherwise.

use std::ffi::OsString;

use crate::model::Application;

/// The habits of one engine or translation layer.
#[derive(Debug)]
pub struct Engine {
    pub name: &'static str,
    /// One of these begins the engine's or the program's name in `VkApplicationInfo`, or the executable's, in any case.
    known_as: &'static [&'static str],
    /// `run` sets this so that the engine's labels and names reach Vulkan.
    pub label_variable: Option<LabelVariable>,
    /// This tells a user how to get names, and completes the sentence "To get names from the engine, …".
    pub how_to_get_names: &'static str,
    pub label_suffix: Option<LabelSuffix>,
    /// The engine closes a program's labels at the end of each command buffer, and opens them again in the next.
    pub splits_labels: Option<SplitLabels>,
}

/// An environment variable that switches an engine's labels on.
#[derive(Debug)]
pub struct LabelVariable {
    pub name: &'static str,
    word: &'static str,
    /// If the value is a list, these are its separators. Any other value of the user's is left as it is.
    separators: &'static [char],
}

/// Text that an engine appends to every label, and that changes when unrelated work does: an opening, a number and a
/// closing parenthesis, and then perhaps some words in parentheses, joined by `+`.
#[derive(Debug)]
pub struct LabelSuffix {
    opening: &'static str,
    words: &'static [&'static str],
}

/// What is needed to join the parts of the labels that an engine splits.
#[derive(Debug)]
pub struct SplitLabels {
    /// The labels on the buffers that the engine puts between two of the program's.
    pub side_buffers: &'static [&'static str],
}

const PLAIN: Engine = Engine {
    name: "",
    known_as: &[],
    label_variable: None,
    how_to_get_names: "",
    label_suffix: None,
    splits_labels: None,
};

pub const ENGINES: &[Engine] = &[
    Engine {
        name: "DXVK",
        known_as: &["DXVK"],
        // DXVK compares the whole value, so a word added to the user's would switch both off.
        label_variable: Some(LabelVariable {
            name: "DXVK_DEBUG",
            word: "markers",
            separators: &[],
        }),
        how_to_get_names: "set DXVK_DEBUG=markers, as `vkshutter run` does; most shipped games have none",
        splits_labels: Some(SplitLabels {
            side_buffers: &["Init commands", "Init barriers", "Upload commands", "Upload barriers"],
        }),
        ..PLAIN
    },
    Engine {
        name: "vkd3d-proton",
        known_as: &["vkd3d"],
        label_variable: Some(LabelVariable {
            name: "VKD3D_CONFIG",
            word: "debug_utils",
            separators: &[',', ';'],
        }),
        how_to_get_names: "add debug_utils to VKD3D_CONFIG, as `vkshutter run` does; most shipped games have none",
        ..PLAIN
    },
    Engine {
        name: "llama.cpp",
        known_as: &["ggml-vulkan"],
        label_variable: Some(LabelVariable {
            name: "GGML_VK_DEBUG_MARKERS",
            word: "1",
            separators: &[],
        }),
        how_to_get_names: "set GGML_VK_DEBUG_MARKERS=1, as `vkshutter run` and `profile` do",
        ..PLAIN
    },
    Engine {
        name: "Godot",
        known_as: &["Godot"],
        how_to_get_names: "start it with --verbose",
        // The number is the level in the render graph, which shifts when any earlier pass is added.
        label_suffix: Some(LabelSuffix {
            opening: " (L",
            words: &["Copy", "Compute", "Draw", "Custom"],
        }),
        ..PLAIN
    },
    Engine {
        name: "wgpu",
        known_as: &["wgpu-hal"],
        how_to_get_names: "give passes and pipelines a label, and create the instance with the debug flag (WGPU_DEBUG=1)",
        ..PLAIN
    },
    Engine {
        name: "Zink",
        known_as: &["mesa zink"],
        how_to_get_names: "set MESA_GPU_TRACES=markers",
        ..PLAIN
    },
    Engine {
        name: "FFmpeg",
        known_as: &["libavutil", "ffmpeg"],
        how_to_get_names: "add debug=1 to its device, as in -init_hw_device vulkan=vk:0,debug=1",
        ..PLAIN
    },
    Engine {
        name: "libplacebo",
        known_as: &["libplacebo", "mpv"],
        how_to_get_names: "switch its debugging on, which in mpv is --gpu-debug",
        ..PLAIN
    },
];

impl Engine {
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
        let has_whole = |suffix: &LabelSuffix| {
            suffix.strip_words(label).and_then(|rest| suffix.strip_number(rest))
        };
        ENGINES.iter().find(|engine| engine.label_suffix.as_ref().and_then(has_whole).is_some())
    }
}

impl LabelVariable {
    /// Returns the value to set, given the user's, or `None` to leave that.
    pub fn value(&self, users: Option<OsString>) -> Option<OsString> {
        let Some(mut value) = users.filter(|value| !value.is_empty()) else {
            return Some(self.word.into());
        };
        let separator = self.separators.first()?;
        if value.to_string_lossy().split(self.separators).any(|word| word == self.word) {
            return None;
        }
        value.push(format!("{separator}{}", self.word));
        Some(value)
    }
}

impl LabelSuffix {
    /// Returns a label without the suffix, if it has one.
    pub fn strip<'a>(&self, label: &'a str) -> &'a str {
        self.strip_number(self.strip_words(label).unwrap_or(label)).unwrap_or(label)
    }

    fn strip_words<'a>(&self, label: &'a str) -> Option<&'a str> {
        let (rest, words) = label.strip_suffix(')')?.rsplit_once(" (")?;
        words.split('+').all(|word| self.words.contains(&word)).then_some(rest)
    }

    fn strip_number<'a>(&self, label: &'a str) -> Option<&'a str> {
        let (rest, number) = label.strip_suffix(')')?.rsplit_once(self.opening)?;
        number.parse::<i32>().is_ok().then_some(rest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn added(users: &[(&str, &str)]) -> Vec<String> {
        let set = |variable: &LabelVariable| {
            let value = variable
                .value(users.iter().find(|one| one.0 == variable.name).map(|one| one.1.into()))?;
            Some(format!("{}={}", variable.name, value.display()))
        };
        ENGINES.iter().filter_map(|engine| set(engine.label_variable.as_ref()?)).collect()
    }

    #[test]
    fn labels_are_switched_on_and_the_users_own_choices_stay() {
        let all = ["DXVK_DEBUG=markers", "VKD3D_CONFIG=debug_utils", "GGML_VK_DEBUG_MARKERS=1"];
        assert_eq!(added(&[]), all);
        assert_eq!(added(&[("DXVK_DEBUG", ""), ("VKD3D_CONFIG", "")]), all);
        assert_eq!(
            added(&[
                ("DXVK_DEBUG", "hang"),
                ("VKD3D_CONFIG", "dxr;no_debug_utils"),
                ("GGML_VK_DEBUG_MARKERS", "on")
            ]),
            ["VKD3D_CONFIG=dxr;no_debug_utils,debug_utils"]
        );
        assert_eq!(added(&[("VKD3D_CONFIG", "dxr;debug_utils")]), [all[0], all[2]]);
    }

    #[test]
    fn the_engines_name_goes_before_the_programs() {
        let name = |names: &[&str]| Engine::named(names.iter().copied()).map(|engine| engine.name);
        assert_eq!(name(&["mesa zink", "godot"]), Some("Zink"));
        assert_eq!(name(&["", "probe", "godot.x86_64"]), Some("Godot"));
        assert_eq!(name(&["", "日本語のゲーム"]), None);
    }

    #[test]
    fn godots_suffix_is_its_level_and_its_kinds_of_work() {
        let suffix =
            Engine::of_label("Glow (L9) (Copy+Draw)").unwrap().label_suffix.as_ref().unwrap();
        for label in ["Glow (L9) (Compute)", "Glow (L-1)", "Glow"] {
            assert_eq!(suffix.strip(label), "Glow");
        }
        for label in ["Glow (Draw)", "Glow (Low)", "Glow (L9) (half)"] {
            assert_eq!(suffix.strip(label), label);
        }
        assert!(Engine::of_label("Flush (L2)").is_none());
    }
}
