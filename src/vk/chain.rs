//! `pNext` chains: reading the program's, and changing a copy.

use std::ffi::c_void;

use ash::vk::{BaseInStructure, BaseOutStructure, StructureType, TaggedStructure};

use crate::os;

/// This exceeds the size of any struct that extends a device or a submission. The largest has about 250 bytes.
const MAX_STRUCT_BYTES: usize = 1024;

/// # Safety
/// `chain` is null or a valid chain, for as long as the iterator is used.
#[inline]
pub unsafe fn walk<'a>(chain: *const c_void) -> impl Iterator<Item = *const BaseInStructure<'a>> {
    let present = |header: *const BaseInStructure<'a>| (!header.is_null()).then_some(header);
    std::iter::successors(present(chain.cast()), move |&header| {
        // SAFETY: `header` is not null, and so is a struct of the valid chain.
        present(unsafe { (*header).p_next })
    })
}

/// # Safety
/// `chain` is null or a valid chain that outlives `'a`.
#[inline]
pub unsafe fn find<'a, T: TaggedStructure>(chain: *const c_void) -> Option<&'a T> {
    // SAFETY: the chain is valid for `'a`, and a struct with the `sType` of `T` is a `T`.
    unsafe {
        walk(chain)
            .find(|&header| (*header).s_type == T::STRUCTURE_TYPE)
            .map(|header| &*header.cast())
    }
}

/// A struct that a queue operation takes, whose chain we may have to replace.
pub trait Chained: Copy {
    fn chain(&mut self) -> &mut *const c_void;
}

macro_rules! chained {
    ($($type:ident),*) => {$(
        impl Chained for ash::vk::$type<'_> {
            fn chain(&mut self) -> &mut *const c_void {
                &mut self.p_next
            }
        }
    )*};
}
chained!(SubmitInfo, SubmitInfo2, BindSparseInfo, PresentInfoKHR);

/// Storage that is large and aligned enough for a copy of any struct in a chain.
#[repr(C, align(16))]
struct AnyStruct([u8; MAX_STRUCT_BYTES]);

/// A chain that can be changed without writing to the program's, which may be read-only.
///
/// To change a struct, those before it are copied too. Their sizes can't be known, as a newer
/// Vulkan may have added them, so each is copied with whatever readable memory follows it.
pub struct Editor {
    head: *const c_void,
    /// The structs that we own, which are the front of the chain, in order.
    owned: Vec<*mut AnyStruct>,
}

impl Editor {
    /// # Safety
    /// `chain` is null or a valid chain that outlives the editor.
    pub unsafe fn new(chain: *const c_void) -> Self {
        Self { head: chain, owned: Vec::new() }
    }

    pub fn head(&self) -> *const c_void {
        self.head
    }

    pub fn has<T: TaggedStructure>(&self) -> bool {
        self.position(T::STRUCTURE_TYPE).is_some()
    }

    /// Returns our copy of the chain's `T`, or `None` if it has none or if memory could not be read.
    pub fn edit<T: TaggedStructure>(&mut self) -> Option<&mut T> {
        let position = self.position(T::STRUCTURE_TYPE)?;
        self.own_front(position + 1)?;
        // SAFETY: the copy is ours, and its `sType` says what it is.
        Some(unsafe { &mut *self.owned[position].cast() })
    }

    pub fn remove<T: TaggedStructure>(&mut self) {
        let Some(position) = self.position(T::STRUCTURE_TYPE) else { return };
        if self.own_front(position).is_none() {
            return;
        }
        // SAFETY: the chain is valid, and has a struct at `position`.
        let after = unsafe { walk(self.head).nth(position + 1) }.unwrap_or(std::ptr::null());
        self.point_to(position, after.cast());
        if position < self.owned.len() {
            // SAFETY: the pointer came from `Box::into_raw`, and the chain no longer leads to it.
            drop(unsafe { Box::from_raw(self.owned.remove(position)) });
        }
    }

    pub fn push_front<T: TaggedStructure>(&mut self, value: T) {
        const { assert!(size_of::<T>() <= MAX_STRUCT_BYTES) };
        let place = Box::into_raw(Box::new(AnyStruct([0; MAX_STRUCT_BYTES])));
        // SAFETY: `place` is large and aligned enough, and a tagged struct starts with the header.
        unsafe {
            place.cast::<T>().write(value);
            (*place.cast::<BaseOutStructure>()).p_next = self.head.cast_mut().cast();
        }
        self.owned.insert(0, place);
        self.head = place.cast();
    }

    fn position(&self, s_type: StructureType) -> Option<usize> {
        // SAFETY: `head` leads through our copies into the original chain, which outlives the editor.
        unsafe { walk(self.head).position(|header| (*header).s_type == s_type) }
    }

    /// Replaces the first `count` structs with copies, where they are not ours already.
    fn own_front(&mut self, count: usize) -> Option<()> {
        for position in self.owned.len()..count {
            // SAFETY: `head` leads through our copies into the original chain, which outlives the editor.
            let original = unsafe { walk(self.head) }.nth(position)?;
            let mut copy = Box::new(AnyStruct([0; MAX_STRUCT_BYTES]));
            if os::read_up_to(original.cast(), &mut copy.0) < size_of::<BaseInStructure>() {
                return None;
            }
            let copy = Box::into_raw(copy);
            self.point_to(position, copy.cast());
            self.owned.push(copy);
        }
        Some(())
    }

    /// Makes `target` the struct at `position`. All before it are ours.
    fn point_to(&mut self, position: usize, target: *const c_void) {
        match position.checked_sub(1) {
            None => self.head = target,
            // SAFETY: the struct is ours, and starts with the header.
            Some(before) => unsafe {
                (*self.owned[before].cast::<BaseInStructure>()).p_next = target.cast()
            },
        }
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        // SAFETY: each pointer came from `Box::into_raw`, and is in the list once.
        self.owned.iter().for_each(|&owned| drop(unsafe { Box::from_raw(owned) }));
    }
}

#[cfg(test)]
mod tests {
    use ash::vk::{PhysicalDeviceFeatures2, PhysicalDeviceVulkan12Features};

    use super::*;

    #[repr(C)]
    struct FromTheFuture {
        s_type: i32,
        p_next: *const c_void,
        payload: [u32; 40],
    }

    fn types(chain: *const c_void) -> Vec<i32> {
        // SAFETY: the tests' chains are valid.
        unsafe { walk(chain).map(|header| (*header).s_type.as_raw()).collect() }
    }

    #[test]
    fn editing_keeps_unknown_structs_and_leaves_the_original_alone() {
        let features = PhysicalDeviceVulkan12Features::default();
        let unknown = FromTheFuture {
            s_type: 1_999_999_000,
            p_next: (&raw const features).cast(),
            payload: [9; 40],
        };
        // SAFETY: the chain outlives the editor.
        let mut editor = unsafe { Editor::new((&raw const unknown).cast()) };

        editor.edit::<PhysicalDeviceVulkan12Features>().unwrap().host_query_reset = 1;
        editor.push_front(PhysicalDeviceFeatures2::default());
        // SAFETY: the edited chain is valid, and its second struct is the unknown one.
        let (copied, edited) = unsafe {
            let second = walk(editor.head()).nth(1).unwrap().cast::<FromTheFuture>();
            ((*second).payload, find::<PhysicalDeviceVulkan12Features>(editor.head()).unwrap())
        };
        assert_eq!((copied, edited.host_query_reset, features.host_query_reset), ([9; 40], 1, 0));

        editor.remove::<PhysicalDeviceVulkan12Features>();
        editor.remove::<PhysicalDeviceFeatures2>();
        assert_eq!(types(editor.head()), [1_999_999_000]);
        assert_eq!(types((&raw const unknown).cast()).len(), 2);
    }
}
