//! `vkshutter schema` prints the JSON Schema of the sidecar's types.

use std::process::ExitCode;

use clap::{ArgMatches, Command};
use vkshutter::model::Sidecar;

use crate::output::{self, Result};

pub fn command() -> Command {
    Command::new("schema").about("Print the JSON Schema of a capture's .json sidecar")
}

pub fn execute(_: &ArgMatches) -> Result<ExitCode> {
    output::print_json(&schemars::schema_for!(Sidecar))?;
    Ok(ExitCode::SUCCESS)
}
