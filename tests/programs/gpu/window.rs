//! Windows, swapchains and presenting.

use ash::{khr, vk};
use winit::dpi::PhysicalSize;
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use winit::window::Window;

use super::scene::{AREA, COLOR};
use super::{Gpu, Usage};

/// A window and its swapchain. Needs `Options::window`.
pub struct Swapchain<'a> {
    gpu: &'a Gpu,
    surfaces: khr::surface::Instance,
    swapchains: khr::swapchain::Device,
    surface: vk::SurfaceKHR,
    raw: vk::SwapchainKHR,
    window: Option<Window>,
    /// This takes effect with the next `recreate`.
    pub mode: vk::PresentModeKHR,
}

impl<'a> Swapchain<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        let instance = &gpu.instance;
        let size = PhysicalSize::new(AREA.extent.width, AREA.extent.height);
        let attributes = Window::default_attributes().with_title("scenario").with_inner_size(size);
        #[expect(deprecated, reason = "scenarios keep their own loop")]
        let window = instance.events.as_ref().unwrap().borrow().create_window(attributes).unwrap();
        let display = window.display_handle().unwrap().as_raw();
        let handle = window.window_handle().unwrap().as_raw();
        // SAFETY: the window is kept until the surface is destroyed.
        let surface = unsafe {
            ash_window::create_surface(instance.entry, &instance.raw, display, handle, None)
        };
        let mut swapchain = Self {
            gpu,
            surfaces: khr::surface::Instance::new(instance.entry, &instance.raw),
            swapchains: khr::swapchain::Device::new(&instance.raw, &gpu.device),
            surface: surface.unwrap(),
            raw: vk::SwapchainKHR::null(),
            window: Some(window),
            mode: vk::PresentModeKHR::FIFO,
        };
        swapchain.recreate();
        swapchain
    }

    pub fn recreate(&mut self) {
        let (physical, surface, old) = (self.gpu.instance.physical, self.surface, self.raw);
        // SAFETY: the handles are live, and the old swapchain is idle when it is destroyed.
        unsafe {
            self.gpu.device.device_wait_idle().unwrap();
            let surfaces = &self.surfaces;
            assert!(surfaces.get_physical_device_surface_support(physical, 0, surface).unwrap());
            let limits =
                surfaces.get_physical_device_surface_capabilities(physical, surface).unwrap();
            let format =
                surfaces.get_physical_device_surface_formats(physical, surface).unwrap()[0];
            // Wayland leaves the size to the program.
            let any_size = limits.current_extent.width == u32::MAX;
            let info = vk::SwapchainCreateInfoKHR::default()
                .surface(surface)
                .min_image_count(limits.min_image_count)
                .image_format(format.format)
                .image_color_space(format.color_space)
                .image_extent(if any_size { AREA.extent } else { limits.current_extent })
                .image_array_layers(1)
                .image_usage(vk::ImageUsageFlags::COLOR_ATTACHMENT)
                .pre_transform(limits.current_transform)
                .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
                .present_mode(self.mode)
                .old_swapchain(old);
            self.raw = self.swapchains.create_swapchain(&info, None).unwrap();
            self.swapchains.destroy_swapchain(old, None);
        }
    }

    pub fn destroy_but_keep_window(mut self) {
        std::mem::forget(self.window.take());
    }

    pub fn handles(&self) -> (vk::SurfaceKHR, vk::SwapchainKHR) {
        (self.surface, self.raw)
    }

    /// A view of each image, which the caller has to destroy.
    pub fn create_views(&self) -> Vec<vk::ImageView> {
        // SAFETY: the handles are live, and the images have the surface's first format.
        unsafe {
            let formats = self
                .surfaces
                .get_physical_device_surface_formats(self.gpu.instance.physical, self.surface);
            let info = vk::ImageViewCreateInfo::default()
                .view_type(vk::ImageViewType::TYPE_2D)
                .format(formats.unwrap()[0].format)
                .subresource_range(COLOR);
            let images = self.swapchains.get_swapchain_images(self.raw).unwrap();
            images
                .into_iter()
                .map(|image| self.gpu.device.create_image_view(&info.image(image), None).unwrap())
                .collect()
        }
    }

    /// The next image's index, and the transition that makes it fit to present.
    fn acquire(&self) -> (u32, vk::ImageMemoryBarrier<'static>) {
        let device = &self.gpu.device;
        // SAFETY: the handles are live, and the fence has signalled when it is destroyed.
        unsafe {
            let images = self.swapchains.get_swapchain_images(self.raw).unwrap();
            let fence = device.create_fence(&Default::default(), None).unwrap();
            let none = vk::Semaphore::null();
            let (index, _) =
                self.swapchains.acquire_next_image(self.raw, u64::MAX, none, fence).unwrap();
            device.wait_for_fences(&[fence], true, u64::MAX).unwrap();
            device.destroy_fence(fence, None);
            let transition = vk::ImageMemoryBarrier::default()
                .image(images[index as usize])
                .new_layout(vk::ImageLayout::PRESENT_SRC_KHR)
                .subresource_range(COLOR);
            (index, transition)
        }
    }
}

/// One whole frame: a submission of `buffers` and one more, then one present to all of `targets`.
pub fn present(targets: &[&Swapchain], buffers: &[vk::CommandBuffer]) {
    let Swapchain { gpu, swapchains, .. } = targets[0];
    let (indices, transitions): (Vec<_>, Vec<_>) = targets.iter().map(|t| t.acquire()).unzip();
    let last = gpu.record(Usage::OneTime, |c| c.barrier(&transitions));
    gpu.submit_and_wait(&[buffers, &[last]].concat());
    let handles: Vec<_> = targets.iter().map(|target| target.raw).collect();
    let info = vk::PresentInfoKHR::default().swapchains(&handles).image_indices(&indices);
    // SAFETY: the images are acquired, and the work on them has finished.
    unsafe {
        gpu.device.free_command_buffers(gpu.pool, &[last]);
        swapchains.queue_present(gpu.queue, &info).unwrap();
    }
}

impl Drop for Swapchain<'_> {
    fn drop(&mut self) {
        // SAFETY: the device is idle or lost, and nothing uses these again.
        unsafe {
            let _ = self.gpu.device.device_wait_idle();
            self.swapchains.destroy_swapchain(self.raw, None);
            self.surfaces.destroy_surface(self.surface, None);
        }
    }
}
