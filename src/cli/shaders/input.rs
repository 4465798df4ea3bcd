//! Reads the user's input, which is a SPIR-V file, a GLSL file or a sidecar, and turns it into jobs for a compiler.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path};
use std::time::Duration;

use vkshutter::model::{Pipeline, ShaderStage, Stage};
use wildmatch::WildMatch;

use super::error::Error;
use super::front_end::{self, Validity};
use super::job::Job;
use super::spirv::{self, EntryPoint, Module, stub_stages};
use crate::output::Failure;
use crate::sidecar::{self, NoFrames};

/// A shader of one of these stages can be compiled by itself, because we can write the stand-ins that it needs.
pub const LONE_STAGES: [Stage; 6] = [
    Stage::Vertex,
    Stage::TessellationControl,
    Stage::TessellationEvaluation,
    Stage::Geometry,
    Stage::Fragment,
    Stage::Compute,
];

const MAX_FILE_BYTES: u64 = 64 << 20;

/// One subject of the report: a pipeline of a capture, or an entry point of a file.
pub struct Shader {
    pub name: String,
    /// The pipeline's id in the sidecar. An entry point of a file has none.
    pub id: Option<String>,
    pub job: Result<Job, Error>,
}

pub fn stage_named(name: &str) -> Option<Stage> {
    Stage::ALL.into_iter().find(|stage| stage.extension().eq_ignore_ascii_case(name))
}

/// Returns the shaders in a file whose name or id matches `only`. `stage` overrides the stage in a GLSL file's name.
pub fn load(
    path: &Path,
    stage: Option<Stage>,
    only: &WildMatch,
    timeout: Duration,
) -> Result<Vec<Shader>, Failure> {
    let fail = |error: Error| error.failure(&path.display().to_string());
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

/// Loads one pipeline of a capture. Its SPIR-V files lie relative to the sidecar.
pub fn of_capture(pipeline: Pipeline, sidecar: &Path) -> Shader {
    Shader {
        name: pipeline.name.to_string(),
        id: Some(pipeline.id.to_string()),
        job: captured_job(pipeline, sidecar.parent().unwrap_or(sidecar)),
    }
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let read = fs::metadata(path).and_then(|found| match found.is_file() {
        true => File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes),
        false => Err(io::Error::other("it is not a file")),
    });
    match read {
        Ok(length) if length as u64 > MAX_FILE_BYTES => Err(Error::bad_input("it is over 64 MiB")),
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
    // GLSL skips the validator, because some of glslang's own output fails it and compiles all the same.
    let validity = if is_glsl { Validity::Valid } else { front_end::validate(&module, timeout)? };
    let has_several = module.entry_points().count() > 1;
    let shader = |entry: EntryPoint| Shader {
        name: if has_several { format!("{name}:{}", entry.name) } else { name.to_string() },
        id: None,
        job: lone_job(&module, entry).map(|job| Job { validity, ..job }),
    };
    Ok(module.entry_points().map(shader).collect())
}

fn lone_job(module: &Module, entry: EntryPoint) -> Result<Job, Error> {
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

fn captured_job(pipeline: Pipeline, folder: &Path) -> Result<Job, Error> {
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
