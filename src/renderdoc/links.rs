//! The loader's list of the layers beneath us.

use std::ffi::c_void;

use super::library::LIBRARY;
use crate::os;
use crate::vk::loader::{self, Link};
use crate::vk::{self, StructureType};

/// What becomes of a RenderDoc that the loader has put beneath us.
#[derive(Clone, Copy, PartialEq)]
pub enum LoadersRenderDoc {
    Stays,
    /// RenderDoc is taken out of the list, because we splice it in ourselves and it would crash if it were in the chain
    /// twice.
    Lifted,
}

/// The layers to call, in order, ending with the loader itself.
pub struct Links<Second> {
    head: *mut *mut Link<Second>,
    s_type: StructureType,
    original: *mut Link<Second>,
    links: Vec<Link<Second>>,
    /// The loader's list had RenderDoc in it.
    pub had_renderdoc: bool,
}

impl<Second: Copy> Links<Second> {
    /// Copies the loader's list. Any second copy of our layer is left out, so that switching it on in two ways runs it
    /// once.
    ///
    /// # Safety
    /// `chain` comes from the loader and outlives the result, and `s_type` is the loader's struct for links of this
    /// kind.
    pub unsafe fn take(
        chain: *const c_void,
        s_type: StructureType,
        renderdoc: LoadersRenderDoc,
    ) -> Option<Self> {
        // SAFETY: the loader's chain holds links of this kind, in a list that ends in null.
        let (head, original, mut links) = unsafe {
            let head = loader::links::<Second>(chain, s_type)?;
            (
                head,
                *head,
                Vec::from_iter(
                    std::iter::successors((*head).as_ref(), |link| link.next.as_ref()).copied(),
                ),
            )
        };
        let had_renderdoc =
            links.iter().any(|link| is_in(link.get_instance_proc_addr as _, LIBRARY));
        links.retain(|link| !is_left_out(link.get_instance_proc_addr as _, renderdoc));
        (!links.is_empty()).then_some(Self { head, s_type, original, links, had_renderdoc })
    }

    pub fn next(&self) -> Link<Second> {
        self.links[0]
    }

    /// Returns the file name of each layer's library, from the top, for the log.
    pub fn libraries(&self) -> Vec<String> {
        let owners =
            self.links.iter().filter_map(|link| os::code_owner(link.get_instance_proc_addr as _));
        owners
            .map(|owner| {
                owner.library.file_name().unwrap_or_default().to_string_lossy().into_owned()
            })
            .collect()
    }

    /// Readies a chain, the loader's or a copy of it, for a call to [`Self::next`]. Layers use the
    /// list up, so each call needs this.
    ///
    /// # Safety
    /// `chain` is valid.
    pub unsafe fn lead_down(&mut self, chain: *const c_void) {
        let (first, count) = (self.links.as_mut_ptr(), self.links.len());
        // SAFETY: the indices are inside the list, and `chain` is the loader's or a valid copy of it.
        unsafe {
            let link = |index| if index < count { first.add(index) } else { std::ptr::null_mut() };
            (0..count).for_each(|index| (*link(index)).next = link(index + 1));
            loader::links(chain, self.s_type).inspect(|head| head.write(link(1)));
        }
    }

    /// Readies the loader's chain for a call to RenderDoc, which the loader doesn't know of. RenderDoc then finds
    /// `lower` as its next layer.
    pub fn lead_to(&mut self, lower: &mut Link<Second>) {
        // SAFETY: `head` is inside the loader's chain.
        unsafe { *self.head = lower };
    }
}

impl Links<Option<vk::PFN_vkGetInstanceProcAddr>> {
    /// The loader links a layer that has no lookup for physical device functions to that of the next layer
    /// which has one. That may be a layer that we left out, so such a link is moved further down.
    pub fn skip_left_out_lookups(&mut self, renderdoc: LoadersRenderDoc) {
        for index in (1..self.links.len()).rev() {
            if self.links[index - 1].second.is_some_and(|get| is_left_out(get as _, renderdoc)) {
                self.links[index - 1].second = self.links[index].second;
            }
        }
    }
}

impl<Second> Drop for Links<Second> {
    fn drop(&mut self) {
        // The list is restored, because a layer above may try the creation again.
        // SAFETY: `head` is inside the caller's chain.
        unsafe { *self.head = self.original };
    }
}

fn is_left_out(function: usize, renderdoc: LoadersRenderDoc) -> bool {
    is_in(function, env!("CARGO_PKG_NAME"))
        || renderdoc == LoadersRenderDoc::Lifted && is_in(function, LIBRARY)
}

fn is_in(function: usize, library: &str) -> bool {
    os::code_owner(function).is_some_and(|owner| owner.is(library))
}
