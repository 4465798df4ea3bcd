//! `vkshutter completions` and `vkshutter manual` generate their output from the command's help.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;

use crate::output::{self, Failure, Result};

pub fn completions_command() -> Command {
    let shell = Arg::new("SHELL").required(true).ignore_case(true);
    Command::new("completions")
        .about("Print a shell's completions for this command")
        .arg(shell.value_parser(value_parser!(Shell)).help("The shell"))
        .after_help("Example:\n  source <(vkshutter completions bash)")
}

pub fn completions(arguments: &ArgMatches, mut root: Command) -> Result<ExitCode> {
    let shell = *arguments.get_one::<Shell>("SHELL").expect("clap requires it");
    // The script goes to memory first, because the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut root, "vkshutter", &mut script);
    output::print_with(|out| out.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}

pub fn pages_command() -> Command {
    let folder = Arg::new("FOLDER").required(true).value_parser(value_parser!(PathBuf));
    Command::new("manual")
        .about("Write the manual pages, one for each command")
        .arg(folder.help("Where they go; created if need be"))
        .after_help("Example:\n  vkshutter manual ~/.local/share/man/man1")
}

pub fn pages(arguments: &ArgMatches, root: Command) -> Result<ExitCode> {
    let folder = arguments.get_one::<PathBuf>("FOLDER").expect("clap requires it");
    fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(root, folder))
        .map_err(|error| Failure::file("write to", folder, error))?;
    Ok(ExitCode::SUCCESS)
}
