//! Records one of a stream's buffers.

use ash::vk::{self, CommandBufferUsageFlags as Flags, Handle, RenderingFlags as Rendering};

use super::stream::*;
use super::{Player, label};
use crate::gpu::{Gpu, Recorder, Usage};

fn only_if<F: Default>(condition: bool, flag: F) -> F {
    if condition { flag } else { F::default() }
}

fn contents(secondaries: bool) -> vk::SubpassContents {
    only_if(secondaries, vk::SubpassContents::SECONDARY_COMMAND_BUFFERS)
}

fn suspension(resumes: bool, suspends: bool) -> Rendering {
    only_if(resumes, Rendering::RESUMING) | only_if(suspends, Rendering::SUSPENDING)
}

impl Player<'_> {
    pub(super) fn record(&mut self, id: usize) {
        if !self.handles[id].is_null() {
            return;
        }
        let (gpu, buffer) = (self.gpu, &self.stream.buffers[id]);
        buffer.secondaries().for_each(|secondary| self.record(secondary));
        let is_primary = buffer.level == Level::Primary;
        let usage = if is_primary { Usage::Reusable } else { Usage::Secondary };
        let spare = self.spare[usize::from(is_primary)].pop();
        let handle = spare.unwrap_or_else(|| gpu.allocate(gpu.pool, usage));
        self.handles[id] = handle;

        let mut inside = match buffer.level {
            Level::InPass { subpass, .. } => Some(subpass),
            _ => None,
        };
        let mut rendering = vk::CommandBufferInheritanceRenderingInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let mut inherited = vk::CommandBufferInheritanceInfo::default();
        if let Level::InPass { subpass, resumes, suspends } = buffer.level {
            rendering.flags = suspension(resumes, suspends);
            rendering.view_mask = subpass.view_mask();
            inherited = match subpass.index {
                Some(index) => {
                    inherited.render_pass(self.objects.classic(subpass).0).subpass(index)
                }
                None => inherited.push_next(&mut rendering),
            };
        }
        let flags = only_if(buffer.reuse == Reuse::Never, Flags::ONE_TIME_SUBMIT)
            | only_if(buffer.reuse == Reuse::Simultaneous, Flags::SIMULTANEOUS_USE)
            | only_if(inside.is_some(), Flags::RENDER_PASS_CONTINUE);
        let info = vk::CommandBufferBeginInfo::default().flags(flags).inheritance_info(&inherited);
        // SAFETY: the buffer is not pending, and the stream is legal.
        unsafe {
            gpu.device.begin_command_buffer(handle, &info).unwrap();
            buffer.commands.iter().for_each(|command| self.command(handle, command, &mut inside));
            gpu.device.end_command_buffer(handle).unwrap();
        }
    }

    /// # Safety
    /// `buffer` is recording, and `command` is legal there.
    unsafe fn command(
        &mut self,
        buffer: vk::CommandBuffer,
        command: &Command,
        inside: &mut Option<Subpass>,
    ) {
        use vk::PipelineBindPoint as Point;
        let (gpu, objects) = (self.gpu, &self.objects);
        let Gpu { device, labels, .. } = gpu;
        let named =
            [labels.cmd_begin_debug_utils_label_ext, labels.cmd_insert_debug_utils_label_ext];
        // SAFETY: as the caller promised.
        unsafe {
            match *command {
                Command::Label(ref edge) => {
                    label(buffer, edge, named, labels.cmd_end_debug_utils_label_ext)
                }
                Command::Dispatch { kernel, groups } => {
                    device.cmd_bind_pipeline(buffer, Point::COMPUTE, objects.kernels[kernel]);
                    device.cmd_dispatch(buffer, groups, 1, 1);
                }
                Command::Draw { instances } => {
                    let pipeline = objects.painter(inside.unwrap());
                    device.cmd_bind_pipeline(buffer, Point::GRAPHICS, pipeline);
                    device.cmd_draw(buffer, 3, instances, 0, 0);
                }
                Command::Fill { bytes } => {
                    device.cmd_fill_buffer(buffer, gpu.scene.buffer, 0, bytes.into(), 0)
                }
                Command::Barrier => Recorder { gpu, buffer }.barrier(&[]),
                Command::Timestamp => {
                    let (stage, query) =
                        (vk::PipelineStageFlags::BOTTOM_OF_PIPE, self.used_queries);
                    self.used_queries += inside.map_or(0, Subpass::view_mask).count_ones().max(1);
                    if inside.is_none() {
                        device.cmd_reset_query_pool(buffer, objects.queries, query, 1);
                    }
                    device.cmd_write_timestamp(buffer, stage, objects.queries, query);
                }
                Command::BeginPass { subpass, secondaries, resumes, suspends } => {
                    *inside = Some(subpass);
                    if subpass.index.is_some() {
                        let (pass, framebuffer) = objects.classic(subpass);
                        let info = vk::RenderPassBeginInfo::default()
                            .render_pass(pass)
                            .framebuffer(framebuffer)
                            .render_area(subpass.area());
                        return device.cmd_begin_render_pass(buffer, &info, contents(secondaries));
                    }
                    let flags = only_if(secondaries, Rendering::CONTENTS_SECONDARY_COMMAND_BUFFERS)
                        | suspension(resumes, suspends);
                    let info = vk::RenderingInfo::default()
                        .flags(flags)
                        .render_area(subpass.area())
                        .layer_count(1)
                        .view_mask(subpass.view_mask());
                    device.cmd_begin_rendering(buffer, &info);
                }
                Command::NextSubpass { secondaries } => {
                    inside.as_mut().unwrap().index = Some(1);
                    device.cmd_next_subpass(buffer, contents(secondaries));
                }
                Command::EndPass => match inside.take().unwrap().index {
                    Some(_) => device.cmd_end_render_pass(buffer),
                    None => device.cmd_end_rendering(buffer),
                },
                Command::Execute(ref secondaries) => {
                    let handles = Vec::from_iter(secondaries.iter().map(|&id| self.handles[id]));
                    device.cmd_execute_commands(buffer, &handles);
                }
            }
        }
    }
}
