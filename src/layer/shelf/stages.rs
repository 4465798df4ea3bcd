//! Shader modules, a pipeline's stages, and shader objects.

use std::ffi::CStr;
use std::sync::Arc;

use super::{Flags, Item, NO_SPIRV, OTHER_STAGE, Shelf};
use crate::model::{Kept, ShaderStage, SpecializationConstant, Spirv, Stage};
use crate::vk::{self, chain, items};

impl Shelf {
    pub unsafe fn add_module(&self, module: vk::ShaderModule, info: &vk::ShaderModuleCreateInfo) {
        // SAFETY: passed on to the caller.
        self.add(module, Item::Module(unsafe { self.spirv(info.p_code.cast(), info.code_size) }));
    }

    pub unsafe fn add_shader(&self, shader: vk::ShaderEXT, info: &vk::ShaderCreateInfoEXT) {
        // SAFETY: passed on to the caller.
        let kept = unsafe { self.shader_object(info) };
        let kept = kept.map(|kept| self.identify(kept, Flags::empty(), Vec::new()));
        self.add(shader, Item::Program(kept));
    }

    pub(super) unsafe fn compute(
        &self,
        info: &vk::ComputePipelineCreateInfo,
    ) -> Result<Kept, &'static str> {
        let mut kept = Kept::default();
        self.add_layout_to(&mut kept, info.layout);
        // SAFETY: passed on to the caller.
        unsafe { self.add_stage_to(&mut kept, &info.stage) }.map(|()| kept)
    }

    pub(super) unsafe fn add_stage_to(
        &self,
        kept: &mut Kept,
        info: &vk::PipelineShaderStageCreateInfo,
    ) -> Result<(), &'static str> {
        // SAFETY: passed on to the caller.
        unsafe {
            let inline = chain::find::<vk::ShaderModuleCreateInfo>(info.p_next);
            let code = match (self.get(info.module), inline) {
                (Some(Item::Module(code)), _) => code,
                (_, Some(inline)) => self.spirv(inline.p_code.cast(), inline.code_size),
                _ => Err(NO_SPIRV),
            }?;
            kept.add(describe(info, &code)?, code);
        }
        Ok(())
    }

    unsafe fn shader_object(&self, info: &vk::ShaderCreateInfoEXT) -> Result<Kept, &'static str> {
        use vk::{PipelineShaderStageCreateFlags as AsStage, ShaderCreateFlagsEXT as Own};
        if info.code_type != vk::ShaderCodeTypeEXT::SPIRV {
            return Err(NO_SPIRV);
        }
        let flag = |own, same| if info.flags.contains(own) { same } else { AsStage::empty() };
        let stage = vk::PipelineShaderStageCreateInfo {
            p_next: info.p_next,
            flags: flag(Own::ALLOW_VARYING_SUBGROUP_SIZE, AsStage::ALLOW_VARYING_SUBGROUP_SIZE)
                | flag(Own::REQUIRE_FULL_SUBGROUPS, AsStage::REQUIRE_FULL_SUBGROUPS),
            stage: info.stage,
            p_name: info.p_name,
            p_specialization_info: info.p_specialization_info,
            ..Default::default()
        };
        let mut kept = Kept::default();
        // SAFETY: passed on to the caller.
        unsafe {
            let code = self.spirv(info.p_code.cast(), info.code_size)?;
            kept.add(describe(&stage, &code)?, code);
            kept.pipeline.layout = Some(self.layout(
                items(info.p_set_layouts, info.set_layout_count),
                items(info.p_push_constant_ranges, info.push_constant_range_count),
            ));
        }
        Ok(kept)
    }

    unsafe fn spirv(&self, first: *const u8, size: usize) -> Result<Arc<Spirv>, &'static str> {
        // SAFETY: passed on to the caller.
        let bytes = unsafe { items(first, size as u32) };
        // VK_NV_glsl_shader takes source text instead.
        match bytes.starts_with(&0x0723_0203_u32.to_ne_bytes()) {
            true => self.stock.keep(bytes),
            false => Err(NO_SPIRV),
        }
    }
}

unsafe fn describe(
    info: &vk::PipelineShaderStageCreateInfo,
    code: &Spirv,
) -> Result<ShaderStage, &'static str> {
    // SAFETY: passed on to the caller.
    unsafe {
        let constants = info.p_specialization_info.as_ref().copied().unwrap_or_default();
        let constant = |one: &vk::SpecializationMapEntry| {
            let first = constants.p_data.cast::<u8>().wrapping_add(one.offset as usize);
            SpecializationConstant {
                id: one.constant_id,
                bytes: items(first, one.size as u32).to_vec(),
            }
        };
        let entries = items(constants.p_map_entries, constants.map_entry_count);
        let required =
            chain::find::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo>(info.p_next);
        Ok(ShaderStage {
            stage: Stage::all_in(info.stage.as_raw()).next().ok_or(OTHER_STAGE)?,
            file: code.file_name(),
            entry_point: info.name_as_c_str().map(CStr::to_string_lossy).unwrap_or_default().into(),
            specialization: entries.iter().map(constant).collect(),
            subgroup_size: required.map(|required| required.required_subgroup_size),
            flags: info.flags.as_raw(),
        })
    }
}
