//! Compiles with AMD's Radeon GPU Analyzer, `rga`, in its offline mode for SPIR-V.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use serde_json::Number;
use vkshutter::model::{Stage, Unavailable};

use super::compiler::{Backend, Compiled, Compiler, Executable, PROBE_TIMEOUT, Statistics, Target};
use super::error::Error;
use super::job::Job;
use super::subprocess::TempFolder;

const MODE: [&str; 2] = ["-s", "vk-spv-offline"];
const REMEDY: &str = "put AMD's Radeon GPU Analyzer on PATH";
const NOTE: &str = "rga makes up its own layout and fixed state";

/// The `rga` that was found on `PATH`.
struct Rga {
    version: String,
    /// The output of `rga --list-asics`.
    list: String,
}

/// `rga` set up for the architecture with this name.
struct Asic(String);

pub fn find() -> Result<Box<dyn Compiler>, Unavailable> {
    let ask = |flag| -> io::Result<String> {
        let folder = TempFolder::new()?;
        Ok(folder.run(folder.command("rga").args(MODE).arg(flag), PROBE_TIMEOUT)?.output)
    };
    let failed = |error: io::Error| match error.kind() {
        ErrorKind::NotFound => Unavailable::new("it is not installed", REMEDY),
        _ => Unavailable::new(format!("it doesn't run: {error}"), REMEDY),
    };
    let version = ask("--version").map_err(failed)?;
    // The version line is checked, because ripgrep-all also installs a command called `rga`.
    let Some(version) = version.lines().find(|line| line.contains("Radeon GPU Analyzer")) else {
        return Err(Unavailable::new("the rga on PATH is another program", REMEDY));
    };
    let version = format!("rga {}", version.split_whitespace().last().unwrap_or_default());
    Ok(Box::new(Rga { version, list: ask("--list-asics").map_err(failed)? }))
}

impl Compiler for Rga {
    /// `rga` lists each architecture on a line such as `gfx1100 (RDNA3)`, with its products indented beneath.
    fn targets(&self, is_wanted: &dyn Fn(&str) -> bool) -> Vec<Target> {
        let target = |line: &str| {
            let (arch, rest) = line.trim_end().split_once(' ').unwrap_or((line.trim_end(), ""));
            let is_arch =
                arch.starts_with("gfx") && arch.chars().all(|c| c.is_ascii_alphanumeric());
            (is_arch && is_wanted(arch)).then(|| Target {
                arch: arch.into(),
                description: rest.trim_matches(['(', ')']).into(),
                compiler: self.version.clone(),
                backend: Arc::new(Asic(arch.into())),
            })
        };
        self.list.lines().filter_map(target).collect()
    }
}

impl Backend for Asic {
    /// On Linux, all runs of `rga` write their compiler's errors to one file, so a run can fail with another's. A
    /// failure is therefore repeated alone.
    fn compile(&self, job: &Job, timeout: Duration) -> Result<Compiled, Error> {
        static TURN: RwLock<()> = RwLock::new(());
        let beside_others = TURN.read();
        let first = self.try_compile(job, timeout)?;
        drop(beside_others);
        first.or_else(|_| {
            let _alone = TURN.write();
            self.try_compile(job, timeout)?
        })
    }
}

impl Asic {
    /// The inner error is `rga`'s own, and the outer one says that it didn't run to its end.
    fn try_compile(&self, job: &Job, timeout: Duration) -> Result<Result<Compiled, Error>, Error> {
        let folder = job.folder()?;
        let mut command = folder.command("rga");
        command.args(MODE).args(["-c", &self.0]);
        command.arg("--isa").arg(folder.file("out.isa")).arg("-a").arg(folder.file("out.csv"));
        for it in &job.pipeline.stages {
            command.arg(format!("--{}", it.stage.extension())).arg(folder.file(&it.file));
        }
        let ended = folder.run(&mut command, timeout)?;
        let stages = job.pipeline.stages.iter().filter_map(|it| read_executable(&folder, it.stage));
        let mut executables = Vec::<Executable>::new();
        for executable in stages {
            match executables.last_mut() {
                // `rga` writes the same ISA for each of the stages that the GPU merges.
                Some(last) if last.isa == executable.isa => last.stages.extend(executable.stages),
                _ => executables.push(executable),
            }
        }
        // `rga` can exit with 0 although it compiled nothing, so its files are checked too.
        if executables.is_empty() || !ended.status.success() {
            let message = format!("rga failed ({})", ended.status);
            return Ok(Err(Error::bad_input(message).with_output(&ended.output)));
        }
        Ok(Ok(Compiled { executables, notes: vec![NOTE.into()] }))
    }
}

fn read_executable(folder: &TempFolder, stage: Stage) -> Option<Executable> {
    // `rga` adds the architecture before the file name that it was given, and the stage after it.
    let read = |extension| {
        let ending = format!("_{}.{extension}", stage.extension());
        let mut files = fs::read_dir(folder.path()).ok()?.flatten();
        let file = files.find(|file| file.file_name().to_string_lossy().ends_with(&ending))?;
        fs::read_to_string(file.path()).ok()
    };
    let isa = read("isa").filter(|isa| !isa.trim().is_empty())?;
    let table = read("csv").unwrap_or_default();
    let mut rows = table.lines().map(|row| row.split(',').map(str::trim));
    let cells = rows.next().into_iter().flatten().zip(rows.next().into_iter().flatten());
    // `rga` writes N/A for what it doesn't know. For spills it writes 0, although it never counts them in this mode.
    let cells = cells.filter(|(name, _)| !name.ends_with("_SPILLS"));
    let all: BTreeMap<String, Number> =
        cells.filter_map(|(name, value)| Some((name.into(), value.parse().ok()?))).collect();
    let get = |name: &str| all.get(name)?.as_u64();
    let statistics = Statistics {
        vgprs: get("USED_VGPRs"),
        sgprs: get("USED_SGPRs"),
        lds_bytes: get("USED_LDS_BYTES"),
        scratch_bytes: get("SCRATCH_MEM"),
        code_bytes: get("ISA_SIZE"),
        wave_size: get("WAVEFRONT_SIZE").filter(|&size| size > 0),
        ..Default::default()
    };
    let stages = vec![stage];
    Some(Executable {
        stages,
        is_copy: false,
        statistics,
        compiler_statistics: all,
        isa: Some(isa),
    })
}
