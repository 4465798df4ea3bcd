//! Puts a pipeline together from the libraries or shader objects that it is made of.

use super::layouts;
use crate::model::{GraphicsState, Pipeline, StoredPipeline};

/// Adds a library or a shader object to the pipeline that it is a part of.
pub fn merge_part(whole: &mut StoredPipeline, part: &StoredPipeline) {
    let Pipeline { stages, layout, graphics, .. } = &part.pipeline;
    stages.iter().zip(&part.code).for_each(|(stage, code)| whole.add(stage.clone(), code.clone()));
    if let Some(layout) = layout {
        layouts::merge_layout(whole.pipeline.layout.get_or_insert_default(), layout);
    }
    if let Some(state) = graphics {
        merge_graphics(whole.pipeline.graphics.get_or_insert_default(), state);
    }
}

/// Merges two libraries' state. Each leaves the state that is not its own empty, and any state that both have is equal.
fn merge_graphics(whole: &mut GraphicsState, part: &GraphicsState) {
    let (known, part) = (std::mem::take(whole), part.clone());
    *whole = GraphicsState {
        vertex_attributes: known.vertex_attributes.or(part.vertex_attributes),
        topology: known.topology.or(part.topology),
        patch_control_points: known.patch_control_points.or(part.patch_control_points),
        color_targets: known.color_targets.or(part.color_targets),
        depth_stencil_format: known.depth_stencil_format | part.depth_stencil_format,
        samples: known.samples.or(part.samples),
        min_sample_shading: known.min_sample_shading.or(part.min_sample_shading),
        alpha_to_coverage: known.alpha_to_coverage | part.alpha_to_coverage,
        cull_mode: known.cull_mode | part.cull_mode,
        rasterizer_discard: known.rasterizer_discard | part.rasterizer_discard,
        view_mask: known.view_mask | part.view_mask,
    };
}
