//! What a compiler does, and which one serves each architecture.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde::Serialize;
use serde_json::Number;
use vkshutter::model::{Stage, Unavailable};

use super::input::Job;
use super::{radv, rga};
use crate::output::{Failure, Result};

/// In the order in which they are preferred.
pub const NAMES: [&str; 2] = ["radv", "rga"];

/// The first of each generation.
const USUAL: [&str; 4] = ["gfx900", "gfx1010", "gfx1030", "gfx1100"];

/// For asking a compiler what it can do.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// One compiler, set up for one architecture.
pub trait Compile: Send + Sync {
    fn compile(&self, job: &Job, timeout: Duration) -> std::result::Result<Compiled, Error>;
}

#[derive(Serialize)]
pub struct Target {
    pub arch: String,
    /// The generation or the chip.
    pub description: String,
    /// Its name and version.
    pub compiler: String,
    #[serde(skip)]
    pub backend: Arc<dyn Compile>,
}

/// A compiler that is installed.
pub trait Compiler {
    /// Those that it can serve of the wanted ones.
    fn targets(&self, is_wanted: &dyn Fn(&str) -> bool) -> Vec<Target>;
}

#[derive(Default)]
pub struct Compiled {
    pub programs: Vec<Program>,
    pub notes: Vec<String>,
}

/// What the hardware runs for one stage, or for several that it merges.
pub struct Program {
    pub stages: Vec<Stage>,
    /// It copies a geometry shader's output to the rasteriser.
    pub is_copy: bool,
    pub statistics: Statistics,
    pub compiler_statistics: BTreeMap<String, Number>,
    pub isa: Option<String>,
}

/// What the compiler doesn't tell is absent.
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
    /// The occupancy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waves_per_simd: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak_live_vgprs: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak_live_sgprs: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Error {
    pub message: String,
    /// What the compiler printed.
    pub output: Vec<String>,
    /// Rather than trouble in the compiler.
    pub is_bad_input: bool,
}

impl Error {
    pub fn bad_input(message: impl Into<String>) -> Self {
        Self { message: message.into(), output: Vec::new(), is_bad_input: true }
    }

    pub fn trouble(message: impl Into<String>) -> Self {
        Self { is_bad_input: false, ..Self::bad_input(message) }
    }

    pub fn with_output(self, output: &str) -> Self {
        let lines = output.lines().map(str::trim).filter(|line| !line.is_empty());
        Self { output: lines.map(|line| line.replace('\t', " ")).collect(), ..self }
    }

    pub fn status(&self) -> u8 {
        if self.is_bad_input { 2 } else { 1 }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::trouble(format!("the compiler didn't finish: {error}"))
    }
}

/// 9 for `gfx90a`, and 10 for `gfx1030`.
pub fn generation(arch: &str) -> u32 {
    let digits = arch.strip_prefix("gfx").and_then(|it| it.get(..it.len().checked_sub(2)?));
    digits.and_then(|digits| digits.parse().ok()).unwrap_or(8)
}

type Found = std::result::Result<Box<dyn Compiler>, Unavailable>;

/// Each is looked for when it is first needed.
pub struct Compilers(Vec<(&'static str, OnceLock<Found>)>);

#[derive(Serialize)]
pub struct Survey {
    pub targets: Vec<Target>,
    pub unavailable: BTreeMap<&'static str, Unavailable>,
}

impl Compilers {
    pub fn new(only: Option<&str>) -> Self {
        let is_wanted = |name: &&str| only.is_none_or(|only| only.eq_ignore_ascii_case(name));
        Self(NAMES.into_iter().filter(is_wanted).map(|name| (name, OnceLock::new())).collect())
    }

    fn each(&self) -> impl Iterator<Item = (&'static str, &Found)> {
        self.0.iter().map(|(name, found)| {
            (*name, found.get_or_init(if *name == "radv" { radv::find } else { rga::find }))
        })
    }

    pub fn survey(&self) -> Survey {
        let mut survey = Survey { targets: Vec::new(), unavailable: BTreeMap::new() };
        for (name, found) in self.each() {
            match found {
                Ok(compiler) => survey.targets.extend(compiler.targets(&|_| true)),
                Err(why) => drop(survey.unavailable.insert(name, why.clone())),
            }
        }
        survey
    }

    /// A target for each architecture, in their order. With none named, the usual ones that work.
    pub fn choose<'a>(&self, names: impl Iterator<Item = &'a str>) -> Result<Vec<Target>> {
        let mut archs = Vec::new();
        for name in names.flat_map(str::split_whitespace).map(str::to_lowercase) {
            let arch = radv::arch_of_chip(&name).map_or(name, Into::into);
            if !archs.contains(&arch) {
                archs.push(arch);
            }
        }
        let is_default = archs.is_empty();
        if is_default {
            archs = USUAL.map(Into::into).into();
        }

        let mut missing = archs.clone();
        let mut targets = Vec::new();
        for compiler in self.each().filter_map(|(_, found)| found.as_ref().ok()) {
            targets.extend(compiler.targets(&|arch| missing.iter().any(|it| it == arch)));
            missing.retain(|arch| targets.iter().all(|target| target.arch != *arch));
            if missing.is_empty() || is_default && !targets.is_empty() {
                targets.sort_by_key(|target| archs.iter().position(|arch| *arch == target.arch));
                return Ok(targets);
            }
        }

        let survey = self.survey();
        let reasons = survey.unavailable.iter().map(|(name, why)| format!("{name}: {why}"));
        if survey.targets.is_empty() {
            return Err(Failure::new("no compiler for AMD's GPUs works here").listing(reasons));
        }
        let mut choices: Vec<_> = survey.targets.iter().map(|it| it.arch.as_str()).collect();
        choices.sort_by_key(|arch| (generation(arch), *arch));
        choices.dedup();
        let (missing, choices) = (missing.join(", "), choices.join(", "));
        let message = format!("no compiler here targets {missing}; --arch takes {choices}");
        Err(Failure::with_status(2, message).listing(reasons))
    }
}
