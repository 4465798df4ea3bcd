//! `vkshutter doctor` shows what works on this machine, and what to do about the rest.

mod checks;
mod loading;
mod vulkan;

use std::env;
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Command};
use serde::Serialize;
use vkshutter::config::{DISABLE_VARIABLE, Settings, Tool};
use vkshutter::model::Unavailable;
use vkshutter::renderdoc;
use vkshutter::tools::{self, DeviceFacts};

use crate::install::{self, State};
use crate::output::{self, Result};
use checks::{Check, Device, NamedCheck};
pub use loading::{create_instance, instance_command};

pub fn command() -> Command {
    let json = Arg::new("json").long("json").action(ArgAction::SetTrue).help("Print JSON");
    Command::new("doctor")
        .about("Show what works on each device, and what to do about the rest")
        .arg(json)
}

/// Everything that `doctor` found. `--json` prints it as it is.
#[derive(Serialize)]
struct Report {
    version: &'static str,
    layer: State,
    /// Each check says whether the layer loads when it is switched on in one way.
    loading: Vec<NamedCheck>,
    loader: Check,
    driver: Check,
    devices: Vec<Device>,
    /// The mistakes in the `VK_CAPTURE_*` variables.
    warnings: Vec<String>,
}

pub fn execute(arguments: &ArgMatches) -> Result<ExitCode> {
    let report = examine();
    if arguments.get_flag("json") {
        output::print_json(&report)?;
    } else {
        output::print_lines(&report.lines())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn examine() -> Report {
    let parsed = Settings::from_vars(env::vars_os());
    let mut warnings = [parsed.errors, parsed.warnings].concat();
    if parsed.disabled {
        warnings.push(format!("{DISABLE_VARIABLE} is set, so nothing will be captured"));
    }

    // The survey disables the layer in this environment, so it comes second.
    let layer = install::state();
    let mut loading = loading::check(&layer);
    let vulkan::Survey { loader, driver, mut devices } = vulkan::survey(&parsed.settings);
    // No layer loads without a driver, and the driver's own line says what to do.
    if devices.is_empty() {
        loading.clear();
    }

    for device in &mut devices {
        let check = |tool: Tool| NamedCheck {
            name: tool.name(),
            check: check_tool(tool, &parsed.settings, &device.facts).into(),
        };
        device.tools = Tool::ALL.map(check).into();
    }
    let version = env!("CARGO_PKG_VERSION");
    Report { version, layer, loading, loader, driver, devices, warnings }
}

impl Report {
    fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!("vkshutter {}", self.version)];
        lines.extend(self.loader.lines("Vulkan loader"));
        lines.extend(self.driver.lines("Vulkan driver"));
        lines.extend(layer_check(&self.layer).lines("layer installed"));
        lines.extend(self.loading.iter().flat_map(|one| one.check.lines(one.name)));
        for (index, device) in self.devices.iter().enumerate() {
            let Device { name, driver, api_version, .. } = device;
            lines.push(String::new());
            lines.push(format!("Device {index}: {name}"));
            lines.push(row("driver", "", &format!("{driver}, Vulkan {api_version}")));
            lines.extend(device.timestamps.lines("timestamps"));
            lines.extend(device.calibrated_timestamps.lines("calibrated timestamps"));
            lines.extend(
                device
                    .tools
                    .iter()
                    .chain(&device.counters)
                    .flat_map(|one| one.check.lines(one.name)),
            );
        }
        if !self.warnings.is_empty() {
            lines.push(String::new());
            lines.extend(self.warnings.iter().map(|warning| format!("warning: {warning}")));
        }
        lines
    }
}

impl Check {
    fn lines(&self, subject: &str) -> Vec<String> {
        match self {
            Self::Available { detail } => vec![row(subject, "yes", detail)],
            Self::Unavailable(Unavailable { reason, remedy }) => {
                vec![row(subject, "no", reason), row("", "", &format!("-> {remedy}"))]
            }
        }
    }
}

fn row(subject: &str, verdict: &str, text: &str) -> String {
    format!("  {subject:<23}{verdict:<5}{text}")
}

fn layer_check(state: &State) -> Check {
    let reason = match state {
        State::Installed { library } => return Check::Available { detail: library.clone() },
        State::OtherVersion { library } => format!("another version is installed: {library}"),
        State::Broken => "the install is damaged".into(),
        State::NotInstalled => "not installed, which `vkshutter run` does not need".into(),
    };
    let remedy = "run `vkshutter install` to switch the layer on with variables alone";
    Check::Unavailable(Unavailable::new(reason, remedy))
}

/// Loads a tool as the layer would, and says what was found.
fn check_tool(
    tool: Tool,
    settings: &Settings,
    device: &DeviceFacts,
) -> std::result::Result<String, Unavailable> {
    match tools::prepare(tool, settings) {
        Some(vendor) => vendor.check(device),
        None => renderdoc::probe(settings),
    }
}
