//! Names the Vulkan calls that are timed on the CPU.

use crate::model::CpuKind;

/// A Vulkan function, and the kind of CPU event that a call to it becomes.
pub struct Call {
    pub name: &'static str,
    pub kind: CpuKind,
}
