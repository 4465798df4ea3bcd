//! Pipelines and shader objects, told apart by a hash of their code.
//!
//! Each `unsafe` function needs the valid create info of an object that was made.

use std::ffi::{c_char, c_void};

use xxhash_rust::xxh3::xxh3_64_with_seed as hash;

use super::names::{Code, Names};
use crate::gpu::Command;
use crate::os;
use crate::track::{BindPoint, LONGEST_NAME};
use crate::vk::{self, GraphicsPipelineLibraryFlagsEXT as Subset, chain, items};

pub fn bind_pipeline(point: vk::PipelineBindPoint, pipeline: u64) -> Command<'static> {
    let points = [
        vk::PipelineBindPoint::GRAPHICS,
        vk::PipelineBindPoint::COMPUTE,
        vk::PipelineBindPoint::RAY_TRACING_KHR,
    ];
    Command::Bind(points.map(|one| (one == point).then_some(pipeline)))
}

/// The last stage that is bound stands for the graphics shaders.
pub fn bind_shaders(stages: &[vk::ShaderStageFlags], shaders: &[u64]) -> Command<'static> {
    use vk::ShaderStageFlags as Stage;
    let bound = |wanted: Stage| {
        stages
            .iter()
            .zip(shaders)
            .find(|&(&stage, &shader)| stage == wanted && shader != 0)
            .map(|(_, &shader)| shader)
    };
    let mut handles = [None; BindPoint::COUNT];
    handles[BindPoint::Graphics as usize] =
        [Stage::FRAGMENT, Stage::MESH_EXT, Stage::VERTEX].into_iter().find_map(bound);
    handles[BindPoint::Compute as usize] = bound(Stage::COMPUTE);
    Command::Bind(handles)
}

pub unsafe fn add_module(
    names: &Names,
    module: vk::ShaderModule,
    info: &vk::ShaderModuleCreateInfo,
) {
    // SAFETY: passed on to the caller.
    unsafe {
        names.add_code(module, code(info.p_code.cast(), info.code_size));
        names.shelf.iter().for_each(|shelf| shelf.add_module(module, info));
    }
}

pub unsafe fn add_shader(names: &Names, shader: vk::ShaderEXT, info: &vk::ShaderCreateInfoEXT) {
    // SAFETY: passed on to the caller.
    names.add_code(shader, unsafe {
        specialised(
            code(info.p_code.cast(), info.code_size),
            info.p_name,
            info.p_specialization_info,
        )
    });
    // SAFETY: as above.
    names.shelf.iter().for_each(|shelf| unsafe { shelf.add_shader(shader, info) });
}

pub unsafe fn add_compute(
    names: &Names,
    pipeline: vk::Pipeline,
    info: &vk::ComputePipelineCreateInfo,
) {
    // SAFETY: passed on to the caller.
    names.add_code(pipeline, unsafe { stage(names, &info.stage) });
}

pub unsafe fn add_graphics(
    names: &Names,
    pipeline: vk::Pipeline,
    info: &vk::GraphicsPipelineCreateInfo,
) {
    // SAFETY: passed on to the caller. The stages are read only where the driver reads them.
    let parts: Vec<_> = unsafe {
        let (own, libraries) = subsets(info);
        let has_stages =
            own.intersects(Subset::PRE_RASTERIZATION_SHADERS | Subset::FRAGMENT_SHADER);
        let stages = items(info.p_stages, if has_stages { info.stage_count } else { 0 });
        libraries
            .iter()
            .map(|&library| names.code(library))
            .chain(stages.iter().map(|one| stage(names, one)))
            .collect()
    };
    // A sum, so that linking the same stages from libraries, in any order, gives the same name.
    let hash = parts.iter().fold(0, |sum: u64, part| sum.wrapping_add(part.hash));
    names.add_code(
        pipeline,
        Code { hash, title: parts.into_iter().rev().find_map(|part| part.title) },
    );
}

/// The subsets of the state that a create info may have itself, and the libraries that it links.
pub unsafe fn subsets<'a>(
    info: &vk::GraphicsPipelineCreateInfo<'a>,
) -> (Subset, &'a [vk::Pipeline]) {
    // SAFETY: passed on to the caller.
    unsafe {
        let libraries = chain::find::<vk::PipelineLibraryCreateInfoKHR>(info.p_next)
            .map(|linked| items(linked.p_libraries, linked.library_count))
            .unwrap_or_default();
        let is_library =
            create_flags(info.p_next, info.flags).contains(vk::PipelineCreateFlags2KHR::LIBRARY);
        let own = match chain::find::<vk::GraphicsPipelineLibraryCreateInfoEXT>(info.p_next) {
            Some(library) => library.flags,
            None if is_library || !libraries.is_empty() => Subset::empty(),
            None => !Subset::empty(),
        };
        (own, libraries)
    }
}

/// Those in the chain stand in for a create info's own.
pub unsafe fn create_flags(
    next: *const c_void,
    own: vk::PipelineCreateFlags,
) -> vk::PipelineCreateFlags2KHR {
    // SAFETY: passed on to the caller.
    unsafe { chain::find::<vk::PipelineCreateFlags2CreateInfoKHR>(next) }
        .map_or(vk::PipelineCreateFlags2KHR::from_raw(own.as_raw().into()), |newer| newer.flags)
}

unsafe fn stage(names: &Names, info: &vk::PipelineShaderStageCreateInfo) -> Code {
    // SAFETY: passed on to the caller.
    unsafe {
        let inline = chain::find::<vk::ShaderModuleCreateInfo>(info.p_next)
            .map(|inline| code(inline.p_code.cast(), inline.code_size));
        let identifier = || {
            chain::find::<vk::PipelineShaderStageModuleIdentifierCreateInfoEXT>(info.p_next)
                .map(|id| code(id.p_identifier, id.identifier_size as usize))
        };
        let module = (info.module != vk::ShaderModule::null()).then(|| names.code(info.module));
        specialised(
            module.or(inline).or_else(identifier).unwrap_or_default(),
            info.p_name,
            info.p_specialization_info,
        )
    }
}

unsafe fn code(bytes: *const u8, size: usize) -> Code {
    // SAFETY: passed on to the caller.
    Code { hash: hash(unsafe { items(bytes, size as u32) }, 0), title: None }
}

unsafe fn specialised(
    code: Code,
    entry: *const c_char,
    constants: *const vk::SpecializationInfo,
) -> Code {
    // SAFETY: passed on to the caller.
    unsafe {
        let entry = os::bounded_bytes(entry, LONGEST_NAME);
        // Only the bytes that are mapped: padding between them may be anything.
        let hash =
            constants.as_ref().into_iter().fold(hash(entry, code.hash), |seed, constants| {
                let value = |one: &vk::SpecializationMapEntry| {
                    items(
                        constants.p_data.cast::<u8>().wrapping_add(one.offset as usize),
                        one.size as u32,
                    )
                };
                items(constants.p_map_entries, constants.map_entry_count)
                    .iter()
                    .fold(seed, |seed, one| hash(value(one), seed ^ u64::from(one.constant_id)))
            });
        let entry =
            (!matches!(entry, b"" | b"main")).then(|| String::from_utf8_lossy(entry).into());
        Code { hash, title: entry.or(code.title) }
    }
}
