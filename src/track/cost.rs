//! What our own timestamps and queries cost the GPU.

/// How many timestamps and queries of each kind a command buffer holds, leaving out a timestamp before its first work.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Instruments {
    /// These follow a dispatch or a copy, and so wait for it to finish.
    pub draining_timestamps: u32,
    /// These follow only render passes or draws, which they don't hold up.
    pub graphics_timestamps: u32,
    pub counter_queries: u32,
}

/// The GPU time that each kind of [`Instruments`] adds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Costs {
    pub draining_timestamp_ns: u32,
    pub graphics_timestamp_ns: u32,
    pub counter_query_ns: u32,
}

impl Costs {
    /// These were measured on an NVIDIA H100, as `docs/performance.md` describes, and stand for every GPU.
    pub const GPU: Self =
        Self { draining_timestamp_ns: 1_400, graphics_timestamp_ns: 300, counter_query_ns: 11_500 };

    pub fn of(&self, instruments: Instruments) -> u64 {
        u64::from(instruments.draining_timestamps) * u64::from(self.draining_timestamp_ns)
            + u64::from(instruments.graphics_timestamps) * u64::from(self.graphics_timestamp_ns)
            + u64::from(instruments.counter_queries) * u64::from(self.counter_query_ns)
    }
}

impl std::ops::Add for Instruments {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            draining_timestamps: self.draining_timestamps.saturating_add(other.draining_timestamps),
            graphics_timestamps: self.graphics_timestamps.saturating_add(other.graphics_timestamps),
            counter_queries: self.counter_queries.saturating_add(other.counter_queries),
        }
    }
}

/// Adds up the most time that isolation can have cost. Pieces of work that the program let overlap would have taken
/// at least as long as the longest of them.
#[derive(Default)]
pub(super) struct LostOverlap {
    total_ns: u64,
    longest_piece_ns: u64,
    /// The piece under way would have overlapped the one before it.
    continues: bool,
    has_split: bool,
}

impl LostOverlap {
    pub fn split(&mut self) {
        (self.continues, self.has_split) = (true, true);
    }

    /// Ends a piece of work that lay between two timestamps.
    pub fn add_piece(&mut self, ns: u64) {
        let before_ns = if std::mem::take(&mut self.continues) { self.longest_piece_ns } else { 0 };
        self.total_ns += ns.min(before_ns);
        self.longest_piece_ns = ns.max(before_ns);
    }

    /// Returns `None` if nothing was split.
    pub fn total_ns(&self) -> Option<u64> {
        self.has_split.then_some(self.total_ns)
    }
}
