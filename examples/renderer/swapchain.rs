//! Getting images to the window.

use std::rc::Rc;

use ash::{khr, vk};
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use winit::window::Window;

use crate::common::{Gpu, Image, Result, Scope, Use};

pub fn semaphore(scope: &mut Scope) -> Result<vk::Semaphore> {
    // SAFETY: the default create info is a plain binary semaphore.
    let semaphore = unsafe { scope.gpu.device.create_semaphore(&Default::default(), None) }?;
    Ok(scope.own(semaphore, ash::Device::destroy_semaphore))
}

pub struct Surface {
    api: khr::surface::Instance,
    handle: vk::SurfaceKHR,
    pub format: vk::SurfaceFormatKHR,
}

impl Surface {
    /// The window has to outlive the scope.
    pub fn new(scope: &mut Scope, window: &Window) -> Result<Self> {
        let gpu = scope.gpu.clone();
        let api = khr::surface::Instance::new(&gpu.entry, &gpu.instance);
        let (display, window) = (window.display_handle()?.into(), window.window_handle()?.into());
        // SAFETY: the instance has this display's extensions, and the window outlives the surface.
        unsafe {
            let handle =
                ash_window::create_surface(&gpu.entry, &gpu.instance, display, window, None)?;
            let owner = api.clone();
            scope.on_drop(move |_| owner.destroy_surface(handle, None));
            if !api.get_physical_device_surface_support(gpu.physical, gpu.family, handle)? {
                return Err("the GPU cannot present to this display".into());
            }
            let format = api
                .get_physical_device_surface_formats(gpu.physical, handle)?
                .into_iter()
                .find(|it| {
                    matches!(it.format, vk::Format::B8G8R8A8_SRGB | vk::Format::R8G8B8A8_SRGB)
                })
                .ok_or("the display has no sRGB format")?;
            Ok(Self { api, handle, format })
        }
    }
}

pub struct Backbuffer {
    index: u32,
    pub image: Image,
    /// One for each image, since only acquiring it again shows that its present is over.
    pub rendered: vk::Semaphore,
}

pub struct Swapchain {
    api: khr::swapchain::Device,
    handle: vk::SwapchainKHR,
    backbuffers: Vec<Backbuffer>,
    pub extent: vk::Extent2D,
    scope: Scope,
}

impl Swapchain {
    /// `None` while the window has no area.
    pub fn new(gpu: &Rc<Gpu>, surface: &Surface, window: &Window) -> Result<Option<Self>> {
        // SAFETY: the surface belongs to this instance.
        let limits = unsafe {
            surface.api.get_physical_device_surface_capabilities(gpu.physical, surface.handle)
        }?;
        let (size, min, max) =
            (window.inner_size(), limits.min_image_extent, limits.max_image_extent);
        let extent = vk::Extent2D {
            width: size.width.clamp(min.width, max.width),
            height: size.height.clamp(min.height, max.height),
        };
        if extent.width == 0 || extent.height == 0 {
            return Ok(None);
        }
        let format = surface.format.format;
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(surface.handle)
            .min_image_count(limits.min_image_count)
            .image_format(format)
            .image_color_space(surface.format.color_space)
            .image_extent(extent)
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::COLOR_ATTACHMENT)
            .pre_transform(limits.current_transform)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
            .present_mode(vk::PresentModeKHR::FIFO)
            .clipped(true);

        let mut scope = Scope::new(gpu);
        let api = khr::swapchain::Device::new(&gpu.instance, &gpu.device);
        // SAFETY: the surface's previous swapchain is gone, and this one ends with the scope.
        let (handle, images) = unsafe {
            let handle = api.create_swapchain(&info, None)?;
            let owner = api.clone();
            scope.on_drop(move |_| owner.destroy_swapchain(handle, None));
            (handle, api.get_swapchain_images(handle)?)
        };
        let mut backbuffers = Vec::new();
        for (index, image) in (0..).zip(images) {
            let image = scope.wrap_image(&format!("Backbuffer {index}"), image, extent, format)?;
            backbuffers.push(Backbuffer { index, image, rendered: semaphore(&mut scope)? });
        }
        Ok(Some(Self { api, handle, backbuffers, extent, scope }))
    }

    /// `None` if the swapchain no longer fits the window.
    pub fn acquire(&self, acquired: vk::Semaphore) -> Result<Option<&Backbuffer>> {
        // SAFETY: the submission that last waited on the semaphore has finished.
        let result = unsafe {
            self.api.acquire_next_image(self.handle, u64::MAX, acquired, vk::Fence::null())
        };
        if result == Err(vk::Result::ERROR_OUT_OF_DATE_KHR) {
            return Ok(None);
        }
        let backbuffer = &self.backbuffers[result?.0 as usize];
        backbuffer.image.last_use.set(Use::ACQUIRED);
        Ok(Some(backbuffer))
    }

    /// Returns whether the swapchain still fits the window.
    pub fn present(&self, backbuffer: &Backbuffer) -> Result<bool> {
        let (waits, swapchains, indices) =
            ([backbuffer.rendered], [self.handle], [backbuffer.index]);
        let info = vk::PresentInfoKHR::default()
            .wait_semaphores(&waits)
            .swapchains(&swapchains)
            .image_indices(&indices);
        // SAFETY: the image is acquired, and a submission signals its semaphore.
        match unsafe { self.api.queue_present(self.scope.gpu.queue, &info) } {
            Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => Ok(false),
            suboptimal => Ok(!suboptimal?),
        }
    }
}
