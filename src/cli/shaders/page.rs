//! Compiles a capture's shaders for the report's HTML page. The page's `types.d.ts` describes the JSON that these types make.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use vkshutter::model::Pipeline;

use super::analysis::{self, ShaderReport, StageReport};
use super::compiler::Statistics;
use super::isa::{Block, Edge};
use super::targets::Compilers;
use super::{input, show};
use crate::output::{self, Result};

/// The page holds no more instructions than this, because they take about 100 MB.
const MAX_INSTRUCTIONS: usize = 2_000_000;

/// A compiler gets this long for one pipeline, since `report` has no `--timeout`.
const COMPILE_TIMEOUT: Duration = Duration::from_secs(60);

/// Everything that the HTML page shows of the compiled shaders.
#[derive(Default, Serialize)]
pub struct PageShaders {
    archs: Vec<String>,
    compiled: Vec<Shader>,
    /// These lines say why some pipelines were not compiled.
    why: Vec<String>,
}

/// The builds of one pipeline, which the page finds by its id.
#[derive(Serialize)]
struct Shader {
    pipeline: Option<String>,
    builds: Vec<Build>,
}

/// One pipeline on one architecture. The error has no lines if it compiled.
#[derive(Serialize)]
struct Build {
    arch: String,
    compiler: String,
    error: Vec<String>,
    programs: Vec<Executable>,
}

/// The figures and the listing of one executable.
#[derive(Serialize)]
struct Executable {
    name: String,
    statistics: Statistics,
    notes: Vec<String>,
    listing: Option<Columns>,
}

/// A listing with one array for each column, which keeps the JSON small. The register counts are empty where they are unknown.
#[derive(Serialize)]
struct Columns {
    text: Vec<String>,
    vgprs: Vec<u32>,
    sgprs: Vec<u32>,
    blocks: Vec<Block>,
    edges: Vec<Edge>,
}

impl PageShaders {
    /// Compiles the first `limit` pipelines. Only an unknown architecture fails, since the page is useful without its shaders.
    pub fn new(
        pipelines: &[&Pipeline],
        sidecar: &Path,
        archs: &[&str],
        limit: usize,
    ) -> Result<Self> {
        let mut page = Self::default();
        if pipelines.is_empty() && !archs.is_empty() {
            output::note(
                "--arch has no effect, as the capture holds no shaders; --shaders keeps them",
            );
        }
        if pipelines.len() > limit {
            page.explain(vec![format!(
                "only the {limit} slowest of {} pipelines are compiled; --shader-limit changes that",
                pipelines.len()
            )]);
        }
        if pipelines.is_empty() || limit == 0 {
            return Ok(page);
        }
        let compilers = Compilers::new(None);
        let targets = match compilers.choose(archs.iter().copied()) {
            Ok(targets) => targets,
            Err(failure) => {
                let available = compilers.available();
                if !archs.is_empty() && !available.targets.is_empty() {
                    return Err(failure);
                }
                let cause =
                    "no shader is compiled, as no compiler for the usual AMD GPUs works here";
                page.explain([vec![cause.into()], show::available_targets(&available)].concat());
                return Ok(page);
            }
        };
        let load = |pipeline: &&Pipeline| input::of_capture(Pipeline::clone(pipeline), sidecar);
        let shaders: Vec<_> = pipelines.iter().take(limit).map(load).collect();
        let report = analysis::analyse(&shaders, &targets, COMPILE_TIMEOUT);
        for (subject, error) in report.errors() {
            output::note(format_args!("{subject}: {}", error.message));
        }
        let mut budget = MAX_INSTRUCTIONS;
        page.archs = targets.into_iter().map(|target| target.arch).collect();
        page.compiled = report.shaders.into_iter().map(|it| shader(it, &mut budget)).collect();
        Ok(page)
    }

    fn explain(&mut self, lines: Vec<String>) {
        lines.iter().for_each(output::note);
        self.why = lines;
    }
}

fn shader(report: ShaderReport, budget: &mut usize) -> Shader {
    let build = |build: analysis::Build| Build {
        arch: build.arch,
        compiler: build.compiler,
        error: build.error.map(|it| [vec![it.message], it.output].concat()).unwrap_or_default(),
        programs: build.stages.into_iter().map(|stage| executable(stage, budget)).collect(),
    };
    Shader { pipeline: report.pipeline, builds: report.builds.into_iter().map(build).collect() }
}

/// `budget` is the number of instructions that the page can still hold.
fn executable(stage: StageReport, budget: &mut usize) -> Executable {
    let mut notes = show::all_notes(&stage);
    let listing = stage.listing.and_then(|listing| {
        let Some(left) = budget.checked_sub(listing.instructions.len()) else {
            notes.push("the page has no room for its ISA; `vkshutter shaders` shows it".into());
            return None;
        };
        *budget = left;
        let live = || listing.instructions.iter().filter_map(|it| it.live);
        Some(Columns {
            vgprs: live().map(|live| live.live_vgprs).collect(),
            sgprs: live().map(|live| live.live_sgprs).collect(),
            text: listing.instructions.into_iter().map(|it| it.text).collect(),
            blocks: listing.blocks,
            edges: listing.edges,
        })
    });
    Executable { name: stage.name, statistics: stage.statistics, notes, listing }
}
