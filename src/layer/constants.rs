//! When a query begins, lavapipe hands pending push constants to whichever pipeline is bound, and not
//! again to the one that they were meant for. So there we push them anew after each bind.

use super::buffers::Buffer;
use crate::gpu::Command;
use crate::vk;

/// Programs push to the same few ranges again and again.
const MOST_PUSHES: usize = 32;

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

    /// # Safety
    /// `handle` is recording, and `push` is the next layer's.
    #[cold]
    pub unsafe fn push_again(&self, handle: vk::CommandBuffer, push: vk::PFN_vkCmdPushConstants) {
        for (layout, range, bytes) in &self.0 {
            // SAFETY: the program made this very call, and keeps a layout while a buffer that uses it
            // is recording (02004).
            unsafe {
                push(
                    handle,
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

/// # Safety
/// `info` describes a valid push.
pub unsafe fn pushed(
    info: vk::PushConstantsInfoKHR,
) -> impl FnOnce(&mut Buffer) -> Command<'static> {
    move |buffer| {
        if !buffer.recorder.is_counting() {
            return Command::Bind(Default::default());
        }
        let (pushes, (offset, size)) = (&mut buffer.constants.0, (info.offset, info.size));
        pushes.retain(|(_, range, _)| {
            (range.stage_flags, range.offset, range.size) != (info.stage_flags, offset, size)
        });
        pushes.drain(..pushes.len().saturating_sub(MOST_PUSHES - 1));
        // SAFETY: passed on to the caller.
        let bytes = unsafe { vk::items(info.p_values.cast(), size) }.to_vec();
        pushes.push((
            info.layout,
            vk::PushConstantRange { stage_flags: info.stage_flags, offset, size },
            bytes,
        ));
        Command::Bind(Default::default())
    }
}
