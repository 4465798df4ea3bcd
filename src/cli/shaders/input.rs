//! Turns a `.spv`, a GLSL file or a sidecar into whole pipelines.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path};
use std::time::Duration;

use serde::de::IgnoredAny;
use vkshutter::model::{CpuEvent, Frame, Pipeline, ShaderStage, Stage};
use wildmatch::WildMatch;

use super::child::Folder;
use super::compiler::Error;
use super::front_end;
use super::spirv::{self, EntryPoint, Module, layout, state, stub_stages};
use crate::output::Failure;
use crate::sidecar::{self, Flaw, Sink};

/// Those for which stand-ins can be made.
pub const LONE_STAGES: [Stage; 6] = [
    Stage::Vertex,
    Stage::TessellationControl,
    Stage::TessellationEvaluation,
    Stage::Geometry,
    Stage::Fragment,
    Stage::Compute,
];

const MOST_BYTES: u64 = 64 << 20;

/// A pipeline of a capture, or an entry point of a file.
pub struct Shader {
    pub name: String,
    /// The pipeline's id.
    pub id: Option<String>,
    pub job: Result<Job, Error>,
}

/// All that a compiler needs.
pub struct Job {
    /// With a layout, and all graphics state. Each stage's `file` is a name in the child's folder.
    pub pipeline: Pipeline,
    /// The code of each of its stages.
    pub modules: Vec<(Module, EntryPoint)>,
    pub stand_ins: Vec<Stage>,
    /// Whether glslang made it or the validator has passed it.
    pub is_valid: bool,
}

pub fn stage_named(name: &str) -> Option<Stage> {
    Stage::ALL.into_iter().find(|stage| stage.extension().eq_ignore_ascii_case(name))
}

pub fn failure(subject: &str, error: &Error) -> Failure {
    Failure::with_status(error.status(), format!("{subject}: {}", error.message))
        .listing(error.output.iter().cloned())
}

pub fn load(
    path: &Path,
    stage: Option<Stage>,
    only: &WildMatch,
    timeout: Duration,
) -> Result<Vec<Shader>, Failure> {
    let fail = |error| failure(&path.display().to_string(), &error);
    let is_sidecar = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
    let mut shaders = if is_sidecar {
        let head = sidecar::read(path, &mut NoFrames)?;
        head.pipelines.into_iter().map(|pipeline| of_capture(pipeline, path)).collect()
    } else {
        entry_points(path, stage, timeout).map_err(fail)?
    };
    if shaders.is_empty() {
        return Err(fail(Error::bad_input(match is_sidecar {
            true => "it holds no shaders; capture with --shaders 1, or VK_CAPTURE_SHADERS=1",
            false => "it has no entry point",
        })));
    }
    let names: Vec<_> = shaders.iter().map(|shader| shader.name.clone()).collect();
    shaders.retain(|it| only.matches(&it.name) || it.id.iter().any(|id| only.matches(id)));
    if shaders.is_empty() {
        let message = "--only matches none of these:";
        return Err(Failure::with_status(2, message).listing(names.into_iter()));
    }
    Ok(shaders)
}

/// One of the pipelines of that sidecar.
pub fn of_capture(pipeline: Pipeline, sidecar: &Path) -> Shader {
    Shader {
        name: pipeline.name.to_string(),
        id: Some(pipeline.id.to_string()),
        job: captured(pipeline, sidecar.parent().unwrap_or(sidecar)),
    }
}

struct NoFrames;

impl Sink for NoFrames {
    type Sample<'a> = IgnoredAny;

    fn sample(&mut self, _: IgnoredAny) {}

    fn cpu_event(&mut self, _: CpuEvent) {}

    fn frame(&mut self, _: Frame) -> Result<(), Flaw> {
        Ok(())
    }
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let read = fs::metadata(path).and_then(|found| match found.is_file() {
        true => File::open(path)?.take(MOST_BYTES + 1).read_to_end(&mut bytes),
        false => Err(io::Error::other("it is not a file")),
    });
    match read {
        Ok(length) if length as u64 > MOST_BYTES => Err(Error::bad_input("it is over 64 MiB")),
        Ok(_) => Ok(bytes),
        Err(error) => Err(Error::bad_input(format!("can't read it: {error}"))),
    }
}

/// Refuses other encodings outright, since glslang can misread one in silence. In Shift JIS, for example, the last
/// byte of a comment can be a backslash, which makes the next line a part of the comment.
fn source_text(bytes: &[u8]) -> Result<&str, Error> {
    // UTF-16 with no byte order mark is valid UTF-8, in which every other byte is zero.
    let bad_byte = match str::from_utf8(bytes).map(|text| (text, text.find('\0'))) {
        Ok((text, None)) => return Ok(text),
        Ok((_, Some(zero))) => zero,
        Err(error) => error.valid_up_to(),
    };
    let line = 1 + bytes[..bad_byte].iter().filter(|&&byte| byte == b'\n').count();
    Err(Error::bad_input(format!(
        "it is not SPIR-V, and line {line} is not UTF-8 text; save GLSL as UTF-8"
    )))
}

fn parse(bytes: &[u8]) -> Result<Module, Error> {
    Module::parse(bytes).map_err(|why| Error::bad_input(format!("it is not valid SPIR-V: {why}")))
}

fn entry_points(
    path: &Path,
    stage: Option<Stage>,
    timeout: Duration,
) -> Result<Vec<Shader>, Error> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut bytes = read(path)?;
    let is_glsl = !spirv::has_magic(&bytes) && !name.to_lowercase().ends_with(".spv");
    if is_glsl {
        let stage = stage.or_else(|| name.rsplit('.').find_map(stage_named)).ok_or_else(|| {
            let stages = LONE_STAGES.map(Stage::extension).join(", ");
            Error::bad_input(format!(
                "it is not SPIR-V or a .json sidecar; for GLSL, its extension or --stage must be \
                 one of {stages}"
            ))
        })?;
        bytes = front_end::compile_glsl(path, source_text(&bytes)?, stage, timeout)?;
    }
    let module = parse(&bytes)?;
    // Some of glslang's own output fails the validator, and compiles all the same.
    let is_valid = is_glsl || front_end::validate(&module, timeout)?;
    let has_several = module.entry_points().count() > 1;
    let shader = |entry: EntryPoint| Shader {
        name: if has_several { format!("{name}:{}", entry.name) } else { name.to_string() },
        id: None,
        job: lone(&module, entry).map(|job| Job { is_valid, ..job }),
    };
    Ok(module.entry_points().map(shader).collect())
}

fn lone(module: &Module, entry: EntryPoint) -> Result<Job, Error> {
    let Some(stage) = entry.stage.filter(|stage| LONE_STAGES.contains(stage)) else {
        let stages = LONE_STAGES.map(Stage::extension).join(", ");
        return Err(Error::bad_input(format!("a lone shader's stage must be one of {stages}")));
    };
    let describe = |stage, entry_point: &str| ShaderStage {
        stage,
        file: String::new(),
        entry_point: entry_point.into(),
        specialization: Vec::new(),
        subgroup_size: None,
        flags: 0,
    };
    let stubs = stub_stages::stand_ins(module, &entry).map_err(Error::bad_input)?;
    let stand_ins = stubs.iter().map(|(stage, _)| *stage).collect();
    let mut stages = vec![(describe(stage, &entry.name), module.clone())];
    stages.extend(
        stubs.into_iter().map(|(stage, code)| (describe(stage, stub_stages::ENTRY_POINT), code)),
    );
    Ok(Job { stand_ins, ..Job::new(Pipeline::default(), stages)? })
}

fn captured(pipeline: Pipeline, folder: &Path) -> Result<Job, Error> {
    let load = |stage: &ShaderStage| {
        let file = Path::new(&stage.file);
        let module = match file.components().all(|part| matches!(part, Component::Normal(_))) {
            true => read(&folder.join(file)).and_then(|bytes| parse(&bytes)),
            false => Err(Error::bad_input("it lies outside the sidecar's folder")),
        };
        let name = |e: Error| Error { message: format!("{}: {}", stage.file, e.message), ..e };
        Ok((stage.clone(), module.map_err(name)?))
    };
    let stages = pipeline.stages.iter().map(load).collect::<Result<_, Error>>()?;
    Job::new(pipeline, stages)
}

impl Job {
    fn new(mut pipeline: Pipeline, mut stages: Vec<(ShaderStage, Module)>) -> Result<Self, Error> {
        stages.sort_by_key(|(it, _)| it.stage);
        let kinds: Vec<_> = stages.iter().map(|(it, _)| it.stage).collect();
        let is_compute = kinds == [Stage::Compute];
        let has_source = kinds.contains(&Stage::Vertex) != kinds.contains(&Stage::Mesh);
        let is_graphics = has_source && !kinds.contains(&Stage::Compute);
        if !(is_compute || is_graphics) || kinds.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(Error::bad_input("its stages make no graphics or compute pipeline"));
        }
        pipeline.stages.clear();
        let mut modules = Vec::new();
        for (mut it, module) in stages {
            let (name, stage) = (&it.entry_point, it.stage.extension());
            let is_meant =
                |entry: &EntryPoint| entry.stage == Some(it.stage) && entry.name == *name;
            let missing = || Error::bad_input(format!("it has no {stage} entry point {name:?}"));
            let entry = module.entry_points().find(is_meant).ok_or_else(missing)?;
            let module = module.specialized(&entry, &it.specialization);
            if matches!(it.stage, Stage::Compute | Stage::Task | Stage::Mesh) {
                state::check_workgroup_size(&module, &entry).map_err(Error::bad_input)?;
            }
            modules.push((module, entry));
            it.file = format!("{stage}.spv");
            pipeline.stages.push(it);
        }
        if pipeline.layout.is_none() {
            pipeline.layout = Some(layout::derive(&modules).map_err(Error::bad_input)?);
        }
        let graphics = is_graphics.then(|| state::complete(pipeline.graphics.take(), &modules));
        pipeline.graphics = graphics.transpose().map_err(Error::bad_input)?;
        Ok(Self { pipeline, modules, stand_ins: Vec::new(), is_valid: false })
    }

    /// A new folder with each stage's file in it.
    pub fn folder(&self) -> io::Result<Folder> {
        let folder = Folder::new()?;
        for (stage, (module, _)) in self.pipeline.stages.iter().zip(&self.modules) {
            fs::write(folder.file(&stage.file), module.bytes())?;
        }
        Ok(folder)
    }
}
