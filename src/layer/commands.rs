//! The hooks on `vkCmd…`, one line a function.
//!
//! Every action and synchronisation command outside a render pass is here. That is how neighbouring
//! labels know that they can share a timestamp, and how one at the start of a buffer knows that it
//! doesn't lie in a suspended pass. Draws are not, so they cost nothing. Nor are queries and markers,
//! which take no time of their own.

use std::ffi::c_void;

use super::buffers::Buffer;
use super::device_calls::{label_name, named};
use super::hook::hook_table;
use super::recording::record;
use crate::gpu::Command;
use crate::vk;

/// Arguments that are only passed on go by their size.
type Handle = u64;
type Pointer = *const c_void;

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

fn begin_render_pass(
    info: &vk::RenderPassBeginInfo,
    contents: vk::SubpassContents,
) -> impl FnOnce(&mut Buffer) -> Command<'static> {
    move |buffer| {
        buffer.subpass = (info.render_pass, 0);
        buffer.device.objects.begin_render_pass(info, contents)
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

fn begin_rendering(info: &vk::RenderingInfo) -> impl FnOnce(&mut Buffer) -> Command<'static> {
    move |buffer| buffer.device.objects.begin_rendering(info)
}

hook_table! { command_hook;
    Active vkCmdBeginDebugUtilsLabelEXT(label: *const vk::DebugUtilsLabelEXT as &named(*label)) => Command::OpenLabel(label_name((*label).p_label_name));
    Active vkCmdInsertDebugUtilsLabelEXT(label: *const vk::DebugUtilsLabelEXT as &named(*label)) => Command::InsertLabel(label_name((*label).p_label_name));
    Active vkCmdEndDebugUtilsLabelEXT() => Command::CloseLabel;
    Marker vkCmdDebugMarkerBeginEXT(marker: *const vk::DebugMarkerMarkerInfoEXT) => Command::OpenLabel(label_name((*marker).p_marker_name));
    Marker vkCmdDebugMarkerInsertEXT(marker: *const vk::DebugMarkerMarkerInfoEXT) => Command::InsertLabel(label_name((*marker).p_marker_name));
    Marker vkCmdDebugMarkerEndEXT() => Command::CloseLabel;

    Active vkCmdBeginRenderPass(info: *const vk::RenderPassBeginInfo, contents: vk::SubpassContents) => begin_render_pass(&*info, contents);
    Active vkCmdBeginRenderPass2 | vkCmdBeginRenderPass2KHR(info: *const vk::RenderPassBeginInfo, begin: *const vk::SubpassBeginInfo) => begin_render_pass(&*info, (*begin).contents);
    Active vkCmdNextSubpass(contents: vk::SubpassContents) => next_subpass(contents);
    Active vkCmdNextSubpass2 | vkCmdNextSubpass2KHR(begin: *const vk::SubpassBeginInfo, end: Pointer) => next_subpass((*begin).contents);
    Active vkCmdBeginRendering | vkCmdBeginRenderingKHR(info: *const vk::RenderingInfo) => begin_rendering(&*info);
    Active vkCmdEndRenderPass | vkCmdEndRendering | vkCmdEndRenderingKHR() => Command::EndPass;
    Active vkCmdEndRenderPass2 | vkCmdEndRenderPass2KHR | vkCmdEndRendering2KHR | vkCmdEndRendering2EXT(end: Pointer) => Command::EndPass;

    Active vkCmdDispatch(groups_x: u32, groups_y: u32, groups_z: u32) => Command::Work;
    Active vkCmdDispatchIndirect(buffer: Handle, offset: u64) => Command::Work;
    Active vkCmdExecuteGeneratedCommandsEXT(is_preprocessed: u32, generated_commands_info: Pointer) => Command::Work;
    Active vkCmdDispatchBase | vkCmdDispatchBaseKHR(base_group_x: u32, base_group_y: u32, base_group_z: u32, groups_x: u32, groups_y: u32, groups_z: u32) => Command::Work;
    Active vkCmdTraceRaysKHR(raygen_shader_binding_table: Pointer, miss_shader_binding_table: Pointer, hit_shader_binding_table: Pointer, callable_shader_binding_table: Pointer, width: u32, height: u32, depth: u32) => Command::Work;
    Active vkCmdTraceRaysNV(raygen_shader_binding_table_buffer: Handle, raygen_shader_binding_offset: u64, miss_shader_binding_table_buffer: Handle, miss_shader_binding_offset: u64, miss_shader_binding_stride: u64, hit_shader_binding_table_buffer: Handle, hit_shader_binding_offset: u64, hit_shader_binding_stride: u64, callable_shader_binding_table_buffer: Handle, callable_shader_binding_offset: u64, callable_shader_binding_stride: u64, width: u32, height: u32, depth: u32) => Command::Work;
    Active vkCmdTraceRaysIndirectKHR(raygen_shader_binding_table: Pointer, miss_shader_binding_table: Pointer, hit_shader_binding_table: Pointer, callable_shader_binding_table: Pointer, indirect_device_address: u64) => Command::Work;
    Active vkCmdTraceRaysIndirect2KHR(indirect_device_address: u64) => Command::Work;
    Active vkCmdCuLaunchKernelNVX(launch_info: Pointer) => Command::Work;
    Active vkCmdDispatchDataGraphARM(session: Handle, info: Pointer) => Command::Work;
    Active vkCmdDispatchIndirect2KHR(info: Pointer) => Command::Work;

    Active vkCmdCopyBuffer(src_buffer: Handle, dst_buffer: Handle, region_count: u32, regions: Pointer) => Command::Work;
    Active vkCmdCopyImage(src_image: Handle, src_image_layout: u32, dst_image: Handle, dst_image_layout: u32, region_count: u32, regions: Pointer) => Command::Work;
    Active vkCmdBlitImage(src_image: Handle, src_image_layout: u32, dst_image: Handle, dst_image_layout: u32, region_count: u32, regions: Pointer, filter: u32) => Command::Work;
    Active vkCmdCopyBufferToImage(src_buffer: Handle, dst_image: Handle, dst_image_layout: u32, region_count: u32, regions: Pointer) => Command::Work;
    Active vkCmdCopyImageToBuffer(src_image: Handle, src_image_layout: u32, dst_buffer: Handle, region_count: u32, regions: Pointer) => Command::Work;
    Active vkCmdCopyMemoryIndirectNV(copy_buffer_address: u64, copy_count: u32, stride: u32) => Command::Work;
    Active vkCmdCopyMemoryIndirectKHR(copy_memory_indirect_info: Pointer) => Command::Work;
    Active vkCmdCopyMemoryToImageIndirectNV(copy_buffer_address: u64, copy_count: u32, stride: u32, dst_image: Handle, dst_image_layout: u32, image_subresources: Pointer) => Command::Work;
    Active vkCmdCopyMemoryToImageIndirectKHR(copy_memory_to_image_indirect_info: Pointer) => Command::Work;
    Active vkCmdUpdateBuffer(dst_buffer: Handle, dst_offset: u64, data_size: u64, data: Pointer) => Command::Work;
    Active vkCmdFillBuffer(dst_buffer: Handle, dst_offset: u64, size: u64, data: u32) => Command::Work;
    Active vkCmdClearColorImage(image: Handle, image_layout: u32, color: Pointer, range_count: u32, ranges: Pointer) => Command::Work;
    Active vkCmdClearDepthStencilImage(image: Handle, image_layout: u32, depth_stencil: Pointer, range_count: u32, ranges: Pointer) => Command::Work;
    Active vkCmdResolveImage(src_image: Handle, src_image_layout: u32, dst_image: Handle, dst_image_layout: u32, region_count: u32, regions: Pointer) => Command::Work;
    Active vkCmdCopyAccelerationStructureNV(dst: Handle, src: Handle, mode: u32) => Command::Work;
    Active vkCmdCopyAccelerationStructureKHR(info: Pointer) => Command::Work;
    Active vkCmdCopyAccelerationStructureToMemoryKHR(info: Pointer) => Command::Work;
    Active vkCmdCopyMemoryToAccelerationStructureKHR(info: Pointer) => Command::Work;
    Active vkCmdCopyBuffer2 | vkCmdCopyBuffer2KHR(copy_buffer_info: Pointer) => Command::Work;
    Active vkCmdCopyImage2 | vkCmdCopyImage2KHR(copy_image_info: Pointer) => Command::Work;
    Active vkCmdBlitImage2 | vkCmdBlitImage2KHR(blit_image_info: Pointer) => Command::Work;
    Active vkCmdCopyBufferToImage2 | vkCmdCopyBufferToImage2KHR(copy_buffer_to_image_info: Pointer) => Command::Work;
    Active vkCmdCopyImageToBuffer2 | vkCmdCopyImageToBuffer2KHR(copy_image_to_buffer_info: Pointer) => Command::Work;
    Active vkCmdResolveImage2 | vkCmdResolveImage2KHR(resolve_image_info: Pointer) => Command::Work;
    Active vkCmdDecompressMemoryNV(decompress_region_count: u32, decompress_memory_regions: Pointer) => Command::Work;
    Active vkCmdDecompressMemoryIndirectCountNV(indirect_commands_address: u64, indirect_commands_count_address: u64, stride: u32) => Command::Work;
    Active vkCmdDecompressMemoryEXT(decompress_memory_info_ext: Pointer) => Command::Work;
    Active vkCmdDecompressMemoryIndirectCountEXT(decompression_method: u64, indirect_commands_address: u64, indirect_commands_count_address: u64, max_decompression_count: u32, stride: u32) => Command::Work;
    Active vkCmdCopyMicromapEXT(info: Pointer) => Command::Work;
    Active vkCmdCopyMicromapToMemoryEXT(info: Pointer) => Command::Work;
    Active vkCmdCopyMemoryToMicromapEXT(info: Pointer) => Command::Work;
    Active vkCmdCopyTensorARM(copy_tensor_info: Pointer) => Command::Work;
    Active vkCmdCopyMemoryKHR(copy_memory_info: Pointer) => Command::Work;
    Active vkCmdCopyMemoryToImageKHR(copy_memory_info: Pointer) => Command::Work;
    Active vkCmdCopyImageToMemoryKHR(copy_memory_info: Pointer) => Command::Work;
    Active vkCmdUpdateMemoryKHR(dst_range: Pointer, dst_flags: u32, data_size: u64, data: Pointer) => Command::Work;
    Active vkCmdFillMemoryKHR(dst_range: Pointer, dst_flags: u32, data: u32) => Command::Work;

    Active vkCmdUpdatePipelineIndirectBufferNV(pipeline_bind_point: u32, pipeline: Handle) => Command::Work;
    Active vkCmdSetEvent(event: Handle, stage_mask: u32) => Command::Work;
    Active vkCmdResetEvent(event: Handle, stage_mask: u32) => Command::Work;
    Active vkCmdWaitEvents(event_count: u32, events: Pointer, src_stage_mask: u32, dst_stage_mask: u32, memory_barrier_count: u32, memory_barriers: Pointer, buffer_memory_barrier_count: u32, buffer_memory_barriers: Pointer, image_memory_barrier_count: u32, image_memory_barriers: Pointer) => Command::Work;
    Active vkCmdPipelineBarrier(src_stage_mask: u32, dst_stage_mask: u32, dependency_flags: u32, memory_barrier_count: u32, memory_barriers: Pointer, buffer_memory_barrier_count: u32, buffer_memory_barriers: Pointer, image_memory_barrier_count: u32, image_memory_barriers: Pointer) => Command::Work;
    Active vkCmdResetQueryPool(query_pool: Handle, first_query: u32, query_count: u32) => Command::Work;
    Active vkCmdCopyQueryPoolResults(query_pool: Handle, first_query: u32, query_count: u32, dst_buffer: Handle, dst_offset: u64, stride: u64, flags: u32) => Command::Work;
    Active vkCmdPreprocessGeneratedCommandsNV(generated_commands_info: Pointer) => Command::Work;
    Active vkCmdPreprocessGeneratedCommandsEXT(generated_commands_info: Pointer, state_command_buffer: Pointer) => Command::Work;
    Active vkCmdWriteAccelerationStructuresPropertiesKHR(acceleration_structure_count: u32, acceleration_structures: Pointer, query_type: u32, query_pool: Handle, first_query: u32) => Command::Work;
    Active vkCmdWriteAccelerationStructuresPropertiesNV(acceleration_structure_count: u32, acceleration_structures: Pointer, query_type: u32, query_pool: Handle, first_query: u32) => Command::Work;
    Active vkCmdBuildAccelerationStructureNV(info: Pointer, instance_data: Handle, instance_offset: u64, update: u32, dst: Handle, src: Handle, scratch: Handle, scratch_offset: u64) => Command::Work;
    Active vkCmdBuildClusterAccelerationStructureIndirectNV(command_infos: Pointer) => Command::Work;
    Active vkCmdBuildAccelerationStructuresKHR(info_count: u32, infos: Pointer, build_range_infos: Pointer) => Command::Work;
    Active vkCmdBuildAccelerationStructuresIndirectKHR(info_count: u32, infos: Pointer, indirect_device_addresses: Pointer, indirect_strides: Pointer, max_primitive_counts: Pointer) => Command::Work;
    Active vkCmdSetEvent2 | vkCmdSetEvent2KHR(event: Handle, dependency_info: Pointer) => Command::Work;
    Active vkCmdResetEvent2 | vkCmdResetEvent2KHR(event: Handle, stage_mask: u64) => Command::Work;
    Active vkCmdWaitEvents2 | vkCmdWaitEvents2KHR(event_count: u32, events: Pointer, dependency_infos: Pointer) => Command::Work;
    Active vkCmdPipelineBarrier2 | vkCmdPipelineBarrier2KHR(dependency_info: Pointer) => Command::Work;
    Active vkCmdDecodeVideoKHR(decode_info: Pointer) => Command::Work;
    Active vkCmdBeginVideoCodingKHR(begin_info: Pointer) => Command::Work;
    Active vkCmdControlVideoCodingKHR(coding_control_info: Pointer) => Command::Work;
    Active vkCmdEndVideoCodingKHR(end_coding_info: Pointer) => Command::Work;
    Active vkCmdEncodeVideoKHR(encode_info: Pointer) => Command::Work;
    Active vkCmdBuildPartitionedAccelerationStructuresNV(build_info: Pointer) => Command::Work;
    Active vkCmdBuildMicromapsEXT(info_count: u32, infos: Pointer) => Command::Work;
    Active vkCmdWriteMicromapsPropertiesEXT(micromap_count: u32, micromaps: Pointer, query_type: u32, query_pool: Handle, first_query: u32) => Command::Work;
    Active vkCmdOpticalFlowExecuteNV(session: Handle, execute_info: Pointer) => Command::Work;
    Active vkCmdConvertCooperativeVectorMatrixNV(info_count: u32, infos: Pointer) => Command::Work;
    Active vkCmdCopyQueryPoolResultsToMemoryKHR(query_pool: Handle, first_query: u32, query_count: u32, dst_range: Pointer, dst_flags: u32, query_result_flags: u32) => Command::Work;
}
