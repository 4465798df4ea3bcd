//! The handlers of the `vkCmd…` functions that shape a command buffer. Each tells the recorder what its command is.

use super::call::{Handle, Pointer};
use crate::device::command_buffers::CommandBuffer;
use crate::gpu::Command;
use crate::track::{BindPoint, Problem};
use crate::vk::{self, items};

/// The recorder treats a command that only sets state as a bind of nothing.
const STATE_ONLY: Command = Command::Bind([None; BindPoint::COUNT]);

pub fn work<A>(_: &mut CommandBuffer, _: A) -> Command<'static> {
    Command::Work
}

pub unsafe fn begin_render_pass(
    buffer: &mut CommandBuffer,
    (info, contents): (*const vk::RenderPassBeginInfo, vk::SubpassContents),
) -> Command<'static> {
    // SAFETY: the program passes a valid struct.
    unsafe {
        buffer.subpass = ((*info).render_pass, 0);
        buffer.device.objects.begin_render_pass(&*info, contents)
    }
}

pub unsafe fn begin_render_pass2(
    buffer: &mut CommandBuffer,
    (info, begin): (*const vk::RenderPassBeginInfo, *const vk::SubpassBeginInfo),
) -> Command<'static> {
    // SAFETY: the program passes two valid structs.
    unsafe { begin_render_pass(buffer, (info, (*begin).contents)) }
}

pub fn next_subpass(
    buffer: &mut CommandBuffer,
    (contents,): (vk::SubpassContents,),
) -> Command<'static> {
    buffer.subpass.1 += 1;
    Command::NextSubpass(buffer.device.objects.subpass(
        buffer.subpass.0,
        buffer.subpass.1,
        contents,
    ))
}

pub unsafe fn next_subpass2(
    buffer: &mut CommandBuffer,
    (begin, _): (*const vk::SubpassBeginInfo, Pointer),
) -> Command<'static> {
    // SAFETY: the program passes a valid struct.
    next_subpass(buffer, (unsafe { (*begin).contents },))
}

pub unsafe fn begin_rendering(
    buffer: &mut CommandBuffer,
    (info,): (*const vk::RenderingInfo,),
) -> Command<'static> {
    // SAFETY: the program passes a valid struct.
    unsafe { buffer.device.objects.begin_rendering(&*info) }
}

pub fn end_render_pass<A>(_: &mut CommandBuffer, _: A) -> Command<'static> {
    Command::EndPass
}

#[inline(always)]
pub fn bind_pipeline(
    _: &mut CommandBuffer,
    (point, pipeline): (vk::PipelineBindPoint, Handle),
) -> Command<'static> {
    let at = |wanted| (point == wanted).then_some(pipeline);
    Command::Bind([
        at(vk::PipelineBindPoint::GRAPHICS),
        at(vk::PipelineBindPoint::COMPUTE),
        at(vk::PipelineBindPoint::RAY_TRACING_KHR),
    ])
}

/// The last graphics stage that is bound stands for all of the graphics shaders.
pub unsafe fn bind_shaders(
    buffer: &mut CommandBuffer,
    (count, stages, shaders): (u32, *const vk::ShaderStageFlags, *const Handle),
) -> Command<'static> {
    use vk::ShaderStageFlags as Stage;
    // SAFETY: the program passes `count` stages, and null or as many shaders.
    let (stages, shaders) = unsafe { (items(stages, count), items(shaders, count)) };
    if buffer.device.objects.store.is_some() {
        buffer.recorder.bind_stages(stages, shaders);
    }
    let bound = |wanted: Stage| {
        stages
            .iter()
            .zip(shaders)
            .find(|&(&stage, &shader)| stage == wanted && shader != 0)
            .map(|(_, &shader)| shader)
    };
    let mut handles = [None; BindPoint::COUNT];
    handles[BindPoint::Graphics as usize] =
        [Stage::FRAGMENT, Stage::MESH_EXT, Stage::VERTEX].into_iter().find_map(bound);
    handles[BindPoint::Compute as usize] = bound(Stage::COMPUTE);
    Command::Bind(handles)
}

pub unsafe fn push_constants(
    buffer: &mut CommandBuffer,
    (layout, stage_flags, offset, size, p_values): (
        vk::PipelineLayout,
        vk::ShaderStageFlags,
        u32,
        u32,
        Pointer,
    ),
) -> Command<'static> {
    // SAFETY: the struct describes the same valid push as the arguments do.
    unsafe {
        push_constants2(
            buffer,
            (&vk::PushConstantsInfoKHR {
                layout,
                stage_flags,
                offset,
                size,
                p_values,
                ..Default::default()
            },),
        )
    }
}

pub unsafe fn push_constants2(
    buffer: &mut CommandBuffer,
    (info,): (*const vk::PushConstantsInfoKHR,),
) -> Command<'static> {
    // SAFETY: the program passes a valid push, which has not gone down yet, so a replay covers nothing newer.
    unsafe {
        if !(*info).p_next.is_null() {
            // A chain may hold the layout, or choose a bank, so the push can't be replayed. With no
            // further query it needs no replay, and the earlier pushes get their last one now.
            buffer.replay_push_constants();
            buffer.push_constants.clear();
            buffer.recorder.stop_counting(Problem::PushConstants);
        } else if buffer.recorder.is_counting() {
            buffer.push_constants.remember(&*info);
        }
    }
    STATE_ONLY
}

/// This serves the commands that set descriptor heap state.
pub fn invalidate_push_constants(buffer: &mut CommandBuffer, _: (Pointer,)) -> Command<'static> {
    buffer.push_constants.clear();
    STATE_ONLY
}

pub fn begin_query(
    buffer: &mut CommandBuffer,
    (pool, ..): (vk::QueryPool, u32, u32),
) -> Command<'static> {
    Command::Query { begins: true, is_statistics: buffer.device.objects.is_statistics_pool(pool) }
}

pub fn begin_indexed_query(
    buffer: &mut CommandBuffer,
    (pool, query, flags, _): (vk::QueryPool, u32, u32, u32),
) -> Command<'static> {
    begin_query(buffer, (pool, query, flags))
}

pub fn end_query(buffer: &mut CommandBuffer, (pool, _): (vk::QueryPool, u32)) -> Command<'static> {
    Command::Query { begins: false, is_statistics: buffer.device.objects.is_statistics_pool(pool) }
}

pub fn end_indexed_query(
    buffer: &mut CommandBuffer,
    (pool, query, _): (vk::QueryPool, u32, u32),
) -> Command<'static> {
    end_query(buffer, (pool, query))
}
