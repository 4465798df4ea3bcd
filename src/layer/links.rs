//! The loader's list of the layers beneath us.

use std::ffi::c_void;

use crate::capture::renderdoc;
use crate::os;
use crate::vk::StructureType;
use crate::vk::loader::{self, Link};

/// The layers to call, in order, ending with the loader itself.
pub struct Links<Second> {
    head: *mut *mut Link<Second>,
    s_type: StructureType,
    original: *mut Link<Second>,
    links: Vec<Link<Second>>,
    /// The loader had RenderDoc among them.
    pub had_renderdoc: bool,
}

impl<Second: Copy> Links<Second> {
    /// Leaves out any second copy of us, so that switching the layer on in two ways runs it once.
    /// With `lift_renderdoc` it leaves that out too, for the caller to splice in: twice would crash.
    ///
    /// # Safety
    /// As [`loader::links`], and the chain outlives the result.
    pub unsafe fn take(
        chain: *const c_void,
        s_type: StructureType,
        lift_renderdoc: bool,
    ) -> Option<Self> {
        // SAFETY: passed on to the caller.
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
            links.iter().any(|link| is_in(link.get_instance_proc_addr as _, renderdoc::LIBRARY));
        links.retain(|link| !is_left_out(link.get_instance_proc_addr as _, lift_renderdoc));
        (!links.is_empty()).then_some(Self { head, s_type, original, links, had_renderdoc })
    }

    pub fn next(&self) -> Link<Second> {
        self.links[0]
    }

    /// Lets `repair` fix each link's second function, given the link after it.
    pub fn repair(&mut self, repair: impl Fn(&mut Second, Second)) {
        for index in (1..self.links.len()).rev() {
            let below = self.links[index].second;
            repair(&mut self.links[index - 1].second, below);
        }
    }

    /// Readies a chain, the loader's or a copy of it, for a call to [`Self::next`]. Layers use the
    /// list up, so each call needs this.
    ///
    /// # Safety
    /// `chain` is valid.
    pub unsafe fn lead_down(&mut self, chain: *const c_void) {
        let (first, count) = (self.links.as_mut_ptr(), self.links.len());
        // SAFETY: the indices are inside the list, and the caller vouches for the chain.
        unsafe {
            let link = |index| if index < count { first.add(index) } else { std::ptr::null_mut() };
            (0..count).for_each(|index| (*link(index)).next = link(index + 1));
            loader::links(chain, self.s_type).inspect(|head| head.write(link(1)));
        }
    }

    /// Readies the loader's chain for a call to a layer that it doesn't know, above `lower`.
    pub fn lead_to(&mut self, lower: &mut Link<Second>) {
        // SAFETY: `head` is inside the loader's chain.
        unsafe { *self.head = lower };
    }
}

impl<Second> Drop for Links<Second> {
    fn drop(&mut self) {
        // A layer above may try again.
        // SAFETY: `head` is inside the caller's chain.
        unsafe { *self.head = self.original };
    }
}

pub fn is_left_out(function: usize, lift_renderdoc: bool) -> bool {
    is_in(function, env!("CARGO_PKG_NAME")) || lift_renderdoc && is_in(function, renderdoc::LIBRARY)
}

fn is_in(function: usize, library: &str) -> bool {
    os::code_owner(function).is_some_and(|owner| owner.is(library))
}
