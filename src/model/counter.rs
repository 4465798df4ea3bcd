//! What a counter is.

use std::sync::Arc;

#[cfg(feature = "cli")]
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct Counter {
    pub name: Arc<str>,
    pub description: String,
    /// `uint64` or `float64`.
    #[serde(rename = "type")]
    pub data_type: String,
    /// Such as `items`, `bytes`, `cycles`, `nanoseconds`, `percent` or `ratio`.
    pub unit: String,
    /// `pipeline_statistics`, `performance_query`, `gpa` or `cupti`.
    pub source: String,
    /// The vendor's heading for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub category: Option<String>,
    /// How the values of two stretches of work give the value of both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub combine: Option<Combine>,
    /// It counts all that the GPU did in a sample's time, on other queues and for other programs too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub device_wide: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Combine {
    Sum,
    /// A share of time, or a rate: the mean, weighted by GPU time.
    ByTime,
    /// A ratio whose weights are not known, such as a hit rate.
    Never,
}

impl Counter {
    /// A whole number, counted for the sample's own work.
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
        }
    }

    pub fn float(self) -> Self {
        Self { data_type: "float64".into(), ..self }
    }

    pub fn is_float(&self) -> bool {
        self.data_type == "float64"
    }

    /// Only plain counts add up, where the sidecar doesn't say.
    pub fn combine(&self) -> Combine {
        let is_count = ["items", "bytes", "cycles", "nanoseconds"].contains(&&*self.unit);
        self.combine.unwrap_or(if is_count { Combine::Sum } else { Combine::Never })
    }
}
