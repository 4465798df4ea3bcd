//! VK_EXT_frame_boundary, by which a program with no swapchain says where its frames end. We offer
//! it, so its structs are taken out for whatever beneath us doesn't know them.

use std::borrow::Cow;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};

use super::addresses;
use super::instance::INSTANCES;
use crate::gpu::Request;
use crate::vk::{self, TaggedStructure, chain};

type Features<'a> = vk::PhysicalDeviceFrameBoundaryFeaturesEXT<'a>;

/// A struct that a boundary can be chained to.
pub trait Chained: Copy {
    const IS_PRESENT: bool;

    fn chain(&mut self) -> &mut *const c_void;
}

macro_rules! chained {
    ($($type:ident: $is_present:literal),*) => {$(
        impl Chained for vk::$type<'_> {
            const IS_PRESENT: bool = $is_present;

            fn chain(&mut self) -> &mut *const c_void {
                &mut self.p_next
            }
        }
    )*};
}
chained!(SubmitInfo: false, SubmitInfo2: false, BindSparseInfo: false, PresentInfoKHR: true);

/// One device's use of the extension.
pub struct Boundaries {
    pub is_enabled: bool,
    passes_down: bool,
    ended_before_present: AtomicBool,
}

/// A call's structs as they are to go down.
pub struct Marked<'a, T: Clone> {
    infos: Cow<'a, [T]>,
    _chains: Vec<chain::Editor>,
    /// `None` if the call has no boundary struct.
    pub ends_frame: Option<bool>,
}

impl<T: Clone> Marked<'_, T> {
    #[inline]
    pub fn infos(&self) -> &[T] {
        &self.infos
    }
}

impl Boundaries {
    pub fn new(is_enabled: bool, passes_down: bool) -> Self {
        Self { is_enabled, passes_down, ended_before_present: AtomicBool::new(false) }
    }

    /// # Safety
    /// `infos` are valid.
    #[inline]
    pub unsafe fn read<'a, T: Chained>(&self, infos: &'a [T]) -> Marked<'a, T> {
        let mut marked =
            Marked { infos: Cow::Borrowed(infos), _chains: Vec::new(), ends_frame: None };
        for (index, mut info) in infos.iter().copied().enumerate().take_while(|_| self.is_enabled) {
            // SAFETY: passed on to the caller.
            let Some(boundary) = (unsafe { chain::find::<vk::FrameBoundaryEXT>(*info.chain()) })
            else {
                continue;
            };
            marked.ends_frame = marked
                .ends_frame
                .max(Some(boundary.flags.contains(vk::FrameBoundaryFlagsEXT::FRAME_END)));
            if !self.passes_down {
                // SAFETY: as above.
                let mut chain = unsafe { chain::Editor::new(*info.chain()) };
                chain.remove::<vk::FrameBoundaryEXT>();
                *marked.infos.to_mut()[index].chain() = chain.head();
                marked._chains.push(chain);
            }
        }
        if marked.ends_frame == Some(true) && !T::IS_PRESENT {
            self.ended_before_present.store(true, Ordering::Relaxed);
        }
        marked
    }

    /// For a present: whether a boundary has ended a frame since the one before.
    pub fn last_frame_ended_before_present(&self) -> bool {
        self.is_enabled && self.ended_before_present.swap(false, Ordering::Relaxed)
    }
}

pub fn leave_out(request: &mut Request) {
    request.extensions.retain(|&name| name != vk::EXT_FRAME_BOUNDARY_NAME);
    request.chain.remove::<Features>();
}

pub unsafe extern "system" fn get_features<const IS_KHR: bool>(
    physical: vk::PhysicalDevice,
    out: *mut vk::PhysicalDeviceFeatures2,
) {
    let name =
        if IS_KHR { c"vkGetPhysicalDeviceFeatures2KHR" } else { c"vkGetPhysicalDeviceFeatures2" };
    // SAFETY: the loader passes valid arguments, and the name goes with the type. The chain is for
    // output, so it can be written to.
    unsafe {
        let next = INSTANCES.get(physical).and_then(|instance| {
            vk::load::<vk::PFN_vkGetPhysicalDeviceFeatures2>(
                |name| instance.next.lookup(name),
                name,
            )
        });
        let Some(next) = next else { return };
        let next = |physical, out| {
            next(physical, out);
            addresses::show(physical, out);
        };
        let leads_to_ours = |&header: &*const vk::BaseInStructure| {
            (*header).p_next.as_ref().is_some_and(|after| after.s_type == Features::STRUCTURE_TYPE)
        };
        let Some(before) = chain::walk(out.cast()).find(leads_to_ours) else {
            return next(physical, out);
        };
        let link = &raw mut (*before.cast_mut()).p_next;
        let ours = link.read().cast::<Features>().cast_mut();
        link.write((*ours).p_next.cast());
        next(physical, out);
        link.write(ours.cast());
        (*ours).frame_boundary = vk::TRUE;
    }
}
