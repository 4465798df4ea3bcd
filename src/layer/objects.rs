//! What must be known of the program's objects to record a render pass or a query.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::RwLock;

use crate::gpu::{Command, Subject, Subpass};
use crate::vk::{self, chain};

#[derive(Default)]
pub struct Objects {
    /// Each subpass's view mask, for the render passes that use multiview.
    view_masks: RwLock<HashMap<vk::RenderPass, Arc<[u32]>>>,
    statistics_pools: RwLock<HashSet<vk::QueryPool>>,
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
