//! The passes, pipelines and queries that a stream uses. No pass has attachments.

use std::ffi::CString;

use ash::vk;

use super::stream::{KERNELS, PAINT, Subpass};
use crate::gpu::{Gpu, spirv};

const QUERIES: u32 = 8192;

pub struct Objects<'a> {
    gpu: &'a Gpu,
    pub kernels: Vec<vk::Pipeline>,
    pub queries: vk::QueryPool,
    /// Without multiview and with it.
    classic: Vec<(vk::RenderPass, vk::Framebuffer)>,
    painters: Vec<(Subpass, vk::Pipeline)>,
}

impl Subpass {
    /// A classic pass's subpasses differ in their number of views.
    pub fn view_mask(self) -> u32 {
        match (self.multiview, self.index) {
            (false, _) => 0,
            (true, Some(1)) => 0b111,
            (true, _) => 0b11,
        }
    }

    pub fn area(self) -> vk::Rect2D {
        vk::Extent2D { width: self.size(), height: self.size() }.into()
    }
}

impl<'a> Objects<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        let device = &gpu.device;
        let code = spirv(include_str!("shaders.wgsl"));
        let classic = [false, true].map(|multiview| classic_pass(device, multiview)).into();
        // SAFETY: everything that the infos point to outlives the calls.
        unsafe {
            let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
            let queries = device.create_query_pool(&info.query_count(QUERIES), None).unwrap();
            device.reset_query_pool(queries, 0, QUERIES);
            let mut objects = Self { gpu, kernels: vec![], queries, classic, painters: vec![] };
            let info = vk::ShaderModuleCreateInfo::default().code(&code);
            let module = device.create_shader_module(&info, None).unwrap();
            let stage = vk::PipelineShaderStageCreateInfo::default().module(module);
            for name in KERNELS {
                let info = vk::ComputePipelineCreateInfo::default()
                    .stage(stage.stage(vk::ShaderStageFlags::COMPUTE).name(c"compute"))
                    .layout(gpu.scene.layout);
                let made = device.create_compute_pipelines(Default::default(), &[info], None);
                objects.kernels.push(objects.named(made.unwrap()[0], name));
            }
            for index in [None, Some(0), Some(1)] {
                for multiview in [false, true] {
                    objects.add_painter(stage, Subpass { index, multiview });
                }
            }
            device.destroy_shader_module(module, None);
            objects
        }
    }

    /// Null handles for dynamic rendering.
    pub fn classic(&self, subpass: Subpass) -> (vk::RenderPass, vk::Framebuffer) {
        subpass.index.map(|_| self.classic[usize::from(subpass.multiview)]).unwrap_or_default()
    }

    pub fn painter(&self, subpass: Subpass) -> vk::Pipeline {
        self.painters.iter().find(|(made_for, _)| *made_for == subpass).unwrap().1
    }

    fn add_painter(&mut self, stage: vk::PipelineShaderStageCreateInfo, subpass: Subpass) {
        let stages = [
            stage.stage(vk::ShaderStageFlags::VERTEX).name(c"vertex"),
            stage.stage(vk::ShaderStageFlags::FRAGMENT).name(c"fragment"),
        ];
        let mut rendering =
            vk::PipelineRenderingCreateInfo::default().view_mask(subpass.view_mask());
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .layout(self.gpu.scene.layout)
            .render_pass(self.classic(subpass).0)
            .subpass(subpass.index.unwrap_or(0))
            .push_next(&mut rendering);
        let pipeline = crate::gpu::triangle_pipeline(&self.gpu.device, info, subpass.area(), &[]);
        self.painters.push((subpass, self.named(pipeline, PAINT)));
    }

    fn named(&self, pipeline: vk::Pipeline, name: &str) -> vk::Pipeline {
        let name = CString::new(name).unwrap();
        let info =
            vk::DebugUtilsObjectNameInfoEXT::default().object_handle(pipeline).object_name(&name);
        let set_name = self.gpu.labels.set_debug_utils_object_name_ext;
        // SAFETY: the pipeline is this device's.
        unsafe { set_name(self.gpu.device.handle(), &info) }.result().unwrap();
        pipeline
    }
}

fn classic_pass(device: &ash::Device, multiview: bool) -> (vk::RenderPass, vk::Framebuffer) {
    let subpasses = [0, 1].map(|index| Subpass { index: Some(index), multiview });
    let descriptions =
        subpasses.map(|subpass| vk::SubpassDescription2::default().view_mask(subpass.view_mask()));
    let size = subpasses[0].size();
    // SAFETY: everything that the infos point to outlives the calls.
    unsafe {
        let info = vk::RenderPassCreateInfo2::default().subpasses(&descriptions);
        let pass = device.create_render_pass2(&info, None).unwrap();
        let info = vk::FramebufferCreateInfo::default().render_pass(pass).layers(1);
        (pass, device.create_framebuffer(&info.width(size).height(size), None).unwrap())
    }
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        let device = &self.gpu.device;
        // SAFETY: the device is idle, and nothing uses these again.
        unsafe {
            device.device_wait_idle().unwrap();
            for &pipeline in self.kernels.iter().chain(self.painters.iter().map(|pair| &pair.1)) {
                device.destroy_pipeline(pipeline, None);
            }
            for &(pass, framebuffer) in &self.classic {
                device.destroy_framebuffer(framebuffer, None);
                device.destroy_render_pass(pass, None);
            }
            device.destroy_query_pool(self.queries, None);
        }
    }
}
