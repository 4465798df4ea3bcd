//! The hooks on the `vkCmd…` functions that shape a command buffer.
//!
//! Each entry ends in the handler that describes the command, and may name a function that sees every call, whether
//! its buffer is instrumented or not, and can correct its arguments.
//!
//! Between this table and [`super::actions`], every action and synchronisation command outside a render
//! pass is hooked. That is how neighbouring labels know that they can share a timestamp, and how a label
//! at the start of a buffer knows that it doesn't lie in a suspended pass. Only queries and markers are
//! left out, which take no time of their own.

use super::hook::{COMMANDS, hook_table};
use crate::device::recording::record;
use crate::layer::call::{Handle, Pointer};
use crate::layer::{barriers, commands, labels};
use crate::vk;

macro_rules! command_hook {
    ($name:ident (($($argument:ident: $type:ty),*) => $describe:path $([$prepare:path])?)) => {
        #[allow(non_snake_case)]
        unsafe extern "system" fn $name(handle: vk::CommandBuffer $(, $argument: $type)*) {
            type Next = unsafe extern "system" fn(vk::CommandBuffer $(, $type)*);
            // SAFETY: the program passes valid arguments, and the slot holds the function of this name.
            unsafe {
                let arguments = ($($argument,)*);
                $(let arguments = $prepare(handle, arguments);)?
                record(handle, move |buffer| $describe(buffer, arguments), move |device| {
                    let next: Option<Next> = std::mem::transmute(device.next[COMMANDS][Slot::$name as usize]);
                    let ($($argument,)*) = arguments;
                    next.inspect(|next| next(handle $(, $argument)*));
                });
            }
        }
    };
}

hook_table! { command_hook;
    Active vkCmdBeginDebugUtilsLabelEXT(label: *const vk::DebugUtilsLabelEXT<'static>)
        => labels::open [labels::prepare];
    Active vkCmdInsertDebugUtilsLabelEXT(label: *const vk::DebugUtilsLabelEXT<'static>)
        => labels::insert [labels::prepare_inserted];
    Active vkCmdEndDebugUtilsLabelEXT() => labels::close;
    Marker vkCmdDebugMarkerBeginEXT(marker: *const vk::DebugMarkerMarkerInfoEXT<'static>)
        => labels::open_marker [labels::prepare_marker];
    Marker vkCmdDebugMarkerInsertEXT(marker: *const vk::DebugMarkerMarkerInfoEXT<'static>)
        => labels::insert_marker [labels::prepare_inserted_marker];
    Marker vkCmdDebugMarkerEndEXT() => labels::close;

    Passes vkCmdBeginRenderPass(info: *const vk::RenderPassBeginInfo, contents: vk::SubpassContents)
        => commands::begin_render_pass;
    Passes vkCmdBeginRenderPass2 | vkCmdBeginRenderPass2KHR(
        info: *const vk::RenderPassBeginInfo, begin: *const vk::SubpassBeginInfo
    ) => commands::begin_render_pass2;
    Passes vkCmdNextSubpass(contents: vk::SubpassContents) => commands::next_subpass;
    Passes vkCmdNextSubpass2 | vkCmdNextSubpass2KHR(begin: *const vk::SubpassBeginInfo, end: Pointer)
        => commands::next_subpass2;
    Passes vkCmdBeginRendering | vkCmdBeginRenderingKHR(info: *const vk::RenderingInfo) => commands::begin_rendering;
    Passes vkCmdEndRenderPass | vkCmdEndRendering | vkCmdEndRenderingKHR() => commands::end_render_pass;
    Passes vkCmdEndRenderPass2 | vkCmdEndRenderPass2KHR | vkCmdEndRendering2KHR | vkCmdEndRendering2EXT(end: Pointer)
        => commands::end_render_pass;

    Passes vkCmdBindPipeline(point: vk::PipelineBindPoint, pipeline: Handle) => commands::bind_pipeline;
    Passes vkCmdBindShadersEXT(count: u32, stages: *const vk::ShaderStageFlags, shaders: *const Handle)
        => commands::bind_shaders;

    PushConstants vkCmdPushConstants(
        layout: vk::PipelineLayout, stage_flags: vk::ShaderStageFlags, offset: u32, size: u32, p_values: Pointer
    ) => commands::push_constants;
    PushConstants vkCmdPushConstants2 | vkCmdPushConstants2KHR(info: *const vk::PushConstantsInfoKHR)
        => commands::push_constants2;
    PushConstants vkCmdPushDataEXT | vkCmdBindSamplerHeapEXT | vkCmdBindResourceHeapEXT(info: Pointer)
        => commands::invalidate_push_constants;
    Counters vkCmdBeginQuery(pool: vk::QueryPool, slot: u32, flags: u32) => commands::begin_query;
    Counters vkCmdBeginQueryIndexedEXT(pool: vk::QueryPool, slot: u32, flags: u32, index: u32)
        => commands::begin_indexed_query;
    Counters vkCmdEndQuery(pool: vk::QueryPool, slot: u32) => commands::end_query;
    Counters vkCmdEndQueryIndexedEXT(pool: vk::QueryPool, slot: u32, index: u32) => commands::end_indexed_query;

    Passes vkCmdPipelineBarrier(
        from: u32, to: u32, flags: u32, memory_count: u32, memory: Pointer, buffer_count: u32, buffers: Pointer,
        image_count: u32, images: *const vk::ImageMemoryBarrier
    ) => barriers::barrier;
    Passes vkCmdPipelineBarrier2 | vkCmdPipelineBarrier2KHR(info: *const vk::DependencyInfo) => barriers::barrier2;
    Passes vkCmdSetEvent | vkCmdResetEvent(event: Handle, stages: u32) => barriers::event;
    Passes vkCmdSetEvent2 | vkCmdSetEvent2KHR(event: Handle, info: Pointer) => barriers::event;
    Passes vkCmdResetEvent2 | vkCmdResetEvent2KHR(event: Handle, stages: u64) => barriers::event;
    Passes vkCmdUpdatePipelineIndirectBufferNV(pipeline_bind_point: u32, pipeline: Handle) => commands::work;
    Passes vkCmdWaitEvents(
        event_count: u32, events: Pointer, src_stage_mask: u32, dst_stage_mask: u32, memory_barrier_count: u32,
        memory_barriers: Pointer, buffer_memory_barrier_count: u32, buffer_memory_barriers: Pointer,
        image_memory_barrier_count: u32, image_memory_barriers: Pointer
    ) => commands::work;
    Passes vkCmdResetQueryPool(query_pool: Handle, first_query: u32, query_count: u32) => commands::work;
    Passes vkCmdCopyQueryPoolResults(
        query_pool: Handle, first_query: u32, query_count: u32, dst_buffer: Handle, dst_offset: u64, stride: u64,
        flags: u32
    ) => commands::work;
    Passes vkCmdWriteAccelerationStructuresPropertiesKHR(
        acceleration_structure_count: u32, acceleration_structures: Pointer, query_type: u32, query_pool: Handle,
        first_query: u32
    ) => commands::work;
    Passes vkCmdWriteAccelerationStructuresPropertiesNV(
        acceleration_structure_count: u32, acceleration_structures: Pointer, query_type: u32, query_pool: Handle,
        first_query: u32
    ) => commands::work;
    Passes vkCmdWaitEvents2 | vkCmdWaitEvents2KHR(event_count: u32, events: Pointer, dependency_infos: Pointer)
        => commands::work;
    Passes vkCmdBeginVideoCodingKHR(begin_info: Pointer) => commands::work;
    Passes vkCmdControlVideoCodingKHR(coding_control_info: Pointer) => commands::work;
    Passes vkCmdEndVideoCodingKHR(end_coding_info: Pointer) => commands::work;
    Passes vkCmdWriteMicromapsPropertiesEXT(
        micromap_count: u32, micromaps: Pointer, query_type: u32, query_pool: Handle, first_query: u32
    ) => commands::work;
    Passes vkCmdCopyQueryPoolResultsToMemoryKHR(
        query_pool: Handle, first_query: u32, query_count: u32, dst_range: Pointer, dst_flags: u32,
        query_result_flags: u32
    ) => commands::work;
}
