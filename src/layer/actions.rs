//! The hooks on draws, dispatches and copies, one line a function. After the semicolon come the numbers
//! that a sample keeps. What runs only inside a render pass is hooked only when each draw is timed.

use super::commands::{Handle, Pointer};
use super::hook::hook_table;
use super::recording::record_action;
use crate::track::Role::{Builtin, Compute, Copy, Draw, Mesh, Rays};
use crate::track::Signature;
use crate::vk::{self, items};

macro_rules! action_hook {
    ($name:ident (($($argument:ident: $type:ty),* $(; $($kept:ident $(= $value:expr)?),*)?) => $role:expr)) => {
        #[allow(non_snake_case)]
        unsafe extern "system" fn $name(handle: vk::CommandBuffer $(, $argument: $type)*) {
            type Next = unsafe extern "system" fn(vk::CommandBuffer $(, $type)*);
            static SIGNATURE: Signature = Signature { name: stringify!($name), role: $role, arguments: &[$($(stringify!($kept)),*)?] };
            // SAFETY: the program passes valid arguments, and the slot holds the function of this name.
            unsafe {
                record_action(handle, &SIGNATURE, move || [$($({ $(let $kept = $value;)? $kept as i64 }),*)?], move |device| {
                    let next = std::mem::transmute::<vk::PFN_vkVoidFunction, Option<Next>>(device.next_actions[Slot::$name as usize]);
                    if let Some(next) = next {
                        next(handle $(, $argument)*);
                    }
                });
            }
        }
    };
}

hook_table! { action_hook;
    Draws vkCmdDraw(vertex_count: u32, instance_count: u32, first_vertex: u32, first_instance: u32; vertex_count, instance_count, first_vertex, first_instance) => Draw;
    Draws vkCmdDrawIndexed(index_count: u32, instance_count: u32, first_index: u32, vertex_offset: i32, first_instance: u32; index_count, instance_count, first_index, vertex_offset, first_instance) => Draw;
    Draws vkCmdDrawMultiEXT(draw_count: u32, vertex_info: Pointer, instance_count: u32, first_instance: u32, stride: u32; draw_count, instance_count, first_instance) => Draw;
    Draws vkCmdDrawMultiIndexedEXT(draw_count: u32, index_info: Pointer, instance_count: u32, first_instance: u32, stride: u32, vertex_offset: Pointer; draw_count, instance_count, first_instance) => Draw;
    Draws vkCmdDrawIndirect(buffer: Handle, offset: u64, draw_count: u32, stride: u32; draw_count) => Draw;
    Draws vkCmdDrawIndexedIndirect(buffer: Handle, offset: u64, draw_count: u32, stride: u32; draw_count) => Draw;
    Draws vkCmdSubpassShadingHUAWEI() => Builtin;
    Meshes vkCmdDrawClusterHUAWEI(groups_x: u32, groups_y: u32, groups_z: u32; groups_x, groups_y, groups_z) => Mesh;
    Meshes vkCmdDrawClusterIndirectHUAWEI(buffer: Handle, offset: u64) => Mesh;
    Draws vkCmdClearAttachments(attachment_count: u32, attachments: Pointer, rect_count: u32, rects: Pointer; attachment_count, rect_count) => Copy;
    Draws vkCmdExecuteGeneratedCommandsNV(is_preprocessed: u32, generated_commands_info: Pointer) => Draw;
    Draws vkCmdDrawIndirectCount | vkCmdDrawIndirectCountKHR | vkCmdDrawIndirectCountAMD(buffer: Handle, offset: u64, count_buffer: Handle, count_buffer_offset: u64, max_draw_count: u32, stride: u32; max_draw_count) => Draw;
    Draws vkCmdDrawIndexedIndirectCount | vkCmdDrawIndexedIndirectCountKHR | vkCmdDrawIndexedIndirectCountAMD(buffer: Handle, offset: u64, count_buffer: Handle, count_buffer_offset: u64, max_draw_count: u32, stride: u32; max_draw_count) => Draw;
    Draws vkCmdDrawIndirectByteCountEXT(instance_count: u32, first_instance: u32, counter_buffer: Handle, counter_buffer_offset: u64, counter_offset: u32, vertex_stride: u32; instance_count, first_instance) => Draw;
    Meshes vkCmdDrawMeshTasksNV(task_count: u32, first_task: u32; task_count, first_task) => Mesh;
    Meshes vkCmdDrawMeshTasksIndirectNV(buffer: Handle, offset: u64, draw_count: u32, stride: u32; draw_count) => Mesh;
    Meshes vkCmdDrawMeshTasksIndirectCountNV(buffer: Handle, offset: u64, count_buffer: Handle, count_buffer_offset: u64, max_draw_count: u32, stride: u32; max_draw_count) => Mesh;
    Meshes vkCmdDrawMeshTasksEXT(groups_x: u32, groups_y: u32, groups_z: u32; groups_x, groups_y, groups_z) => Mesh;
    Meshes vkCmdDrawMeshTasksIndirectEXT(buffer: Handle, offset: u64, draw_count: u32, stride: u32; draw_count) => Mesh;
    Meshes vkCmdDrawMeshTasksIndirectCountEXT(buffer: Handle, offset: u64, count_buffer: Handle, count_buffer_offset: u64, max_draw_count: u32, stride: u32; max_draw_count) => Mesh;
    Draws vkCmdDispatchTileQCOM(dispatch_tile_info: Pointer) => Compute;
    Draws vkCmdDrawIndirectByteCount2EXT(instance_count: u32, first_instance: u32, counter_info: Pointer, counter_offset: u32, vertex_stride: u32; instance_count, first_instance) => Draw;
    Draws vkCmdDrawIndirect2KHR(info: Pointer) => Draw;
    Draws vkCmdDrawIndexedIndirect2KHR(info: Pointer) => Draw;
    Draws vkCmdDrawIndirectCount2KHR(info: Pointer) => Draw;
    Draws vkCmdDrawIndexedIndirectCount2KHR(info: Pointer) => Draw;
    Meshes vkCmdDrawMeshTasksIndirect2EXT(info: Pointer) => Mesh;
    Meshes vkCmdDrawMeshTasksIndirectCount2EXT(info: Pointer) => Mesh;

    Passes vkCmdDispatch(groups_x: u32, groups_y: u32, groups_z: u32; groups_x, groups_y, groups_z) => Compute;
    Passes vkCmdDispatchIndirect(buffer: Handle, offset: u64) => Compute;
    Passes vkCmdExecuteGeneratedCommandsEXT(is_preprocessed: u32, generated_commands_info: Pointer) => Builtin;
    Passes vkCmdDispatchBase | vkCmdDispatchBaseKHR(base_group_x: u32, base_group_y: u32, base_group_z: u32, groups_x: u32, groups_y: u32, groups_z: u32; base_group_x, base_group_y, base_group_z, groups_x, groups_y, groups_z) => Compute;
    Passes vkCmdTraceRaysKHR(raygen_shader_binding_table: Pointer, miss_shader_binding_table: Pointer, hit_shader_binding_table: Pointer, callable_shader_binding_table: Pointer, width: u32, height: u32, depth: u32; width, height, depth) => Rays;
    Passes vkCmdTraceRaysNV(raygen_shader_binding_table_buffer: Handle, raygen_shader_binding_offset: u64, miss_shader_binding_table_buffer: Handle, miss_shader_binding_offset: u64, miss_shader_binding_stride: u64, hit_shader_binding_table_buffer: Handle, hit_shader_binding_offset: u64, hit_shader_binding_stride: u64, callable_shader_binding_table_buffer: Handle, callable_shader_binding_offset: u64, callable_shader_binding_stride: u64, width: u32, height: u32, depth: u32; width, height, depth) => Rays;
    Passes vkCmdTraceRaysIndirectKHR(raygen_shader_binding_table: Pointer, miss_shader_binding_table: Pointer, hit_shader_binding_table: Pointer, callable_shader_binding_table: Pointer, indirect_device_address: u64) => Rays;
    Passes vkCmdTraceRaysIndirect2KHR(indirect_device_address: u64) => Rays;
    Passes vkCmdCuLaunchKernelNVX(launch_info: Pointer) => Builtin;
    Passes vkCmdDispatchDataGraphARM(session: Handle, info: Pointer) => Builtin;
    Passes vkCmdDispatchIndirect2KHR(info: Pointer) => Compute;
    Passes vkCmdPreprocessGeneratedCommandsNV(generated_commands_info: Pointer) => Builtin;
    Passes vkCmdPreprocessGeneratedCommandsEXT(generated_commands_info: Pointer, state_command_buffer: Pointer) => Builtin;
    Passes vkCmdBuildAccelerationStructureNV(info: Pointer, instance_data: Handle, instance_offset: u64, update: u32, dst: Handle, src: Handle, scratch: Handle, scratch_offset: u64) => Builtin;
    Passes vkCmdBuildClusterAccelerationStructureIndirectNV(command_infos: Pointer) => Builtin;
    Passes vkCmdBuildAccelerationStructuresKHR(info_count: u32, infos: Pointer, build_range_infos: Pointer; info_count) => Builtin;
    Passes vkCmdBuildAccelerationStructuresIndirectKHR(info_count: u32, infos: Pointer, indirect_device_addresses: Pointer, indirect_strides: Pointer, max_primitive_counts: Pointer; info_count) => Builtin;
    Passes vkCmdDecodeVideoKHR(decode_info: Pointer) => Builtin;
    Passes vkCmdEncodeVideoKHR(encode_info: Pointer) => Builtin;
    Passes vkCmdBuildPartitionedAccelerationStructuresNV(build_info: Pointer) => Builtin;
    Passes vkCmdBuildMicromapsEXT(info_count: u32, infos: Pointer; info_count) => Builtin;
    Passes vkCmdOpticalFlowExecuteNV(session: Handle, execute_info: Pointer) => Builtin;
    Passes vkCmdConvertCooperativeVectorMatrixNV(info_count: u32, infos: Pointer; info_count) => Builtin;

    Passes vkCmdCopyBuffer(src_buffer: Handle, dst_buffer: Handle, region_count: u32, regions: *const vk::BufferCopy; region_count, bytes = items(regions, region_count).iter().map(|region| region.size).sum::<u64>()) => Copy;
    Passes vkCmdCopyImage(src_image: Handle, src_image_layout: u32, dst_image: Handle, dst_image_layout: u32, region_count: u32, regions: Pointer; region_count) => Copy;
    Passes vkCmdBlitImage(src_image: Handle, src_image_layout: u32, dst_image: Handle, dst_image_layout: u32, region_count: u32, regions: Pointer, filter: u32; region_count) => Copy;
    Passes vkCmdCopyBufferToImage(src_buffer: Handle, dst_image: Handle, dst_image_layout: u32, region_count: u32, regions: Pointer; region_count) => Copy;
    Passes vkCmdCopyImageToBuffer(src_image: Handle, src_image_layout: u32, dst_buffer: Handle, region_count: u32, regions: Pointer; region_count) => Copy;
    Passes vkCmdCopyMemoryIndirectNV(copy_buffer_address: u64, copy_count: u32, stride: u32; copy_count) => Copy;
    Passes vkCmdCopyMemoryIndirectKHR(copy_memory_indirect_info: Pointer) => Copy;
    Passes vkCmdCopyMemoryToImageIndirectNV(copy_buffer_address: u64, copy_count: u32, stride: u32, dst_image: Handle, dst_image_layout: u32, image_subresources: Pointer; copy_count) => Copy;
    Passes vkCmdCopyMemoryToImageIndirectKHR(copy_memory_to_image_indirect_info: Pointer) => Copy;
    Passes vkCmdUpdateBuffer(dst_buffer: Handle, dst_offset: u64, data_size: u64, data: Pointer; bytes = data_size) => Copy;
    Passes vkCmdFillBuffer(dst_buffer: Handle, dst_offset: u64, size: u64, data: u32; size) => Copy;
    Passes vkCmdClearColorImage(image: Handle, image_layout: u32, color: Pointer, range_count: u32, ranges: Pointer; range_count) => Copy;
    Passes vkCmdClearDepthStencilImage(image: Handle, image_layout: u32, depth_stencil: Pointer, range_count: u32, ranges: Pointer; range_count) => Copy;
    Passes vkCmdResolveImage(src_image: Handle, src_image_layout: u32, dst_image: Handle, dst_image_layout: u32, region_count: u32, regions: Pointer; region_count) => Copy;
    Passes vkCmdCopyAccelerationStructureNV(dst: Handle, src: Handle, mode: u32) => Copy;
    Passes vkCmdCopyAccelerationStructureKHR(info: Pointer) => Copy;
    Passes vkCmdCopyAccelerationStructureToMemoryKHR(info: Pointer) => Copy;
    Passes vkCmdCopyMemoryToAccelerationStructureKHR(info: Pointer) => Copy;
    Passes vkCmdCopyBuffer2 | vkCmdCopyBuffer2KHR(info: *const vk::CopyBufferInfo2; region_count = (*info).region_count, bytes = items((*info).p_regions, (*info).region_count).iter().map(|region| region.size).sum::<u64>()) => Copy;
    Passes vkCmdCopyImage2 | vkCmdCopyImage2KHR(info: *const vk::CopyImageInfo2; region_count = (*info).region_count) => Copy;
    Passes vkCmdBlitImage2 | vkCmdBlitImage2KHR(info: *const vk::BlitImageInfo2; region_count = (*info).region_count) => Copy;
    Passes vkCmdCopyBufferToImage2 | vkCmdCopyBufferToImage2KHR(info: *const vk::CopyBufferToImageInfo2; region_count = (*info).region_count) => Copy;
    Passes vkCmdCopyImageToBuffer2 | vkCmdCopyImageToBuffer2KHR(info: *const vk::CopyImageToBufferInfo2; region_count = (*info).region_count) => Copy;
    Passes vkCmdResolveImage2 | vkCmdResolveImage2KHR(info: *const vk::ResolveImageInfo2; region_count = (*info).region_count) => Copy;
    Passes vkCmdDecompressMemoryNV(decompress_region_count: u32, decompress_memory_regions: Pointer; decompress_region_count) => Copy;
    Passes vkCmdDecompressMemoryIndirectCountNV(indirect_commands_address: u64, indirect_commands_count_address: u64, stride: u32) => Copy;
    Passes vkCmdDecompressMemoryEXT(decompress_memory_info_ext: Pointer) => Copy;
    Passes vkCmdDecompressMemoryIndirectCountEXT(decompression_method: u64, indirect_commands_address: u64, indirect_commands_count_address: u64, max_decompression_count: u32, stride: u32; max_decompression_count) => Copy;
    Passes vkCmdCopyMicromapEXT(info: Pointer) => Copy;
    Passes vkCmdCopyMicromapToMemoryEXT(info: Pointer) => Copy;
    Passes vkCmdCopyMemoryToMicromapEXT(info: Pointer) => Copy;
    Passes vkCmdCopyTensorARM(copy_tensor_info: Pointer) => Copy;
    Passes vkCmdCopyMemoryKHR(copy_memory_info: Pointer) => Copy;
    Passes vkCmdCopyMemoryToImageKHR(copy_memory_info: Pointer) => Copy;
    Passes vkCmdCopyImageToMemoryKHR(copy_memory_info: Pointer) => Copy;
    Passes vkCmdUpdateMemoryKHR(dst_range: Pointer, dst_flags: u32, data_size: u64, data: Pointer; bytes = data_size) => Copy;
    Passes vkCmdFillMemoryKHR(dst_range: Pointer, dst_flags: u32, data: u32) => Copy;
}
