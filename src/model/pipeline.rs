//! The pipelines that a capture used.

use std::sync::Arc;

#[cfg(feature = "cli")]
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(JsonSchema))]
pub struct Pipeline {
    /// A hash of its code, by which samples name it.
    pub id: Arc<str>,
    pub name: Arc<str>,
}
