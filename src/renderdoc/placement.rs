//! Where RenderDoc stands in an instance's layer chain.

use std::sync::Arc;

use super::forwarding::{FORWARDED, Forwarded};
use super::library::{LIBRARY, Library};
use super::links::LoadersRenderDoc;
use super::lower::LOWER_INSTANCES;
use super::refusals::{self, Demands};
use super::splice::{Splice, internal_fault};
use crate::config::{Settings, ToolChoice};
use crate::guard::{self, guard};
use crate::model::Unavailable;
use crate::os;
use crate::tools::FrameCapture;
use crate::vk::{self, InstanceDispatch};

/// The side of our hooks on which the loader has put RenderDoc.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Above,
    Beneath,
}

/// Where RenderDoc is in one instance.
pub enum Placement {
    /// The settings don't ask for RenderDoc, and it is not in the chain.
    NotWanted,
    /// The settings don't ask for RenderDoc, but the user has put it into the chain.
    Unused(Side),
    /// RenderDoc is wanted, but could not be loaded.
    Missing(Unavailable),
    /// RenderDoc is loaded, and is to be spliced in once the instance exists.
    ToSplice(&'static Library),
    /// RenderDoc is loaded, but is not in the chain, since it refuses the instance or all of its physical devices.
    Refused(Unavailable),
    /// RenderDoc lies directly beneath our hooks.
    Spliced(Arc<Splice>),
    /// The user has started the program under RenderDoc, which lies above our hooks.
    Above(&'static Library),
}

impl Placement {
    /// This is called inside `vkCreateInstance`, where a RenderDoc above us shows in the call stack.
    /// `wanted_with` are the settings, if they ask for RenderDoc.
    pub fn find(wanted_with: Option<&Settings>, demands: &Demands) -> Self {
        guard::fault_point("renderdoc");
        let is_above = os::callers().any(|caller| caller.is(LIBRARY));
        let is_named = wanted_with.is_some_and(|it| matches!(it.tools, Some(ToolChoice::Only(_))));
        match wanted_with.map(Library::get) {
            None if is_above => Self::Unused(Side::Above),
            None => Self::NotWanted,
            Some(Err(why)) => Self::Missing(why),
            Some(Ok(library)) if is_above => Self::Above(library),
            Some(Ok(library)) => refusals::check_instance(demands.extensions)
                .and_then(|()| if is_named { Ok(()) } else { refusals::check_engine(demands) })
                .map_or_else(Self::Refused, |()| Self::ToSplice(library)),
        }
    }

    /// Splices RenderDoc in, if that is still to be done.
    ///
    /// # Safety
    /// `driver` was just created from `info` and `allocator`.
    pub unsafe fn splice_in(
        self,
        driver: &InstanceDispatch,
        api_version: u32,
        info: &vk::InstanceCreateInfo,
        allocator: *const vk::AllocationCallbacks,
    ) -> Self {
        let Self::ToSplice(library) = self else { return self };
        // SAFETY: the instance was created from these arguments, and is live.
        unsafe {
            match guard(|| Splice::new(library, driver, api_version, info, allocator))
                .unwrap_or_else(|| Err(internal_fault()))
            {
                Ok(splice) => {
                    let splice = Arc::new(splice);
                    FORWARDED
                        .insert(vk::dispatch_key(driver.handle), Forwarded::new(splice.clone()));
                    Self::Spliced(splice)
                }
                Err(why) => Self::Refused(why),
            }
        }
    }

    /// # Safety
    /// `key` is the dispatch key of an instance that has been destroyed.
    pub unsafe fn forget_instance(key: usize) {
        // SAFETY: nothing calls into the instance any more.
        unsafe { drop((FORWARDED.remove(key), LOWER_INSTANCES.remove(key))) };
    }

    pub fn splice(&self) -> Option<&Arc<Splice>> {
        if let Self::Spliced(splice) = self { Some(splice) } else { None }
    }

    pub fn is_in_chain(&self) -> bool {
        matches!(self, Self::Unused(_) | Self::Spliced(_) | Self::Above(_))
    }

    pub fn loaders_renderdoc(&self) -> LoadersRenderDoc {
        match self {
            Self::ToSplice(_) | Self::Spliced(_) | Self::Refused(_) => LoadersRenderDoc::Lifted,
            _ => LoadersRenderDoc::Stays,
        }
    }

    /// Returns RenderDoc as a tool for one of the instance's devices, or `None` if it is not wanted.
    pub fn tool(&self) -> Option<Result<Box<dyn FrameCapture>, Unavailable>> {
        match self {
            Self::NotWanted | Self::Unused(_) | Self::ToSplice(_) => None,
            Self::Missing(why) | Self::Refused(why) => Some(Err(why.clone())),
            // SAFETY: the instance is live while a device is created in it.
            Self::Spliced(splice) => Some(Ok(splice
                .library
                .capture_within_calls(unsafe { vk::dispatch_key(splice.upper.handle) }))),
            Self::Above(library) => Some(Ok(library.capture_from_presents())),
        }
    }

    /// Says where RenderDoc is, for the log.
    pub fn describe(&self) -> String {
        match self {
            Self::NotWanted => "not wanted".into(),
            Self::Unused(_) => "in the chain, but not wanted".into(),
            Self::Missing(why) | Self::Refused(why) => format!("left out ({})", why.reason),
            Self::ToSplice(_) | Self::Spliced(_) => "spliced in beneath us".into(),
            Self::Above(_) => "above us".into(),
        }
    }
}
