//! Starts a program with the layer and waits for it, for both `run` and `profile`.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{self, ExitStatus};

use clap::{Arg, ArgMatches, Command, value_parser};
use vkshutter::config::quoted;
use vkshutter::model::Head;
use vkshutter::os::SignalForwarder;
use vkshutter::protocol::RUN_VARIABLE;
use vkshutter::status::{STATUS_VARIABLE, StatusFile};

use super::flags::{self, Defaults};
use super::listing::Listing;
use super::no_capture::Outcome;
use super::{environment, finish, recovery, steam};
use crate::install;
use crate::loading::{Lifetime, RunLayer, is_bare_name};
use crate::output::{Failure, Result};
use crate::recover::Death;

/// Returns a command that takes the settings as flags, and then a program.
pub fn command(name: &'static str, defaults: Defaults) -> Command {
    let program = Arg::new("PROGRAM")
        .help("The program and its arguments")
        .required(true)
        .num_args(1..)
        .trailing_var_arg(true)
        .value_parser(value_parser!(OsString));
    Command::new(name)
        .override_usage(format!("vkshutter {name} [SETTINGS] -- <PROGRAM>..."))
        .args_override_self(true)
        .args(flags::arguments(defaults))
        .arg(program)
}

/// Runs the program to its end, and lists its captures. `summarize` is given those, oldest first, if there are any.
pub fn run(
    arguments: &ArgMatches,
    defaults: Defaults,
    summarize: impl FnOnce(&[(PathBuf, Head)]),
) -> Result<ExitStatus> {
    let mut words = arguments.get_many::<OsString>("PROGRAM").into_iter().flatten();
    let program = Path::new(words.next().expect("clap requires a program"));
    let mut command = process::Command::new(program);
    command.args(words);

    let mut parsed = flags::apply(arguments, defaults, &mut command)?;
    environment::pin_paths(&mut parsed.settings, &mut command)?;
    let layer = (!parsed.disabled).then(|| RunLayer::unpack(Lifetime::Cached)).transpose()?;
    // A failure is not fatal. Captures work without the status file, and `run` then only has less to report.
    let reports = StatusFile::create();
    if let Some(layer) = &layer {
        layer.switch_on(&mut command)?;
        command.env(RUN_VARIABLE, process::id().to_string());
        command.envs(reports.as_ref().map(|file| (STATUS_VARIABLE, file.path())));
        if parsed.is_under_steam {
            steam::share_folders(&layer.folder, &parsed.settings.dir, &mut command);
        }
        environment::prepare_engines(&parsed.settings, &mut command);
        install::warn_if_loader_ignores_user();
    }

    recovery::before_start(&parsed.settings.dir);
    let listing = Listing::begin(&parsed);
    let forwarder =
        SignalForwarder::spawn(command).map_err(|error| cannot_start(program, &error))?;
    let pid = forwarder.pid();
    let status = forwarder
        .wait(finish::open_captures)
        .map_err(|error| Failure::new(format!("lost track of the program: {error}")))?;
    let processes = reports.map(|file| file.processes());
    recovery::after_end(
        &parsed.settings.dir,
        Death { pid, status },
        processes.as_deref().unwrap_or_default(),
    );
    let captures = listing.print(&Outcome { program, pid, status, layer, processes });
    if !captures.is_empty() {
        summarize(&captures);
    }
    Ok(status)
}

/// Explains why the program did not start, with the exit status that a shell would give.
fn cannot_start(program: &Path, error: &io::Error) -> Failure {
    let fail = |status, cause: &dyn Display| {
        let message = format!("can't start {}: {cause}", quoted(program));
        steam::log_error(&message);
        Failure::with_status(status, message)
    };
    if error.kind() != ErrorKind::NotFound {
        return fail(126, error);
    }
    let cause = match (is_bare_name(program), program.is_file()) {
        (true, true) => "it is not on PATH; for the file in this folder, put ./ before it",
        (true, false) => "it is not on PATH",
        (false, true) => "its interpreter is missing; check its #! line and its line ends",
        (false, false) => "there is no such file",
    };
    fail(127, &cause)
}
