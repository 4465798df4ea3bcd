//! Chooses how often to sample. The GPU could do so every 0.5 µs with any counters. The limit is the CPU, which must
//! decode each sample, and takes the longer the more counters there are.

/// A range must last this many intervals to get a value. Those at its two ends are shared with other work, so most
/// must lie between them.
pub const MIN_INTERVALS: u64 = 4;
/// Reading a sample takes up to 2.6 ns for each of its bytes in the image, and must keep up.
const NS_PER_BYTE: u64 = 3;
const STEP_NS: u64 = 5_000;

/// Returns the shortest interval that one core keeps up with, for samples of this size.
pub fn for_sample_bytes(bytes: usize) -> u64 {
    (bytes as u64 * NS_PER_BYTE).next_multiple_of(STEP_NS)
}
