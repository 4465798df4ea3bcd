//! Keeps one copy of each SPIR-V module that is in use, up to a limit on memory.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::model::Spirv;

const MAX_BYTES: usize = 512 << 20;
const FULL: &str = "some pipelines' shaders are absent, because the program had over 512 MiB of SPIR-V in use when it made them";

/// Shares one copy of equal SPIR-V among a device's modules and pipelines.
#[derive(Default)]
pub struct SpirvCache<const CAP: usize = MAX_BYTES>(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// Each module comes with its size, which is still needed after the module is dropped.
    by_hash: HashMap<u64, (Weak<Spirv>, usize)>,
    /// This is the total size, which includes modules that were dropped since the last sweep.
    bytes: usize,
    /// Dropped modules are swept out when the map has this many entries.
    sweep_at: usize,
}

impl<const CAP: usize> SpirvCache<CAP> {
    /// Returns the shared copy of this SPIR-V, or a warning if the cache is full.
    pub fn share(&self, bytes: &[u8], hash: u64) -> Result<Arc<Spirv>, &'static str> {
        // The bytes are copied before the lock is taken, so that threads which compile in parallel don't wait for the
        // copy.
        let spirv = Spirv { hash, bytes: bytes.into() };
        let entries = &mut *self.0.lock();
        if let Some(known) = entries.by_hash.get(&spirv.hash).and_then(|(one, _)| one.upgrade()) {
            return Ok(known);
        }
        if entries.bytes + bytes.len() > CAP || entries.by_hash.len() >= entries.sweep_at {
            entries.by_hash.retain(|_, (one, _)| one.strong_count() > 0);
            entries.bytes = entries.by_hash.values().map(|(_, size)| size).sum();
            entries.sweep_at = 2 * entries.by_hash.len() + 64;
        }
        if entries.bytes + bytes.len() > CAP {
            return Err(FULL);
        }
        let spirv = Arc::new(spirv);
        entries.bytes += bytes.len();
        entries.by_hash.insert(spirv.hash, (Arc::downgrade(&spirv), bytes.len()));
        Ok(spirv)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_counts_once_against_the_cap_and_only_while_it_is_used() {
        let cache = SpirvCache::<100>::default();
        let [first, again] = [(); 2].map(|()| cache.share(&[1; 60], 1).unwrap());
        assert!(Arc::ptr_eq(&first, &again));
        assert_eq!(cache.share(&[2; 60], 2).err(), Some(FULL));
        drop((first, again));
        assert_eq!(*cache.share(&[2; 60], 2).unwrap().bytes, [2; 60]);
    }

    #[test]
    fn code_that_comes_and_goes_leaves_nothing_that_grows() {
        let cache: SpirvCache = SpirvCache::default();
        (0..10_000u32)
            .for_each(|number| drop(cache.share(&number.to_le_bytes(), number.into()).unwrap()));
        assert!(cache.0.lock().by_hash.len() <= 64);
    }
}
