//! `vkshutter run` starts a program with the layer, and then lists its captures. `vkshutter profile` builds on it.

mod environment;
mod finish;
mod flags;
mod launch;
mod listing;
mod no_capture;
pub mod profile;
mod recovery;
mod steam;

use std::process::ExitCode;

use clap::{ArgMatches, Command};
use vkshutter::os;

use crate::output::Result;
pub use steam::log_bad_usage;

const EXAMPLES: &str = "\
Examples:
  vkshutter run --frame 100 -- ./game --windowed      A RenderDoc capture and timings of frame 100
  vkshutter run --frame 100-160 --quit -- ./game      Timings of 61 frames, then end the game
  vkshutter run --frame 5 --process 'game*' -- ./launcher.sh
  vkshutter run -- %command%                          As a game's launch options in Steam

A flag wins over its variable. The exit status is the program's own.";

pub fn command() -> Command {
    launch::command("run", &[])
        .about("Run a program with the layer, then list its captures; needs no install")
        .after_help(EXAMPLES)
}

pub fn execute(arguments: &ArgMatches) -> Result<ExitCode> {
    // `end_as` may raise the program's fatal signal, so `run` must have dropped its temporary files by then.
    launch::run(arguments, &[], listing::print_headline).map(os::end_as)
}
