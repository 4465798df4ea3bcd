//! `vkshutter shaders` compiles shaders for AMD's GPUs, and reports their statistics, ISA and live registers.
//!
//! `input` turns a file into jobs, with the help of `spirv`. `targets` chooses `radv` or `rga` for each architecture.
//! `analysis` runs the jobs, and has `isa` read each listing. `show`, `files` and `page` present the result.

mod analysis;
mod compiler;
mod error;
mod files;
mod front_end;
mod input;
mod isa;
mod job;
mod page;
mod parallel;
mod radv;
mod rga;
mod show;
mod spirv;
mod subprocess;
mod targets;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use vkshutter::model::Stage;
use wildmatch::WildMatch;

use crate::output::{self, Failure, Result};
use crate::sidecar;
use crate::subcommand::Subcommand;
pub use page::PageShaders;
use show::Detail;
use targets::{COMPILERS, Compilers};

pub const SUBCOMMANDS: &[Subcommand] =
    &[(command, execute), (radv::child::command, radv::child::execute)];

const EXAMPLES: &str = "\
Examples:
  vkshutter shaders blur.comp                             Statistics for four generations
  vkshutter shaders lit.spv --arch gfx900,gfx1100 --isa   And their ISA, side by side
  vkshutter shaders captures/game_frame7.json -o out      Every pipeline of a capture, as files";

/// The flags `--json` and `--isa` choose one of these ways to print the result.
#[derive(Clone, Copy, PartialEq)]
enum Format {
    Text(Detail),
    Json,
}

fn command() -> Command {
    let flag = |name, help| Arg::new(name).long(name).help(help).action(ArgAction::SetTrue);
    let option = |name, value, help| Arg::new(name).long(name).value_name(value).help(help);
    Command::new("shaders")
        .about(
            "Show what shaders compile to on AMD's GPUs: statistics, ISA, live registers and flow",
        )
        .after_help(EXAMPLES)
        .args([
            Arg::new("input")
                .value_name("INPUT")
                .help("A .spv, a GLSL file, a capture's .json sidecar, or a folder for the newest sidecar in it")
                .value_parser(value_parser!(PathBuf))
                .default_value(sidecar::DEFAULT_FOLDER),
            option("arch", "LIST", "Architectures [default: gfx900,gfx1010,gfx1030,gfx1100]")
                .value_delimiter(',')
                .action(ArgAction::Append),
            option("output", "DIR", "Write each listing, control flow graph and the JSON there")
                .short('o')
                .value_parser(value_parser!(PathBuf)),
            flag("isa", "Print the instructions too, with their live registers"),
            flag("json", "Print everything as JSON"),
            flag("list-archs", "List what this machine can target").conflicts_with("input"),
            option("compiler", "NAME", "Use only this one [default: RADV, or else rga]")
                .value_parser(COMPILERS.map(|(name, _)| name))
                .ignore_case(true),
            option("stage", "STAGE", "That of a GLSL file whose name doesn't say")
                .value_parser(PossibleValuesParser::new(input::LONE_STAGES.map(Stage::extension)))
                .ignore_case(true),
            option("only", "GLOB", "Only the pipelines or entry points with such a name or id"),
            option("timeout", "TIME", "How long a compiler may take over one shader")
                .value_parser(humantime::parse_duration)
                .default_value("60s"),
        ])
}

fn execute(arguments: &ArgMatches) -> Result<ExitCode> {
    let text = |name| arguments.get_one::<String>(name).map(String::as_str);
    let timeout = *arguments.get_one::<Duration>("timeout").expect("it has a default");
    let compilers = Compilers::new(text("compiler"));
    let format = match (arguments.get_flag("json"), arguments.get_flag("isa")) {
        (true, _) => Format::Json,
        (_, true) => Format::Text(Detail::FiguresAndIsa),
        _ => Format::Text(Detail::Figures),
    };
    if arguments.get_flag("list-archs") {
        return list_archs(&compilers, format);
    }
    let path =
        &sidecar::file_or_newest(arguments.get_one::<PathBuf>("input").expect("it has a default"))?;
    let stage = text("stage").and_then(input::stage_named);
    let only = WildMatch::new_case_insensitive(text("only").unwrap_or("*"));
    let shaders = input::load(path, stage, &only, timeout)?;
    let archs = arguments.get_many::<String>("arch").into_iter().flatten();
    let targets = compilers.choose(archs.map(String::as_str))?;

    let report = analysis::analyse(&shaders, &targets, timeout);
    match format {
        Format::Json => output::print_json(&report)?,
        Format::Text(detail) => output::print_lines(&show::report(&report, detail))?,
    }
    let errors = report.errors();
    let has_results = report.shaders.iter().any(|shader| !shader.stage_names().is_empty());
    match arguments.get_one::<PathBuf>("output").filter(|_| has_results) {
        Some(folder) => {
            let count = files::write(&report, folder)?;
            output::note(format_args!("wrote {count} files to {}", folder.display()));
        }
        None if has_results && format == Format::Text(Detail::Figures) => {
            output::note("--isa prints the instructions; -o DIR saves them and the control flow");
        }
        None => {}
    }
    let statuses = errors.iter().map(|(subject, error)| {
        error.failure(subject).report();
        error.status()
    });
    Ok(ExitCode::from(statuses.max().unwrap_or(0)))
}

fn list_archs(compilers: &Compilers, format: Format) -> Result<ExitCode> {
    let available = compilers.available();
    if format == Format::Json {
        output::print_json(&available)?;
    } else {
        output::print_lines(&show::available_targets(&available))?;
    }
    if available.targets.is_empty() {
        return Err(Failure::new("no compiler for AMD's GPUs works here"));
    }
    Ok(ExitCode::SUCCESS)
}
