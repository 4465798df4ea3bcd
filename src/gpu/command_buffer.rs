//! Identifies one of the program's command buffers to the driver.

use super::Family;
use crate::vk;

/// One of the program's command buffers, with the driver's handles rather than RenderDoc's.
#[derive(Clone, Copy)]
pub struct DriverCommandBuffer {
    pub buffer: vk::CommandBuffer,
    pub pool: vk::CommandPool,
    pub family: Family,
    pub is_secondary: bool,
}
