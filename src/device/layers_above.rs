//! Notices when a layer above ours, such as an overlay, makes command buffers of its own.
//!
//! Its submissions look just like the program's. But the program can only allocate command buffers
//! through the loader's `vkAllocateCommandBuffers`, so the call stack tells the two apart.

use std::collections::HashSet;
use std::path::PathBuf;

use parking_lot::Mutex;

use crate::os::{self, CodeOwner};
use crate::renderdoc;
use crate::vk;

const LOADER: &str = "vulkan";
const OURSELVES: &str = env!("CARGO_PKG_NAME");

/// The layers between the loader and us, on one device.
#[derive(Default)]
pub struct LayersAbove {
    libraries: Vec<PathBuf>,
    /// Walking the stack is slow, so only a pool's first allocation is looked at.
    checked_pools: Mutex<HashSet<vk::CommandPool>>,
}

impl LayersAbove {
    /// This is called inside `vkCreateDevice`, where every layer above shows in the call stack.
    pub fn find() -> Self {
        Self { libraries: os::layers_above(), ..Self::default() }
    }

    /// This is called inside `vkAllocateCommandBuffers`. Returns the file names of the layers that are on
    /// the call stack, or nothing if the call is the program's.
    pub fn allocating_for_themselves(&self, pool: vk::CommandPool) -> Vec<String> {
        if self.libraries.is_empty() || !self.checked_pools.lock().insert(pool) {
            return Vec::new();
        }
        let is_layer = |caller: &CodeOwner| self.libraries.contains(&caller.library);
        let callers = os::callers_until(|caller| !caller.is(OURSELVES) && !is_layer(caller));
        if callers
            .last()
            .is_some_and(|last| last.is(LOADER) && last.is_inside("vkAllocateCommandBuffers"))
        {
            return Vec::new();
        }
        // A RenderDoc above us has a warning of its own.
        let layers =
            callers.iter().filter(|caller| is_layer(caller) && !caller.is(renderdoc::LIBRARY));
        layers
            .filter_map(|layer| Some(layer.library.file_name()?.to_string_lossy().into_owned()))
            .collect()
    }

    pub fn forget_pool(&self, pool: vk::CommandPool) {
        if !self.libraries.is_empty() {
            self.checked_pools.lock().remove(&pool);
        }
    }
}
