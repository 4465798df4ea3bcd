//! Layouts and render passes, which a program may destroy as soon as it has made a pipeline.

use std::sync::Arc;

use super::{Item, Shelf};
use crate::model::{DescriptorBinding, Kept, PipelineLayout, PushConstantRange, SetLayout};
use crate::vk::{self, chain, items};

/// What a subpass, or dynamic rendering, draws to.
#[derive(Clone, Default)]
pub struct Targets {
    /// `UNDEFINED` for an unused one.
    pub colors: Vec<vk::Format>,
    pub depth_stencil: vk::Format,
    pub view_mask: u32,
}

/// The two versions of a render pass's structs have these fields under the same names.
macro_rules! targets {
    ($pass:expr, $subpass:expr, $view_mask:expr) => {{
        let attachments = items($pass.p_attachments, $pass.attachment_count);
        let format = |index: u32| attachments.get(index as usize).map(|one| one.format);
        let colors = items($subpass.p_color_attachments, $subpass.color_attachment_count);
        let depth = $subpass.p_depth_stencil_attachment.as_ref();
        Targets {
            colors: colors.iter().map(|one| format(one.attachment).unwrap_or_default()).collect(),
            depth_stencil: depth.and_then(|one| format(one.attachment)).unwrap_or_default(),
            view_mask: $view_mask,
        }
    }};
}

impl Shelf {
    pub unsafe fn add_set_layout(
        &self,
        layout: vk::DescriptorSetLayout,
        info: &vk::DescriptorSetLayoutCreateInfo,
    ) {
        let binding = |one: &vk::DescriptorSetLayoutBinding| DescriptorBinding {
            binding: one.binding,
            descriptor_type: one.descriptor_type.as_raw(),
            count: one.descriptor_count,
            stages: one.stage_flags.as_raw(),
        };
        // SAFETY: passed on to the caller.
        let all = unsafe { items(info.p_bindings, info.binding_count) }.iter();
        // One with no descriptors only reserves its number.
        let bindings = all.filter(|one| one.descriptor_count > 0).map(binding).collect();
        self.add(layout, Item::Set(Arc::new(SetLayout { flags: info.flags.as_raw(), bindings })));
    }

    pub unsafe fn add_layout(
        &self,
        layout: vk::PipelineLayout,
        info: &vk::PipelineLayoutCreateInfo,
    ) {
        // SAFETY: passed on to the caller.
        let described = unsafe {
            self.layout(
                items(info.p_set_layouts, info.set_layout_count),
                items(info.p_push_constant_ranges, info.push_constant_range_count),
            )
        };
        self.add(layout, Item::Layout(Arc::new(described)));
    }

    pub unsafe fn add_render_pass(&self, pass: vk::RenderPass, info: &vk::RenderPassCreateInfo) {
        // SAFETY: passed on to the caller.
        unsafe {
            let masks = chain::find::<vk::RenderPassMultiviewCreateInfo>(info.p_next)
                .map(|views| items(views.p_view_masks, views.subpass_count));
            let mask = |index| masks.unwrap_or_default().get(index).copied().unwrap_or(0);
            let subpasses = items(info.p_subpasses, info.subpass_count).iter().enumerate();
            let all = subpasses.map(|(index, subpass)| targets!(info, subpass, mask(index)));
            self.add(pass, Item::RenderPass(Vec::from_iter(all).into()));
        }
    }

    pub unsafe fn add_render_pass2(&self, pass: vk::RenderPass, info: &vk::RenderPassCreateInfo2) {
        // SAFETY: passed on to the caller.
        unsafe {
            let subpasses = items(info.p_subpasses, info.subpass_count).iter();
            let all = subpasses.map(|subpass| targets!(info, subpass, subpass.view_mask));
            self.add(pass, Item::RenderPass(Vec::from_iter(all).into()));
        }
    }

    pub(super) fn subpass(&self, pass: vk::RenderPass, index: u32) -> Targets {
        match self.get(pass) {
            Some(Item::RenderPass(all)) => all.get(index as usize).cloned().unwrap_or_default(),
            _ => Targets::default(),
        }
    }

    pub(super) fn add_layout_to(&self, kept: &mut Kept, layout: vk::PipelineLayout) {
        if let Some(Item::Layout(layout)) = self.get(layout) {
            unite(kept.pipeline.layout.get_or_insert_default(), &layout);
        }
    }

    /// A library's layout may have null for the sets that it doesn't use.
    pub(super) fn layout(
        &self,
        sets: &[vk::DescriptorSetLayout],
        ranges: &[vk::PushConstantRange],
    ) -> PipelineLayout {
        let set = |&handle| match self.get::<vk::DescriptorSetLayout>(handle) {
            Some(Item::Set(set)) => SetLayout::clone(&set),
            _ => SetLayout::default(),
        };
        let range = |&vk::PushConstantRange { stage_flags, offset, size }| PushConstantRange {
            stages: stage_flags.as_raw(),
            offset,
            size,
        };
        PipelineLayout {
            sets: sets.iter().map(set).collect(),
            push_constants: ranges.iter().map(range).collect(),
        }
    }
}

/// Fills what `whole` leaves empty.
pub fn unite(whole: &mut PipelineLayout, part: &PipelineLayout) {
    for (index, set) in part.sets.iter().enumerate() {
        match whole.sets.get_mut(index) {
            Some(known) if known.bindings.is_empty() => *known = set.clone(),
            Some(_) => {}
            None => whole.sets.push(set.clone()),
        }
    }
    if whole.push_constants.is_empty() {
        whole.push_constants = part.push_constants.clone();
    }
}
