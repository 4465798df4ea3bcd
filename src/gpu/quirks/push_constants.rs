//! When a query begins, lavapipe hands pending push constants to whichever pipeline is bound, and not
//! again to the one that they were meant for. So there we replay the pushes after each bind.
//!
//! A replay must never cover newer state. These are the commands that touch push constants:
//!
//! | Command | What it does to them | What we do |
//! |---|---|---|
//! | `vkCmdPushConstants`, `vkCmdPushConstants2` | Sets them. | They are remembered. |
//! | `vkCmdPushDataEXT`, the binds of descriptor heaps | Invalidates them, as a replay would the heap state. | They are forgotten. |
//! | `vkCmdExecuteCommands`, `vkBeginCommandBuffer` | Leaves them undefined. | They are forgotten. |
//! | `vkCmdExecuteGeneratedCommands…` | Leaves some undefined, where a replay is harmless, and keeps the rest. | Nothing. |
//! | One that is newer than this layer | Anything. | No replay and no counters: see [`super::is_unknown_command`]. |
//!
//! Push data needs no replay, since a lavapipe that has it uploads the values again at a bind.

use crate::vk;

/// Only this many pushes are remembered, since programs push to the same few ranges again and again.
const MAX_PUSHES: usize = 32;

/// What a command buffer has pushed so far, in order, by the program's handles.
#[derive(Default)]
pub struct PushConstants(Vec<(vk::PipelineLayout, vk::PushConstantRange, Vec<u8>)>);

impl PushConstants {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// # Safety
    /// `info` describes a valid push.
    pub unsafe fn remember(&mut self, info: &vk::PushConstantsInfoKHR) {
        let &vk::PushConstantsInfoKHR { layout, stage_flags, offset, size, p_values, .. } = info;
        self.0.retain(|(_, range, _)| {
            (range.stage_flags, range.offset, range.size) != (stage_flags, offset, size)
        });
        self.0.drain(..self.0.len().saturating_sub(MAX_PUSHES - 1));
        // SAFETY: a valid push has `size` bytes there.
        let bytes = unsafe { vk::items(p_values.cast(), size) }.to_vec();
        self.0.push((layout, vk::PushConstantRange { stage_flags, offset, size }, bytes));
    }

    /// # Safety
    /// `buffer` is recording and made these pushes, and `push` is the function that its calls go to.
    #[cold]
    pub unsafe fn replay(&self, buffer: vk::CommandBuffer, push: vk::PFN_vkCmdPushConstants) {
        for (layout, range, bytes) in &self.0 {
            // SAFETY: the program made this very call. The layout is live, as destroying it would have
            // taken the buffer out of the recording state.
            unsafe {
                push(
                    buffer,
                    *layout,
                    range.stage_flags,
                    range.offset,
                    range.size,
                    bytes.as_ptr().cast(),
                )
            };
        }
    }
}
