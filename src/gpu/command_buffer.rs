//! Identifies one of the program's command buffers to the driver.

use super::Family;
use crate::vk;

/// A command buffer, by the driver's own handles.
#[derive(Clone, Copy)]
pub struct DriverCommandBuffer {
    pub buffer: vk::CommandBuffer,
    pub pool: vk::CommandPool,
    pub family: Family,
    pub is_secondary: bool,
}
