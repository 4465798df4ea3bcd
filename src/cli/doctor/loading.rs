//! Tries each way to switch the layer on, in a child process that makes a Vulkan instance.

use std::env;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use clap::ArgMatches;
use vkshutter::config::DISABLE_VARIABLE;
use vkshutter::model::Unavailable;
use vkshutter::status::{Mode, STATUS_VARIABLE, StatusFile};
use wait_timeout::ChildExt;

use super::checks::NamedCheck;
use crate::install::State;
use crate::loading::{Lifetime, RunLayer, Switch, find_obstacle};
use crate::manifest::LAYER_NAME;
use crate::output::Result;

const SUBCOMMAND: &str = "create-instance";
const INSTANCE_TIMEOUT: Duration = Duration::from_secs(60);
const SEE_LOADER_LOG: &str = "`VK_LOADER_DEBUG=error,layer vkshutter run -- vulkaninfo --summary` shows what the loader does";

pub fn instance_command() -> clap::Command {
    clap::Command::new(SUBCOMMAND).hide(true)
}

pub fn create_instance(_: &ArgMatches) -> Result<ExitCode> {
    // SAFETY: this is the system's loader, and it outlives the instance, from which nothing is made.
    let is_made = unsafe {
        ash::Entry::load().is_ok_and(|entry| {
            entry
                .create_instance(&Default::default(), None)
                .map(|instance| instance.destroy_instance(None))
                .is_ok()
        })
    };
    Ok(if is_made { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Tries `run`, and then the installed layer. An installed layer of another version is not tried, since it may be
/// unable to report.
pub fn check(installed: &State) -> Vec<NamedCheck> {
    let mut checks = vec![NamedCheck { name: "vkshutter run", check: under_run().into() }];
    if let State::Installed { library } = installed {
        for (name, switch, (variable, value)) in [
            ("VK_CAPTURE=1", Switch::Implicit, ("VK_CAPTURE", "1")),
            ("VK_INSTANCE_LAYERS", Switch::Explicit, ("VK_INSTANCE_LAYERS", LAYER_NAME)),
        ] {
            let mut child = child();
            child.env_remove("VK_CAPTURE").env_remove("VK_INSTANCE_LAYERS").env(variable, value);
            checks.push(NamedCheck {
                name,
                check: try_loading(child, switch, library.as_ref()).into(),
            });
        }
    }
    checks
}

fn under_run() -> std::result::Result<String, Unavailable> {
    let mut child = child();
    let layer = RunLayer::unpack(Lifetime::Temporary)
        .and_then(|layer| layer.switch_on(&mut child).map(|()| layer));
    let layer = layer.map_err(|failure| {
        Unavailable::new(failure.to_string(), "`vkshutter run` fails until this is mended")
    })?;
    try_loading(child, Switch::Run, &layer.library)
}

fn child() -> Command {
    let mut child = Command::new(env::current_exe().unwrap_or_default());
    child.arg(SUBCOMMAND).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // These settings make the layer report that it loaded, without loading a tool or writing a log.
    child.env("VK_CAPTURE_PROCESS", "no such program").env("VK_CAPTURE_LOG", "off");
    child
}

fn try_loading(
    mut child: Command,
    switch: Switch,
    library: &Path,
) -> std::result::Result<String, Unavailable> {
    let untried =
        |error| Unavailable::new(format!("it could not be tried: {error}"), SEE_LOADER_LOG);
    let reports = StatusFile::create().map_err(untried)?;
    let mut child = child.env(STATUS_VARIABLE, reports.path()).spawn().map_err(untried)?;
    let status = child.wait_timeout(INSTANCE_TIMEOUT).map_err(untried)?;
    if status.is_none() {
        child.kill().and_then(|()| child.wait()).map_err(untried)?;
    }
    let mode = reports.processes().first().map(|process| process.mode);
    match (mode, status.is_some_and(|status| status.success())) {
        (Some(Mode::Disabled), _) => {
            Err(Unavailable::new(format!("{DISABLE_VARIABLE} is set"), "unset it"))
        }
        (Some(_), true) => Ok("the layer loads".into()),
        (None, true) => Err(find_obstacle(switch, library, None).unwrap_or_else(|| {
            Unavailable::new("the Vulkan loader does not load the layer", SEE_LOADER_LOG)
        })),
        (_, false) => Err(Unavailable::new("no Vulkan instance could be made", SEE_LOADER_LOG)),
    }
}
