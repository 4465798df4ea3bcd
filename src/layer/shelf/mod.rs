//! With `SHADERS=1`, what it takes to compile a device's pipelines again.
//!
//! An object's entry goes when the object does. What was made from it shares its code.
//! Each `unsafe` function needs the valid create info of an object that was made.

mod graphics;
mod layouts;
mod stages;
mod statistics;
mod stock;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;
use xxhash_rust::xxh3::xxh3_64_with_seed as hash;

use super::device::Device;
use super::lower::{self, Errand};
use crate::gpu::Subject;
use crate::guard::guard;
use crate::model::{Keeping, Kept, Pipeline, PipelineLayout, SetLayout, Spirv};
use crate::vk::{self, Handle, ObjectType, PipelineCreateFlags2KHR as Flags, chain, items};

use layouts::Targets;
pub use statistics::{CreateInfo, Found, Statistics};
use stock::Stock;

const NO_SPIRV: &str = "some pipelines' shaders are absent, because the program made them from a binary or a module identifier, with no SPIR-V; clearing its pipeline cache may help";
const OTHER_STAGE: &str = "some pipelines' shaders are absent, because only graphics and compute shaders are kept, not those for ray tracing";

#[derive(Clone)]
enum Item {
    Module(Result<Arc<Spirv>, &'static str>),
    Set(Arc<SetLayout>),
    Layout(Arc<PipelineLayout>),
    RenderPass(Arc<[Targets]>),
    /// A pipeline, a library or a shader object.
    Program(Keeping),
}

/// One device's.
pub struct Shelf {
    /// With how often each was made, since a driver may give equal objects one handle.
    items: RwLock<HashMap<(ObjectType, u64), (Item, u32)>>,
    stock: Stock,
    statistics: Option<Statistics>,
    is_robust: bool,
}

impl Shelf {
    pub unsafe fn new(info: &vk::DeviceCreateInfo, statistics: Option<Statistics>) -> Self {
        // SAFETY: passed on to the caller.
        let features = unsafe {
            chain::find::<vk::PhysicalDeviceFeatures2>(info.p_next)
                .map(|newer| &newer.features)
                .or(info.p_enabled_features.as_ref())
        };
        Self {
            items: RwLock::default(),
            stock: Stock::default(),
            statistics,
            is_robust: features.is_some_and(|features| features.robust_buffer_access != 0),
        }
    }

    pub fn remove(&self, key: (ObjectType, u64)) {
        let mut items = self.items.write();
        match items.get_mut(&key) {
            Some((_, count)) if *count > 1 => *count -= 1,
            _ => drop(items.remove(&key)),
        }
    }

    /// `None` for a render pass.
    pub fn of(&self, subjects: &[Subject]) -> Vec<Option<Keeping>> {
        // Programs switch between a few pipelines many times.
        let mut known = HashMap::new();
        let kept = |subject: &Subject| {
            let Subject::Program(_, handle @ 1.., stages) = subject else { return None };
            let stages = stages.as_deref();
            let entry = known.entry((*handle, stages.copied()));
            Some(
                entry.or_insert_with(|| self.bound(*handle, stages.map_or(&[], |all| all))).clone(),
            )
        };
        subjects.iter().map(kept).collect()
    }

    fn bound(&self, handle: u64, stages: &[u64]) -> Keeping {
        let program = |kind, handle| match self.get_raw((kind, handle)) {
            Some(Item::Program(kept)) => Some(kept),
            _ => None,
        };
        let shader = |handle| program(ObjectType::SHADER_EXT, handle).unwrap_or(Err(OTHER_STAGE));
        match program(ObjectType::PIPELINE, handle) {
            Some(pipeline) => pipeline,
            None if stages.is_empty() => shader(handle),
            None => {
                let mut whole = Kept::default();
                for &handle in stages.iter().filter(|&&handle| handle != 0) {
                    let part = shader(handle)?;
                    whole.hash = hash(&part.hash.to_le_bytes(), whole.hash);
                    absorb(&mut whole, &part);
                }
                Ok(self.seal(whole))
            }
        }
    }

    fn add<H: Handle>(&self, handle: H, item: Item) {
        let (key, mut items) = ((H::TYPE, handle.as_raw()), self.items.write());
        let count = items.get(&key).map_or(0, |(_, count)| *count);
        items.insert(key, (item, count + 1));
    }

    /// A handle that the driver ignores may be anything, so none is ever passed on.
    fn get<H: Handle>(&self, handle: H) -> Option<Item> {
        self.get_raw((H::TYPE, handle.as_raw()))
    }

    fn get_raw(&self, key: (ObjectType, u64)) -> Option<Item> {
        self.items.read().get(&key).map(|(item, _)| item.clone())
    }

    /// The same stages and state are optimised or not by `flags`, and are then two pipelines.
    fn identify(&self, mut kept: Kept, flags: Flags, found: Found) -> Arc<Kept> {
        let flags = flags & (Flags::DISABLE_OPTIMIZATION | Flags::LINK_TIME_OPTIMIZATION_EXT);
        let text = serde_json::to_vec_pretty(&kept.pipeline).unwrap_or_default();
        kept.hash = hash(&text, flags.as_raw());
        kept.pipeline.executables = found;
        self.seal(kept)
    }

    fn seal(&self, mut kept: Kept) -> Arc<Kept> {
        kept.pipeline.id = format!("{:016x}", kept.hash).into();
        kept.pipeline.robust_buffer_access = self.is_robust;
        Arc::new(kept)
    }
}

/// Adds a library, or a shader object, to what it is a part of.
fn absorb(whole: &mut Kept, part: &Kept) {
    let Pipeline { stages, layout, graphics, .. } = &part.pipeline;
    stages.iter().zip(&part.code).for_each(|(stage, code)| whole.add(stage.clone(), code.clone()));
    if let Some(layout) = layout {
        layouts::unite(whole.pipeline.layout.get_or_insert_default(), layout);
    }
    if let Some(state) = graphics {
        graphics::unite(whole.pipeline.graphics.get_or_insert_default(), state);
    }
}

/// Makes pipelines by `pass_down`, which takes their create infos, and keeps them if that is wanted.
///
/// # Safety
/// The arguments are those of the program's call.
pub unsafe fn create<Info: CreateInfo>(
    device: &Device,
    (first, count, out): (*const Info, u32, *const vk::Pipeline),
    pass_down: impl FnOnce(*const Info) -> vk::Result,
) -> vk::Result {
    let Some(shelf) = &device.names.shelf else { return pass_down(first) };
    let mut found = Vec::new();
    // SAFETY: passed on to the caller. Whatever the result, each that could not be made is null.
    unsafe {
        let infos = items(first, count);
        let result = match &shelf.statistics {
            None => pass_down(first),
            // Beneath RenderDoc, so that its file needs no extension that the program doesn't.
            Some(statistics) if device.is_spliced => {
                let errand = Errand::Pipelines(statistics, count, &mut found);
                lower::with_errand(errand, || pass_down(first))
            }
            Some(statistics) => statistics.create(infos, out, &mut found, pass_down),
        };
        guard(|| {
            let mut found = found.into_iter();
            for (info, &made) in infos.iter().zip(items(out, count)) {
                let found = found.next().unwrap_or_default();
                if !made.is_null() {
                    let kept =
                        if info.is_from_binaries() { Err(NO_SPIRV) } else { info.keep(shelf) };
                    let kept = kept.map(|kept| shelf.identify(kept, info.all_flags(), found));
                    shelf.add(made, Item::Program(kept));
                }
            }
        });
        result
    }
}
