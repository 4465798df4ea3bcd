//! Works out the numbers that a sample keeps of a copy, where they are not arguments themselves.

use super::call::Handle;
use crate::vk::{self, items};

/// Returns the number of regions and of bytes.
pub unsafe fn buffer(
    (_, _, count, first): (Handle, Handle, u32, *const vk::BufferCopy),
) -> [i64; 2] {
    // SAFETY: the program passes `count` regions.
    [
        count.into(),
        unsafe { items(first, count) }.iter().map(|region| region.size).sum::<u64>() as i64,
    ]
}

/// Returns the number of regions and of bytes.
pub unsafe fn buffer2((info,): (*const vk::CopyBufferInfo2,)) -> [i64; 2] {
    // SAFETY: the program passes a valid struct, which has this many regions.
    let regions = unsafe { items((*info).p_regions, (*info).region_count) };
    [regions.len() as i64, regions.iter().map(|region| region.size).sum::<u64>() as i64]
}

pub unsafe fn region_count((info,): (*const impl HasRegions,)) -> [i64; 1] {
    // SAFETY: the program passes a valid struct.
    [unsafe { &*info }.region_count().into()]
}

/// The struct of a copy that involves an image.
pub trait HasRegions {
    fn region_count(&self) -> u32;
}

macro_rules! has_regions {
    ($($type:ident),*) => {$(
        impl HasRegions for vk::$type<'_> {
            fn region_count(&self) -> u32 {
                self.region_count
            }
        }
    )*};
}
has_regions!(
    CopyImageInfo2,
    BlitImageInfo2,
    CopyBufferToImageInfo2,
    CopyImageToBufferInfo2,
    ResolveImageInfo2
);
