//! One copy of each piece of SPIR-V that is in use, under a cap.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64_with_seed as hash;

use crate::model::Spirv;

const MOST_BYTES: usize = 512 << 20;
const FULL: &str = "some pipelines' shaders are absent, because the program had over 512 MiB of SPIR-V in use when it made them";

#[derive(Default)]
pub struct Stock<const CAP: usize = MOST_BYTES>(Mutex<Pieces>);

#[derive(Default)]
struct Pieces {
    /// With its size.
    by_hash: HashMap<u64, (Weak<Spirv>, usize)>,
    /// Counts those that have gone since the last sweep too.
    bytes: usize,
    sweep_at: usize,
}

impl<const CAP: usize> Stock<CAP> {
    pub fn keep(&self, bytes: &[u8]) -> Result<Arc<Spirv>, &'static str> {
        // Copied first, so that threads which compile side by side don't wait for it.
        let piece = Spirv { hash: hash(bytes, 0), bytes: bytes.into() };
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
        let stock = Stock::<100>::default();
        let [first, again] = [(); 2].map(|()| stock.keep(&[1; 60]).unwrap());
        assert!(Arc::ptr_eq(&first, &again));
        assert_eq!(stock.keep(&[2; 60]).err(), Some(FULL));
        drop((first, again));
        assert_eq!(*stock.keep(&[2; 60]).unwrap().bytes, [2; 60]);
    }

    #[test]
    fn code_that_comes_and_goes_leaves_nothing_that_grows() {
        let stock: Stock = Stock::default();
        (0..10_000u32).for_each(|number| drop(stock.keep(&number.to_le_bytes()).unwrap()));
        assert!(stock.0.lock().by_hash.len() <= 64);
    }
}
