//! Takes the GPU's counters for ourselves, and tells what sampling some of them would cost.

use std::ffi::CString;

use super::abi::{self, Api, Object, Text, call};
use super::catalogue::weight_of;
use super::host::Chip;
use crate::model::Counter;

/// Owns CUPTI's sampler. No other profiler can use the GPU while this lives.
pub struct Reservation {
    pub api: &'static Api,
    pub sampler: Object,
}

impl Reservation {
    pub fn new(chip: &Chip) -> abi::Result<Self> {
        // SAFETY: this function's parameters hold no pointers.
        let sampler = unsafe { call!(chip.api, Enable { device: chip.device }) }?.sampler;
        Ok(Self { api: chip.api, sampler })
    }

    /// Returns the size of a sample of these counters, with the weights that their hit rates need.
    pub fn sample_bytes_of<'a>(
        &self,
        counters: impl IntoIterator<Item = &'a Counter>,
    ) -> abi::Result<usize> {
        let metrics =
            counters.into_iter().flat_map(|one| [Some(one.name.to_string()), weight_of(&one.name)]);
        let owned = Vec::from_iter(metrics.flatten().filter_map(|name| CString::new(name).ok()));
        // SAFETY: the pointers are to the strings in `owned`.
        unsafe { self.sample_bytes(&Vec::from_iter(owned.iter().map(|name| name.as_ptr()))) }
    }

    /// # Safety
    /// The names are C strings.
    pub unsafe fn sample_bytes(&self, names: &[Text]) -> abi::Result<usize> {
        // SAFETY: the names are C strings.
        Ok(unsafe { self.image_size(names, 1000) }? / 1000 + 1)
    }

    /// Returns the size of an image for so many samples. CUPTI then makes its images for these metrics.
    ///
    /// # Safety
    /// The names are C strings.
    pub unsafe fn image_size(&self, names: &[Text], samples: u32) -> abi::Result<usize> {
        let (sampler, count, names) = (self.sampler, names.len(), names.as_ptr());
        // SAFETY: the sampler is enabled, and there are `count` C strings.
        Ok(unsafe { call!(self.api, ImageSize { sampler, names, count, samples }) }?.size)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: this is the sampler's only owner.
        let _ = unsafe { call!(self.api, Disable { sampler: self.sampler }) };
    }
}
