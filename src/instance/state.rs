//! An instance, as the hooks find it.

use std::ffi::CStr;

use super::vendors::Vendors;
use crate::gpu::Physical;
use crate::process::setup::Setup;
use crate::renderdoc::Placement;
use crate::vk::{self, InstanceDispatch, Registry};

pub static INSTANCES: Registry<Instance> = Registry::empty();

/// Our state for one `VkInstance`, which its physical devices share.
pub struct Instance {
    /// This is `None` if the layer is idle.
    pub setup: Option<&'static Setup>,
    /// The program's calls go here. It is RenderDoc if we spliced that in, and else the same as `driver`.
    pub next: InstanceDispatch,
    /// These are the layers that the loader put beneath us.
    pub driver: InstanceDispatch,
    pub renderdoc: Placement,
    pub vendors: Vendors,
    /// The Vulkan version that the program asked for.
    pub api_version: u32,
    pub application_name: String,
    pub engine_name: String,
}

impl Instance {
    /// Runs `work` on a physical device, which is named by the driver's handle.
    pub fn with_physical<T>(
        &self,
        handle: vk::PhysicalDevice,
        work: impl FnOnce(Physical) -> T,
    ) -> T {
        let lookup = |name: &CStr| self.driver.lookup(name);
        work(Physical {
            instance: self.driver.handle,
            handle,
            functions: &self.driver.functions,
            lookup: &lookup,
            instance_version: self.api_version,
        })
    }

    /// Looks up one of the next layer's functions.
    ///
    /// # Safety
    /// `F` is the function pointer type that goes with `name`.
    pub unsafe fn next_function<F>(&self, name: &CStr) -> Option<F> {
        debug_assert!(
            InstanceDispatch::is_kept(name),
            "an old loader would answer {name:?} with our own hook"
        );
        // SAFETY: `F` is the function pointer type that goes with `name`.
        unsafe { vk::load(|name| self.next.lookup(name), name) }
    }
}
