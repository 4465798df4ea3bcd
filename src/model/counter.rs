//! Describes the counters that samples carry.

use std::sync::Arc;

#[cfg(feature = "cli")]
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The description of a counter. Samples refer to it by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct Counter {
    pub name: Arc<str>,
    pub description: String,
    /// The type of the values, which is `uint64` or `float64`.
    #[serde(rename = "type")]
    pub data_type: String,
    /// The unit, such as `items`, `bytes`, `cycles`, `nanoseconds`, `percent` or `ratio`.
    pub unit: String,
    /// Where the values come from: `pipeline_statistics`, `performance_query`, `gpa` or `cupti`.
    pub source: String,
    /// The vendor's heading for the counter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub category: Option<String>,
    /// How the values of two samples combine into the value of both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub combine: Option<Combine>,
    /// The counter covers all that the GPU did in a sample's time, on other queues and for other programs too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub device_wide: bool,
    /// The source gives a fraction, which the layer multiplies by the GPU time that it has measured itself.
    #[serde(skip)]
    pub is_fraction_of_time: bool,
}

/// A rule for combining a counter's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Combine {
    Sum,
    /// The values are shares of time or rates, and combine as their mean, weighted by GPU time.
    ByTime,
    /// The values can't be combined, because they are ratios with unknown weights, such as hit rates.
    Never,
}

impl Counter {
    /// Describes an integer counter that covers only the sample's own work.
    pub fn new(source: &str, name: &str, description: &str, unit: &str, combine: Combine) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            data_type: "uint64".into(),
            unit: unit.into(),
            source: source.into(),
            category: None,
            combine: Some(combine),
            device_wide: false,
            is_fraction_of_time: false,
        }
    }

    pub fn float(self) -> Self {
        Self { data_type: "float64".into(), ..self }
    }

    pub fn is_float(&self) -> bool {
        self.data_type == "float64"
    }

    /// Returns the rule for combining values. Where the sidecar gives none, only plain counts add up.
    pub fn combine(&self) -> Combine {
        let is_count = ["items", "bytes", "cycles", "nanoseconds"].contains(&&*self.unit);
        self.combine.unwrap_or(if is_count { Combine::Sum } else { Combine::Never })
    }
}
