//! The layout and the state that a shader calls for, where nobody recorded them.

use ash::vk::{self, DescriptorType, Format, PrimitiveTopology};
use spirv::{Decoration, Dim, ExecutionMode, Op, StorageClass};
use vkshutter::model::{
    ColorTarget, DescriptorBinding, PipelineLayout, PushConstantRange, Stage, VertexAttribute,
};

use super::{EntryPoint, Instruction, Module};

/// RADV's limits.
const MOST_SETS: u32 = 32;
const MOST_LOCATIONS: u32 = 32;
const PUSH_CONSTANT_BYTES: u32 = 256;

/// The length given to an array of descriptors that has none.
const UNBOUNDED: u32 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Float,
    Signed,
    Unsigned,
}

/// A scalar or vector that passes into or out of a stage.
#[derive(Clone, Copy, Debug)]
pub struct Varying {
    pub location: u32,
    pub component: u32,
    pub kind: Kind,
    pub bits: u32,
    pub count: u32,
    pub per_patch: bool,
}

/// Adds the descriptors and push constants that an entry point uses.
pub fn add_layout(
    module: &Module,
    entry: &EntryPoint,
    layout: &mut PipelineLayout,
) -> Result<(), String> {
    let stages = vk::ShaderStageFlags::ALL.as_raw();
    let used = module.mentioned(entry);
    for variable in module.all(Op::Variable).filter(|it| used.contains(&it.operand(1))) {
        if variable.operand(2) == StorageClass::PushConstant as u32 {
            let all = PushConstantRange { stages, offset: 0, size: PUSH_CONSTANT_BYTES };
            layout.push_constants = vec![all];
        }
        let decoration = |kind| module.decoration(variable.operand(1), None, kind);
        let Some((kind, count)) = descriptor(module, variable) else { continue };
        let set = decoration(Decoration::DescriptorSet).unwrap_or(0);
        let binding = decoration(Decoration::Binding).unwrap_or(0);
        if set >= MOST_SETS || binding > u16::MAX.into() {
            return Err(format!("set {set}, binding {binding} is past set 31 or binding 65535"));
        }
        layout.sets.resize(layout.sets.len().max(set as usize + 1), Default::default());
        let bindings = &mut layout.sets[set as usize].bindings;
        let descriptor_type = kind.as_raw();
        let Some(shared) = bindings.iter_mut().find(|it| it.binding == binding) else {
            bindings.push(DescriptorBinding { binding, descriptor_type, count, stages });
            continue;
        };
        let halves = [DescriptorType::SAMPLER, DescriptorType::SAMPLED_IMAGE].map(|it| it.as_raw());
        if shared.descriptor_type != descriptor_type && halves.contains(&shared.descriptor_type) {
            shared.descriptor_type = DescriptorType::COMBINED_IMAGE_SAMPLER.as_raw();
        }
        shared.count = shared.count.max(count);
    }
    Ok(())
}

fn pointee<'a>(module: &'a Module, variable: &Instruction) -> Option<&'a Instruction> {
    module.inner(module.definition(variable.operand(0))?, 2)
}

fn length(module: &Module, array: &Instruction) -> Option<u32> {
    module.definition(array.operand(2)).map(|constant| constant.operand(2))
}

fn descriptor(module: &Module, variable: &Instruction) -> Option<(DescriptorType, u32)> {
    use StorageClass::{StorageBuffer, Uniform, UniformConstant};
    let (mut of, mut count) = (pointee(module, variable)?, 1u32);
    while matches!(of.op(), Op::TypeArray | Op::TypeRuntimeArray) {
        count = count.saturating_mul(length(module, of).unwrap_or(UNBOUNDED));
        of = module.inner(of, 1)?;
    }
    let is_buffer_block = module.decoration(of.operand(0), None, Decoration::BufferBlock).is_some();
    let image =
        |image: &Instruction, sampled| match (Dim::from_u32(image.operand(2)), image.operand(6)) {
            (Some(Dim::DimSubpassData), _) => DescriptorType::INPUT_ATTACHMENT,
            (Some(Dim::DimBuffer), 2) => DescriptorType::STORAGE_TEXEL_BUFFER,
            (Some(Dim::DimBuffer), _) => DescriptorType::UNIFORM_TEXEL_BUFFER,
            (_, 2) => DescriptorType::STORAGE_IMAGE,
            _ => sampled,
        };
    let kind = match (StorageClass::from_u32(variable.operand(2))?, of.op()) {
        (Uniform, _) if !is_buffer_block => DescriptorType::UNIFORM_BUFFER,
        (Uniform | StorageBuffer, _) => DescriptorType::STORAGE_BUFFER,
        (UniformConstant, Op::TypeSampler) => DescriptorType::SAMPLER,
        (UniformConstant, Op::TypeImage) => image(of, DescriptorType::SAMPLED_IMAGE),
        (UniformConstant, Op::TypeSampledImage) => {
            image(module.inner(of, 1)?, DescriptorType::COMBINED_IMAGE_SAMPLER)
        }
        (UniformConstant, Op::TypeAccelerationStructureKHR) => {
            DescriptorType::ACCELERATION_STRUCTURE_KHR
        }
        _ => return None,
    };
    Some((kind, count))
}

/// An entry point's inputs or outputs, built-ins aside, with one entry for each location.
pub fn varyings(module: &Module, entry: &EntryPoint, class: StorageClass) -> Vec<Varying> {
    let per_vertex = match entry.stage {
        Some(Stage::TessellationControl) => true,
        Some(Stage::TessellationEvaluation | Stage::Geometry) => class == StorageClass::Input,
        _ => false,
    };
    let mut found = Vec::new();
    for &id in &entry.interface {
        let variable = module.definition(id).filter(|it| it.operand(2) == class as u32);
        let Some(of) = variable.and_then(|variable| pointee(module, variable)) else { continue };
        let decoration = |kind| module.decoration(id, None, kind);
        let per_patch = decoration(Decoration::Patch).is_some()
            || module.decoration(of.operand(0), Some(0), Decoration::Patch).is_some();
        let is_arrayed = per_vertex && !per_patch || decoration(Decoration::PerVertexKHR).is_some();
        let mut walk = Walk {
            module,
            location: decoration(Decoration::Location),
            component: decoration(Decoration::Component).unwrap_or(0),
            per_patch,
            steps: 0,
            found: &mut found,
        };
        walk.visit(if is_arrayed { module.inner(of, 1) } else { Some(of) });
    }
    found
}

/// Hands out locations to the parts of one variable.
struct Walk<'a> {
    module: &'a Module,
    /// None in a built-in.
    location: Option<u32>,
    component: u32,
    per_patch: bool,
    steps: u32,
    found: &'a mut Vec<Varying>,
}

impl Walk<'_> {
    fn visit(&mut self, of: Option<&Instruction>) -> Option<()> {
        // No valid interface has nearly as many parts.
        self.steps = Some(self.steps + 1).filter(|&steps| steps < 1000)?;
        let (module, of) = (self.module, of?);
        match of.op() {
            Op::TypeArray | Op::TypeMatrix => {
                let count =
                    if of.op() == Op::TypeArray { length(module, of)? } else { of.operand(2) };
                (0..count).try_for_each(|_| self.visit(module.inner(of, 1)))
            }
            Op::TypeStruct => (1..of.operands.len()).try_for_each(|index| {
                let decoration =
                    |kind| module.decoration(of.operand(0), Some(index as u32 - 1), kind);
                self.location = decoration(Decoration::Location).or(self.location);
                self.component = decoration(Decoration::Component).unwrap_or(0);
                self.visit(module.inner(of, index))
            }),
            Op::TypeVector => self.add(module.inner(of, 1)?, of.operand(2).min(4)),
            _ => self.add(of, 1),
        }
    }

    fn add(&mut self, scalar: &Instruction, count: u32) -> Option<()> {
        let kind = match (scalar.op(), scalar.operand(2)) {
            (Op::TypeFloat, _) => Kind::Float,
            (Op::TypeInt, 0) => Kind::Unsigned,
            (Op::TypeInt, _) => Kind::Signed,
            _ => return None,
        };
        let location = self.location.filter(|&location| location < MOST_LOCATIONS)?;
        let Self { component, per_patch, .. } = *self;
        let bits = scalar.operand(1);
        self.found.push(Varying { location, component, kind, bits, count, per_patch });
        self.location = Some(location + 1 + u32::from(bits == 64 && count > 2));
        Some(())
    }
}

/// The format with a varying's own type, in 32 bits a component unless it has 64.
fn format(varying: &Varying, components: u32) -> i32 {
    let first = if varying.bits == 64 { Format::R64_UINT } else { Format::R32_UINT };
    // From R to RGBA, Vulkan numbers each as UINT, SINT and SFLOAT in turn.
    let kind = match varying.kind {
        Kind::Unsigned => 0,
        Kind::Signed => 1,
        Kind::Float => 2,
    };
    first.as_raw() + 3 * (components.clamp(1, 4) as i32 - 1) + kind
}

/// Interleaved in one buffer.
pub fn vertex_attributes(module: &Module, entry: &EntryPoint) -> Vec<VertexAttribute> {
    let mut inputs = varyings(module, entry, StorageClass::Input);
    // Of several in one location, the last says how wide it is.
    inputs.sort_by_key(|it| (it.location, std::cmp::Reverse(it.component)));
    inputs.dedup_by_key(|it| it.location);
    let components = |it: &Varying| it.component.min(3) + it.count;
    let size = |it: &Varying| components(it) * if it.bits == 64 { 8 } else { 4 };
    let attribute = |(index, it): (usize, &Varying)| VertexAttribute {
        location: it.location,
        binding: 0,
        format: format(it, components(it)),
        offset: inputs[..index].iter().map(size).sum(),
        stride: inputs.iter().map(size).sum(),
        per_instance: false,
    };
    inputs.iter().enumerate().map(attribute).collect()
}

pub fn color_targets(module: &Module, entry: &EntryPoint) -> Vec<ColorTarget> {
    let mut targets = Vec::new();
    for output in varyings(module, entry, StorageClass::Output) {
        let location = output.location as usize;
        targets.resize(targets.len().max(location + 1), ColorTarget::default());
        targets[location] =
            ColorTarget { format: format(&output, 4), write_mask: 0xf, blend_factors: None };
    }
    // The second source of a blend is written only if a factor reads it.
    let is_second = |&id: &u32| module.decoration(id, None, Decoration::Index) == Some(1);
    if let Some(first) = targets.first_mut().filter(|_| entry.interface.iter().any(is_second)) {
        use vk::BlendFactor as Factor;
        let factors = [Factor::ONE, Factor::SRC1_COLOR, Factor::ONE, Factor::SRC1_ALPHA];
        first.blend_factors = Some(factors.map(Factor::as_raw));
    }
    targets
}

/// What a geometry shader takes in.
pub fn topology(module: &Module, entry: &EntryPoint) -> Option<PrimitiveTopology> {
    let inputs = [
        (ExecutionMode::InputPoints, PrimitiveTopology::POINT_LIST),
        (ExecutionMode::InputLines, PrimitiveTopology::LINE_LIST),
        (ExecutionMode::InputLinesAdjacency, PrimitiveTopology::LINE_LIST_WITH_ADJACENCY),
        (ExecutionMode::InputTrianglesAdjacency, PrimitiveTopology::TRIANGLE_LIST_WITH_ADJACENCY),
    ];
    inputs.into_iter().find(|(mode, _)| module.mode(entry, *mode).is_some()).map(|(_, it)| it)
}

/// How many control points a tessellation stage says or implies that a patch has.
pub fn patch_size(module: &Module, entry: &EntryPoint) -> Option<u32> {
    let quad = || module.mode(entry, ExecutionMode::Quads).map(|_| 4);
    module.mode(entry, ExecutionMode::OutputVertices).or_else(quad)
}
