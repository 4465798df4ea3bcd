//! A device's swapchains: the surface and present mode of each, and which were presented last.

use std::sync::Weak;

use parking_lot::Mutex;

use super::main_window::MainWindow;
use crate::instance::surfaces::{self, Surface};
use crate::model::PresentMode;
use crate::vk;

/// The swapchains of one device.
#[derive(Default)]
pub struct Swapchains {
    all: Mutex<Vec<Swapchain>>,
    /// These are the queue and the swapchains of the latest present.
    last_present: Mutex<(vk::Queue, Vec<vk::SwapchainKHR>)>,
    main_window: Mutex<MainWindow>,
}

struct Swapchain {
    handle: vk::SwapchainKHR,
    surface_handle: vk::SurfaceKHR,
    surface: Weak<Surface>,
    mode: vk::PresentModeKHR,
}

impl Swapchains {
    pub fn add(&self, handle: vk::SwapchainKHR, info: &vk::SwapchainCreateInfoKHR) {
        let surface = surfaces::find(info.surface).unwrap_or_default();
        self.all.lock().push(Swapchain {
            handle,
            surface_handle: info.surface,
            surface,
            mode: info.present_mode,
        });
    }

    pub fn remove(&self, swapchain: vk::SwapchainKHR) {
        self.all.lock().retain(|known| known.handle != swapchain);
        self.last_present.lock().1.retain(|known| *known != swapchain);
    }

    /// Returns the queue of the latest present, if this swapchain was in it.
    pub fn last_presented_on(&self, swapchain: vk::SwapchainKHR) -> Option<vk::Queue> {
        let (queue, swapchains) = &*self.last_present.lock();
        swapchains.contains(&swapchain).then_some(*queue)
    }

    /// Returns whether a present of these swapchains is the last of its frame.
    pub fn ends_frame(&self, swapchains: &[vk::SwapchainKHR]) -> bool {
        let all = self.all.lock();
        let now = all.iter().filter(|known| swapchains.contains(&known.handle));
        let surface = |known: &Swapchain| known.surface_handle;
        self.main_window.lock().ends_frame(now.map(surface), all.iter().map(surface))
    }

    /// Notes a present, and returns its mode, which has vsync if any swapchain's has. `new_modes` is empty, or has a
    /// mode for each swapchain, which holds for its later presents too.
    pub fn presenting(
        &self,
        queue: vk::Queue,
        swapchains: &[vk::SwapchainKHR],
        new_modes: &[vk::PresentModeKHR],
    ) -> Option<PresentMode> {
        let mut last = self.last_present.lock();
        last.0 = queue;
        swapchains.clone_into(&mut last.1);
        drop(last);
        let present = |(place, &handle)| {
            let mut all = self.all.lock();
            let known = all.iter_mut().find(|known| known.handle == handle)?;
            known.mode = *new_modes.get::<usize>(place).unwrap_or(&known.mode);
            let (surface, mode) = (known.surface.upgrade(), known.mode);
            drop(all);
            surface.inspect(|surface| surface.presenting());
            Some(present_mode(mode))
        };
        swapchains.iter().enumerate().filter_map(present).max_by_key(|mode| mode.has_vsync())
    }
}

fn present_mode(mode: vk::PresentModeKHR) -> PresentMode {
    /// This mode is newer than our Vulkan bindings.
    const FIFO_LATEST_READY: vk::PresentModeKHR = vk::PresentModeKHR::from_raw(1_000_361_000);
    match mode {
        vk::PresentModeKHR::IMMEDIATE => PresentMode::Immediate,
        vk::PresentModeKHR::MAILBOX => PresentMode::Mailbox,
        vk::PresentModeKHR::FIFO => PresentMode::Fifo,
        vk::PresentModeKHR::FIFO_RELAXED => PresentMode::FifoRelaxed,
        FIFO_LATEST_READY => PresentMode::FifoLatestReady,
        _ => PresentMode::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vk::Handle;

    #[test]
    fn a_presents_own_mode_lasts_and_any_swapchain_with_vsync_decides() {
        let (swapchains, queue) = (Swapchains::default(), vk::Queue::null());
        let [one, other] = [1, 2].map(vk::SwapchainKHR::from_raw);
        let info = vk::SwapchainCreateInfoKHR::default().present_mode(vk::PresentModeKHR::FIFO);
        [one, other].into_iter().for_each(|handle| swapchains.add(handle, &info));
        let present =
            |handles: &[_], modes: &[_]| swapchains.presenting(queue, handles, modes).unwrap();
        assert_eq!(present(&[one], &[]), PresentMode::Fifo);
        assert_eq!(present(&[one], &[vk::PresentModeKHR::MAILBOX]), PresentMode::Mailbox);
        assert_eq!(present(&[one], &[]), PresentMode::Mailbox);
        assert_eq!(present(&[other, one], &[]), PresentMode::Fifo);
    }
}
