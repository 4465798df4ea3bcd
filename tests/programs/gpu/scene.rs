//! The pipelines, target and buffer that dispatches and draws use.

use std::hash::{DefaultHasher, Hasher};

use ash::vk;

use super::Instance;

pub const AREA: vk::Rect2D = vk::Rect2D {
    offset: vk::Offset2D { x: 0, y: 0 },
    extent: vk::Extent2D { width: 64, height: 64 },
};
pub const COLOR: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};
/// The buffer holds the shader's hashes, then a copy of the target.
pub const HASHES_SIZE: u64 = 4096 * 4;
const BUFFER_SIZE: u64 = HASHES_SIZE + (AREA.extent.width * AREA.extent.height * 4) as u64;
pub const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

pub fn target_info() -> vk::ImageCreateInfo<'static> {
    vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(FORMAT)
        .extent(AREA.extent.into())
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC)
}

#[derive(Default)]
pub struct Scene {
    pub buffer: vk::Buffer,
    pub image: vk::Image,
    pub view: vk::ImageView,
    pub pass: vk::RenderPass,
    pub framebuffer: vk::Framebuffer,
    pub set: vk::DescriptorSet,
    pub layout: vk::PipelineLayout,
    pub compute: vk::Pipeline,
    pub graphics: vk::Pipeline,
    buffer_memory: vk::DeviceMemory,
    image_memory: vk::DeviceMemory,
    set_layout: vk::DescriptorSetLayout,
    set_pool: vk::DescriptorPool,
}

impl Scene {
    /// Submits nothing, so a scenario's first submission is number 0.
    pub fn new(instance: &Instance, device: &ash::Device) -> Self {
        let mut scene = Self::default();
        scene.create_buffer(instance, device);
        scene.create_target(instance, device);
        scene.create_set(device);
        scene.create_pipelines(device);
        scene
    }

    fn create_buffer(&mut self, instance: &Instance, device: &ash::Device) {
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(BUFFER_SIZE).usage(usage);
        let visible =
            vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: the memory is made to fit the buffer.
        unsafe {
            self.buffer = device.create_buffer(&info, None).unwrap();
            let needs = device.get_buffer_memory_requirements(self.buffer);
            self.buffer_memory = allocate(instance, device, needs, visible);
            device.bind_buffer_memory(self.buffer, self.buffer_memory, 0).unwrap();
        }
        self.with_bytes(device, |bytes| bytes.fill(0));
    }

    fn create_target(&mut self, instance: &Instance, device: &ash::Device) {
        let image = target_info();
        let view = vk::ImageViewCreateInfo::default()
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(FORMAT)
            .subresource_range(COLOR);
        let attachments = [vk::AttachmentDescription::default()
            .format(FORMAT)
            .samples(vk::SampleCountFlags::TYPE_1)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .final_layout(vk::ImageLayout::GENERAL)];
        let colors = [vk::AttachmentReference::default().layout(vk::ImageLayout::GENERAL)];
        let subpasses = [vk::SubpassDescription::default().color_attachments(&colors)];
        let after_earlier_work = [vk::SubpassDependency::default()
            .src_subpass(vk::SUBPASS_EXTERNAL)
            .src_stage_mask(vk::PipelineStageFlags::ALL_COMMANDS)
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_stage_mask(vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT)
            .dst_access_mask(vk::AccessFlags::COLOR_ATTACHMENT_WRITE)];
        let pass = vk::RenderPassCreateInfo::default()
            .attachments(&attachments)
            .subpasses(&subpasses)
            .dependencies(&after_earlier_work);
        // SAFETY: each object is made from the live ones before it.
        unsafe {
            self.image = device.create_image(&image, None).unwrap();
            let needs = device.get_image_memory_requirements(self.image);
            self.image_memory = allocate(instance, device, needs, Default::default());
            device.bind_image_memory(self.image, self.image_memory, 0).unwrap();
            self.view = device.create_image_view(&view.image(self.image), None).unwrap();
            self.pass = device.create_render_pass(&pass, None).unwrap();
            let views = [self.view];
            let framebuffer = vk::FramebufferCreateInfo::default()
                .render_pass(self.pass)
                .attachments(&views)
                .width(AREA.extent.width)
                .height(AREA.extent.height)
                .layers(1);
            self.framebuffer = device.create_framebuffer(&framebuffer, None).unwrap();
        }
    }

    fn create_set(&mut self, device: &ash::Device) {
        let ty = vk::DescriptorType::STORAGE_BUFFER;
        let bindings = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(ty)
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::COMPUTE)];
        let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: 1 }];
        let hashes = [vk::DescriptorBufferInfo::default().buffer(self.buffer).range(HASHES_SIZE)];
        // SAFETY: each object is made from the live ones before it.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            self.set_layout = device.create_descriptor_set_layout(&info, None).unwrap();
            let layouts = [self.set_layout];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts);
            self.layout = device.create_pipeline_layout(&info, None).unwrap();
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            self.set_pool = device.create_descriptor_pool(&info, None).unwrap();
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(self.set_pool)
                .set_layouts(&layouts);
            self.set = device.allocate_descriptor_sets(&info).unwrap()[0];
            let write = vk::WriteDescriptorSet::default().dst_set(self.set).descriptor_type(ty);
            device.update_descriptor_sets(&[write.buffer_info(&hashes)], &[]);
        }
    }

    fn create_pipelines(&mut self, device: &ash::Device) {
        let code = spirv(include_str!("scene.wgsl"));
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
        // Blending keeps the driver from skipping a triangle that the next one covers.
        let additive = [vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(true)
            .src_color_blend_factor(vk::BlendFactor::ONE)
            .dst_color_blend_factor(vk::BlendFactor::ONE)
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let graphics = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .layout(self.layout)
            .render_pass(self.pass);
        let cache = vk::PipelineCache::null();
        // SAFETY: everything that the infos point to outlives the calls.
        unsafe {
            self.compute = device.create_compute_pipelines(cache, &[compute], None).unwrap()[0];
            self.graphics = triangle_pipeline(device, graphics, AREA, &additive);
            device.destroy_shader_module(module, None);
        }
    }

    pub fn hash(&self, device: &ash::Device) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.with_bytes(device, |bytes| hasher.write(bytes));
        hasher.finish()
    }

    fn with_bytes(&self, device: &ash::Device, visit: impl FnOnce(&mut [u8])) {
        // SAFETY: the memory is this large, and scenarios look only while the device is idle.
        unsafe {
            let bytes = device.map_memory(self.buffer_memory, 0, BUFFER_SIZE, Default::default());
            visit(std::slice::from_raw_parts_mut(bytes.unwrap().cast(), BUFFER_SIZE as usize));
            device.unmap_memory(self.buffer_memory);
        }
    }

    /// # Safety
    /// The device is idle, and the scene is not used again.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: as the caller promised.
        unsafe {
            device.destroy_pipeline(self.graphics, None);
            device.destroy_pipeline(self.compute, None);
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_descriptor_pool(self.set_pool, None);
            device.destroy_descriptor_set_layout(self.set_layout, None);
            device.destroy_framebuffer(self.framebuffer, None);
            device.destroy_render_pass(self.pass, None);
            device.destroy_image_view(self.view, None);
            device.destroy_image(self.image, None);
            device.destroy_buffer(self.buffer, None);
            device.free_memory(self.image_memory, None);
            device.free_memory(self.buffer_memory, None);
        }
    }
}

/// Adds the fixed state for plain triangles to `info`.
pub fn triangle_pipeline(
    device: &ash::Device,
    info: vk::GraphicsPipelineCreateInfo,
    area: vk::Rect2D,
    blends: &[vk::PipelineColorBlendAttachmentState],
) -> vk::Pipeline {
    let input = vk::PipelineVertexInputStateCreateInfo::default();
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let vk::Extent2D { width, height } = area.extent;
    let scissors = [area];
    let viewports = [vk::Viewport::default().width(width as f32).height(height as f32)];
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let samples = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(blends);
    let info = info
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&raster)
        .multisample_state(&samples)
        .color_blend_state(&blend);
    // SAFETY: everything that the info points to outlives the call.
    unsafe { device.create_graphics_pipelines(Default::default(), &[info], None).unwrap()[0] }
}

pub fn allocate(
    instance: &Instance,
    device: &ash::Device,
    needs: vk::MemoryRequirements,
    flags: vk::MemoryPropertyFlags,
) -> vk::DeviceMemory {
    // SAFETY: the handles are live, and the type is one of the device's.
    unsafe {
        let memory = instance.raw.get_physical_device_memory_properties(instance.physical);
        let (index, _) = (0..)
            .zip(memory.memory_types_as_slice())
            .find(|(i, ty)| {
                needs.memory_type_bits >> i & 1 == 1 && ty.property_flags.contains(flags)
            })
            .unwrap();
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
        device.allocate_memory(&info.memory_type_index(index), None).unwrap()
    }
}

pub fn spirv(wgsl: &str) -> Vec<u32> {
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    let module = naga::front::wgsl::parse_str(wgsl).unwrap();
    let info =
        Validator::new(ValidationFlags::all(), Capabilities::PUSH_CONSTANT).validate(&module);
    naga::back::spv::write_vec(&module, &info.unwrap(), &Default::default(), None).unwrap()
}
