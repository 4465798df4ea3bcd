//! Compiles each shader for each target, and holds what came of it.

use std::collections::BTreeMap;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::Number;
use vkshutter::model::Stage;

use super::child::in_parallel;
use super::compiler::{Error, Program, Statistics, Target, generation};
use super::front_end::validate;
use super::input::{Job, Shader};
use super::isa::Listing;

#[derive(Serialize)]
pub struct Report {
    pub shaders: Vec<ShaderReport>,
}

#[derive(Serialize)]
pub struct ShaderReport {
    pub name: String,
    /// Its id in the sidecar.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pipeline: Option<String>,
    /// One for each architecture.
    pub builds: Vec<Build>,
}

#[derive(Serialize)]
pub struct Build {
    pub arch: String,
    pub compiler: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    pub stages: Vec<StageReport>,
}

#[derive(Serialize)]
pub struct StageReport {
    /// The last of its stages, as `frag`, or else `geom_copy`.
    pub name: String,
    /// The hardware runs some stages as one.
    pub stages: Vec<Stage>,
    /// Those of them that are not the user's code.
    pub stand_ins: Vec<Stage>,
    pub statistics: Statistics,
    /// All that the compiler gave, by its own names.
    pub compiler_statistics: BTreeMap<String, Number>,
    #[serde(flatten)]
    pub listing: Option<Listing>,
    /// Why something is absent or less exact than usual.
    pub notes: Vec<String>,
}

pub fn analyse(shaders: &[Shader], targets: &[Target], timeout: Duration) -> Report {
    let pairs = shaders.iter().flat_map(|shader| targets.iter().map(move |it| (shader, it)));
    let style = ProgressStyle::with_template("compiling shaders {wide_bar} {pos}/{len}");
    let bar = ProgressBar::new((shaders.len() * targets.len()) as u64)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear);
    bar.tick();
    let builds = in_parallel(&pairs.collect::<Vec<_>>(), |(shader, target)| {
        let job = shader.job.as_ref().map_err(Clone::clone);
        let (stages, error) = match job.and_then(|job| build(job, target, timeout)) {
            Ok(stages) => (stages, None),
            Err(error) => (Vec::new(), Some(error)),
        };
        bar.inc(1);
        Build { arch: target.arch.clone(), compiler: target.compiler.clone(), error, stages }
    });
    let mut builds = builds.into_iter();
    let report = |shader: &Shader| ShaderReport {
        name: shader.name.clone(),
        pipeline: shader.id.clone(),
        builds: builds.by_ref().take(targets.len()).collect(),
    };
    Report { shaders: shaders.iter().map(report).collect() }
}

fn build(job: &Job, target: &Target, timeout: Duration) -> Result<Vec<StageReport>, Error> {
    let compiled = target.backend.compile(job, timeout).map_err(|e| blame(job, e, timeout))?;
    let is_stand_in = |stage: &Stage| job.stand_ins.contains(stage);
    // A driver may add an empty fragment shader of its own.
    let is_users = |stage: &Stage| {
        !is_stand_in(stage) && job.pipeline.stages.iter().any(|it| it.stage == *stage)
    };
    let programs = compiled.programs.into_iter().filter(|it| it.stages.iter().any(is_users));
    let report = |program: Program| {
        let mut notes = compiled.notes.clone();
        if program.isa.is_none() {
            notes.push(format!(
                "there is no ISA, as this compiler's LLVM is absent or too old for {}",
                target.arch
            ));
        }
        let analyse = |isa: String| Listing::analyse(&isa, generation(&target.arch), &mut notes);
        let listing = program.isa.and_then(analyse);
        let peak = listing.as_ref().and_then(Listing::peak);
        let last = program.stages.iter().rfind(|stage| !is_stand_in(stage));
        let suffix = if program.is_copy { "_copy" } else { "" };
        StageReport {
            name: format!("{}{suffix}", last.map_or("", |stage| stage.extension())),
            stand_ins: program.stages.iter().copied().filter(is_stand_in).collect(),
            stages: program.stages,
            statistics: Statistics {
                peak_live_vgprs: peak.map(|peak| peak.live_vgprs.into()),
                peak_live_sgprs: peak.map(|peak| peak.live_sgprs.into()),
                ..program.statistics
            },
            compiler_statistics: program.compiler_statistics,
            listing,
            notes,
        }
    };
    Ok(programs.map(report).collect())
}

/// A capture's code is validated only now, since programs ship much that works and is not quite valid.
fn blame(job: &Job, error: Error, timeout: Duration) -> Error {
    if job.is_valid {
        return Error { is_bad_input: false, ..error };
    }
    let verdicts = job.modules.iter().map(|(module, _)| validate(module, timeout));
    match verdicts.collect::<Result<Vec<_>, _>>() {
        Err(invalid) if invalid.is_bad_input => invalid,
        Ok(asked) if error.is_bad_input && asked.contains(&false) => {
            let hint =
                "spirv-val (Debian and Ubuntu: spirv-tools) would say if the code is invalid";
            Error { message: format!("{}; {hint}", error.message), ..error }
        }
        _ => Error { is_bad_input: false, ..error },
    }
}

impl Report {
    /// Each with what it befell. One that befell every architecture comes once.
    pub fn errors(&self) -> Vec<(String, &Error)> {
        let mut errors = Vec::new();
        for ShaderReport { name, builds, .. } in &self.shaders {
            let mut failed = builds.iter().filter_map(|it| Some((&it.arch, it.error.as_ref()?)));
            if builds.iter().all(|build| build.error == builds[0].error) {
                errors.extend(failed.next().map(|(_, error)| (name.clone(), error)));
            } else {
                errors.extend(failed.map(|(arch, error)| (format!("{name} on {arch}"), error)));
            }
        }
        errors
    }
}

impl ShaderReport {
    /// Those of every build, in the order in which they run.
    pub fn stage_names(&self) -> Vec<&str> {
        let stages = self.builds.iter().flat_map(|build| &build.stages);
        let mut names: Vec<_> = stages.map(|it| it.name.as_str()).collect();
        let place = |name: &str| Stage::ALL.iter().position(|it| name.starts_with(it.extension()));
        names.sort_by_key(|name| (place(name), *name));
        names.dedup();
        names
    }
}
