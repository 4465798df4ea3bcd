//! Compiles with Mesa's RADV driver, which can emulate a GPU that the machine doesn't have.

pub mod child;
mod pipeline;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use vkshutter::model::Unavailable;

use super::compiler::{
    Backend, Compiled, Compiler, Executable, PROBE_TIMEOUT, Statistics, Target, generation,
};
use super::error::Error;
use super::job::Job;
use super::parallel::in_parallel;
use super::subprocess::TempFolder;
use child::{DriverExecutable, Response};

/// Each row has an architecture, its generation, and Mesa's names for its chip. The names change between releases.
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

/// RADV is looked for with this chip, because every Mesa since 21.3 knows it under either kind of emulation.
const PROBE_CHIP: &str = "navi21";
const SHIM: &str = "libamdgpu_noop_drm_shim.so";
const DRIVER_LIST_VARIABLES: [&str; 2] = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"];

/// Mesa prints these on every emulated run, so they say nothing about an error and are left out of its output.
const IGNORED_OUTPUT: [&str; 5] = [
    "not a conformant Vulkan",
    "invalid pci bus info",
    "DRM_IOCTL_",
    "is not a recognized processor",
    "cannot be preloaded",
];

/// RADV can run without its GPU in either of these ways.
#[derive(Clone, Copy, PartialEq)]
enum Emulation {
    /// Mesa's DRM shim replaces the kernel driver, and gives RADV the description of a real device.
    DrmShim,
    /// `RADV_FORCE_FAMILY` makes RADV create a null device. Mesa 26 no longer has it.
    ForceFamily,
}

/// The Vulkan loader looks for RADV among one of these sets of drivers.
#[derive(Clone, Copy, PartialEq)]
enum Drivers {
    /// The loader follows the user's environment, which may list the drivers to use.
    Inherited,
    /// The user's list is removed, because it has no RADV that works.
    System,
}

/// One emulated GPU, with all that a child process needs to set it up.
#[derive(Clone, Copy)]
struct Device {
    arch: &'static str,
    chip: &'static str,
    emulation: Emulation,
    drivers: Drivers,
}

/// The installed RADV, as one device for each kind of emulation that works.
struct Radv(Vec<Device>);

pub fn arch_of_chip(name: &str) -> Option<&'static str> {
    CHIPS.iter().find(|(_, _, names)| names.contains(&name)).map(|(arch, ..)| *arch)
}

pub fn find() -> Result<Box<dyn Compiler>, Unavailable> {
    if !cfg!(target_os = "linux") {
        return Err(Unavailable::new("it runs only on Linux", "use rga"));
    }
    let has_list = DRIVER_LIST_VARIABLES.iter().any(|name| env::var_os(name).is_some());
    let mut reason = String::new();
    for drivers in [Drivers::Inherited].into_iter().chain(has_list.then_some(Drivers::System)) {
        let device = |emulation| Device { arch: "gfx1030", chip: PROBE_CHIP, emulation, drivers };
        let tries = in_parallel(&[Emulation::DrmShim, Emulation::ForceFamily].map(device), |it| {
            it.probe().map(|_| *it)
        });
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
                let shim =
                    if device.emulation == Emulation::DrmShim { ", on the DRM shim" } else { "" };
                Some(Target {
                    arch: arch.into(),
                    description: format!("{generation}, {}", names[0]),
                    compiler: format!("RADV, {driver}{shim}"),
                    backend: Arc::new(device),
                })
            })
        });
        targets.into_iter().flatten().collect()
    }
}

impl Device {
    /// Returns the driver's version, or an error if it can't emulate this chip.
    fn probe(&self) -> Result<String, Error> {
        Ok(self.run_child(&TempFolder::new()?, PROBE_TIMEOUT)?.driver)
    }

    /// Runs this executable again as a child process that loads RADV, since the emulation is set through the environment.
    fn run_child(&self, folder: &TempFolder, timeout: Duration) -> Result<Response, Error> {
        let mut command = folder.command(env::current_exe()?);
        command.args([child::NAME, self.chip]);
        if self.drivers == Drivers::System {
            DRIVER_LIST_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        }
        command
            .env("VK_LOADER_DRIVERS_SELECT", "*radeon*")
            .env("VK_LOADER_LAYERS_DISABLE", "~implicit~");
        command.env("VK_CAPTURE_DISABLE", "1").env_remove("VK_INSTANCE_LAYERS");
        command.env("MESA_SHADER_CACHE_DISABLE", "true").env_remove("MESA_VK_TRACE");
        match self.emulation {
            Emulation::ForceFamily => {
                command.env("RADV_FORCE_FAMILY", self.chip).env_remove("LD_PRELOAD")
            }
            Emulation::DrmShim => command
                .env_remove("RADV_FORCE_FAMILY")
                .env("AMDGPU_GPU_ID", self.chip)
                .env("LD_PRELOAD", shim_library()),
        };
        let ended = folder.run(&mut command, timeout)?;
        let response = fs::read(folder.file(child::RESPONSE_FILE)).unwrap_or_default();
        let response = serde_json::from_slice::<Result<Response, String>>(&response);
        let response = response.unwrap_or(Err(format!("RADV crashed ({})", ended.status)));
        let mut response = response.map_err(|message| {
            let mut error = Error::bad_input(message).with_output(&ended.output);
            error
                .output
                .retain(|line| !IGNORED_OUTPUT.iter().any(|ignored| line.contains(ignored)));
            error
        })?;
        response.notes.extend(capability_notes(&ended.output));
        Ok(response)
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

/// Returns the shim that the user preloads, or else its bare name, for which the dynamic linker searches.
fn shim_library() -> String {
    let preloaded = env::var("LD_PRELOAD").unwrap_or_default();
    preloaded.split([':', ' ']).find(|path| path.ends_with(SHIM)).unwrap_or(SHIM).into()
}

impl Backend for Device {
    fn compile(&self, job: &Job, timeout: Duration) -> Result<Compiled, Error> {
        let folder = job.folder()?;
        let pipeline = serde_json::to_vec(&job.pipeline).expect("its keys are strings");
        fs::write(folder.file(child::REQUEST_FILE), pipeline)?;
        let Response { executables, notes, .. } = self.run_child(&folder, timeout)?;
        let executables = executables.into_iter().map(|it| executable(it, self.arch));
        Ok(Compiled { executables: executables.collect(), notes })
    }
}

fn executable(
    DriverExecutable { described, assembly }: DriverExecutable,
    arch: &str,
) -> Executable {
    let get = |name: &str| described.statistics.get(name)?.as_u64();
    let wave_size = u64::from(described.subgroup_size);
    // From gfx10 on, RADV counts a wave of 64 as two waves of 32 in its occupancy.
    let counted_as = if generation(arch) >= 10 && wave_size == 64 { 2 } else { 1 };
    // The occupancy is capped at the slots that a SIMD has, because Mesa 22 assumes twice as many for waves of 32.
    let slots = if arch.starts_with("gfx101") { 20 } else { 16 };
    Executable {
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
        // Without a disassembler RADV returns its own IR in place of the ISA, after a line that says so.
        isa: assembly.filter(|text| !text.contains("disassembly is not supported")),
        stages: described.stages,
        compiler_statistics: described.statistics,
    }
}
