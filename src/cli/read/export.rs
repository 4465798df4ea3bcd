//! `vkshutter export`.

use std::process::ExitCode;

use clap::builder::PossibleValue;
use clap::{ArgMatches, Command, arg};

use super::load::load;
use super::passes::Profile;
use super::{path_argument, path_of, save, spreadsheet};
use crate::output::Result;

pub fn command() -> Command {
    let formats = [
        PossibleValue::new("csv").help("A row for each sample, with a column for each counter"),
        PossibleValue::new("frames").help("A row for each frame, with PresentMon's column names"),
    ];
    let output = path_argument("output", "The file to write, or - for standard output");
    Command::new("export")
        .about("Write a capture in a format that other tools read")
        .arg(path_argument("SIDECAR", "A capture's .json file"))
        .arg(
            arg!(--format <FORMAT> "What to write")
                .required(true)
                .value_parser(formats)
                .ignore_case(true),
        )
        .arg(output.short('o').long("output").value_name("FILE"))
}

pub fn execute(arguments: &ArgMatches) -> Result<ExitCode> {
    let (path, target) = (path_of(arguments, "SIDECAR"), path_of(arguments, "output"));
    save::check_target(target, path)?;
    let format = arguments.get_one::<String>("format").expect("clap requires it");
    let capture = load(path)?;
    match &*format.to_lowercase() {
        "csv" => save::save(target, |out| spreadsheet::samples(&Profile::new(capture), out))?,
        _ => save::save(target, |out| spreadsheet::frames(&capture, out))?,
    }
    Ok(ExitCode::SUCCESS)
}
