//! A swapchain on a headless surface.

use ash::{ext, khr, vk};

use crate::gpu::scene::{AREA, COLOR};
use crate::gpu::{Gpu, Options};

pub struct Headless<'a> {
    gpu: &'a Gpu,
    swapchains: khr::swapchain::Device,
    surface: vk::SurfaceKHR,
    swapchain: vk::SwapchainKHR,
    acquired: vk::Fence,
    pub images: Vec<vk::Image>,
}

impl<'a> Headless<'a> {
    pub fn add_extensions(options: &mut Options) {
        options
            .instance_extensions
            .extend([khr::surface::NAME.into(), ext::headless_surface::NAME.into()]);
        options.device_extensions.push(khr::swapchain::NAME.into());
    }

    pub fn new(gpu: &'a Gpu) -> Self {
        let instance = &gpu.instance;
        let headless = ext::headless_surface::Instance::new(instance.entry, &instance.raw);
        let surfaces = khr::surface::Instance::new(instance.entry, &instance.raw);
        let swapchains = khr::swapchain::Device::new(&instance.raw, &gpu.device);
        // SAFETY: the extensions are enabled, and the swapchain is made as the surface allows.
        unsafe {
            let surface = headless.create_headless_surface(&Default::default(), None).unwrap();
            let limits = surfaces
                .get_physical_device_surface_capabilities(instance.physical, surface)
                .unwrap();
            let format = surfaces
                .get_physical_device_surface_formats(instance.physical, surface)
                .unwrap()[0];
            let info = vk::SwapchainCreateInfoKHR::default()
                .surface(surface)
                .min_image_count(limits.min_image_count)
                .image_format(format.format)
                .image_color_space(format.color_space)
                .image_extent(AREA.extent)
                .image_array_layers(1)
                .image_usage(vk::ImageUsageFlags::COLOR_ATTACHMENT)
                .pre_transform(limits.current_transform)
                .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
                .present_mode(vk::PresentModeKHR::FIFO);
            let swapchain = swapchains.create_swapchain(&info, None).unwrap();
            let images = swapchains.get_swapchain_images(swapchain).unwrap();
            let acquired = gpu.device.create_fence(&Default::default(), None).unwrap();
            Self { gpu, swapchains, surface, swapchain, acquired, images }
        }
    }

    /// Waits for the next image, and returns its index.
    pub fn acquire(&self) -> usize {
        let (device, none) = (&self.gpu.device, vk::Semaphore::null());
        // SAFETY: the fence is unsignalled and not pending, since each call waits for it and resets it.
        unsafe {
            let (index, _) = self
                .swapchains
                .acquire_next_image(self.swapchain, u64::MAX, none, self.acquired)
                .unwrap();
            device.wait_for_fences(&[self.acquired], true, u64::MAX).unwrap();
            device.reset_fences(&[self.acquired]).unwrap();
            index as usize
        }
    }

    /// Returns the transition that makes an image fit to present.
    pub fn transition(&self, image: usize) -> vk::ImageMemoryBarrier<'static> {
        vk::ImageMemoryBarrier::default()
            .image(self.images[image])
            .new_layout(vk::ImageLayout::PRESENT_SRC_KHR)
            .subresource_range(COLOR)
    }

    /// Presents an acquired image whose transition has finished.
    pub fn present(&self, image: usize) {
        let (swapchains, indices) = ([self.swapchain], [image as u32]);
        let info = vk::PresentInfoKHR::default().swapchains(&swapchains).image_indices(&indices);
        // SAFETY: the image is acquired and in its layout, and the queue is used from one thread.
        unsafe { self.swapchains.queue_present(self.gpu.queue, &info).unwrap() };
    }
}

impl Drop for Headless<'_> {
    fn drop(&mut self) {
        let instance = &self.gpu.instance;
        // SAFETY: the device is idle or lost, and nothing uses these again.
        unsafe {
            let _ = self.gpu.device.device_wait_idle();
            self.gpu.device.destroy_fence(self.acquired, None);
            self.swapchains.destroy_swapchain(self.swapchain, None);
            khr::surface::Instance::new(instance.entry, &instance.raw)
                .destroy_surface(self.surface, None);
        }
    }
}
