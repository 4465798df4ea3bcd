//! Objects beyond the scene's, which are destroyed together.

use std::cell::RefCell;
use std::ffi::CStr;

use ash::{ext, vk};

use super::scene::{self, AREA, COLOR, FORMAT};
use super::{Gpu, Recorder};

pub struct Extras<'a> {
    gpu: &'a Gpu,
    undo: RefCell<Vec<Box<dyn FnOnce() + 'a>>>,
}

type Destroy<H> = unsafe fn(&ash::Device, H, Option<&vk::AllocationCallbacks>);

impl<'a> Extras<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        Self { gpu, undo: RefCell::default() }
    }

    pub fn keep<H: Copy + 'a>(&self, handle: H, destroy: Destroy<H>) -> H {
        let device = &self.gpu.device;
        // SAFETY: `drop` runs this once, on an idle device.
        self.undo.borrow_mut().push(Box::new(move || unsafe { destroy(device, handle, None) }));
        handle
    }

    pub fn name(&self, handle: impl vk::Handle, name: &CStr) {
        let info =
            vk::DebugUtilsObjectNameInfoEXT::default().object_handle(handle).object_name(name);
        let utils = ext::debug_utils::Device::new(&self.gpu.instance.raw, &self.gpu.device);
        // SAFETY: the object is live.
        unsafe { utils.set_debug_utils_object_name(&info).unwrap() };
    }

    fn memory(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> vk::DeviceMemory {
        let memory = scene::allocate(&self.gpu.instance, &self.gpu.device, needs, flags);
        self.keep(memory, ash::Device::free_memory)
    }

    /// For copies, indices and indirect arguments. It is mapped, and starts as zeroes.
    #[expect(clippy::mut_from_ref, reason = "each call maps new memory")]
    pub fn buffer(&self, words: usize) -> (vk::Buffer, &mut [u32]) {
        use vk::{BufferUsageFlags as Usage, MemoryPropertyFlags as Memory};
        let device = &self.gpu.device;
        let usage = Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST
            | Usage::INDEX_BUFFER
            | Usage::INDIRECT_BUFFER;
        let info = vk::BufferCreateInfo::default().size(4 * words as u64).usage(usage);
        // SAFETY: the memory is made to fit the buffer, and stays mapped for as long as `self` lives.
        unsafe {
            let buffer =
                self.keep(device.create_buffer(&info, None).unwrap(), ash::Device::destroy_buffer);
            let needs = device.get_buffer_memory_requirements(buffer);
            let memory = self.memory(needs, Memory::HOST_VISIBLE | Memory::HOST_COHERENT);
            device.bind_buffer_memory(buffer, memory, 0).unwrap();
            let first =
                device.map_memory(memory, 0, info.size, Default::default()).unwrap().cast::<u32>();
            first.write_bytes(0, words);
            (buffer, std::slice::from_raw_parts_mut(first, words))
        }
    }

    /// Of the scene's size and format.
    pub fn target(&self, layers: u32) -> (vk::Image, vk::ImageView) {
        let device = &self.gpu.device;
        let view = vk::ImageViewCreateInfo::default()
            .view_type(vk::ImageViewType::TYPE_2D_ARRAY)
            .format(FORMAT)
            .subresource_range(COLOR.layer_count(layers));
        // SAFETY: each object is made from the live ones before it.
        unsafe {
            let image =
                device.create_image(&scene::target_info().array_layers(layers), None).unwrap();
            self.keep(image, ash::Device::destroy_image);
            let memory =
                self.memory(device.get_image_memory_requirements(image), Default::default());
            device.bind_image_memory(image, memory, 0).unwrap();
            let view = device.create_image_view(&view.image(image), None).unwrap();
            (image, self.keep(view, ash::Device::destroy_image_view))
        }
    }

    pub fn timeline(&self) -> vk::Semaphore {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: scenarios that call this enable the feature.
        let semaphore = unsafe { self.gpu.device.create_semaphore(&info, None).unwrap() };
        self.keep(semaphore, ash::Device::destroy_semaphore)
    }

    pub fn pool(&self, family: u32, flags: vk::CommandPoolCreateFlags) -> vk::CommandPool {
        let flags = flags | vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(family).flags(flags);
        // SAFETY: scenarios name a family that the device has a queue of.
        let pool = unsafe { self.gpu.device.create_command_pool(&info, None).unwrap() };
        self.keep(pool, ash::Device::destroy_command_pool)
    }

    /// A pipeline with the scene's state. `info` brings the render pass, or what stands for it.
    pub fn pipeline(
        &self,
        code: &[u32],
        stages: &[(vk::ShaderStageFlags, &CStr)],
        info: vk::GraphicsPipelineCreateInfo,
    ) -> vk::Pipeline {
        let device = &self.gpu.device;
        let module = vk::ShaderModuleCreateInfo::default().code(code);
        // SAFETY: scenarios pass valid SPIR-V.
        let module = unsafe { device.create_shader_module(&module, None).unwrap() };
        self.keep(module, ash::Device::destroy_shader_module);
        let stages = Vec::from_iter(stages.iter().map(|&(stage, name)| {
            vk::PipelineShaderStageCreateInfo::default().module(module).stage(stage).name(name)
        }));
        // Blending keeps the driver from skipping a triangle that the next one covers.
        let blends = [vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(true)
            .src_color_blend_factor(vk::BlendFactor::ONE)
            .dst_color_blend_factor(vk::BlendFactor::ONE)
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let info = info.stages(&stages).layout(self.gpu.scene.layout);
        let pipeline = scene::triangle_pipeline(device, info, AREA, &blends);
        self.keep(pipeline, ash::Device::destroy_pipeline)
    }
}

impl Drop for Extras<'_> {
    fn drop(&mut self) {
        // SAFETY: no other thread uses the queues by now.
        unsafe { self.gpu.device.device_wait_idle().unwrap() };
        self.undo.take().into_iter().rev().for_each(|undo| undo());
    }
}

impl Recorder<'_> {
    pub fn bind(&self, pipeline: vk::Pipeline) {
        let point = vk::PipelineBindPoint::GRAPHICS;
        // SAFETY: the buffer is recording.
        unsafe { self.gpu.device.cmd_bind_pipeline(self.buffer, point, pipeline) };
    }

    /// Dynamic rendering to one of `Extras::target`.
    pub fn rendering(
        &self,
        (image, view): (vk::Image, vk::ImageView),
        view_mask: u32,
        inside: impl FnOnce(&Self),
    ) {
        let layout = vk::ImageLayout::GENERAL;
        let all = COLOR.layer_count(vk::REMAINING_ARRAY_LAYERS);
        self.barrier(&[vk::ImageMemoryBarrier::default()
            .image(image)
            .new_layout(layout)
            .subresource_range(all)]);
        let colors = [vk::RenderingAttachmentInfo::default()
            .image_view(view)
            .image_layout(layout)
            .load_op(vk::AttachmentLoadOp::CLEAR)];
        let info = vk::RenderingInfo::default()
            .render_area(AREA)
            .layer_count(1)
            .view_mask(view_mask)
            .color_attachments(&colors);
        // SAFETY: the buffer is recording, and scenarios that call this enable the feature.
        unsafe {
            self.gpu.device.cmd_begin_rendering(self.buffer, &info);
            inside(self);
            self.gpu.device.cmd_end_rendering(self.buffer);
        }
    }
}
