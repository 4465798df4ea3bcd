//! The form in which modules list their subcommands.

use std::process::ExitCode;

use clap::{ArgMatches, Command};

use crate::output::Result;

/// The function that describes a subcommand's arguments, and the function that runs it.
pub type Subcommand = (fn() -> Command, fn(&ArgMatches) -> Result<ExitCode>);
