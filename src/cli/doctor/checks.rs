//! The results of `doctor`'s checks.

use serde::Serialize;
use vkshutter::model::Unavailable;
use vkshutter::tools::DeviceFacts;

/// The checks of one physical device.
#[derive(Serialize)]
pub struct Device {
    pub name: String,
    pub driver: String,
    pub api_version: String,
    pub timestamps: Check,
    pub calibrated_timestamps: Check,
    pub tools: Vec<NamedCheck>,
    pub counters: Vec<NamedCheck>,
    #[serde(skip)]
    pub facts: DeviceFacts,
}

#[derive(Clone, Serialize)]
pub struct NamedCheck {
    pub name: &'static str,
    #[serde(flatten)]
    pub check: Check,
}

/// Whether one feature works, with a detail or with the reason and remedy.
#[derive(Clone, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Check {
    Available { detail: String },
    Unavailable(Unavailable),
}

impl From<Result<String, Unavailable>> for Check {
    fn from(result: Result<String, Unavailable>) -> Self {
        result.map_or_else(Self::Unavailable, |detail| Self::Available { detail })
    }
}
