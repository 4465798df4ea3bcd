//! The engines that have habits, each checked against its source.

use super::names::OwnNames;
use super::variable::Purpose::{Labels, RenderDoc, Shaders};
use super::{Engine, LabelSuffix, ObjectNames, OwnLabels, Requirement, SplitLabels, Variable};
use crate::vk;

pub const ENGINES: &[Engine] = &[
    Engine {
        name: "DXVK",
        known_as: &["DXVK"],
        variable: Some(Variable {
            name: "DXVK_DEBUG",
            words: &[(Labels, "markers")],
            // DXVK compares the whole value, so a word added to the user's would switch both off.
            separators: &[],
            labels_warning: Some(
                "DXVK_DEBUG=markers gives the game's labels, but DXVK's debug mode slows the CPU and upsets a few \
                 games; `run` leaves it off with --detail submit, or if DXVK_DEBUG=none is set",
            ),
        }),
        how_to_get_names: "set DXVK_DEBUG=markers, as `vkshutter run` does; most shipped games have none",
        splits_labels: Some(SplitLabels {
            side_buffers: &["Init commands", "Init barriers", "Upload commands", "Upload barriers"],
        }),
        object_names: Some(ObjectNames { opening: " (", own: OwnNames::Only("Image") }),
        requirements: &[
            Requirement {
                from_engine_version: vk::make_api_version(0, 2, 7, 0),
                from_api_version: vk::API_VERSION_1_0,
                extensions: &[vk::KHR_MAINTENANCE5_NAME],
            },
            Requirement {
                from_engine_version: vk::make_api_version(0, 3, 0, 0),
                from_api_version: vk::API_VERSION_1_0,
                extensions: &[vk::KHR_MAINTENANCE6_NAME, vk::KHR_LOAD_STORE_OP_NONE_NAME],
            },
        ],
        ..Engine::PLAIN
    },
    Engine {
        name: "vkd3d-proton",
        known_as: &["vkd3d"],
        variable: Some(Variable {
            name: "VKD3D_CONFIG",
            words: &[
                (Labels, "debug_utils"),
                (Labels, "app_debug_marker_only"),
                // vkd3d-proton does this by itself when it sees RenderDoc's variable, which we don't set.
                (RenderDoc, "force_host_cached"),
                // With a warm cache it would give the driver module identifiers, and no SPIR-V.
                (Shaders, "pipeline_library_ignore_spirv"),
            ],
            separators: &[',', ';'],
            labels_warning: None,
        }),
        how_to_get_names: "add debug_utils,app_debug_marker_only to VKD3D_CONFIG, as `vkshutter run` does; most \
                           shipped games have none",
        object_names: Some(ObjectNames { opening: " (cookie ", own: OwnNames::NumberedAndModules }),
        own_labels: Some(OwnLabels {
            buffer_region: "CommandList",
            pass_region: "RenderPass",
            programs_color: [1.0; 4],
        }),
        runs_buffers_once: true,
        // Wine's own vkd3d has the same name, but asks for an older Vulkan and needs neither.
        requirements: &[Requirement {
            from_engine_version: 0,
            from_api_version: vk::API_VERSION_1_3,
            extensions: &[vk::KHR_MAINTENANCE5_NAME, vk::KHR_MAINTENANCE6_NAME],
        }],
        ..Engine::PLAIN
    },
    Engine {
        name: "llama.cpp",
        known_as: &["ggml-vulkan"],
        variable: Some(Variable {
            name: "GGML_VK_DEBUG_MARKERS",
            words: &[(Labels, "1")],
            separators: &[],
            labels_warning: None,
        }),
        how_to_get_names: "set GGML_VK_DEBUG_MARKERS=1, as `vkshutter run` and `profile` do",
        ..Engine::PLAIN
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
        ..Engine::PLAIN
    },
    Engine {
        name: "wgpu",
        known_as: &["wgpu-hal"],
        how_to_get_names: "give passes and pipelines a label, and create the instance with its Debug flag",
        ..Engine::PLAIN
    },
    Engine {
        name: "Zink",
        known_as: &["mesa zink"],
        how_to_get_names: "set MESA_GPU_TRACES=markers",
        ..Engine::PLAIN
    },
    Engine {
        name: "FFmpeg",
        known_as: &["libavutil", "ffmpeg"],
        how_to_get_names: "add debug=1 to its Vulkan device; that names only libplacebo's passes, and loads validation if it can",
        ..Engine::PLAIN
    },
    Engine {
        name: "libplacebo",
        known_as: &["libplacebo", "mpv"],
        how_to_get_names: "switch its debugging on, which in mpv is --gpu-debug",
        ..Engine::PLAIN
    },
];
