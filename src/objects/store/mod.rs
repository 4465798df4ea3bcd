//! With `SHADERS=1`, reads from create infos what it takes to compile a pipeline again.

mod graphics;
mod layouts;
mod libraries;
mod stages;

pub(super) use libraries::merge_part;
pub(super) use stages::{NO_SPIRV, OTHER_STAGE};
