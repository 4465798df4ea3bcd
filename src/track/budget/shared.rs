//! What the worker has learnt about a device's work, which the recording threads read without a lock.

use std::env;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{LazyLock, OnceLock};

use crate::track::{Costs, Instrument};

pub(super) const TIMESTAMP_NS: u32 = Costs::GPU.of(Instrument::DrainingTimestamp);
/// Work of this length pays for its own timestamp.
pub(super) const FIRST_THRESHOLD_NS: u32 = TIMESTAMP_NS * BUSY_NS_PER_SPENT_NS as u32;
/// Our timestamps may take one part in this many of the GPU's busy time.
pub(super) const BUSY_NS_PER_SPENT_NS: u64 = 100;
/// They may always take one part in this many of the time that passes, so that a GPU with little to do has it all timed.
pub(super) const WALL_NS_PER_SPENT_NS: u64 = 500;
/// Work that has never been seen may be timed in bursts that cost this much.
const MAX_BURST_NS: u64 = 512 * TIMESTAMP_NS as u64;
const SETS: usize = 2048;
/// With this many slots in a set, the keys of a frame seldom evict each other.
const WAYS: usize = 4;

/// Lets the tests fix a debug build's threshold and leave it no burst. On lavapipe, both depend on the machine's load.
fn fixed_threshold_ns() -> Option<u32> {
    static FIXED: LazyLock<Option<u32>> =
        LazyLock::new(|| env::var("VKSHUTTER_THRESHOLD_NS").ok()?.parse().ok());
    if cfg!(debug_assertions) { *FIXED } else { None }
}

/// A device's budget for timestamps.
pub struct Budget {
    /// Each slot has a key in its upper half and that key's duration in the lower.
    durations: OnceLock<Box<[[AtomicU64; WAYS]]>>,
    threshold_ns: AtomicU32,
    /// Timestamps for unknown work are paid for with passing time, and those so far are paid for at this time.
    paid_until_ns: AtomicU64,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            durations: OnceLock::new(),
            threshold_ns: FIRST_THRESHOLD_NS.into(),
            paid_until_ns: AtomicU64::new(0),
        }
    }
}

impl Budget {
    /// Returns how long the work with this key has taken lately.
    #[inline]
    pub(super) fn duration_ns(&self, key: u32) -> Option<u32> {
        let set = self.durations.get()?.get(key as usize % SETS)?;
        set.iter()
            .map(|slot| slot.load(Ordering::Relaxed))
            .find(|slot| (slot >> 32) as u32 == key)
            .map(|slot| slot as u32)
    }

    /// A new key in a full set evicts one that is chosen by chance, so that none stays for ever.
    pub(super) fn set_duration(&self, key: u32, ns: u32) {
        let sets = self.durations.get_or_init(|| (0..SETS).map(|_| Default::default()).collect());
        let set = &sets[key as usize % SETS];
        let holding =
            |key: u32| set.iter().find(|slot| (slot.load(Ordering::Relaxed) >> 32) as u32 == key);
        let slot = holding(key).or(holding(0)).unwrap_or(&set[(key >> 16 ^ ns) as usize % WAYS]);
        slot.store(u64::from(key) << 32 | u64::from(ns), Ordering::Relaxed);
    }

    /// Returns how long work has to be to get timestamps of its own.
    pub(super) fn threshold_ns(&self) -> u32 {
        fixed_threshold_ns().unwrap_or(self.threshold_ns.load(Ordering::Relaxed))
    }

    pub(super) fn set_threshold(&self, ns: u32) {
        self.threshold_ns.store(ns, Ordering::Relaxed);
    }

    /// Returns how much may be spent on unknown work.
    pub(super) fn burst_ns(&self, now_ns: u64) -> u32 {
        if fixed_threshold_ns().is_some() {
            return 0;
        }
        let debt_ns = self.paid_until_ns.load(Ordering::Relaxed).saturating_sub(now_ns);
        MAX_BURST_NS.saturating_sub(debt_ns / WALL_NS_PER_SPENT_NS) as u32
    }

    /// Buffers that are recorded at the same time may spend the same burst. The debt then delays the next one.
    pub(super) fn spend_burst(&self, now_ns: u64, spent_ns: u32) {
        self.paid_until_ns.update(Ordering::Relaxed, Ordering::Relaxed, |paid_until_ns| {
            paid_until_ns.max(now_ns) + u64::from(spent_ns) * WALL_NS_PER_SPENT_NS
        });
    }
}
