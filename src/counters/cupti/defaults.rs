//! Cuts the default counters down for a program whose samples are likely to be short.

use super::catalogue::Catalogue;
use super::reservation::Reservation;
use super::{abi, interval};

/// The bytes read and written come first among the defaults, and are kept whatever they cost.
const ALWAYS_KEPT: usize = 2;
const WANTED_INTERVAL_NS: u64 = 10_000;

/// Returns those of `defaults`, which are indices in the catalogue, that leave the sampling interval short.
pub fn for_kernels(
    reservation: &Reservation,
    catalogue: &Catalogue,
    defaults: &[usize],
) -> abi::Result<Vec<usize>> {
    let interval_of = |set: &[usize]| {
        let counters = set.iter().map(|&index| &catalogue.counters[index]);
        reservation.sample_bytes_of(counters).map(interval::for_sample_bytes)
    };
    let Some((kept, others)) = defaults.split_at_checked(ALWAYS_KEPT) else {
        return Ok(defaults.into());
    };
    let (limit_ns, mut kept) = (interval_of(kept)?.max(WANTED_INTERVAL_NS), kept.to_vec());
    for &other in others {
        kept.push(other);
        if interval_of(&kept)? > limit_ns {
            kept.pop();
        }
    }
    Ok(kept)
}
