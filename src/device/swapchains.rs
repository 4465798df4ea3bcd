//! A device's swapchains: the surface of each, and which were presented last.

use std::sync::Weak;

use parking_lot::Mutex;

use crate::instance::surfaces::{self, Surface};
use crate::vk;

/// The swapchains of one device.
#[derive(Default)]
pub struct Swapchains {
    surfaces: Mutex<Vec<(vk::SwapchainKHR, Weak<Surface>)>>,
    /// These are the queue and the swapchains of the latest present.
    last_present: Mutex<(vk::Queue, Vec<vk::SwapchainKHR>)>,
}

impl Swapchains {
    pub fn add(&self, swapchain: vk::SwapchainKHR, surface: vk::SurfaceKHR) {
        let entry = surfaces::find(surface).map(|surface| (swapchain, surface));
        self.surfaces.lock().extend(entry);
    }

    pub fn remove(&self, swapchain: vk::SwapchainKHR) {
        self.surfaces.lock().retain(|(known, _)| *known != swapchain);
        self.last_present.lock().1.retain(|known| *known != swapchain);
    }

    /// Returns the queue of the latest present, if this swapchain was in it.
    pub fn last_presented_on(&self, swapchain: vk::SwapchainKHR) -> Option<vk::Queue> {
        let (queue, swapchains) = &*self.last_present.lock();
        swapchains.contains(&swapchain).then_some(*queue)
    }

    pub fn presenting(&self, queue: vk::Queue, swapchains: &[vk::SwapchainKHR]) {
        let mut last = self.last_present.lock();
        last.0 = queue;
        swapchains.clone_into(&mut last.1);
        drop(last);
        for swapchain in swapchains {
            let surface = self
                .surfaces
                .lock()
                .iter()
                .find(|(known, _)| known == swapchain)
                .and_then(|(_, surface)| surface.upgrade());
            surface.inspect(|surface| surface.presenting());
        }
    }
}
