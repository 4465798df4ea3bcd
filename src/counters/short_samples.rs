//! Counts the samples that are too short for a sampler's interval, so that a warning can give the figures.

use std::collections::BTreeMap;

/// How many samples a sampler was asked about, and how long those were that it found too short.
#[derive(Clone, Default)]
pub struct ShortSamples {
    /// This counts every sample, whatever its length.
    pub asked: u64,
    /// The longest sampling interval for which one was too short.
    pub interval_ns: u64,
    /// How many there are of each length. Lengths are rounded down to two digits, which bounds the map's size.
    counts: BTreeMap<u64, u64>,
}

impl ShortSamples {
    pub fn add(&mut self, length_ns: u64, interval_ns: u64) {
        let unit = 10u64.pow(length_ns.max(10).ilog10() - 1);
        *self.counts.entry(length_ns / unit * unit).or_default() += 1;
        self.interval_ns = self.interval_ns.max(interval_ns);
    }

    pub fn add_all(&mut self, others: &Self) {
        self.asked += others.asked;
        self.interval_ns = self.interval_ns.max(others.interval_ns);
        for (&length_ns, count) in &others.counts {
            *self.counts.entry(length_ns).or_default() += count;
        }
    }

    pub fn count_at_least(&self, length_ns: u64) -> u64 {
        self.counts.range(length_ns..).map(|(_, count)| count).sum()
    }

    /// Returns `None` if no sample was too short.
    pub fn median_ns(&self) -> Option<u64> {
        let (all, mut seen) = (self.count_at_least(0), 0);
        let passes_half = |&(_, count): &(&u64, &u64)| {
            seen += count;
            2 * seen > all
        };
        self.counts.iter().find(passes_half).map(|(&length_ns, _)| length_ns)
    }
}
