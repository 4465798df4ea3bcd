//! The interface that RADV and `rga` both implement, and the results that they return.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::Number;
use vkshutter::model::Stage;

use super::error::Error;
use super::job::Job;

/// A compiler gets this long to say which architectures it can target.
pub const PROBE_TIMEOUT: Duration = Duration::from_secs(60);

/// A compiler that is set up for one architecture.
pub trait Backend: Send + Sync {
    fn compile(&self, job: &Job, timeout: Duration) -> Result<Compiled, Error>;
}

/// An architecture together with the compiler that serves it.
#[derive(Serialize)]
pub struct Target {
    pub arch: String,
    /// `--list-archs` shows this text, which names the generation and the chip.
    pub description: String,
    /// The compiler's name and version.
    pub compiler: String,
    #[serde(skip)]
    pub backend: Arc<dyn Backend>,
}

/// A compiler that is installed, and may serve several architectures.
pub trait Compiler {
    /// Returns a target for each wanted architecture that this compiler supports.
    fn targets(&self, is_wanted: &dyn Fn(&str) -> bool) -> Vec<Target>;
}

/// A compiler makes these executables of one pipeline. The notes apply to all of its executables.
#[derive(Default)]
pub struct Compiled {
    pub executables: Vec<Executable>,
    pub notes: Vec<String>,
}

/// The machine code that the GPU runs for one stage, or for several stages that it merges.
pub struct Executable {
    pub stages: Vec<Stage>,
    /// This is true for the driver's own shader that copies a geometry shader's output to the rasterizer.
    pub is_copy: bool,
    pub statistics: Statistics,
    pub compiler_statistics: BTreeMap<String, Number>,
    pub isa: Option<String>,
}

/// The figures of one executable, under the same names for every compiler. A figure that the compiler doesn't give is `None`.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Statistics {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vgprs: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sgprs: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spilled_vgprs: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spilled_sgprs: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lds_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scratch_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wave_size: Option<u64>,
    /// The occupancy, which is the number of waves that fit on one SIMD.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waves_per_simd: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak_live_vgprs: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak_live_sgprs: Option<u64>,
}

/// Returns the major version of an architecture, such as 9 for `gfx90a` and 10 for `gfx1030`.
pub fn generation(arch: &str) -> u32 {
    let digits = arch.strip_prefix("gfx").and_then(|it| it.get(..it.len().checked_sub(2)?));
    digits.and_then(|digits| digits.parse().ok()).unwrap_or(8)
}
