//! A fast clock for labels and scopes, which come by the thousand. The system's clock costs twice as
//! much.

use crate::os;

/// The tick rate is measured over at least this long where possible, and over at most twice that.
const BASELINE_NS: u64 = 2_000_000_000;

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
pub use counter::ticks;

/// Returns nanoseconds, on a processor whose counter we don't read.
#[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
#[inline(always)]
pub fn ticks() -> u64 {
    os::now_ns()
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod counter {
    #[cfg(target_arch = "x86")]
    use std::arch::x86 as arch;
    #[cfg(target_arch = "x86_64")]
    use std::arch::x86_64 as arch;
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicBool, Ordering};

    /// This is set by the first reading, so that later ones take only one test.
    static IS_USABLE: AtomicBool = AtomicBool::new(false);

    /// Returns the processor's timestamp counter if its rate is constant, and otherwise nanoseconds.
    #[inline(always)]
    pub fn ticks() -> u64 {
        // SAFETY: the processor has said that it has the counter.
        if IS_USABLE.load(Ordering::Relaxed) { unsafe { arch::_rdtsc() } } else { ask_processor() }
    }

    #[cold]
    #[inline(never)]
    fn ask_processor() -> u64 {
        const POWER_LEAF: u32 = 0x8000_0007;
        static IS_INVARIANT: LazyLock<bool> = LazyLock::new(|| {
            arch::__cpuid(0x8000_0000).eax >= POWER_LEAF
                && arch::__cpuid(POWER_LEAF).edx & 1 << 8 != 0
        });
        if !*IS_INVARIANT {
            return crate::os::now_ns();
        }
        IS_USABLE.store(true, Ordering::Relaxed);
        ticks()
    }
}

/// A reading of [`ticks`] and `os::now_ns` at the same moment.
#[derive(Clone, Copy)]
struct Anchor {
    ticks: u64,
    ns: u64,
}

impl Anchor {
    /// The thread may be preempted between two readings, so the closest of a few pairs is taken.
    fn now() -> Self {
        let read = || {
            let (before, ns, after) = (ticks(), os::now_ns(), ticks());
            let spread = after.wrapping_sub(before);
            (spread, Self { ticks: before.wrapping_add(spread / 2), ns })
        };
        [read(), read()]
            .into_iter()
            .fold(read(), |best, one| if one.0 < best.0 { one } else { best })
            .1
    }
}

/// Turns recent [`ticks`] into the time of `os::now_ns`.
#[derive(Clone, Copy)]
pub struct TickClock {
    /// The anchors are in order, with the oldest first.
    anchors: [Anchor; 3],
}

impl Default for TickClock {
    fn default() -> Self {
        Self { anchors: [Anchor::now(); 3] }
    }
}

impl TickClock {
    pub fn update(&mut self) {
        self.advance(Anchor::now());
    }

    pub fn ns_per_tick(&self) -> f64 {
        let [first, _, last] = self.anchors;
        (last.ns - first.ns) as f64 / last.ticks.wrapping_sub(first.ticks).max(1) as f64
    }

    pub fn ns(&self, ticks: u64) -> u64 {
        let last = self.anchors[2];
        let since = ticks.wrapping_sub(last.ticks) as i64;
        last.ns.saturating_add_signed((since as f64 * self.ns_per_tick()) as i64)
    }

    fn advance(&mut self, now: Anchor) {
        if now.ns - self.anchors[1].ns > BASELINE_NS {
            self.anchors = [self.anchors[1], now, now];
        }
        self.anchors[2] = now;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_whose_rate_wanders_for_an_hour_stays_within_a_microsecond() {
        let mut now = Anchor { ticks: 1 << 60, ns: 0 };
        let mut clock = TickClock { anchors: [now; 3] };
        for step in 0..36_000 {
            let before = now;
            // 3 GHz, and 100 parts in a million faster by the end.
            now = Anchor {
                ticks: now.ticks + 300_000_000 + step * 30_000 / 36_000,
                ns: now.ns + 100_000_000,
            };
            clock.advance(now);
            assert!(clock.ns(before.ticks).abs_diff(before.ns) < 1_000, "at step {step}");
        }
    }
}
