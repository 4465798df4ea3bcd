//! Derives a pipeline layout from the descriptors and push constants that shaders use.

use std::collections::{BTreeMap, BTreeSet};

use ash::vk::{self, DescriptorType};
use rspirv::spirv::{Decoration, Dim, Op, StorageClass};
use vkshutter::model::{DescriptorBinding, PipelineLayout, PushConstantRange};

use super::instruction::Instruction;
use super::module::{EntryPoint, Module};
use super::usage;

/// A layout has no more sets than RADV's `maxBoundDescriptorSets`.
const MAX_SETS: u32 = 32;
/// This is RADV's `maxPushConstantsSize`. A range's size doesn't change the code, so every layout gets all of it.
const PUSH_CONSTANT_BYTES: u32 = 256;
/// A runtime array of descriptors gets this length, since only the program knows the real one.
const RUNTIME_ARRAY_LENGTH: u32 = 1024;

/// One binding must serve all the variables at it, since bindless shaders alias a binding with variables of several types.
#[derive(Default)]
struct Binding {
    types: BTreeSet<DescriptorType>,
    count: u32,
}

/// Returns the smallest layout that is consistent with the shaders (VUID-VkGraphicsPipelineCreateInfo-layout-00756).
pub fn derive(shaders: &[(Module, EntryPoint)]) -> Result<PipelineLayout, String> {
    let stages = vk::ShaderStageFlags::ALL.as_raw();
    let mut layout = PipelineLayout::default();
    let mut bindings = BTreeMap::<(u32, u32), Binding>::new();
    for (module, entry) in shaders {
        for variable in usage::accesses(module, entry).keys().filter_map(|&id| module.variable(id))
        {
            match StorageClass::from_u32(variable.operand(2)) {
                Some(StorageClass::PushConstant) => {
                    let all = PushConstantRange { stages, offset: 0, size: PUSH_CONSTANT_BYTES };
                    layout.push_constants = vec![all];
                }
                Some(
                    StorageClass::Uniform
                    | StorageClass::UniformConstant
                    | StorageClass::StorageBuffer,
                ) => {
                    add_descriptor(module, variable, &mut bindings).map_err(|why| {
                        format!(
                            "can't read the descriptor {}: {why}",
                            module.name(variable.operand(1))
                        )
                    })?;
                }
                _ => {}
            }
        }
    }
    for ((set, binding), Binding { types, count }) in bindings {
        let Some(descriptor_type) = common_type(&types).map(DescriptorType::as_raw) else {
            return Err(format!(
                "no descriptor type serves all of {types:?} at set {set}, binding {binding}"
            ));
        };
        layout.sets.resize(set as usize + 1, Default::default());
        layout.sets[set as usize].bindings.push(DescriptorBinding {
            binding,
            descriptor_type,
            count,
            stages,
        });
    }
    Ok(layout)
}

fn add_descriptor(
    module: &Module,
    variable: &Instruction,
    bindings: &mut BTreeMap<(u32, u32), Binding>,
) -> Result<(), String> {
    let decoration = |kind| module.decoration(variable.operand(1), None, kind);
    let place = decoration(Decoration::DescriptorSet).zip(decoration(Decoration::Binding));
    let (set, binding) = place.ok_or("it has no set and binding")?;
    if set >= MAX_SETS || binding > u16::MAX.into() {
        return Err(format!("set {set}, binding {binding} is past set 31 or binding 65535"));
    }
    let (mut of, mut count) = (module.data_type(variable)?, 1u32);
    while matches!(of.op(), Op::TypeArray | Op::TypeRuntimeArray) {
        let length =
            if of.op() == Op::TypeArray { module.array_length(of)? } else { RUNTIME_ARRAY_LENGTH };
        count = count.checked_mul(length).ok_or("its array has over 4294967295 elements")?;
        of = module.inner_type(of, 1)?;
    }
    let binding = bindings.entry((set, binding)).or_default();
    binding.types.insert(descriptor_type(module, variable, of)?);
    binding.count = binding.count.max(count);
    Ok(())
}

/// Follows the Vulkan specification's table "Shader Resource and Descriptor Type Correspondence".
fn descriptor_type(
    module: &Module,
    variable: &Instruction,
    of: &Instruction,
) -> Result<DescriptorType, String> {
    let is_storage_buffer = variable.operand(2) == StorageClass::StorageBuffer as u32
        || module.decoration(of.operand(0), None, Decoration::BufferBlock).is_some();
    // An image whose Sampled operand is 2 is used without a sampler.
    let image =
        |image: &Instruction, sampled| match (Dim::from_u32(image.operand(2)), image.operand(6)) {
            (Some(Dim::DimSubpassData), _) => DescriptorType::INPUT_ATTACHMENT,
            (Some(Dim::DimBuffer), 2) => DescriptorType::STORAGE_TEXEL_BUFFER,
            (Some(Dim::DimBuffer), _) => DescriptorType::UNIFORM_TEXEL_BUFFER,
            (_, 2) => DescriptorType::STORAGE_IMAGE,
            _ => sampled,
        };
    Ok(match of.op() {
        Op::TypeStruct if is_storage_buffer => DescriptorType::STORAGE_BUFFER,
        Op::TypeStruct => DescriptorType::UNIFORM_BUFFER,
        Op::TypeSampler => DescriptorType::SAMPLER,
        Op::TypeImage => image(of, DescriptorType::SAMPLED_IMAGE),
        Op::TypeSampledImage => {
            image(module.inner_type(of, 1)?, DescriptorType::COMBINED_IMAGE_SAMPLER)
        }
        Op::TypeAccelerationStructureKHR => DescriptorType::ACCELERATION_STRUCTURE_KHR,
        op => return Err(format!("no descriptor type is known for Op{op:?}")),
    })
}

/// Returns the descriptor type through which a shader can use one binding as each of these types.
fn common_type(types: &BTreeSet<DescriptorType>) -> Option<DescriptorType> {
    use DescriptorType as Type;
    let combined = [Type::SAMPLER, Type::SAMPLED_IMAGE, Type::COMBINED_IMAGE_SAMPLER];
    if types.len() == 1 {
        types.first().copied()
    } else if types.iter().all(|it| combined.contains(it)) {
        Some(Type::COMBINED_IMAGE_SAMPLER)
    } else if types.contains(&Type::COMBINED_IMAGE_SAMPLER)
        || types.contains(&Type::INPUT_ATTACHMENT)
    {
        // RADV's mutable descriptors can hold neither of these.
        None
    } else {
        Some(Type::MUTABLE_EXT)
    }
}
