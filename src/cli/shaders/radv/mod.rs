//! Mesa's RADV, told to play a GPU that isn't there.

mod pipeline;
pub mod worker;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use vkshutter::model::Unavailable;

use super::child::{Folder, in_parallel};
use super::compiler::{
    Compile, Compiled, Compiler, Error, PATIENCE, Program, Statistics, Target, generation,
};
use super::input::Job;
use worker::{Answer, Executable};

/// Each architecture, its generation, and Mesa's names for its chip, which change between releases.
const CHIPS: &[(&str, &str, &[&str])] = &[
    ("gfx803", "GCN 4", &["polaris10"]),
    ("gfx900", "GCN 5", &["vega10"]),
    ("gfx902", "GCN 5", &["raven"]),
    ("gfx906", "GCN 5", &["vega20"]),
    ("gfx90c", "GCN 5", &["renoir"]),
    ("gfx1010", "RDNA 1", &["navi10"]),
    ("gfx1011", "RDNA 1", &["navi12"]),
    ("gfx1012", "RDNA 1", &["navi14"]),
    ("gfx1030", "RDNA 2", &["navi21"]),
    ("gfx1031", "RDNA 2", &["navi22"]),
    ("gfx1032", "RDNA 2", &["navi23"]),
    ("gfx1033", "RDNA 2", &["vangogh"]),
    ("gfx1034", "RDNA 2", &["navi24"]),
    ("gfx1035", "RDNA 2", &["rembrandt"]),
    ("gfx1036", "RDNA 2", &["raphael_mendocino", "gfx1036"]),
    ("gfx1100", "RDNA 3", &["navi31", "gfx1100"]),
    ("gfx1101", "RDNA 3", &["navi32", "gfx1101"]),
    ("gfx1102", "RDNA 3", &["navi33", "gfx1102"]),
    ("gfx1103", "RDNA 3", &["phoenix", "gfx1103_r1", "gfx1103"]),
    ("gfx1150", "RDNA 3.5", &["strix1", "gfx1150"]),
    ("gfx1151", "RDNA 3.5", &["strix_halo", "gfx1151"]),
    ("gfx1200", "RDNA 4", &["gfx1200"]),
    ("gfx1201", "RDNA 4", &["gfx1201"]),
];

/// Every release since 21.3 knows it, either way.
const FAMILIAR_CHIP: &str = "navi21";
const SHIM: &str = "libamdgpu_noop_drm_shim.so";
const DRIVER_LISTS: [&str; 2] = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"];

/// What Mesa says on every such run.
const NOISE: [&str; 5] = [
    "not a conformant Vulkan",
    "invalid pci bus info",
    "DRM_IOCTL_",
    "is not a recognized processor",
    "cannot be preloaded",
];

#[derive(Clone, Copy, PartialEq)]
enum Way {
    /// A stand-in for the kernel's driver, with a real device's description.
    Shim,
    /// `RADV_FORCE_FAMILY`, which Mesa 26 no longer has.
    Forced,
}

#[derive(Clone, Copy)]
struct Device {
    arch: &'static str,
    chip: &'static str,
    way: Way,
    /// Whether to leave out the user's own list of drivers, which lacks RADV.
    any_driver: bool,
}

/// A device for each way that works.
struct Radv(Vec<Device>);

pub fn arch_of_chip(name: &str) -> Option<&'static str> {
    CHIPS.iter().find(|(_, _, names)| names.contains(&name)).map(|(arch, ..)| *arch)
}

pub fn find() -> Result<Box<dyn Compiler>, Unavailable> {
    if !cfg!(target_os = "linux") {
        return Err(Unavailable::new("it runs only on Linux", "use rga"));
    }
    let has_list = DRIVER_LISTS.iter().any(|name| env::var_os(name).is_some());
    let mut reason = String::new();
    for any_driver in [false].into_iter().chain(has_list.then_some(true)) {
        let device = |way| Device { arch: "gfx1030", chip: FAMILIAR_CHIP, way, any_driver };
        let tries =
            in_parallel(&[Way::Shim, Way::Forced].map(device), |it| it.probe().map(|_| *it));
        let working: Vec<_> = tries.iter().flatten().copied().collect();
        if !working.is_empty() {
            return Ok(Box::new(Radv(working)));
        }
        reason =
            tries.into_iter().filter_map(Result::err).next_back().map_or(reason, |e| e.message);
    }
    let remedy = "install it, and with Mesa 26 or later its DRM shim (Debian and Ubuntu: apt \
                  install mesa-vulkan-drivers mesa-drm-shim)";
    Err(Unavailable::new(reason, remedy))
}

impl Compiler for Radv {
    fn targets(&self, is_wanted: &dyn Fn(&str) -> bool) -> Vec<Target> {
        let wanted: Vec<_> = CHIPS.iter().filter(|(arch, ..)| is_wanted(arch)).collect();
        let targets = in_parallel(&wanted, |&&(arch, generation, names)| {
            let named = |it: Device| names.iter().map(move |chip| Device { arch, chip, ..it });
            self.0.iter().copied().flat_map(named).find_map(|device| {
                let driver = device.probe().ok()?;
                let way = if device.way == Way::Shim { ", on the DRM shim" } else { "" };
                Some(Target {
                    arch: arch.into(),
                    description: format!("{generation}, {}", names[0]),
                    compiler: format!("RADV, {driver}{way}"),
                    backend: Arc::new(device),
                })
            })
        });
        targets.into_iter().flatten().collect()
    }
}

impl Device {
    /// The driver's version, if it plays this chip.
    fn probe(&self) -> Result<String, Error> {
        Ok(self.ask(&Folder::new()?, PATIENCE)?.driver)
    }

    fn ask(&self, folder: &Folder, timeout: Duration) -> Result<Answer, Error> {
        let mut command = folder.command(env::current_exe()?);
        command.args([worker::NAME, self.chip]);
        if self.any_driver {
            DRIVER_LISTS.iter().for_each(|name| _ = command.env_remove(name));
        }
        command
            .env("VK_LOADER_DRIVERS_SELECT", "*radeon*")
            .env("VK_LOADER_LAYERS_DISABLE", "~implicit~");
        command.env("VK_CAPTURE_DISABLE", "1").env_remove("VK_INSTANCE_LAYERS");
        command.env("MESA_SHADER_CACHE_DISABLE", "true").env_remove("MESA_VK_TRACE");
        match self.way {
            Way::Forced => command.env("RADV_FORCE_FAMILY", self.chip).env_remove("LD_PRELOAD"),
            Way::Shim => command
                .env_remove("RADV_FORCE_FAMILY")
                .env("AMDGPU_GPU_ID", self.chip)
                .env("LD_PRELOAD", shim()),
        };
        let ended = folder.run(&mut command, timeout)?;
        let answer = fs::read(folder.file(worker::ANSWER)).unwrap_or_default();
        let answer = serde_json::from_slice::<Result<Answer, String>>(&answer);
        let answer = answer.unwrap_or(Err(format!("RADV crashed ({})", ended.status)));
        let mut answer = answer.map_err(|message| {
            let mut error = Error::bad_input(message).with_output(&ended.output);
            error.output.retain(|line| !NOISE.iter().any(|noise| line.contains(noise)));
            error
        })?;
        answer.notes.extend(capability_notes(&ended.output));
        Ok(answer)
    }
}

/// RADV only warns about a capability that the GPU lacks, and then compiles code that no program could run there.
fn capability_notes(output: &str) -> BTreeSet<String> {
    let note = |line: &str| {
        let (_, rest) = line.split_once("Unsupported SPIR-V capability: ")?;
        let name = rest.split(' ').next()?.trim_start_matches("SpvCapability");
        Some(format!(
            "the shader declares the capability {name}, which this RADV doesn't offer there"
        ))
    };
    output.lines().filter_map(note).collect()
}

/// The user's own, if one is preloaded. The dynamic linker looks for a bare name.
fn shim() -> String {
    let preloaded = env::var("LD_PRELOAD").unwrap_or_default();
    preloaded.split([':', ' ']).find(|path| path.ends_with(SHIM)).unwrap_or(SHIM).into()
}

impl Compile for Device {
    fn compile(&self, job: &Job, timeout: Duration) -> Result<Compiled, Error> {
        let folder = job.folder()?;
        let pipeline = serde_json::to_vec(&job.pipeline).expect("its keys are strings");
        fs::write(folder.file(worker::QUESTION), pipeline)?;
        let Answer { executables, notes, .. } = self.ask(&folder, timeout)?;
        let programs = executables.into_iter().map(|it| program(it, self.arch));
        Ok(Compiled { programs: programs.collect(), notes })
    }
}

fn program(Executable { described, assembly }: Executable, arch: &str) -> Program {
    let get = |name: &str| described.statistics.get(name)?.as_u64();
    let wave_size = u64::from(described.subgroup_size);
    // From gfx10 on, RADV counts a wave of 64 as two of 32.
    let counted_as = if generation(arch) >= 10 && wave_size == 64 { 2 } else { 1 };
    // Mesa 22 takes a SIMD to have twice as many slots for waves of 32.
    let slots = if arch.starts_with("gfx101") { 20 } else { 16 };
    Program {
        is_copy: described.name.to_lowercase().contains("copy"),
        statistics: Statistics {
            vgprs: get("VGPRs"),
            sgprs: get("SGPRs"),
            spilled_vgprs: get("Spilled VGPRs"),
            spilled_sgprs: get("Spilled SGPRs"),
            lds_bytes: get("LDS size"),
            scratch_bytes: get("Scratch size"),
            code_bytes: get("Code size"),
            wave_size: Some(wave_size).filter(|&size| size > 0),
            waves_per_simd: get("Subgroups per SIMD").map(|waves| (waves / counted_as).min(slots)),
            ..Default::default()
        },
        // With no disassembler it gives its own IR instead, after a line that says so.
        isa: assembly.filter(|text| !text.contains("disassembly is not supported")),
        stages: described.stages,
        compiler_statistics: described.statistics,
    }
}
