//! The commands that read sidecars, and `top`, which shows similar figures for a running program.

// These hold a capture in memory.
mod capture;
mod load;
mod names;

// These analyse it, and do no I/O.
mod comparison;
mod frame_times;
mod numbering;
mod passes;
mod recent;
mod stage;
mod statistics;

// These format and write the results.
mod page;
mod save;
mod spreadsheet;
mod summary;
mod table;
mod units;

mod diff;
mod export;
pub mod report;
mod top;

use std::path::{Path, PathBuf};

use clap::{Arg, ArgMatches, value_parser};

pub const SUBCOMMANDS: &[crate::Subcommand] = &[
    (report::command, report::execute),
    (export::command, export::execute),
    (diff::command, diff::execute),
    (top::command, top::execute),
];

fn path_argument(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).required(true).value_parser(value_parser!(PathBuf)).help(help)
}

fn path_of<'a>(arguments: &'a ArgMatches, name: &str) -> &'a Path {
    arguments.get_one::<PathBuf>(name).expect("clap requires it")
}
