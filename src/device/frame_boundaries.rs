//! `VK_EXT_frame_boundary` and labels, by which a program says where its frames end.
//!
//! We offer the extension ourselves, so its structs are taken out for whatever beneath us doesn't know them.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};

use crate::gpu::Request;
use crate::session::Presentation;
use crate::vk::chain::{self, Chained};
use crate::vk::{self, TaggedStructure};

type Features<'a> = vk::PhysicalDeviceFrameBoundaryFeaturesEXT<'a>;

/// VR runtimes and programs insert a label of this name at the end of each frame, for RenderDoc.
pub const VR_FRAME_END: &[u8] = b"vr-marker,frame_end,type,application";
/// After a VR frame, this many presents only mirror it on the desktop. Later ones end frames again, since the program
/// may have left VR.
const MAX_MIRROR_PRESENTS: u8 = 8;

/// Which of the labels that cut frames some command buffers hold.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct FrameLabels {
    /// This is the label that `DELIMITER` names.
    pub has_start: bool,
    pub has_vr_end: bool,
}

impl FrameLabels {
    #[inline]
    pub fn add(&mut self, others: Self) {
        self.has_start |= others.has_start;
        self.has_vr_end |= others.has_vr_end;
    }
}

/// Which layers have the extension switched on.
#[derive(Clone, Copy, PartialEq)]
pub enum Support {
    Off,
    OnlyUs,
    AlsoBeneath,
}

/// What a call's boundary structs say of the frame. If they differ, the variant that is declared last wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Boundary {
    Unmarked,
    FrameGoesOn,
    FrameEnds,
}

/// Tracks how one device uses the extension.
pub struct FrameBoundaries {
    pub support: Support,
    /// A submission has ended a frame since the latest present.
    ended_before_present: AtomicBool,
    mirror_presents_left: AtomicU8,
}

/// A call's structs as they are to go down, with the frame boundary that they marked.
pub struct Marked<'a, T: Clone> {
    pub infos: Cow<'a, [T]>,
    _chains: Vec<chain::Editor>,
    pub boundary: Boundary,
}

impl FrameBoundaries {
    pub fn new(support: Support) -> Self {
        Self {
            support,
            ended_before_present: AtomicBool::new(false),
            mirror_presents_left: AtomicU8::new(0),
        }
    }

    pub fn vr_frame_ended(&self) {
        self.mirror_presents_left.store(MAX_MIRROR_PRESENTS, Ordering::Relaxed);
    }

    /// Reads the boundaries of a submission or a sparse binding.
    ///
    /// # Safety
    /// `infos` are valid.
    #[inline]
    pub unsafe fn read_work<'a, T: Chained>(&self, infos: &'a [T]) -> Marked<'a, T> {
        // SAFETY: `infos` are valid, and so are their chains.
        let marked = unsafe { self.read(infos) };
        if marked.boundary == Boundary::FrameEnds {
            self.ended_before_present.store(true, Ordering::Relaxed);
        }
        marked
    }

    /// Reads the boundary of a present. The first present after a boundary only shows the frame that ended there,
    /// whatever came in between.
    ///
    /// # Safety
    /// `info` is valid.
    pub unsafe fn read_present<'a, T: Chained>(
        &self,
        info: &'a T,
    ) -> (Marked<'a, T>, Presentation) {
        // SAFETY: `info` is valid, and so is its chain.
        let marked = unsafe { self.read(std::slice::from_ref(info)) };
        let follows_boundary = self.support != Support::Off
            && self.ended_before_present.swap(false, Ordering::Relaxed);
        let one_less = |left: u8| left.checked_sub(1);
        let is_mirror = self
            .mirror_presents_left
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_less)
            .is_ok();
        let ends_frame =
            !follows_boundary && !is_mirror && marked.boundary != Boundary::FrameGoesOn;
        (marked, if ends_frame { Presentation::EndsFrame } else { Presentation::OnlyShows })
    }

    #[inline]
    unsafe fn read<'a, T: Chained>(&self, infos: &'a [T]) -> Marked<'a, T> {
        let mut marked = Marked {
            infos: Cow::Borrowed(infos),
            _chains: Vec::new(),
            boundary: Boundary::Unmarked,
        };
        for (index, mut info) in
            infos.iter().copied().enumerate().take_while(|_| self.support != Support::Off)
        {
            // SAFETY: each of `infos` is a valid struct, and so has a valid chain.
            let Some(boundary) = (unsafe { chain::find::<vk::FrameBoundaryEXT>(*info.chain()) })
            else {
                continue;
            };
            let ends = boundary.flags.contains(vk::FrameBoundaryFlagsEXT::FRAME_END);
            marked.boundary =
                marked.boundary.max(if ends { Boundary::FrameEnds } else { Boundary::FrameGoesOn });
            if self.support == Support::OnlyUs {
                // SAFETY: the program's chain outlives the call, and so the editor.
                let mut chain = unsafe { chain::Editor::new(*info.chain()) };
                chain.remove::<vk::FrameBoundaryEXT>();
                *marked.infos.to_mut()[index].chain() = chain.head();
                marked._chains.push(chain);
            }
        }
        marked
    }
}

/// Takes the extension and its feature out of a request for a device.
pub fn leave_out(request: &mut Request) {
    request.extensions.retain(|&name| name != vk::EXT_FRAME_BOUNDARY_NAME);
    request.chain.remove::<Features>();
}

/// Runs `query_beneath` with the extension's struct taken out of the chain, and then fills that struct in.
///
/// # Safety
/// `out` is the valid chain of a query for features.
pub unsafe fn answer_feature_query(
    out: *mut vk::PhysicalDeviceFeatures2,
    query_beneath: impl FnOnce(),
) {
    // SAFETY: the chain is for output, so it can be written to, and a struct's `sType` says what it is.
    unsafe {
        let leads_to_ours = |&header: &*const vk::BaseInStructure| {
            (*header).p_next.as_ref().is_some_and(|after| after.s_type == Features::STRUCTURE_TYPE)
        };
        let Some(before) = chain::walk(out.cast()).find(leads_to_ours) else {
            return query_beneath();
        };
        let link = &raw mut (*before.cast_mut()).p_next;
        let ours = link.read().cast::<Features>().cast_mut();
        link.write((*ours).p_next.cast());
        query_beneath();
        link.write(ours.cast());
        (*ours).frame_boundary = vk::TRUE;
    }
}
