//! Recording a command buffer.

use std::ffi::{CStr, CString};

use ash::vk;

use super::Gpu;
use super::scene::{AREA, HASHES_SIZE};

#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    OneTime,
    Reusable,
    /// A reusable secondary buffer, for `Recorder::execute`.
    Secondary,
    /// A reusable secondary buffer of draws, for `Recorder::pass_of`.
    SecondaryInPass,
}

impl Usage {
    pub(super) fn level(self) -> vk::CommandBufferLevel {
        match self {
            Self::OneTime | Self::Reusable => vk::CommandBufferLevel::PRIMARY,
            Self::Secondary | Self::SecondaryInPass => vk::CommandBufferLevel::SECONDARY,
        }
    }
}

impl Gpu {
    /// Begins `buffer`, perhaps not for the first time, records it and ends it.
    pub fn record_into(
        &self,
        buffer: vk::CommandBuffer,
        usage: Usage,
        commands: impl FnOnce(&Recorder),
    ) {
        let inherited = vk::CommandBufferInheritanceInfo::default();
        let in_pass = inherited.render_pass(self.scene.pass);
        let info = vk::CommandBufferBeginInfo::default();
        let info = match usage {
            Usage::OneTime => info.flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT),
            Usage::Reusable => info,
            Usage::Secondary => info.inheritance_info(&inherited),
            Usage::SecondaryInPass => info
                .flags(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE)
                .inheritance_info(&in_pass),
        };
        // SAFETY: scenarios pass a buffer that is not pending.
        unsafe {
            self.device.begin_command_buffer(buffer, &info).unwrap();
            commands(&Recorder { gpu: self, buffer });
            self.device.end_command_buffer(buffer).unwrap();
        }
    }
}

/// A buffer that is being recorded.
pub struct Recorder<'a> {
    pub gpu: &'a Gpu,
    pub buffer: vk::CommandBuffer,
}

impl Recorder<'_> {
    pub fn label(&self, name: &str, inside: impl FnOnce(&Self)) {
        self.begin_label(Some(&CString::new(name).unwrap()));
        inside(self);
        self.end_label();
    }

    /// `None` is a null name, which is illegal but happens.
    pub fn begin_label(&self, name: Option<&CStr>) {
        let label = vk::DebugUtilsLabelEXT::default();
        let label = name.map_or(label, |name| label.label_name(name));
        // SAFETY: the buffer is recording.
        unsafe { (self.gpu.labels.cmd_begin_debug_utils_label_ext)(self.buffer, &label) };
    }

    pub fn end_label(&self) {
        // SAFETY: the buffer is recording.
        unsafe { (self.gpu.labels.cmd_end_debug_utils_label_ext)(self.buffer) };
    }

    pub fn insert_label(&self, name: &CStr, color: [f32; 4]) {
        let label = vk::DebugUtilsLabelEXT::default().label_name(name).color(color);
        // SAFETY: the buffer is recording.
        unsafe { (self.gpu.labels.cmd_insert_debug_utils_label_ext)(self.buffer, &label) };
    }

    /// Takes time in proportion to `work`, whose unit is about as dear as `draw`'s.
    pub fn dispatch(&self, work: u32) {
        self.dispatch_groups(64 * work);
    }

    /// Of 64 invocations each.
    pub fn dispatch_groups(&self, groups: u32) {
        let Gpu { device, scene, .. } = self.gpu;
        let point = vk::PipelineBindPoint::COMPUTE;
        // SAFETY: the buffer is recording, and the scene outlives it.
        unsafe {
            device.cmd_bind_pipeline(self.buffer, point, scene.compute);
            device.cmd_bind_descriptor_sets(self.buffer, point, scene.layout, 0, &[scene.set], &[]);
            device.cmd_dispatch(self.buffer, groups, 1, 1);
        }
    }

    /// Inside a pass, covers the target `work` times.
    pub fn draw(&self, work: u32) {
        let Gpu { device, scene, .. } = self.gpu;
        // SAFETY: the buffer is recording, and the scene outlives it.
        unsafe {
            device.cmd_bind_pipeline(self.buffer, vk::PipelineBindPoint::GRAPHICS, scene.graphics);
            device.cmd_draw(self.buffer, 3, work, 0, 0);
        }
    }

    pub fn pass(&self, inside: impl FnOnce(&Self)) {
        self.pass_with(vk::SubpassContents::INLINE, inside);
    }

    /// A pass whose contents are secondary buffers.
    pub fn pass_of(&self, secondaries: &[vk::CommandBuffer]) {
        self.pass_with(vk::SubpassContents::SECONDARY_COMMAND_BUFFERS, |c| c.execute(secondaries));
    }

    fn pass_with(&self, contents: vk::SubpassContents, inside: impl FnOnce(&Self)) {
        let Gpu { device, scene, .. } = self.gpu;
        let black = [vk::ClearValue::default()];
        let info = vk::RenderPassBeginInfo::default()
            .render_pass(scene.pass)
            .framebuffer(scene.framebuffer)
            .render_area(AREA)
            .clear_values(&black);
        // SAFETY: the buffer is recording, and the scene outlives it.
        unsafe {
            device.cmd_begin_render_pass(self.buffer, &info, contents);
            inside(self);
            device.cmd_end_render_pass(self.buffer);
        }
    }

    pub fn execute(&self, secondaries: &[vk::CommandBuffer]) {
        // SAFETY: the buffer is recording, and scenarios pass executable secondaries.
        unsafe { self.gpu.device.cmd_execute_commands(self.buffer, secondaries) };
    }

    /// Makes what the last pass drew, and all that was computed, visible to `Gpu::print_results`.
    pub fn read_back(&self) {
        let Gpu { device, scene, .. } = self.gpu;
        let color = vk::ImageSubresourceLayers::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .layer_count(1);
        let all = [vk::BufferImageCopy::default()
            .buffer_offset(HASHES_SIZE)
            .image_subresource(color)
            .image_extent(AREA.extent.into())];
        let layout = vk::ImageLayout::GENERAL;
        self.barrier(&[]);
        // SAFETY: the buffer is recording, and a pass has left the image in this layout.
        unsafe {
            device.cmd_copy_image_to_buffer(self.buffer, scene.image, layout, scene.buffer, &all);
        }
        self.barrier(&[]);
    }

    /// Puts everything before it, and these transitions, ahead of everything after it.
    pub fn barrier(&self, images: &[vk::ImageMemoryBarrier]) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ);
        // SAFETY: the buffer is recording.
        unsafe {
            self.gpu.device.cmd_pipeline_barrier(
                self.buffer,
                Stage::ALL_COMMANDS,
                Stage::ALL_COMMANDS | Stage::HOST,
                vk::DependencyFlags::empty(),
                &[memory],
                &[],
                images,
            );
        }
    }
}
