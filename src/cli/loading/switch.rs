//! The ways to switch the layer on, and the manifests that each relies on.

use vkshutter::os::{self, LayerKind};

use crate::manifest::{IMPLICIT_LAYER_NAME, LAYER_NAME, RUN_IMPLICIT_LAYER_NAME, RUN_LAYER_NAME};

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
pub struct Layer {
    pub name: &'static str,
    pub kind: LayerKind,
}

impl Switch {
    /// The layer loads if the loader takes any one of these.
    pub(super) fn layers(self) -> Vec<Layer> {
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
