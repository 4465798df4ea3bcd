//! What GPUPerfAPI's counters mean, beyond what it says itself.

use crate::model::{Combine, Counter};

pub const SOURCE: &str = "gpa";

/// The default counters. The most useful come first, since only those that fit in one counter pass are kept.
pub const DEFAULTS: &[&str] = &[
    "VsGsBusy",
    "CSBusy",
    "TexUnitBusy",
    "MemUnitStalled",
    "L2CacheHit",
    "PrimitivesIn",
    "PSPixelsOut",
    "CSThreadGroupsLaunched",
    "VsGsTime",
    "CSTime",
];

/// The library's number for the data type of a floating-point counter.
const FLOAT64: u32 = 0;

/// The names of the units, indexed by `GpaUsageType`.
const UNITS: [&str; 8] =
    ["ratio", "percent", "cycles", "milliseconds", "bytes", "items", "kilobytes", "nanoseconds"];

/// The older names of some counters, each with its present name.
const RENAMED: [(&str, &str); 14] = [
    ("CSMemUnitBusy", "MemUnitBusy"),
    ("CSMemUnitBusyCycles", "MemUnitBusyCycles"),
    ("CSMemUnitStalled", "MemUnitStalled"),
    ("CSMemUnitStalledCycles", "MemUnitStalledCycles"),
    ("CSThreadGroups", "CSThreadGroupsLaunched"),
    ("CSThreads", "CSThreadsLaunched"),
    ("CSWavefronts", "CSWavefrontsLaunched"),
    ("CSWriteUnitStalled", "WriteUnitStalled"),
    ("CSWriteUnitStalledCycles", "WriteUnitStalledCycles"),
    ("DepthStencilTestBusyCount", "DepthStencilTestBusyCycles"),
    ("VSBusy", "VsGsBusy"),
    ("VSBusyCycles", "VsGsBusyCycles"),
    ("VSTime", "VsGsTime"),
    ("VSVerticesIn", "VsGsVerticesIn"),
];

pub fn renamed(old: &str) -> Option<&'static str> {
    RENAMED.iter().find(|(name, _)| name.eq_ignore_ascii_case(old)).map(|(_, new)| *new)
}

pub fn describe([name, group, description]: [String; 3], data_type: u32, usage: u32) -> Counter {
    let unit = UNITS.get(usage as usize).unwrap_or(&"ratio");
    let counter =
        Counter::new(SOURCE, &name, &description, unit, combine(&name, &description, unit));
    let counter = Counter { category: Some(group), ..counter };
    if data_type == FLOAT64 { counter.float() } else { counter }
}

/// Decides how a counter's samples combine. The unit is not enough, since the library uses `items` for a mean for
/// each thread just as for a count.
fn combine(name: &str, description: &str, unit: &str) -> Combine {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let is_mean = description.to_ascii_lowercase().contains("average")
        || has(&["PerWave", "GroupSize", "StalledByLDS"]);
    match unit {
        // The `Execution…` counters are points in time, and spans that overlap their neighbours'.
        _ if is_mean || name.starts_with("Execution") => Combine::Never,
        "percent" if has(&["Busy", "Stall", "BankConflict"]) => Combine::ByTime,
        "percent" | "ratio" => Combine::Never,
        _ => Combine::Sum,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_counts_add_up_and_only_shares_of_time_are_weighted() {
        for (name, description, unit, wanted) in [
            ("FetchSize", "", "bytes", Combine::Sum),
            ("PSBusyCycles", "", "cycles", Combine::Sum),
            ("GPUTime", "", "nanoseconds", Combine::Sum),
            ("PSBusy", "", "percent", Combine::ByTime),
            ("PSExportStalls", "", "percent", Combine::ByTime),
            ("L2CacheHit", "", "percent", Combine::Never),
            ("CSVALUUtilization", "", "percent", Combine::Never),
            ("CSALUStalledByLDS", "", "percent", Combine::Never),
            ("VsGsVALUInstCount", "Average for each vertex.", "items", Combine::Never),
            ("CSThreadGroupSize", "", "items", Combine::Never),
            ("RayTestsPerWave", "", "items", Combine::Never),
            ("ExecutionStart", "", "nanoseconds", Combine::Never),
        ] {
            assert_eq!(combine(name, description, unit), wanted, "{name}");
        }
    }
}
