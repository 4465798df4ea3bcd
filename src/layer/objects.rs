//! What must be known of the program's objects to record a render pass.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;

use crate::gpu::{Command, Subpass};
use crate::vk::{self, chain};

#[derive(Default)]
pub struct Objects {
    /// Each subpass's view mask, for the render passes that use multiview.
    view_masks: RwLock<HashMap<vk::RenderPass, Arc<[u32]>>>,
}

fn views(mask: u32) -> u32 {
    mask.count_ones().max(1)
}

fn name(area: vk::Rect2D) -> Arc<str> {
    format!("render pass {}x{}", area.extent.width, area.extent.height).into()
}

impl Objects {
    pub fn add_render_pass(&self, pass: vk::RenderPass, masks: Vec<u32>) {
        if masks.iter().any(|&mask| mask != 0) {
            self.view_masks.write().insert(pass, masks.into());
        }
    }

    pub fn remove_render_pass(&self, pass: vk::RenderPass) {
        self.view_masks.write().remove(&pass);
    }

    pub fn subpass(
        &self,
        pass: vk::RenderPass,
        index: u32,
        contents: vk::SubpassContents,
    ) -> Subpass {
        let mask =
            self.view_masks.read().get(&pass).and_then(|masks| masks.get(index as usize).copied());
        Subpass {
            views: views(mask.unwrap_or(0)),
            secondaries_only: contents == vk::SubpassContents::SECONDARY_COMMAND_BUFFERS,
        }
    }

    pub fn begin_render_pass(
        &self,
        info: &vk::RenderPassBeginInfo,
        contents: vk::SubpassContents,
    ) -> Command<'static> {
        Command::BeginPass {
            name: name(info.render_area),
            subpass: self.subpass(info.render_pass, 0, contents),
            resumes: false,
            suspends: false,
        }
    }

    pub fn begin_rendering(&self, info: &vk::RenderingInfo) -> Command<'static> {
        use vk::RenderingFlags as Flags;
        let secondaries_only = info.flags
            & (Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS | Flags::CONTENTS_INLINE_EXT)
            == Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS;
        Command::BeginPass {
            name: name(info.render_area),
            subpass: Subpass { views: views(info.view_mask), secondaries_only },
            resumes: info.flags.contains(Flags::RESUMING),
            suspends: info.flags.contains(Flags::SUSPENDING),
        }
    }

    /// The subpass that a secondary buffer continues.
    ///
    /// # Safety
    /// `info` is valid, for a buffer with `RENDER_PASS_CONTINUE`.
    pub unsafe fn inherited_subpass(&self, info: &vk::CommandBufferInheritanceInfo) -> Subpass {
        if info.render_pass != vk::RenderPass::null() {
            return self.subpass(info.render_pass, info.subpass, vk::SubpassContents::INLINE);
        }
        // SAFETY: passed on to the caller.
        let rendering =
            unsafe { chain::find::<vk::CommandBufferInheritanceRenderingInfo>(info.p_next) };
        Subpass {
            views: views(rendering.map_or(0, |rendering| rendering.view_mask)),
            secondaries_only: false,
        }
    }
}
