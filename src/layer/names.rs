//! Names for passes and pipelines, from what the program calls its objects, or else from what they are.
//! None holds a handle or an address, so they are the same in every run.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;

use super::shelf::Shelf;
use crate::gpu::Subject;
use crate::model::Keeping;
use crate::track::BindPoint;
use crate::vk::{self, Handle, ObjectType};

/// What a pipeline, shader module or shader object is made of.
#[derive(Clone, Default)]
pub struct Code {
    pub hash: u64,
    /// A module's debug name, or an entry point other than `main`.
    pub title: Option<Arc<str>>,
}

#[derive(Default)]
enum Facts {
    #[default]
    Unknown,
    Image(vk::Extent2D),
    View {
        image: vk::Image,
        format: vk::Format,
        level: u32,
    },
    Framebuffer {
        views: Box<[vk::ImageView]>,
        size: vk::Extent2D,
    },
    Swapchain(Box<[vk::Image]>),
    Code(Code),
}

#[derive(Default)]
struct Object {
    name: Option<Arc<str>>,
    facts: Facts,
}

#[derive(Default)]
struct Objects(HashMap<(ObjectType, u64), Object>);

/// One device's.
pub struct Names {
    objects: RwLock<Objects>,
    /// With `SHADERS=1`.
    pub shelf: Option<Shelf>,
}

fn key<H: Handle>(handle: H) -> (ObjectType, u64) {
    (H::TYPE, handle.as_raw())
}

impl Names {
    pub fn new(shelf: Option<Shelf>) -> Self {
        Self { objects: RwLock::default(), shelf }
    }

    pub fn add_image(&self, image: vk::Image, info: &vk::ImageCreateInfo) {
        if info.usage.intersects(
            vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT,
        ) {
            self.add(
                image,
                Facts::Image(vk::Extent2D { width: info.extent.width, height: info.extent.height }),
            );
        }
    }

    pub fn add_view(&self, view: vk::ImageView, info: &vk::ImageViewCreateInfo) {
        self.add(
            view,
            Facts::View {
                image: info.image,
                format: info.format,
                level: info.subresource_range.base_mip_level,
            },
        );
    }

    /// # Safety
    /// `info` is valid.
    pub unsafe fn add_framebuffer(
        &self,
        framebuffer: vk::Framebuffer,
        info: &vk::FramebufferCreateInfo,
    ) {
        let count = if info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS) {
            0
        } else {
            info.attachment_count
        };
        // SAFETY: passed on to the caller.
        let views = unsafe { vk::items(info.p_attachments, count) }.into();
        self.add(
            framebuffer,
            Facts::Framebuffer {
                views,
                size: vk::Extent2D { width: info.width, height: info.height },
            },
        );
    }

    pub fn add_swapchain(&self, swapchain: vk::SwapchainKHR, images: &[vk::Image]) {
        if !images.is_empty() {
            self.add(swapchain, Facts::Swapchain(images.into()));
        }
    }

    pub fn add_code(&self, handle: impl Handle, code: Code) {
        self.add(handle, Facts::Code(code));
    }

    /// With the object's debug name as its title, if it has one.
    pub fn code(&self, handle: impl Handle) -> Code {
        match self.objects.read().0.get(&key(handle)) {
            Some(Object { name, facts: Facts::Code(code) }) => {
                Code { title: name.clone().or(code.title.clone()), ..*code }
            }
            _ => Code::default(),
        }
    }

    pub fn remove(&self, handle: impl Handle) {
        let own = key(handle);
        self.shelf.iter().for_each(|shelf| shelf.remove(own));
        let objects = &mut self.objects.write().0;
        if let Some(Object { facts: Facts::Swapchain(images), .. }) = objects.remove(&own) {
            images.into_iter().for_each(|image| drop(objects.remove(&key(image))));
        }
    }

    /// An empty name takes the old one away.
    pub fn set(&self, kind: ObjectType, handle: u64, name: &[u8]) {
        if [
            ObjectType::IMAGE,
            ObjectType::IMAGE_VIEW,
            ObjectType::PIPELINE,
            ObjectType::SHADER_MODULE,
            ObjectType::SHADER_EXT,
        ]
        .contains(&kind)
        {
            let name = (!name.is_empty()).then(|| String::from_utf8_lossy(name).into());
            self.objects.write().0.entry((kind, handle)).or_default().name = name;
        }
    }

    /// Each one's name and, with `SHADERS=1`, what is kept of it.
    pub fn of(&self, subjects: &[Subject]) -> (Vec<Arc<str>>, Vec<Option<Keeping>>) {
        let kept = self.shelf.as_ref().map(|shelf| shelf.of(subjects));
        (self.names_of(subjects), kept.unwrap_or_default())
    }

    fn names_of(&self, subjects: &[Subject]) -> Vec<Arc<str>> {
        let objects = self.objects.read();
        // Programs switch between a few pipelines many times.
        let mut programs = HashMap::new();
        let name = |subject: &Subject| match subject {
            &Subject::Program(point, handle, _) => programs
                .entry((point as u8, handle))
                .or_insert_with(|| objects.program(point, handle))
                .clone(),
            Subject::Attachments { views, area } => {
                objects.pass(views, objects.size(views).unwrap_or(*area))
            }
            Subject::Framebuffer { handle, views: given } => match objects.facts(*handle) {
                Facts::Framebuffer { views, size } => {
                    objects.pass(if given.is_empty() { views } else { given }, *size)
                }
                _ => "render pass".into(),
            },
        };
        subjects.iter().map(name).collect()
    }

    fn add(&self, handle: impl Handle, facts: Facts) {
        self.objects.write().0.insert(key(handle), Object { name: None, facts });
    }
}

impl Objects {
    fn facts(&self, handle: impl Handle) -> &Facts {
        self.0.get(&key(handle)).map_or(&Facts::Unknown, |object| &object.facts)
    }

    fn name(&self, handle: impl Handle) -> Option<&str> {
        self.0.get(&key(handle))?.name.as_deref()
    }

    fn program(&self, point: BindPoint, handle: u64) -> Arc<str> {
        let kind = match point {
            BindPoint::Graphics => "graphics",
            BindPoint::Compute => "compute",
            BindPoint::Rays => "ray tracing",
        };
        match [ObjectType::PIPELINE, ObjectType::SHADER_EXT]
            .into_iter()
            .find_map(|kind| self.0.get(&(kind, handle)))
        {
            Some(Object { name: Some(name), .. }) => (**name).into(),
            Some(Object { facts: Facts::Code(code), .. }) => {
                format!("{} {:08x}", code.title.as_deref().unwrap_or(kind), code.hash >> 32).into()
            }
            _ => kind.into(),
        }
    }

    /// The render area is the last resort, since dynamic resolution changes it every frame.
    fn size(&self, views: &[vk::ImageView]) -> Option<vk::Extent2D> {
        let size = |&view: &vk::ImageView| {
            let &Facts::View { image, level, .. } = self.facts(view) else { return None };
            let Facts::Image(size) = self.facts(image) else { return None };
            let [width, height] =
                [size.width, size.height].map(|full| full.checked_shr(level).unwrap_or(0).max(1));
            Some(vk::Extent2D { width, height })
        };
        views
            .iter()
            .filter_map(size)
            .min_by_key(|size| u64::from(size.width) * u64::from(size.height))
    }

    /// `albedo + depth` if any attachment has a name, and else `1920x1080 B8G8R8A8_UNORM + D32_SFLOAT`.
    fn pass(&self, views: &[vk::ImageView], size: vk::Extent2D) -> Arc<str> {
        let mut views = views.to_vec();
        // Depth and stencil are often one view.
        views.dedup();
        let mut is_named = false;
        let part = |view: vk::ImageView| {
            let &Facts::View { image, format, .. } = self.facts(view) else { return None };
            let name = self.name(view).or(self.name(image));
            is_named |= name.is_some();
            Some(name.map_or_else(|| format!("{format:?}"), Into::into))
        };
        let parts = Vec::from_iter(views.into_iter().filter_map(part)).join(" + ");
        if is_named {
            parts.into()
        } else {
            format!("{}x{} {parts}", size.width, size.height).trim_end().into()
        }
    }
}
