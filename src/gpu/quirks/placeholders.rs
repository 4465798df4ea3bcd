//! lavapipe applies pending state when a query begins. Before Mesa 24, that crashes if constants or
//! descriptors are set and no pipeline is bound yet. So on those versions each primary starts by
//! binding two pipelines of ours.

use std::ptr::null;

use crate::gpu::driver::Driver;
use crate::vk::{self, PipelineBindPoint as Point, QueueFlags, ShaderStageFlags as Stage};

/// Pipelines that do nothing. A buffer starts with none bound, so the program can't tell.
#[derive(Default)]
pub(in crate::gpu) struct Placeholders {
    layout: vk::PipelineLayout,
    render_pass: vk::RenderPass,
    module: vk::ShaderModule,
    graphics: vk::Pipeline,
    compute: vk::Pipeline,
}

/// The SPIR-V of an empty vertex shader and an empty compute shader.
#[rustfmt::skip]
const CODE: &[u32] = &[
    0x0723_0203, 0x1_0000, 0, 7, 0,
    0x2_0011, 1,                      // OpCapability Shader
    0x3_000e, 0, 1,                   // OpMemoryModel Logical GLSL450
    0x4_000f, 0, 1, b'v' as u32,      // OpEntryPoint Vertex %1 "v"
    0x4_000f, 5, 2, b'c' as u32,      // OpEntryPoint GLCompute %2 "c"
    0x6_0010, 2, 17, 1, 1, 1,         // OpExecutionMode %2 LocalSize 1 1 1
    0x2_0013, 3,                      // %3 = OpTypeVoid
    0x3_0021, 4, 3,                   // %4 = OpTypeFunction %3
    0x5_0036, 3, 1, 0, 4,             // %1 = OpFunction %3 None %4
    0x2_00f8, 5, 0x1_00fd, 0x1_0038,  // OpLabel, OpReturn, OpFunctionEnd
    0x5_0036, 3, 2, 0, 4,             // %2 = OpFunction %3 None %4
    0x2_00f8, 6, 0x1_00fd, 0x1_0038,
];

impl Placeholders {
    pub fn new(driver: Driver) -> vk::Fallible<Self> {
        let mut made = Self::default();
        // SAFETY: the device is live, and nothing else knows the objects yet.
        unsafe { made.make(driver).inspect_err(|_| made.destroy(driver)) }?;
        Ok(made)
    }

    /// # Safety
    /// `buffer` is recording, for a queue with these flags.
    pub unsafe fn bind(&self, driver: Driver, buffer: vk::CommandBuffer, flags: QueueFlags) {
        for (needed, point, pipeline) in [
            (QueueFlags::GRAPHICS, Point::GRAPHICS, self.graphics),
            (QueueFlags::COMPUTE, Point::COMPUTE, self.compute),
        ] {
            if flags.contains(needed) {
                // SAFETY: `buffer` is recording, and its queue supports this bind point.
                unsafe { (driver.vk.cmd_bind_pipeline)(buffer, point, pipeline) };
            }
        }
    }

    unsafe fn make(&mut self, driver: Driver) -> vk::Fallible<()> {
        let (calls, device, cache) = (driver.vk, driver.device, vk::PipelineCache::null());
        let subpasses = [vk::SubpassDescription::default()];
        let pass = vk::RenderPassCreateInfo::default().subpasses(&subpasses);
        let module = vk::ShaderModuleCreateInfo::default().code(CODE);
        let input = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .rasterizer_discard_enable(true)
            .line_width(1.0);
        // SAFETY: the device is live, and each object is made from those before it.
        unsafe {
            (calls.create_pipeline_layout)(device, &Default::default(), null(), &mut self.layout)
                .result()?;
            (calls.create_render_pass)(device, &pass, null(), &mut self.render_pass).result()?;
            (calls.create_shader_module)(device, &module, null(), &mut self.module).result()?;
            let stage = |stage, name| {
                vk::PipelineShaderStageCreateInfo::default()
                    .module(self.module)
                    .stage(stage)
                    .name(name)
            };
            let compute = vk::ComputePipelineCreateInfo::default()
                .stage(stage(Stage::COMPUTE, c"c"))
                .layout(self.layout);
            let stages = [stage(Stage::VERTEX, c"v")];
            let graphics = vk::GraphicsPipelineCreateInfo::default()
                .stages(&stages)
                .vertex_input_state(&input)
                .input_assembly_state(&assembly)
                .rasterization_state(&raster)
                .layout(self.layout)
                .render_pass(self.render_pass);
            (calls.create_compute_pipelines)(device, cache, 1, &compute, null(), &mut self.compute)
                .result()?;
            (calls.create_graphics_pipelines)(
                device,
                cache,
                1,
                &graphics,
                null(),
                &mut self.graphics,
            )
            .result()
        }
    }

    /// # Safety
    /// No command buffer that binds the pipelines is pending.
    pub unsafe fn destroy(&self, driver: Driver) {
        // SAFETY: no pending buffer uses these objects, and null handles are allowed.
        unsafe {
            (driver.vk.destroy_pipeline)(driver.device, self.graphics, null());
            (driver.vk.destroy_pipeline)(driver.device, self.compute, null());
            (driver.vk.destroy_shader_module)(driver.device, self.module, null());
            (driver.vk.destroy_render_pass)(driver.device, self.render_pass, null());
            (driver.vk.destroy_pipeline_layout)(driver.device, self.layout, null());
        }
    }
}
