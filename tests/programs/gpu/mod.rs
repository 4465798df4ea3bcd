//! Just enough Vulkan to write a scenario in a few lines. Any unexpected error panics.
//!
//! ```ignore
//! let gpu = Gpu::new(&Options::from(args));
//! gpu.run(|c| c.label("cull", |c| c.dispatch(1)));
//! ```
//!
//! The raw handles are public, for whatever the helper lacks.

mod extras;
mod instance;
mod recorder;
pub mod scene;
mod window;

use std::rc::Rc;

use ash::vk;

pub use extras::Extras;
pub use instance::{Instance, Options};
pub use recorder::{Recorder, Usage};
pub use scene::{Scene, spirv, triangle_pipeline};
pub use window::{Swapchain, present};

/// A device with one queue, one command pool, and something to compute and draw.
pub struct Gpu {
    pub device: ash::Device,
    pub queue: vk::Queue,
    pub pool: vk::CommandPool,
    pub labels: ash::ext::debug_utils::DeviceFn,
    pub instance: Rc<Instance>,
    pub submit2: bool,
    pub scene: Scene,
}

impl Gpu {
    pub fn new(options: &Options) -> Self {
        Self::on(&Instance::new(options), options)
    }

    /// `info` brings features beyond those of the options.
    pub fn with(options: &Options, info: vk::DeviceCreateInfo) -> Self {
        Self::on_with(&Instance::new(options), options, info)
    }

    pub fn on(instance: &Rc<Instance>, options: &Options) -> Self {
        Self::on_with(instance, options, Default::default())
    }

    pub fn on_with(instance: &Rc<Instance>, options: &Options, info: vk::DeviceCreateInfo) -> Self {
        let mut vulkan12 = options.vulkan12;
        let mut vulkan13 = options.vulkan13;
        let mut info = info;
        if let Some(features) = &options.features {
            info = info.enabled_features(features);
        }
        if let Some(features) = &mut vulkan12 {
            info = info.push_next(features);
        }
        if let Some(features) = &mut vulkan13 {
            info = info.push_next(features);
        }
        Self::adopt(instance, instance.create_device(options, info), options, |device| {
            // SAFETY: `create_device` asks for this queue.
            unsafe { device.get_device_queue(0, 0) }
        })
    }

    /// Takes over a device that the scenario made in a way of its own.
    pub fn adopt(
        instance: &Rc<Instance>,
        device: ash::Device,
        options: &Options,
        queue: impl FnOnce(&ash::Device) -> vk::Queue,
    ) -> Self {
        Self {
            queue: queue(&device),
            pool: create_pool(&device),
            labels: ash::ext::debug_utils::Device::new(&instance.raw, &device).fp().clone(),
            scene: Scene::new(instance, &device),
            instance: instance.clone(),
            submit2: options.submit2,
            device,
        }
    }

    pub fn allocate(&self, pool: vk::CommandPool, usage: Usage) -> vk::CommandBuffer {
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool)
            .level(usage.level())
            .command_buffer_count(1);
        // SAFETY: the pool is this device's.
        unsafe { self.device.allocate_command_buffers(&info).unwrap()[0] }
    }

    /// Records a new buffer, which lives as long as the device.
    pub fn record(&self, usage: Usage, commands: impl FnOnce(&Recorder)) -> vk::CommandBuffer {
        let buffer = self.allocate(self.pool, usage);
        self.record_into(buffer, usage, commands);
        buffer
    }

    /// One submission, by `vkQueueSubmit2` if the options chose it.
    pub fn try_submit(&self, buffers: &[vk::CommandBuffer]) -> ash::prelude::VkResult<()> {
        let info = |&buffer| vk::CommandBufferSubmitInfo::default().command_buffer(buffer);
        let infos: Vec<_> = buffers.iter().map(info).collect();
        // SAFETY: scenarios pass executable buffers, and use the queue from one thread.
        unsafe {
            if self.submit2 {
                let batch = vk::SubmitInfo2::default().command_buffer_infos(&infos);
                self.device.queue_submit2(self.queue, &[batch], vk::Fence::null())
            } else {
                let batch = vk::SubmitInfo::default().command_buffers(buffers);
                self.device.queue_submit(self.queue, &[batch], vk::Fence::null())
            }
        }
    }

    pub fn submit_and_wait(&self, buffers: &[vk::CommandBuffer]) {
        self.try_submit(buffers).unwrap();
        // SAFETY: the queue is used from one thread.
        unsafe { self.device.queue_wait_idle(self.queue).unwrap() };
    }

    /// Records a one-time buffer, submits it, waits for it and frees it.
    pub fn run(&self, commands: impl FnOnce(&Recorder)) {
        let buffer = self.record(Usage::OneTime, commands);
        self.submit_and_wait(&[buffer]);
        // SAFETY: it has finished.
        unsafe { self.device.free_command_buffers(self.pool, &[buffer]) };
    }

    /// Prints a hash of all that was computed and drawn, as of the last `Recorder::read_back`.
    pub fn print_results(&self) {
        println!("results {:016x}", self.scene.hash(&self.device));
    }
}

/// A pool for the first queue family, whose buffers can be begun again.
pub fn create_pool(device: &ash::Device) -> vk::CommandPool {
    let info = vk::CommandPoolCreateInfo::default()
        .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
    // SAFETY: the device is live.
    unsafe { device.create_command_pool(&info, None).unwrap() }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: the device is idle or lost, and nothing uses these again.
        unsafe {
            let _ = self.device.device_wait_idle();
            self.device.destroy_command_pool(self.pool, None);
            self.scene.destroy(&self.device);
            self.device.destroy_device(None);
        }
    }
}
