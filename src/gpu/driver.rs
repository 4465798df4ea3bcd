//! The part of a device that is needed to create and destroy Vulkan objects.

use crate::vk;

/// A view of a [`Gpu`](super::Gpu) for the objects that it owns, so that they need not depend on it.
#[derive(Clone, Copy)]
pub struct Driver<'a> {
    pub device: vk::Device,
    pub vk: &'a vk::DeviceFunctions,
    pub memory: &'a vk::PhysicalDeviceMemoryProperties,
}
