//! The layout of the timestamps and counts that one submission yields.

/// The value of a timestamp or count that was not measured.
pub const MISSING: u64 = u64::MAX;
/// A submission's values start with its own begin and end. Its executions' follow in order.
pub const SUBMIT_STAMPS: usize = 2;

/// The values of one submission, laid out as [`SUBMIT_STAMPS`] says. A slice is empty if none came
/// back.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    /// The values as times on the CPU's clock.
    pub times: &'a [u64],
    /// The same values, as the GPU gave them.
    pub counts: &'a [u64],
    /// The length of a CPU tick, which converts the times at which labels were recorded.
    pub ns_per_tick: f64,
}

impl Values<'_> {
    pub(super) fn starting_at(self, first: usize) -> Self {
        let [times, counts] =
            [self.times, self.counts].map(|all| all.get(first..).unwrap_or_default());
        Self { times, counts, ..self }
    }
}
