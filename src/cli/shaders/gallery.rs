//! A capture's shaders, compiled for the report's page. Its `types.d.ts` describes them.

use std::path::Path;

use serde::Serialize;
use vkshutter::model::Pipeline;

use super::analysis::{self, ShaderReport, StageReport};
use super::compiler::{Compilers, PATIENCE, Statistics};
use super::isa::{Block, Edge};
use super::{input, show};
use crate::output::{self, Result};

/// About 100 MB of the page.
const MOST_INSTRUCTIONS: usize = 2_000_000;

#[derive(Default, Serialize)]
pub struct Gallery {
    archs: Vec<String>,
    compiled: Vec<Shader>,
    /// Why the other pipelines were not compiled.
    why: Vec<String>,
}

#[derive(Serialize)]
struct Shader {
    pipeline: Option<String>,
    builds: Vec<Build>,
}

#[derive(Serialize)]
struct Build {
    arch: String,
    compiler: String,
    error: Vec<String>,
    programs: Vec<Program>,
}

#[derive(Serialize)]
struct Program {
    name: String,
    statistics: Statistics,
    notes: Vec<String>,
    listing: Option<Columns>,
}

/// The counts are empty where they are not known.
#[derive(Serialize)]
struct Columns {
    text: Vec<String>,
    vgprs: Vec<u32>,
    sgprs: Vec<u32>,
    blocks: Vec<Block>,
    edges: Vec<Edge>,
}

impl Gallery {
    /// Compiles the first `limit` of `pipelines`. Only a bad architecture is a failure.
    pub fn new(
        pipelines: &[&Pipeline],
        sidecar: &Path,
        archs: &[&str],
        limit: usize,
    ) -> Result<Self> {
        let mut gallery = Self::default();
        if pipelines.is_empty() && !archs.is_empty() {
            output::note(
                "--arch has no effect, as the capture holds no shaders; --shaders keeps them",
            );
        }
        if pipelines.len() > limit {
            gallery.explain(vec![format!(
                "only the {limit} dearest of {} pipelines are compiled; --shader-limit changes that",
                pipelines.len()
            )]);
        }
        if pipelines.is_empty() || limit == 0 {
            return Ok(gallery);
        }
        let compilers = Compilers::new(None);
        let targets = match compilers.choose(archs.iter().copied()) {
            Ok(targets) => targets,
            Err(failure) => {
                let survey = compilers.survey();
                if !archs.is_empty() && !survey.targets.is_empty() {
                    return Err(failure);
                }
                let cause =
                    "no shader is compiled, as no compiler for the usual AMD GPUs works here";
                gallery.explain([vec![cause.into()], show::survey(&survey)].concat());
                return Ok(gallery);
            }
        };
        let load = |pipeline: &&Pipeline| input::of_capture(Pipeline::clone(pipeline), sidecar);
        let shaders: Vec<_> = pipelines.iter().take(limit).map(load).collect();
        let report = analysis::analyse(&shaders, &targets, PATIENCE);
        for (subject, error) in report.errors() {
            output::note(format_args!("{subject}: {}", error.message));
        }
        let mut room = MOST_INSTRUCTIONS;
        gallery.archs = targets.into_iter().map(|target| target.arch).collect();
        gallery.compiled = report.shaders.into_iter().map(|it| shader(it, &mut room)).collect();
        Ok(gallery)
    }

    fn explain(&mut self, lines: Vec<String>) {
        lines.iter().for_each(output::note);
        self.why = lines;
    }
}

fn shader(report: ShaderReport, room: &mut usize) -> Shader {
    let build = |build: analysis::Build| Build {
        arch: build.arch,
        compiler: build.compiler,
        error: build.error.map(|it| [vec![it.message], it.output].concat()).unwrap_or_default(),
        programs: build.stages.into_iter().map(|stage| program(stage, room)).collect(),
    };
    Shader { pipeline: report.pipeline, builds: report.builds.into_iter().map(build).collect() }
}

fn program(stage: StageReport, room: &mut usize) -> Program {
    let mut notes = show::remarks(&stage);
    let listing = stage.listing.and_then(|listing| {
        let Some(left) = room.checked_sub(listing.instructions.len()) else {
            notes.push("the page has no room for its ISA; `vkshutter shaders` shows it".into());
            return None;
        };
        *room = left;
        let live = || listing.instructions.iter().filter_map(|it| it.live);
        Some(Columns {
            vgprs: live().map(|live| live.live_vgprs).collect(),
            sgprs: live().map(|live| live.live_sgprs).collect(),
            text: listing.instructions.into_iter().map(|it| it.text).collect(),
            blocks: listing.blocks,
            edges: listing.edges,
        })
    });
    Program { name: stage.name, statistics: stage.statistics, notes, listing }
}
