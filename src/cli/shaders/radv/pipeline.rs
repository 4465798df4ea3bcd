//! Creates a Vulkan pipeline from its description.
//!
//! The description is not checked against Vulkan's rules. A wrong one can at worst crash the child process that this
//! runs in, and the parent reports that as an error.

use std::ffi::CString;
use std::fs::File;

use ash::{Device, vk};
use vkshutter::model::{GraphicsState, Pipeline, PipelineLayout, SetLayout, ShaderStage};

/// The child process reports every error as text, so it needs no finer type.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// These flags make the driver keep a pipeline's statistics and ISA.
const CAPTURE_FLAGS: vk::PipelineCreateFlags = vk::PipelineCreateFlags::from_raw(
    vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR.as_raw()
        | vk::PipelineCreateFlags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR.as_raw(),
);

/// A sidecar doesn't say what a mutable descriptor may hold, so it gets the types that every driver has to allow.
const MUTABLE_TYPES: [vk::DescriptorType; 6] = [
    vk::DescriptorType::SAMPLED_IMAGE,
    vk::DescriptorType::STORAGE_IMAGE,
    vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
    vk::DescriptorType::STORAGE_TEXEL_BUFFER,
    vk::DescriptorType::UNIFORM_BUFFER,
    vk::DescriptorType::STORAGE_BUFFER,
];

pub fn create(device: &Device, wanted: &Pipeline) -> Result<vk::Pipeline> {
    let layout = layout(device, wanted.layout.as_ref().ok_or("it has no layout")?)?;
    let names = wanted.stages.iter().map(|it| CString::new(it.entry_point.as_str()));
    let names = names.collect::<std::result::Result<Vec<_>, _>>()?;
    let size = |it: &ShaderStage| {
        vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
            .required_subgroup_size(it.subgroup_size.unwrap_or(0))
    };
    let mut sizes: Vec<_> = wanted.stages.iter().map(size).collect();
    let mut stages = Vec::new();
    for ((it, name), size) in wanted.stages.iter().zip(&names).zip(&mut sizes) {
        // No `VkSpecializationInfo` is needed, because the constants were written into the code as its defaults.
        let code = ash::util::read_spv(&mut File::open(&it.file)?)?;
        let info = vk::ShaderModuleCreateInfo::default().code(&code);
        // SAFETY: The device is valid, and `info` points only to `code`, which outlives the call.
        let module = unsafe { device.create_shader_module(&info, None) }?;
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .flags(vk::PipelineShaderStageCreateFlags::from_raw(it.flags))
            .stage(vk::ShaderStageFlags::from_raw(it.stage.bit()))
            .module(module)
            .name(name);
        stages.push(if it.subgroup_size.is_some() { stage.push_next(size) } else { stage });
    }
    let created = match &wanted.graphics {
        Some(state) => graphics(device, &stages, layout, state),
        None => {
            let info = vk::ComputePipelineCreateInfo::default().flags(CAPTURE_FLAGS).layout(layout);
            let infos = [info.stage(*stages.first().ok_or("it has no stage")?)];
            // SAFETY: The module and the layout belong to this device, and the info points only to locals that outlive the call.
            unsafe { device.create_compute_pipelines(vk::PipelineCache::null(), &infos, None) }
        }
    };
    Ok(created.map_err(|(_, error)| format!("VK_{error:?}"))?[0])
}

fn layout(device: &Device, layout: &PipelineLayout) -> Result<vk::PipelineLayout> {
    let set = |set: &SetLayout| {
        let bindings = set.bindings.iter().map(|it| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(it.binding)
                .descriptor_type(vk::DescriptorType::from_raw(it.descriptor_type))
                .descriptor_count(it.count)
                .stage_flags(vk::ShaderStageFlags::from_raw(it.stages))
        });
        let mut bindings: Vec<_> = bindings.collect();
        // RADV sorts the bindings by number before it pairs them with the lists of mutable types.
        bindings.sort_by_key(|it| it.binding);
        let lists = bindings.iter().map(|it| match it.descriptor_type {
            vk::DescriptorType::MUTABLE_EXT => {
                vk::MutableDescriptorTypeListEXT::default().descriptor_types(&MUTABLE_TYPES)
            }
            _ => vk::MutableDescriptorTypeListEXT::default(),
        });
        let lists: Vec<_> = lists.collect();
        let mut mutable =
            vk::MutableDescriptorTypeCreateInfoEXT::default().mutable_descriptor_type_lists(&lists);
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .push_next(&mut mutable)
            .flags(vk::DescriptorSetLayoutCreateFlags::from_raw(set.flags))
            .bindings(&bindings);
        // SAFETY: The device is valid, and `info` points only to locals and constants that outlive the call.
        unsafe { device.create_descriptor_set_layout(&info, None) }
    };
    let sets = layout.sets.iter().map(set).collect::<ash::prelude::VkResult<Vec<_>>>()?;
    let ranges = layout.push_constants.iter().map(|it| vk::PushConstantRange {
        stage_flags: vk::ShaderStageFlags::from_raw(it.stages),
        offset: it.offset,
        size: it.size,
    });
    let ranges: Vec<_> = ranges.collect();
    let info =
        vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
    // SAFETY: The set layouts belong to this device, and `info` points only to locals that outlive the call.
    Ok(unsafe { device.create_pipeline_layout(&info, None) }?)
}

fn graphics(
    device: &Device,
    stages: &[vk::PipelineShaderStageCreateInfo<'_>],
    layout: vk::PipelineLayout,
    state: &GraphicsState,
) -> std::result::Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)> {
    let (bindings, attributes) = vertex_input(state);
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&bindings)
        .vertex_attribute_descriptions(&attributes);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::from_raw(state.topology.unwrap_or_default()));
    let tessellation = vk::PipelineTessellationStateCreateInfo::default()
        .patch_control_points(state.patch_control_points.unwrap_or(3));
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
    let dynamic = vk::PipelineDynamicStateCreateInfo::default()
        .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default()
        .rasterizer_discard_enable(state.rasterizer_discard)
        .cull_mode(vk::CullModeFlags::from_raw(state.cull_mode))
        .line_width(1.0);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::from_raw(state.samples.unwrap_or(1)))
        .sample_shading_enable(state.min_sample_shading.is_some())
        .min_sample_shading(state.min_sample_shading.unwrap_or_default())
        .alpha_to_coverage_enable(state.alpha_to_coverage);
    let (formats, blends) = color_output(state);
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);

    use vk::Format as F;
    let format = F::from_raw(state.depth_stencil_format);
    let has_stencil = (F::S8_UINT..=F::D32_SFLOAT_S8_UINT).contains(&format);
    let depth = vk::PipelineDepthStencilStateCreateInfo::default();
    let mut rendering = vk::PipelineRenderingCreateInfo::default()
        .view_mask(state.view_mask)
        .color_attachment_formats(&formats)
        .depth_attachment_format(if format == F::S8_UINT { F::UNDEFINED } else { format })
        .stencil_attachment_format(if has_stencil { format } else { F::UNDEFINED });
    let info = vk::GraphicsPipelineCreateInfo::default()
        .flags(CAPTURE_FLAGS)
        .stages(stages)
        .layout(layout)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .tessellation_state(&tessellation)
        .viewport_state(&viewport)
        .dynamic_state(&dynamic)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .depth_stencil_state(&depth)
        .color_blend_state(&blend)
        .push_next(&mut rendering);
    // SAFETY: The modules and the layout belong to this device, and `info` points only to data that outlives the call.
    unsafe { device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) }
}

fn vertex_input(
    state: &GraphicsState,
) -> (Vec<vk::VertexInputBindingDescription>, Vec<vk::VertexInputAttributeDescription>) {
    let attributes = state.vertex_attributes.iter().flatten().map(|it| {
        let input_rate = vk::VertexInputRate::from_raw(it.per_instance.into());
        let (location, binding, offset) = (it.location, it.binding, it.offset);
        let format = vk::Format::from_raw(it.format);
        (
            vk::VertexInputBindingDescription { binding, stride: it.stride, input_rate },
            vk::VertexInputAttributeDescription { location, binding, format, offset },
        )
    });
    let (mut bindings, attributes): (Vec<_>, _) = attributes.unzip();
    bindings.sort_by_key(|it| it.binding);
    bindings.dedup_by_key(|it| it.binding);
    (bindings, attributes)
}

fn color_output(
    state: &GraphicsState,
) -> (Vec<vk::Format>, Vec<vk::PipelineColorBlendAttachmentState>) {
    let targets = state.color_targets.iter().flatten().map(|it| {
        let factors = it.blend_factors.unwrap_or_default().map(vk::BlendFactor::from_raw);
        let blend = vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::from_raw(it.write_mask))
            .blend_enable(it.blend_factors.is_some())
            .src_color_blend_factor(factors[0])
            .dst_color_blend_factor(factors[1])
            .src_alpha_blend_factor(factors[2])
            .dst_alpha_blend_factor(factors[3]);
        (vk::Format::from_raw(it.format), blend)
    });
    targets.unzip()
}
