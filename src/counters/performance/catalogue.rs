//! What a driver's counters mean, beyond what it says itself.

use crate::model::{Combine, Counter};
use crate::vk::{self, PerformanceCounterStorageKHR as Storage};

pub const SOURCE: &str = "performance_query";

/// The default counters of RADV, and then of Intel's driver. The most useful come first, since only those that fit
/// in one counter pass are kept.
pub const DEFAULTS: &[&str] = &[
    "GPU active cycles",
    "Waves",
    "VALU Busy",
    "SALU Busy",
    "VRAM read size",
    "L0 cache hit ratio",
    "L1 cache hit ratio",
    "EU Active",
    "EU Stall",
    "EU Thread Occupancy",
    "XVE Active",
    "XVE Stall",
];

/// The names of the units, indexed by `VkPerformanceCounterUnitKHR`.
const UNITS: [&str; 11] = [
    "items",
    "percent",
    "nanoseconds",
    "bytes",
    "bytes_per_second",
    "kelvin",
    "watts",
    "volts",
    "amps",
    "hertz",
    "cycles",
];

pub fn describe(
    index: usize,
    kind: &vk::PerformanceCounterKHR,
    text: &vk::PerformanceCounterDescriptionKHR,
) -> Counter {
    let given = |text| Some(vk::text(text)).filter(|text| !text.is_empty());
    let name = given(text.name_as_c_str()).unwrap_or_else(|| format!("Counter {index}"));
    let description = vk::text(text.description_as_c_str());
    let unit = UNITS.get(kind.unit.as_raw() as usize).unwrap_or(&"ratio");
    let (unit, combine) = meaning(&name, &description, unit);
    let counter = Counter {
        category: given(text.category_as_c_str()),
        device_wide: text
            .flags
            .contains(vk::PerformanceCounterDescriptionFlagsKHR::CONCURRENTLY_IMPACTED),
        ..Counter::new(SOURCE, &name, &description, unit, combine)
    };
    if matches!(kind.storage, Storage::UINT32 | Storage::UINT64) {
        counter
    } else {
        counter.float()
    }
}

/// Vulkan has one unit for counts and means alike, so the driver's words must tell them apart.
fn meaning(name: &str, description: &str, unit: &'static str) -> (&'static str, Combine) {
    let (name, text) =
        (name.to_ascii_lowercase(), format!("{name} {description}").to_ascii_lowercase());
    let says = |words: &[&str]| {
        text.split(|letter: char| !letter.is_ascii_alphabetic()).any(|word| words.contains(&word))
    };
    let is_mean = says(&["ratio", "rate", "average", "avg", "mean", "per"]);
    match unit {
        _ if says(&["max", "maximum", "min", "minimum", "peak"]) => (unit, Combine::Never),
        // RADV gives bytes as the unit of its hit ratios.
        "bytes" if name.ends_with("hit ratio") => ("percent", Combine::Never),
        "percent" if text.contains("of time") || name.contains("busy") => (unit, Combine::ByTime),
        "percent" | "ratio" => (unit, Combine::Never),
        "items" | "bytes" | "cycles" | "nanoseconds" if is_mean => (unit, Combine::Never),
        "items" | "bytes" | "cycles" | "nanoseconds" => (unit, Combine::Sum),
        _ => (unit, Combine::ByTime),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_counts_add_up_and_only_shares_of_time_and_rates_are_weighted() {
        for (name, description, unit, wanted) in [
            ("Generated operations", "", "items", Combine::Sum),
            ("EU AVG IPC Rate", "", "items", Combine::Never),
            ("Latency", "Cycles per request.", "cycles", Combine::Never),
            ("EU Active", "Its percentage of time.", "percent", Combine::ByTime),
            ("Lanes in use", "", "percent", Combine::Never),
            ("AVG Frequency", "", "hertz", Combine::ByTime),
            ("Peak power", "", "watts", Combine::Never),
        ] {
            assert_eq!(meaning(name, description, unit), (unit, wanted), "{name}");
        }
    }
}
