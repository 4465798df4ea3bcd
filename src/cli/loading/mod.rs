//! Gets the Vulkan loader to load the layer, and finds out why it did not.

mod config_files;
mod obstacles;
mod run_layer;

use std::env;
use std::path::PathBuf;

use vkshutter::os::{self, LayerKind};

use crate::manifest::{IMPLICIT_LAYER_NAME, LAYER_NAME, RUN_IMPLICIT_LAYER_NAME, RUN_LAYER_NAME};
pub use obstacles::find_obstacle;
pub use run_layer::{Lifetime, RunLayer};

/// A way to switch the layer on.
#[derive(Clone, Copy, PartialEq)]
pub enum Switch {
    Run,
    /// The user sets `VK_CAPTURE=1` after `install`.
    Implicit,
    /// The user sets `VK_INSTANCE_LAYERS` after `install`.
    Explicit,
}

/// The layer as one manifest shows it to the loader.
#[derive(Clone, Copy)]
struct Layer {
    name: &'static str,
    kind: LayerKind,
}

impl Switch {
    /// The layer loads if the loader takes any one of these.
    fn layers(self) -> Vec<Layer> {
        let explicit = |name| Layer { name, kind: LayerKind::Explicit };
        let implicit = |name| Layer { name, kind: LayerKind::Implicit };
        match self {
            Self::Run if os::loader::implicit_search_list().is_some() => {
                vec![explicit(RUN_LAYER_NAME), implicit(RUN_IMPLICIT_LAYER_NAME)]
            }
            Self::Run => vec![explicit(RUN_LAYER_NAME)],
            Self::Implicit => vec![implicit(IMPLICIT_LAYER_NAME)],
            Self::Explicit => vec![explicit(LAYER_NAME)],
        }
    }
}

/// Returns the non-empty entries of a variable that holds a list like `PATH`.
pub fn entries(variable: &str) -> Vec<PathBuf> {
    let list = env::var_os(variable).unwrap_or_default();
    env::split_paths(&list).filter(|entry| !entry.as_os_str().is_empty()).collect()
}
