//! When a query begins, lavapipe hands pending push constants to whichever pipeline is bound, and not
//! again to the one that they were meant for. So there we replay the pushes after each bind.
//!
//! A replay must never cover newer state. These are the commands that touch push constants:
//!
//! | Command | What it does to them | What we do |
//! |---|---|---|
//! | `vkCmdPushConstants`, `vkCmdPushConstants2` | Sets them. | [`pushed`] |
//! | `vkCmdPushDataEXT`, the binds of descriptor heaps | Invalidates them, as a replay would the heap state. | [`invalidated`] |
//! | `vkCmdExecuteCommands`, `vkBeginCommandBuffer` | Leaves them undefined. | [`Constants::clear`] |
//! | `vkCmdExecuteGeneratedCommands…` | Leaves some undefined, where a replay is harmless, and keeps the rest. | Nothing. |
//! | One that is newer than this layer | Anything. | No replay and no counters: see [`super::unhooked`]. |
//!
//! Push data needs no replay, since a lavapipe that has it uploads the values again at a bind.

use super::buffers::Buffer;
use super::commands::next_push_constants;
use crate::gpu::Command;
use crate::track::Problem;
use crate::vk;

/// Programs push to the same few ranges again and again.
const MAX_PUSHES: usize = 32;

/// What a buffer has pushed so far, in order, by the program's handles.
#[derive(Default)]
pub struct Constants(Vec<(vk::PipelineLayout, vk::PushConstantRange, Vec<u8>)>);

impl Constants {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// # Safety
/// The caller is inside the hook of a call that records into `buffer`.
#[cold]
pub unsafe fn replay(buffer: &Buffer) {
    let device = buffer.device;
    let push = next_push_constants(device).filter(|_| !device.buffers.has_unknown_commands());
    let Some(push) = push else { return };
    for (layout, range, bytes) in &buffer.constants.0 {
        let &vk::PushConstantRange { stage_flags, offset, size } = range;
        // SAFETY: the program made this very call. The layout is live, as destroying it would have
        // taken the buffer out of the recording state.
        unsafe { push(buffer.handle, *layout, stage_flags, offset, size, bytes.as_ptr().cast()) };
    }
}

/// # Safety
/// `info` describes a valid push, which has not gone down yet.
pub unsafe fn pushed(
    info: vk::PushConstantsInfoKHR,
) -> impl FnOnce(&mut Buffer) -> Command<'static> {
    move |buffer| {
        if !info.p_next.is_null() {
            // A chain may hold the layout, or choose a bank, so the push can't be replayed. With no
            // further query it needs no replay, and the earlier pushes get their last one now.
            // SAFETY: the buffer is recording, and no newer push has gone down.
            unsafe { replay(buffer) };
            buffer.constants.clear();
            buffer.recorder.stop_counting(Problem::PushConstants);
        } else if buffer.recorder.is_counting() {
            let (pushes, (offset, size)) = (&mut buffer.constants.0, (info.offset, info.size));
            pushes.retain(|(_, range, _)| {
                (range.stage_flags, range.offset, range.size) != (info.stage_flags, offset, size)
            });
            pushes.drain(..pushes.len().saturating_sub(MAX_PUSHES - 1));
            // SAFETY: a valid push has `size` bytes there.
            let bytes = unsafe { vk::items(info.p_values.cast(), size) }.to_vec();
            let range = vk::PushConstantRange { stage_flags: info.stage_flags, offset, size };
            pushes.push((info.layout, range, bytes));
        }
        Command::Bind(Default::default())
    }
}

/// For a command that sets descriptor heap state.
pub fn invalidated(buffer: &mut Buffer) -> Command<'static> {
    buffer.constants.clear();
    Command::Bind(Default::default())
}
