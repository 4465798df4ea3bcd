//! The handlers of barriers and events. Each tells the recorder which earlier work the later commands wait for.

use super::call::Pointer;
use crate::device::command_buffers::CommandBuffer;
use crate::gpu::Command;
use crate::vk::{self, PipelineStageFlags2 as Stages, items};

/// This serves the commands that set or reset an event, for which no later command waits.
pub fn event<A>(_: &mut CommandBuffer, _: A) -> Command<'static> {
    Command::Barrier(Stages::NONE)
}

type BarrierArguments<'a> =
    (u32, u32, u32, u32, Pointer, u32, Pointer, u32, *const vk::ImageMemoryBarrier<'a>);

#[inline(always)]
pub unsafe fn barrier(
    _: &mut CommandBuffer,
    (from, to, .., count, first): BarrierArguments,
) -> Command<'static> {
    // SAFETY: the program passes `count` image barriers.
    let images = unsafe { items(first, count) };
    let stages = awaited(Stages::from_raw(from.into()), Stages::from_raw(to.into()));
    command(stages, images.iter().map(|image| (image.old_layout, image.new_layout)))
}

#[inline(always)]
pub unsafe fn barrier2(
    _: &mut CommandBuffer,
    (info,): (*const vk::DependencyInfo,),
) -> Command<'static> {
    // SAFETY: the program passes a valid struct, whose arrays have the lengths that it gives.
    let (memory, buffers, images) = unsafe {
        let info = &*info;
        (
            items(info.p_memory_barriers, info.memory_barrier_count),
            items(info.p_buffer_memory_barriers, info.buffer_memory_barrier_count),
            items(info.p_image_memory_barriers, info.image_memory_barrier_count),
        )
    };
    let stages = (memory.iter().map(|one| awaited(one.src_stage_mask, one.dst_stage_mask)))
        .chain(buffers.iter().map(|one| awaited(one.src_stage_mask, one.dst_stage_mask)))
        .chain(images.iter().map(|one| awaited(one.src_stage_mask, one.dst_stage_mask)))
        .fold(Stages::NONE, std::ops::BitOr::bitor);
    command(stages, images.iter().map(|image| (image.old_layout, image.new_layout)))
}

/// Returns the stages that later commands wait for. None does if the barrier is only for the host or the end of the pipe.
#[inline(always)]
fn awaited(from: Stages, to: Stages) -> Stages {
    if (Stages::HOST | Stages::BOTTOM_OF_PIPE).contains(to) { Stages::NONE } else { from }
}

#[inline(always)]
fn command(
    stages: Stages,
    mut layouts: impl Iterator<Item = (vk::ImageLayout, vk::ImageLayout)>,
) -> Command<'static> {
    if layouts.any(|(old, new)| old != new) {
        Command::Transition(stages)
    } else {
        Command::Barrier(stages)
    }
}
