//! The hooks on the `vkCmd…` functions that shape a buffer, one line a function.
//!
//! Between this table and [`super::actions`], every action and synchronisation command outside a
//! render pass is hooked. That is how neighbouring labels know that they can share a timestamp, and
//! how one at the start of a buffer knows that it doesn't lie in a suspended pass. Only queries and
//! markers are left out, which take no time of their own.

use std::ffi::c_void;

use super::buffers::Buffer;
use super::device::Device;
use super::device_calls::{label_name, named};
use super::hook::hook_table;
use super::recording::record;
use super::{constants, programs};
use crate::gpu::Command;
use crate::vk::{self, items};

/// Arguments that are only passed on go by their size.
pub type Handle = u64;
pub type Pointer = *const c_void;

/// The body is the [`Command`], or a closure from our buffer to it. `as` changes what goes down.
macro_rules! command_hook {
    ($name:ident (($($argument:ident: $type:ty $(as $passed:expr)?),*) => $body:expr)) => {
        #[allow(non_snake_case)]
        unsafe extern "system" fn $name(handle: vk::CommandBuffer $(, $argument: $type)*) {
            type Next = unsafe extern "system" fn(vk::CommandBuffer $(, $type)*);
            // SAFETY: the program passes valid arguments, and the slot holds the function of this name.
            unsafe {
                record(handle, move |buffer| Describe::describe($body, buffer), move |device| {
                    let next = std::mem::transmute::<vk::PFN_vkVoidFunction, Option<Next>>(device.next_commands[Slot::$name as usize]);
                    if let Some(next) = next {
                        $($(let $argument = $passed;)?)*
                        next(handle $(, $argument)*);
                    }
                });
            }
        }
    };
}

trait Describe<'a> {
    fn describe(self, buffer: &mut Buffer) -> Command<'a>;
}

impl<'a> Describe<'a> for Command<'a> {
    #[inline(always)]
    fn describe(self, _: &mut Buffer) -> Self {
        self
    }
}

impl<'a, F: FnOnce(&mut Buffer) -> Command<'a>> Describe<'a> for F {
    #[inline(always)]
    fn describe(self, buffer: &mut Buffer) -> Command<'a> {
        self(buffer)
    }
}

/// A change of layout can decompress a whole image.
fn barrier(changes_layouts: bool) -> Command<'static> {
    if changes_layouts { Command::Work } else { Command::Barrier }
}

unsafe fn begin_render_pass(
    info: &vk::RenderPassBeginInfo,
    contents: vk::SubpassContents,
) -> impl FnOnce(&mut Buffer) -> Command<'static> {
    move |buffer| {
        buffer.subpass = (info.render_pass, 0);
        // SAFETY: the hook has valid arguments.
        unsafe { buffer.device.objects.begin_render_pass(info, contents) }
    }
}

fn next_subpass(contents: vk::SubpassContents) -> impl FnOnce(&mut Buffer) -> Command<'static> {
    move |buffer| {
        buffer.subpass.1 += 1;
        Command::NextSubpass(buffer.device.objects.subpass(
            buffer.subpass.0,
            buffer.subpass.1,
            contents,
        ))
    }
}

unsafe fn begin_rendering(
    info: &vk::RenderingInfo,
) -> impl FnOnce(&mut Buffer) -> Command<'static> {
    // SAFETY: the hook has valid arguments.
    move |buffer| unsafe { buffer.device.objects.begin_rendering(info) }
}

fn bind_shaders(
    stages: &[vk::ShaderStageFlags],
    shaders: &[Handle],
) -> impl FnOnce(&mut Buffer) -> Command<'static> {
    move |buffer| {
        if buffer.device.names.shelf.is_some() {
            buffer.recorder.bind_stages(stages, shaders);
        }
        programs::bind_shaders(stages, shaders)
    }
}

pub fn next_push_constants(device: &Device) -> Option<vk::PFN_vkCmdPushConstants> {
    // SAFETY: the slot holds the function of this name.
    unsafe { std::mem::transmute(device.next_commands[Slot::vkCmdPushConstants as usize]) }
}

fn query(pool: vk::QueryPool, begins: bool) -> impl FnOnce(&mut Buffer) -> Command<'static> {
    move |buffer| Command::Query {
        begins,
        is_statistics: buffer.device.objects.is_statistics(pool),
    }
}

hook_table! { command_hook;
    Active vkCmdBeginDebugUtilsLabelEXT(label: *const vk::DebugUtilsLabelEXT as &named(*label)) => Command::OpenLabel(label_name((*label).p_label_name));
    Active vkCmdInsertDebugUtilsLabelEXT(label: *const vk::DebugUtilsLabelEXT as &named(*label)) => Command::InsertLabel(label_name((*label).p_label_name));
    Active vkCmdEndDebugUtilsLabelEXT() => Command::CloseLabel;
    Marker vkCmdDebugMarkerBeginEXT(marker: *const vk::DebugMarkerMarkerInfoEXT) => Command::OpenLabel(label_name((*marker).p_marker_name));
    Marker vkCmdDebugMarkerInsertEXT(marker: *const vk::DebugMarkerMarkerInfoEXT) => Command::InsertLabel(label_name((*marker).p_marker_name));
    Marker vkCmdDebugMarkerEndEXT() => Command::CloseLabel;

    Passes vkCmdBeginRenderPass(info: *const vk::RenderPassBeginInfo, contents: vk::SubpassContents) => begin_render_pass(&*info, contents);
    Passes vkCmdBeginRenderPass2 | vkCmdBeginRenderPass2KHR(info: *const vk::RenderPassBeginInfo, begin: *const vk::SubpassBeginInfo) => begin_render_pass(&*info, (*begin).contents);
    Passes vkCmdNextSubpass(contents: vk::SubpassContents) => next_subpass(contents);
    Passes vkCmdNextSubpass2 | vkCmdNextSubpass2KHR(begin: *const vk::SubpassBeginInfo, end: Pointer) => next_subpass((*begin).contents);
    Passes vkCmdBeginRendering | vkCmdBeginRenderingKHR(info: *const vk::RenderingInfo) => begin_rendering(&*info);
    Passes vkCmdEndRenderPass | vkCmdEndRendering | vkCmdEndRenderingKHR() => Command::EndPass;
    Passes vkCmdEndRenderPass2 | vkCmdEndRenderPass2KHR | vkCmdEndRendering2KHR | vkCmdEndRendering2EXT(end: Pointer) => Command::EndPass;

    Passes vkCmdBindPipeline(point: vk::PipelineBindPoint, pipeline: Handle) => programs::bind_pipeline(point, pipeline);
    Passes vkCmdBindShadersEXT(count: u32, stages: *const vk::ShaderStageFlags, shaders: *const Handle) => bind_shaders(items(stages, count), items(shaders, count));

    Constants vkCmdPushConstants(layout: vk::PipelineLayout, stage_flags: vk::ShaderStageFlags, offset: u32, size: u32, p_values: Pointer) => constants::pushed(vk::PushConstantsInfoKHR { layout, stage_flags, offset, size, p_values, ..Default::default() });
    Constants vkCmdPushConstants2 | vkCmdPushConstants2KHR(info: *const vk::PushConstantsInfoKHR) => constants::pushed(*info);
    Constants vkCmdPushDataEXT | vkCmdBindSamplerHeapEXT | vkCmdBindResourceHeapEXT(info: Pointer) => constants::invalidated;
    Counters vkCmdBeginQuery(pool: vk::QueryPool, slot: u32, flags: u32) => query(pool, true);
    Counters vkCmdBeginQueryIndexedEXT(pool: vk::QueryPool, slot: u32, flags: u32, index: u32) => query(pool, true);
    Counters vkCmdEndQuery(pool: vk::QueryPool, slot: u32) => query(pool, false);
    Counters vkCmdEndQueryIndexedEXT(pool: vk::QueryPool, slot: u32, index: u32) => query(pool, false);

    Passes vkCmdPipelineBarrier(from: u32, to: u32, flags: u32, memory_count: u32, memory: Pointer, buffer_count: u32, buffers: Pointer, image_count: u32, images: *const vk::ImageMemoryBarrier) => barrier(items(images, image_count).iter().any(|image| image.old_layout != image.new_layout));
    Passes vkCmdPipelineBarrier2 | vkCmdPipelineBarrier2KHR(info: *const vk::DependencyInfo) => barrier(items((*info).p_image_memory_barriers, (*info).image_memory_barrier_count).iter().any(|image| image.old_layout != image.new_layout));
    Passes vkCmdSetEvent | vkCmdResetEvent(event: Handle, stages: u32) => Command::Barrier;
    Passes vkCmdSetEvent2 | vkCmdSetEvent2KHR(event: Handle, info: Pointer) => Command::Barrier;
    Passes vkCmdResetEvent2 | vkCmdResetEvent2KHR(event: Handle, stages: u64) => Command::Barrier;
    Passes vkCmdUpdatePipelineIndirectBufferNV(pipeline_bind_point: u32, pipeline: Handle) => Command::Work;
    Passes vkCmdWaitEvents(event_count: u32, events: Pointer, src_stage_mask: u32, dst_stage_mask: u32, memory_barrier_count: u32, memory_barriers: Pointer, buffer_memory_barrier_count: u32, buffer_memory_barriers: Pointer, image_memory_barrier_count: u32, image_memory_barriers: Pointer) => Command::Work;
    Passes vkCmdResetQueryPool(query_pool: Handle, first_query: u32, query_count: u32) => Command::Work;
    Passes vkCmdCopyQueryPoolResults(query_pool: Handle, first_query: u32, query_count: u32, dst_buffer: Handle, dst_offset: u64, stride: u64, flags: u32) => Command::Work;
    Passes vkCmdWriteAccelerationStructuresPropertiesKHR(acceleration_structure_count: u32, acceleration_structures: Pointer, query_type: u32, query_pool: Handle, first_query: u32) => Command::Work;
    Passes vkCmdWriteAccelerationStructuresPropertiesNV(acceleration_structure_count: u32, acceleration_structures: Pointer, query_type: u32, query_pool: Handle, first_query: u32) => Command::Work;
    Passes vkCmdWaitEvents2 | vkCmdWaitEvents2KHR(event_count: u32, events: Pointer, dependency_infos: Pointer) => Command::Work;
    Passes vkCmdBeginVideoCodingKHR(begin_info: Pointer) => Command::Work;
    Passes vkCmdControlVideoCodingKHR(coding_control_info: Pointer) => Command::Work;
    Passes vkCmdEndVideoCodingKHR(end_coding_info: Pointer) => Command::Work;
    Passes vkCmdWriteMicromapsPropertiesEXT(micromap_count: u32, micromaps: Pointer, query_type: u32, query_pool: Handle, first_query: u32) => Command::Work;
    Passes vkCmdCopyQueryPoolResultsToMemoryKHR(query_pool: Handle, first_query: u32, query_count: u32, dst_range: Pointer, dst_flags: u32, query_result_flags: u32) => Command::Work;
}
