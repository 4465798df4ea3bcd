//! Derives the fixed-function state that shaders need, where no capture recorded it.
//!
//! A driver removes code whose result the state ignores. So each choice here is one that keeps all of the shader.

use ash::vk::{BlendFactor, Format, PrimitiveTopology};
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op};
use vkshutter::model::{ColorTarget, GraphicsState, Stage, VertexAttribute};

use super::interface::{Interface, MAX_PATCH_VERTICES, NumericType, Varying};
use super::module::{EntryPoint, Module};

/// RADV's `maxFragmentOutputAttachments` has this value, and the driver crashes on an output past it.
const MAX_COLOR_TARGETS: u32 = 8;
/// AMD's GPUs all have this value for `maxComputeWorkGroupInvocations`.
const MAX_WORKGROUP_INVOCATIONS: u64 = 1024;

/// Returns the recorded state with its gaps filled in. The shaders are read only where there is a gap.
pub fn complete(
    recorded: Option<GraphicsState>,
    shaders: &[(Module, EntryPoint)],
) -> Result<GraphicsState, String> {
    let shader = |stage| shaders.iter().find(|(_, entry)| entry.stage == Some(stage));
    let mut state = match recorded {
        Some(recorded) => recorded,
        None => GraphicsState {
            depth_stencil_format: Format::D32_SFLOAT_S8_UINT.as_raw(),
            view_mask: view_mask(shaders)?,
            ..Default::default()
        },
    };
    if let (None, Some((module, entry))) = (&state.vertex_attributes, shader(Stage::Vertex)) {
        state.vertex_attributes = Some(vertex_attributes(&Interface::inputs(module, entry)?));
    }
    if let (None, Some((module, entry))) = (&state.color_targets, shader(Stage::Fragment)) {
        state.color_targets = Some(color_targets(&Interface::outputs(module, entry)?)?);
    }
    if let (None, Some((module, entry))) = (state.samples, shader(Stage::Fragment)) {
        state.samples = Some(samples(module, entry)?);
    }
    if let (None, Some((module, entry))) =
        (state.patch_control_points, shader(Stage::TessellationControl))
    {
        let output_vertices = output_patch_size(module, entry)?;
        state.patch_control_points =
            Some(input_patch_size(&Interface::inputs(module, entry)?, output_vertices));
    }
    if state.topology.is_none() {
        let topology = match [Stage::TessellationControl, Stage::Geometry, Stage::Vertex]
            .map(shader)
        {
            // Tessellation takes only patches (VUID-VkGraphicsPipelineCreateInfo-pStages-00736).
            [Some(_), ..] => PrimitiveTopology::PATCH_LIST,
            [_, Some((module, entry)), _] => geometry_input(module, entry),
            [.., Some((module, entry))]
                if Interface::outputs(module, entry)?.built_in(BuiltIn::PointSize).is_some() =>
            {
                PrimitiveTopology::POINT_LIST
            }
            _ => PrimitiveTopology::TRIANGLE_LIST,
        };
        state.topology = Some(topology.as_raw());
    }
    Ok(state)
}

/// Gives two views to shaders that read `ViewIndex`, which is the constant 0 without multiview.
fn view_mask(shaders: &[(Module, EntryPoint)]) -> Result<u32, String> {
    for (module, entry) in shaders {
        if Interface::inputs(module, entry)?.built_in(BuiltIn::ViewIndex).is_some() {
            return Ok(0b11);
        }
    }
    Ok(0)
}

/// Gives four samples to a fragment shader that tells samples apart, since with one they all lie at the pixel's centre.
fn samples(module: &Module, entry: &EntryPoint) -> Result<u32, String> {
    let (inputs, outputs) = (Interface::inputs(module, entry)?, Interface::outputs(module, entry)?);
    let is_multisampled = module.has_capability(Capability::SampleRateShading)
        || module.has_capability(Capability::InterpolationFunction)
        || inputs.has_centroid
        || [inputs, outputs].iter().any(|it| it.built_in(BuiltIn::SampleMask).is_some());
    Ok(if is_multisampled { 4 } else { 1 })
}

/// Returns the format with a varying's numeric type and width, and with 1 to 4 channels.
fn format(varying: &Varying, channels: u32) -> i32 {
    // For each number of channels, Vulkan numbers UINT, SINT and SFLOAT in turn. With 16 bits, four other formats lie between.
    let (one_channel, step) = match varying.bits {
        16 => (Format::R16_UINT, 7),
        32 => (Format::R32_UINT, 3),
        _ => (Format::R64_UINT, 3),
    };
    let numeric_type = match varying.numeric_type {
        NumericType::Unsigned => 0,
        NumericType::Signed => 1,
        NumericType::Float => 2,
    };
    one_channel.as_raw() + step * (channels as i32 - 1) + numeric_type
}

/// Interleaves the inputs in one buffer, each aligned so that the driver need not split its load.
fn vertex_attributes(inputs: &Interface) -> Vec<VertexAttribute> {
    let (mut attributes, mut end, mut largest_alignment) = (Vec::new(), 0u32, 4);
    for sharing in inputs.varyings.chunk_by(|a, b| a.location == b.location) {
        // Of the inputs that share a location, the last reaches furthest and so decides the format.
        let last = &sharing[sharing.len() - 1];
        let alignment = if last.bits == 64 { 8 } else { 4 };
        // A double in component 2 needs only two channels, but Mesa 22 reads it as zero unless there are three.
        let channels = (last.component + last.count).min(4);
        let offset = end.next_multiple_of(alignment);
        end = offset + channels * last.bits / 8;
        largest_alignment = largest_alignment.max(alignment);
        let (location, format) = (last.location, format(last, channels));
        attributes.push(VertexAttribute {
            location,
            binding: 0,
            format,
            offset,
            stride: 0,
            per_instance: false,
        });
    }
    attributes.iter_mut().for_each(|it| it.stride = end.next_multiple_of(largest_alignment));
    attributes
}

fn color_targets(outputs: &Interface) -> Result<Vec<ColorTarget>, String> {
    let mut targets = Vec::new();
    for output in &outputs.varyings {
        let location = output.location;
        if location >= MAX_COLOR_TARGETS {
            return Err(format!(
                "it writes colour at location {location}, and the last is {}",
                MAX_COLOR_TARGETS - 1
            ));
        }
        targets.resize(location as usize + 1, ColorTarget::default());
        targets[location as usize] =
            ColorTarget { format: format(output, 4), write_mask: 0xf, blend_factors: None };
    }
    // The driver keeps the second source of a blend only if a blend factor reads it.
    if let Some(first) = targets.first_mut().filter(|_| outputs.has_second_source) {
        let factors =
            [BlendFactor::ONE, BlendFactor::SRC1_COLOR, BlendFactor::ONE, BlendFactor::SRC1_ALPHA];
        first.blend_factors = Some(factors.map(BlendFactor::as_raw));
    }
    Ok(targets)
}

/// Returns the topology that a geometry shader takes in (VUID-VkGraphicsPipelineCreateInfo-pStages-00738).
fn geometry_input(module: &Module, entry: &EntryPoint) -> PrimitiveTopology {
    let inputs = [
        (ExecutionMode::InputPoints, PrimitiveTopology::POINT_LIST),
        (ExecutionMode::InputLines, PrimitiveTopology::LINE_LIST),
        (ExecutionMode::InputLinesAdjacency, PrimitiveTopology::LINE_LIST_WITH_ADJACENCY),
        (ExecutionMode::InputTrianglesAdjacency, PrimitiveTopology::TRIANGLE_LIST_WITH_ADJACENCY),
    ];
    let declared = inputs.into_iter().find(|(mode, _)| module.mode(entry, *mode).is_some());
    declared.map_or(PrimitiveTopology::TRIANGLE_LIST, |(_, topology)| topology)
}

/// Returns the number of vertices in a tessellation stage's input patch. HLSL declares it, as the length of the input
/// arrays. GLSL doesn't, so there it is `usual`, or more if the shader indexes more vertices than that.
fn input_patch_size(inputs: &Interface, usual: u32) -> u32 {
    let declared = inputs.declared_vertices.filter(|&length| length < MAX_PATCH_VERTICES);
    declared.unwrap_or(usual.max(inputs.indexed_vertices)).min(MAX_PATCH_VERTICES)
}

/// Returns the number of vertices in the patch that passes between the tessellation stages, as either stage sees it.
/// Only one of the two has to declare it (VUID-VkGraphicsPipelineCreateInfo-pStages-00734).
pub(super) fn output_patch_size(module: &Module, entry: &EntryPoint) -> Result<u32, String> {
    Ok(match module.mode(entry, ExecutionMode::OutputVertices) {
        Some(&[vertices]) => vertices,
        _ if entry.stage == Some(Stage::TessellationControl) => {
            Interface::outputs(module, entry)?.declared_vertices.unwrap_or(3)
        }
        _ => {
            let corners = if module.mode(entry, ExecutionMode::Quads).is_some() { 4 } else { 3 };
            input_patch_size(&Interface::inputs(module, entry)?, corners)
        }
    })
}

/// Refuses a workgroup that AMD's GPUs can't run, since a compiler would either crash or give it an occupancy.
pub fn check_workgroup_size(module: &Module, entry: &EntryPoint) -> Result<(), String> {
    // A constant that is decorated as `WorkgroupSize` takes precedence over both execution modes.
    let composites = module.all(Op::ConstantComposite).chain(module.all(Op::SpecConstantComposite));
    let is_size = |&id: &u32| {
        module.decoration(id, None, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32)
    };
    let size = match composites.map(|it| it.operand(1)).find(is_size) {
        Some(id) => module.constants.integers(id),
        None => match module.mode(entry, ExecutionMode::LocalSizeId) {
            Some(ids) => ids.iter().map(|&id| module.constants.integer(id)).collect(),
            None => module
                .mode(entry, ExecutionMode::LocalSize)
                .map(|size| size.iter().map(|&it| it.into()).collect()),
        },
    };
    match size.map(|size| size.into_iter().fold(1, u64::saturating_mul)) {
        Some(invocations) if !(1..=MAX_WORKGROUP_INVOCATIONS).contains(&invocations) => {
            Err(format!(
                "its workgroup has {invocations} invocations, and AMD's GPUs run 1 to {MAX_WORKGROUP_INVOCATIONS}"
            ))
        }
        _ => Ok(()),
    }
}
