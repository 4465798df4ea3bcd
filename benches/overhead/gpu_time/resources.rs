//! The pipelines, buffer and render targets that the pieces of work use.

use ash::vk;

use super::workloads::{MAX_GROUPS, MAX_SIDE, PIECES};
use crate::gpu::scene::{COLOR, FORMAT, allocate, target_info};
use crate::gpu::{Gpu, triangle_pipeline};

pub const GROUP_SIZE: u32 = 64;
pub const PUSH_STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::from_raw(
    vk::ShaderStageFlags::COMPUTE.as_raw() | vk::ShaderStageFlags::FRAGMENT.as_raw(),
);

#[derive(Default)]
pub struct Resources {
    pub layout: vk::PipelineLayout,
    pub set: vk::DescriptorSet,
    pub compute: vk::Pipeline,
    /// Its scissor is dynamic.
    pub graphics: vk::Pipeline,
    /// It has no dependency on earlier work, so passes may overlap.
    pub pass: vk::RenderPass,
    /// There is one for each piece.
    pub framebuffers: Vec<vk::Framebuffer>,
    images: Vec<vk::Image>,
    views: Vec<vk::ImageView>,
    buffer: vk::Buffer,
    memories: Vec<vk::DeviceMemory>,
    set_layout: vk::DescriptorSetLayout,
    set_pool: vk::DescriptorPool,
}

pub fn square(side: u32) -> vk::Rect2D {
    vk::Extent2D { width: side, height: side }.into()
}

impl Resources {
    pub fn new(gpu: &Gpu) -> Self {
        let mut resources = Self::default();
        resources.create_buffer(gpu);
        resources.create_set(&gpu.device);
        resources.create_images(gpu);
        resources.create_framebuffers(&gpu.device);
        resources.create_pipelines(&gpu.device);
        resources
    }

    fn allocate(&mut self, gpu: &Gpu, needs: vk::MemoryRequirements) -> vk::DeviceMemory {
        let memory =
            allocate(&gpu.instance, &gpu.device, needs, vk::MemoryPropertyFlags::DEVICE_LOCAL);
        self.memories.push(memory);
        memory
    }

    fn create_buffer(&mut self, gpu: &Gpu) {
        let size = u64::from(PIECES * MAX_GROUPS * GROUP_SIZE) * 4;
        let info =
            vk::BufferCreateInfo::default().size(size).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
        // SAFETY: the memory is made to fit the buffer.
        unsafe {
            self.buffer = gpu.device.create_buffer(&info, None).unwrap();
            let memory = self.allocate(gpu, gpu.device.get_buffer_memory_requirements(self.buffer));
            gpu.device.bind_buffer_memory(self.buffer, memory, 0).unwrap();
        }
    }

    fn create_set(&mut self, device: &ash::Device) {
        let ty = vk::DescriptorType::STORAGE_BUFFER;
        let bindings = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(ty)
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::COMPUTE)];
        let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: 1 }];
        let constants = [vk::PushConstantRange::default().stage_flags(PUSH_STAGES).size(8)];
        let whole = [vk::DescriptorBufferInfo::default().buffer(self.buffer).range(vk::WHOLE_SIZE)];
        // SAFETY: each object is made from the live ones before it.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            self.set_layout = device.create_descriptor_set_layout(&info, None).unwrap();
            let layouts = [self.set_layout];
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&layouts)
                .push_constant_ranges(&constants);
            self.layout = device.create_pipeline_layout(&info, None).unwrap();
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            self.set_pool = device.create_descriptor_pool(&info, None).unwrap();
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(self.set_pool)
                .set_layouts(&layouts);
            self.set = device.allocate_descriptor_sets(&info).unwrap()[0];
            let write = vk::WriteDescriptorSet::default().dst_set(self.set).descriptor_type(ty);
            device.update_descriptor_sets(&[write.buffer_info(&whole)], &[]);
        }
    }

    fn create_images(&mut self, gpu: &Gpu) {
        let device = &gpu.device;
        let info = target_info().extent(square(MAX_SIDE).extent.into());
        // SAFETY: images that are made alike need alike memory, and each gets its own aligned part of the allocation.
        unsafe {
            self.images = (0..PIECES).map(|_| device.create_image(&info, None).unwrap()).collect();
            let needs = device.get_image_memory_requirements(self.images[0]);
            let stride = needs.size.next_multiple_of(needs.alignment);
            let memory = self.allocate(gpu, needs.size(stride * u64::from(PIECES)));
            for (index, &image) in (0..).zip(&self.images) {
                device.bind_image_memory(image, memory, index * stride).unwrap();
            }
        }
    }

    fn create_framebuffers(&mut self, device: &ash::Device) {
        let layout = vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL;
        let attachments = [vk::AttachmentDescription::default()
            .format(FORMAT)
            .samples(vk::SampleCountFlags::TYPE_1)
            .load_op(vk::AttachmentLoadOp::DONT_CARE)
            .stencil_load_op(vk::AttachmentLoadOp::DONT_CARE)
            .final_layout(layout)];
        let colors = [vk::AttachmentReference::default().layout(layout)];
        let subpasses = [vk::SubpassDescription::default().color_attachments(&colors)];
        let pass =
            vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
        let view = vk::ImageViewCreateInfo::default()
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(FORMAT)
            .subresource_range(COLOR);
        // SAFETY: each object is made from the live ones before it.
        unsafe {
            self.pass = device.create_render_pass(&pass, None).unwrap();
            for &image in &self.images {
                let views = [device.create_image_view(&view.image(image), None).unwrap()];
                let info = vk::FramebufferCreateInfo::default()
                    .render_pass(self.pass)
                    .attachments(&views)
                    .width(MAX_SIDE)
                    .height(MAX_SIDE)
                    .layers(1);
                self.framebuffers.push(device.create_framebuffer(&info, None).unwrap());
                self.views.extend(views);
            }
        }
    }

    fn create_pipelines(&mut self, device: &ash::Device) {
        let code = shader_code();
        let info = vk::ShaderModuleCreateInfo::default().code(&code);
        // SAFETY: naga has validated the code.
        let module = unsafe { device.create_shader_module(&info, None).unwrap() };
        let stage = |stage, name| {
            vk::PipelineShaderStageCreateInfo::default().module(module).stage(stage).name(name)
        };
        let compute = vk::ComputePipelineCreateInfo::default()
            .stage(stage(vk::ShaderStageFlags::COMPUTE, c"compute"))
            .layout(self.layout);
        let stages = [
            stage(vk::ShaderStageFlags::VERTEX, c"vertex"),
            stage(vk::ShaderStageFlags::FRAGMENT, c"fragment"),
        ];
        let scissor = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&[vk::DynamicState::SCISSOR]);
        let graphics = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .dynamic_state(&scissor)
            .layout(self.layout)
            .render_pass(self.pass);
        let opaque = [vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        self.graphics = triangle_pipeline(device, graphics, square(MAX_SIDE), &opaque);
        // SAFETY: everything that the info points to outlives the call, and no pipeline needs the module afterwards.
        unsafe {
            self.compute =
                device.create_compute_pipelines(Default::default(), &[compute], None).unwrap()[0];
            device.destroy_shader_module(module, None);
        }
    }

    /// # Safety
    /// The device is idle, and the resources are not used again.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: no work uses the objects, and each is destroyed once.
        unsafe {
            device.destroy_pipeline(self.graphics, None);
            device.destroy_pipeline(self.compute, None);
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_descriptor_pool(self.set_pool, None);
            device.destroy_descriptor_set_layout(self.set_layout, None);
            self.framebuffers.iter().for_each(|&one| device.destroy_framebuffer(one, None));
            device.destroy_render_pass(self.pass, None);
            self.views.iter().for_each(|&view| device.destroy_image_view(view, None));
            self.images.iter().for_each(|&image| device.destroy_image(image, None));
            device.destroy_buffer(self.buffer, None);
            self.memories.iter().for_each(|&memory| device.free_memory(memory, None));
        }
    }
}

fn shader_code() -> Vec<u32> {
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    let module = naga::front::wgsl::parse_str(include_str!("pieces.wgsl")).unwrap();
    let info =
        Validator::new(ValidationFlags::all(), Capabilities::PUSH_CONSTANT).validate(&module);
    // naga's guard against endless loops would be most of the loop's work.
    let options = naga::back::spv::Options { force_loop_bounding: false, ..Default::default() };
    naga::back::spv::write_vec(&module, &info.unwrap(), &options, None).unwrap()
}
