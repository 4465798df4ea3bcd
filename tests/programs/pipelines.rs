//! Every way to give Vulkan a shader.

use std::ffi::CStr;
use std::ptr::{null, without_provenance};

use ash::vk::{GraphicsPipelineLibraryFlagsEXT as Subset, ShaderStageFlags as Stage};
use ash::{ext, khr, vk};

use crate::args::Args;
use crate::gpu::scene::{AREA, FORMAT};
use crate::gpu::{Extras, Gpu, Options, Recorder, spirv};

const SUBSETS: [Subset; 4] = [
    Subset::VERTEX_INPUT_INTERFACE,
    Subset::PRE_RASTERIZATION_SHADERS,
    Subset::FRAGMENT_SHADER,
    Subset::FRAGMENT_OUTPUT_INTERFACE,
];
const DRAWING: [(Stage, &CStr); 2] = [(Stage::VERTEX, c"vertex"), (Stage::FRAGMENT, c"fragment")];

struct Maker<'a> {
    gpu: &'a Gpu,
    code: Vec<u32>,
    /// What stands for each pointer that Vulkan ignores.
    ignored: usize,
}

/// Runs each kind under a label of its own. With `garbage`, ignored pointers are not null.
pub fn pipelines(args: &Args) {
    let mut options = Options::from(args);
    options.vulkan13 = Some(vk::PhysicalDeviceVulkan13Features::default().dynamic_rendering(true));
    let extensions = [
        khr::pipeline_library::NAME,
        ext::graphics_pipeline_library::NAME,
        khr::maintenance5::NAME,
        ext::shader_object::NAME,
        ext::dynamic_rendering_unused_attachments::NAME,
    ];
    options.device_extensions.extend(extensions.map(Into::into));
    let mut libraries = vk::PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT::default()
        .graphics_pipeline_library(true);
    let mut inline = vk::PhysicalDeviceMaintenance5FeaturesKHR::default().maintenance5(true);
    let mut objects = vk::PhysicalDeviceShaderObjectFeaturesEXT::default().shader_object(true);
    // For the pipeline that discards, which has no output interface to match the pass with.
    let mut unused = vk::PhysicalDeviceDynamicRenderingUnusedAttachmentsFeaturesEXT::default()
        .dynamic_rendering_unused_attachments(true);
    let info = vk::DeviceCreateInfo::default().push_next(&mut libraries).push_next(&mut inline);
    let gpu = Gpu::with(&options, info.push_next(&mut objects).push_next(&mut unused));
    let (device, extras) = (&gpu.device, Extras::new(&gpu));
    let api = ext::shader_object::Device::new(&gpu.instance.raw, device);
    let ignored = if args.flag("garbage") { 8 } else { 0 };
    let maker = Maker { gpu: &gpu, code: spirv(include_str!("gpu/scene.wgsl")), ignored };

    let keep = |pipeline| extras.keep(pipeline, ash::Device::destroy_pipeline);
    let [whole, discarding] = [false, true].map(|discards| keep(maker.graphics(None, discards)));
    let linked =
        keep(maker.linked(&SUBSETS.map(|subset| keep(maker.graphics(Some(subset), false)))));
    let computes = maker.specialised().map(keep);
    extras.name(discarding, c"no pixels");
    let shaders = maker.objects(&api);
    let target = extras.target(1);
    let draw = |c: &Recorder, label| {
        // SAFETY: the buffer is in a pass, with all that a draw needs.
        c.label(label, |c| unsafe { device.cmd_draw(c.buffer, 3, 1, 0, 0) })
    };
    for _ in 0..args.frames() {
        // SAFETY: the buffer is recording, and all that it uses outlives it.
        gpu.run(|c| unsafe {
            c.bind(gpu.scene.graphics);
            c.label("idle", |c| c.pass(|_| {}));
            c.rendering(target, 0, |c| {
                for (name, it) in [("whole", whole), ("linked", linked), ("discard", discarding)] {
                    c.bind(it);
                    draw(c, name);
                }
                set_all_state(&api, c.buffer);
                api.cmd_bind_shaders(c.buffer, &[Stage::VERTEX], &shaders[..1]);
                api.cmd_bind_shaders(c.buffer, &[Stage::FRAGMENT], &shaders[1..]);
                draw(c, "objects");
                (api.fp().cmd_bind_shaders_ext)(c.buffer, 1, &Stage::FRAGMENT, null());
                draw(c, "vertex object");
            });
            c.label("constants", |c| {
                let (point, scene) = (vk::PipelineBindPoint::COMPUTE, &gpu.scene);
                device.cmd_bind_descriptor_sets(
                    c.buffer,
                    point,
                    scene.layout,
                    0,
                    &[scene.set],
                    &[],
                );
                for pipeline in computes {
                    device.cmd_bind_pipeline(c.buffer, point, pipeline);
                    device.cmd_dispatch(c.buffer, 1, 1, 1);
                }
            });
        });
    }
    // SAFETY: the device is idle.
    shaders.into_iter().for_each(|shader| unsafe { api.destroy_shader(shader, None) });
}

impl Maker<'_> {
    fn only_if<T>(&self, is_read: bool, value: &T) -> *const T {
        if is_read { value } else { without_provenance(self.ignored) }
    }

    /// A library of one subset, or a whole pipeline. Its modules are inline.
    fn graphics(&self, subset: Option<Subset>, discards: bool) -> vk::Pipeline {
        let [input, shapes, pixels, output] = SUBSETS.map(|one| subset.is_none_or(|it| it == one));
        let (pixels, output) = (pixels && !discards, output && !discards);
        let mut modules = [vk::ShaderModuleCreateInfo::default().code(&self.code); 2];
        let stages = DRAWING.iter().zip(&mut modules).zip([shapes, pixels]).filter(|it| it.1);
        let stages = Vec::from_iter(stages.map(|((&(stage, name), module), _)| {
            vk::PipelineShaderStageCreateInfo::default().stage(stage).name(name).push_next(module)
        }));
        let bindings = [vk::VertexInputBindingDescription::default().binding(1).stride(24)];
        let attributes = [vk::VertexInputAttributeDescription {
            location: 2,
            binding: 1,
            format: vk::Format::R32G32_SFLOAT,
            offset: 8,
        }];
        let vertices = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_STRIP);
        let (viewports, scissors) = ([viewport()], [AREA]);
        let view = vk::PipelineViewportStateCreateInfo::default()
            .viewports(&viewports)
            .scissors(&scissors);
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .line_width(1.0)
            .cull_mode(vk::CullModeFlags::FRONT)
            .rasterizer_discard_enable(discards);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default();
        let blends = [vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(true)
            .src_color_blend_factor(vk::BlendFactor::SRC_ALPHA)
            .dst_alpha_blend_factor(vk::BlendFactor::ONE)
            .color_write_mask(vk::ColorComponentFlags::R | vk::ColorComponentFlags::G)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let mut formats = vk::PipelineRenderingCreateInfo {
            color_attachment_count: (output || self.ignored != 0).into(),
            p_color_attachment_formats: self.only_if(output, &FORMAT),
            ..Default::default()
        };
        let mut library = vk::GraphicsPipelineLibraryCreateInfoEXT::default();
        let mut info = vk::GraphicsPipelineCreateInfo {
            stage_count: stages.len() as u32,
            p_stages: stages.first().map_or(without_provenance(self.ignored), |_| stages.as_ptr()),
            p_vertex_input_state: self.only_if(input, &vertices),
            p_input_assembly_state: self.only_if(input, &assembly),
            p_tessellation_state: without_provenance(self.ignored),
            p_viewport_state: self.only_if(shapes && !discards, &view),
            p_rasterization_state: self.only_if(shapes, &raster),
            p_multisample_state: self.only_if(pixels || output, &samples),
            p_depth_stencil_state: self.only_if(pixels, &depth),
            p_color_blend_state: self.only_if(output, &blend),
            layout: self.gpu.scene.layout,
            ..Default::default()
        }
        .push_next(&mut formats);
        if let Some(subset) = subset {
            library.flags = subset;
            info = info.flags(vk::PipelineCreateFlags::LIBRARY_KHR).push_next(&mut library);
        }
        self.make(info)
    }

    fn linked(&self, parts: &[vk::Pipeline]) -> vk::Pipeline {
        let mut libraries = vk::PipelineLibraryCreateInfoKHR::default().libraries(parts);
        let info = vk::GraphicsPipelineCreateInfo::default().layout(self.gpu.scene.layout);
        self.make(info.push_next(&mut libraries))
    }

    fn make(&self, info: vk::GraphicsPipelineCreateInfo) -> vk::Pipeline {
        // SAFETY: all that Vulkan reads of the info outlives the call.
        let made =
            unsafe { self.gpu.device.create_graphics_pipelines(Default::default(), &[info], None) };
        made.unwrap()[0]
    }

    /// Two in one call, which differ in a constant. The second has its flags in the chain.
    fn specialised(&self) -> [vk::Pipeline; 2] {
        let entries = [vk::SpecializationMapEntry { constant_id: 7, offset: 2, size: 4 }];
        let constants = [&[9, 9, 1, 0, 0, 0], &[9, 9, 2, 0, 0, 0]]
            .map(|data| vk::SpecializationInfo::default().map_entries(&entries).data(data));
        let mut modules = [vk::ShaderModuleCreateInfo::default().code(&self.code); 2];
        let mut infos = Vec::from_iter(constants.iter().zip(&mut modules).map(|(it, module)| {
            let stage = vk::PipelineShaderStageCreateInfo::default().stage(Stage::COMPUTE);
            let stage = stage.name(c"compute").specialization_info(it).push_next(module);
            vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.gpu.scene.layout)
        }));
        let mut flags = vk::PipelineCreateFlags2CreateInfoKHR::default();
        infos[1] = infos[1].push_next(&mut flags);
        // SAFETY: everything that the infos point to outlives the call.
        let made =
            unsafe { self.gpu.device.create_compute_pipelines(Default::default(), &infos, None) };
        made.unwrap().try_into().unwrap()
    }

    fn objects(&self, api: &ext::shader_object::Device) -> Vec<vk::ShaderEXT> {
        let bytes = Vec::from_iter(self.code.iter().flat_map(|word| word.to_ne_bytes()));
        let ranges = [vk::PushConstantRange { stage_flags: Stage::FRAGMENT, offset: 0, size: 16 }];
        let infos = DRAWING.map(|(stage, name)| {
            vk::ShaderCreateInfoEXT::default()
                .stage(stage)
                .next_stage(if stage == Stage::VERTEX { Stage::FRAGMENT } else { Stage::empty() })
                .code_type(vk::ShaderCodeTypeEXT::SPIRV)
                .code(&bytes)
                .name(name)
                .push_constant_ranges(&ranges)
        });
        // SAFETY: naga has validated the code.
        unsafe { api.create_shaders(&infos, None).unwrap() }
    }
}

fn viewport() -> vk::Viewport {
    vk::Viewport::default().width(AREA.extent.width as f32).height(AREA.extent.height as f32)
}

/// # Safety
/// The buffer is recording.
unsafe fn set_all_state(api: &ext::shader_object::Device, buffer: vk::CommandBuffer) {
    let one = vk::SampleCountFlags::TYPE_1;
    // SAFETY: passed on to the caller.
    unsafe {
        api.cmd_set_viewport_with_count(buffer, &[viewport()]);
        api.cmd_set_scissor_with_count(buffer, &[AREA]);
        api.cmd_set_vertex_input(buffer, &[], &[]);
        api.cmd_set_primitive_topology(buffer, vk::PrimitiveTopology::TRIANGLE_LIST);
        api.cmd_set_primitive_restart_enable(buffer, false);
        api.cmd_set_rasterizer_discard_enable(buffer, false);
        api.cmd_set_rasterization_samples(buffer, one);
        api.cmd_set_sample_mask(buffer, one, &[1]);
        api.cmd_set_alpha_to_coverage_enable(buffer, false);
        api.cmd_set_polygon_mode(buffer, vk::PolygonMode::FILL);
        api.cmd_set_cull_mode(buffer, vk::CullModeFlags::NONE);
        api.cmd_set_front_face(buffer, vk::FrontFace::CLOCKWISE);
        api.cmd_set_depth_test_enable(buffer, false);
        api.cmd_set_depth_write_enable(buffer, false);
        api.cmd_set_depth_bias_enable(buffer, false);
        api.cmd_set_stencil_test_enable(buffer, false);
        api.cmd_set_color_blend_enable(buffer, 0, &[vk::FALSE]);
        api.cmd_set_color_write_mask(buffer, 0, &[vk::ColorComponentFlags::RGBA]);
    }
}
