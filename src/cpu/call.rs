//! Names the Vulkan calls that are timed on the CPU.

use crate::model::CpuKind;

/// One of Vulkan's functions.
pub struct Call {
    pub name: &'static str,
    pub kind: CpuKind,
}
