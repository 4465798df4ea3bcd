//! What must be known of the program's objects to record a render pass or a query.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use parking_lot::RwLock;

use crate::gpu::{Command, Subject, Subpass};
use crate::vk::{self, chain};

#[derive(Default)]
pub struct Objects {
    multiview_passes: RwLock<HashMap<vk::RenderPass, MultiviewPass>>,
    statistics_pools: RwLock<HashSet<vk::QueryPool>>,
}

struct MultiviewPass {
    /// Each subpass has one.
    view_masks: Vec<u32>,
    /// A driver may give equal passes one handle, which is valid until each of them is destroyed.
    references: usize,
}

fn views(mask: u32) -> u32 {
    mask.count_ones().max(1)
}

impl Objects {
    pub fn add_query_pool(&self, pool: vk::QueryPool, info: &vk::QueryPoolCreateInfo) {
        if info.query_type == vk::QueryType::PIPELINE_STATISTICS {
            self.statistics_pools.write().insert(pool);
        }
    }

    pub fn remove_query_pool(&self, pool: vk::QueryPool) {
        self.statistics_pools.write().remove(&pool);
    }

    pub fn is_statistics(&self, pool: vk::QueryPool) -> bool {
        self.statistics_pools.read().contains(&pool)
    }

    pub fn add_render_pass(&self, pass: vk::RenderPass, view_masks: Vec<u32>) {
        if view_masks.iter().any(|&mask| mask != 0) {
            let mut passes = self.multiview_passes.write();
            passes.entry(pass).or_insert(MultiviewPass { view_masks, references: 0 }).references +=
                1;
        }
    }

    pub fn remove_render_pass(&self, pass: vk::RenderPass) {
        if let Entry::Occupied(mut known) = self.multiview_passes.write().entry(pass) {
            known.get_mut().references -= 1;
            if known.get().references == 0 {
                known.remove();
            }
        }
    }

    pub fn subpass(
        &self,
        pass: vk::RenderPass,
        index: u32,
        contents: vk::SubpassContents,
    ) -> Subpass {
        let passes = self.multiview_passes.read();
        let mask = passes.get(&pass).and_then(|pass| pass.view_masks.get(index as usize).copied());
        Subpass {
            views: views(mask.unwrap_or(0)),
            secondaries_only: contents == vk::SubpassContents::SECONDARY_COMMAND_BUFFERS,
        }
    }

    /// # Safety
    /// `info` is valid.
    pub unsafe fn begin_render_pass(
        &self,
        info: &vk::RenderPassBeginInfo,
        contents: vk::SubpassContents,
    ) -> Command<'static> {
        // SAFETY: passed on to the caller.
        let views = unsafe {
            chain::find::<vk::RenderPassAttachmentBeginInfo>(info.p_next)
                .map(|given| vk::items(given.p_attachments, given.attachment_count))
        };
        let subject = Subject::Framebuffer {
            handle: info.framebuffer,
            views: views.unwrap_or_default().to_vec(),
        };
        Command::BeginPass {
            subject: Some(subject),
            subpass: self.subpass(info.render_pass, 0, contents),
            suspends: false,
        }
    }

    /// # Safety
    /// `info` is valid.
    pub unsafe fn begin_rendering(&self, info: &vk::RenderingInfo) -> Command<'static> {
        use vk::RenderingFlags as Flags;
        let contents =
            info.flags & (Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS | Flags::CONTENTS_INLINE_EXT);
        // SAFETY: passed on to the caller.
        let attachments = unsafe {
            vk::items(info.p_color_attachments, info.color_attachment_count)
                .iter()
                .chain(info.p_depth_attachment.as_ref())
                .chain(info.p_stencil_attachment.as_ref())
        };
        let subject = || Subject::Attachments {
            views: attachments.map(|attachment| attachment.image_view).collect(),
            area: info.render_area.extent,
        };
        Command::BeginPass {
            subject: (!info.flags.contains(Flags::RESUMING)).then(subject),
            subpass: Subpass {
                views: views(info.view_mask),
                secondaries_only: contents == Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS,
            },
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vk::Handle;

    #[test]
    fn a_handle_that_two_passes_share_keeps_its_view_masks_until_both_are_destroyed() {
        let (objects, pass) = (Objects::default(), vk::RenderPass::from_raw(1));
        let views = || objects.subpass(pass, 1, vk::SubpassContents::INLINE).views;
        objects.add_render_pass(pass, vec![0b11, 0b111]);
        objects.add_render_pass(pass, vec![0b11, 0b111]);
        objects.remove_render_pass(pass);
        assert_eq!(views(), 3);
        objects.remove_render_pass(pass);
        assert_eq!(views(), 1);
    }
}
