//! One copy of each piece of SPIR-V that is in use, under a cap.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::model::Spirv;

const MAX_BYTES: usize = 512 << 20;
const FULL: &str = "some pipelines' shaders are absent, because the program had over 512 MiB of SPIR-V in use when it made them";

/// Shares one copy of equal SPIR-V among a device's modules and pipelines.
#[derive(Default)]
pub struct SpirvCache<const CAP: usize = MAX_BYTES>(Mutex<Pieces>);

#[derive(Default)]
struct Pieces {
    /// With its size.
    by_hash: HashMap<u64, (Weak<Spirv>, usize)>,
    /// Counts those that have gone since the last sweep too.
    bytes: usize,
    sweep_at: usize,
}

impl<const CAP: usize> SpirvCache<CAP> {
    pub fn share(&self, bytes: &[u8], hash: u64) -> Result<Arc<Spirv>, &'static str> {
        // Copied first, so that threads which compile side by side don't wait for it.
        let piece = Spirv { hash, bytes: bytes.into() };
        let pieces = &mut *self.0.lock();
        if let Some(known) = pieces.by_hash.get(&piece.hash).and_then(|(one, _)| one.upgrade()) {
            return Ok(known);
        }
        if pieces.bytes + bytes.len() > CAP || pieces.by_hash.len() >= pieces.sweep_at {
            pieces.by_hash.retain(|_, (one, _)| one.strong_count() > 0);
            pieces.bytes = pieces.by_hash.values().map(|(_, size)| size).sum();
            pieces.sweep_at = 2 * pieces.by_hash.len() + 64;
        }
        if pieces.bytes + bytes.len() > CAP {
            return Err(FULL);
        }
        let piece = Arc::new(piece);
        pieces.bytes += bytes.len();
        pieces.by_hash.insert(piece.hash, (Arc::downgrade(&piece), bytes.len()));
        Ok(piece)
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
