//! `vkshutter profile` times a program's whole life, and then prints the report.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgMatches, Command};
use vkshutter::model::{Head, TriggerKind};
use vkshutter::os;

use super::flags::{Defaults, is_given};
use super::launch;
use super::listing::shown;
use super::steam::note;
use crate::output::{self, Result};
use crate::read::report;

/// The first `WHOLE_RUN` of these apply only if the user has chosen no frames or submissions.
const DEFAULTS: Defaults = &[
    ("FRAME", "0-"),
    ("DELIMITER", "infer"),
    ("TOOLS", "none"),
    ("COUNTERS", "none"),
    ("DETAIL", "dispatch"),
];
const WHOLE_RUN: usize = 2;
/// A launcher may start many programs, and each device of each makes a capture.
const MAX_REPORTS: usize = 3;

const EXAMPLES: &str = "\
Examples:
  vkshutter profile -- ./game                         Where the frames went, once the game ends
  vkshutter profile -- llama-bench -m model.gguf      Each kernel's calls, total time and share
  vkshutter profile --by shape -- python3 train.py    The same, for each size of dispatch

Ctrl-C ends the program and still gives the report, which goes to standard error.
A flag wins over its variable. The exit status is the program's own.";

pub fn command() -> Command {
    launch::command("profile", DEFAULTS)
        .about("Time a program's GPU work from start to end, then report it; needs no install")
        .after_help(EXAMPLES)
        .args(report::text_arguments())
}

pub fn execute(arguments: &ArgMatches) -> Result<ExitCode> {
    let has_chosen = is_given(arguments, "FRAME") || is_given(arguments, "SUBMIT");
    let defaults = if has_chosen { &DEFAULTS[WHOLE_RUN..] } else { DEFAULTS };
    launch::run(arguments, defaults, |captures| print_reports(captures, arguments)).map(os::end_as)
}

/// Reports the largest captures. The largest comes last, where it stays in view.
fn print_reports(captures: &[(PathBuf, Head)], arguments: &ArgMatches) {
    // The captures of hitches, labels and requests repeat a part of the numbered ones.
    let is_numbered =
        |head: &Head| matches!(head.trigger.kind, TriggerKind::Frame | TriggerKind::Submit);
    let has_numbered = captures.iter().any(|(_, head)| is_numbered(head));
    let chosen = captures.iter().filter(|(_, head)| is_numbered(head) || !has_numbered);
    let mut paths = Vec::from_iter(chosen.map(|(path, _)| path));
    paths.sort_by_cached_key(|path| Reverse(path.metadata().map_or(0, |file| file.len())));
    if paths.len() > MAX_REPORTS {
        note(format_args!(
            "the {MAX_REPORTS} largest follow; `vkshutter report FILE` shows any other"
        ));
    }
    for path in paths.into_iter().take(MAX_REPORTS).rev() {
        if captures.len() > 1 {
            output::print_lines_to_stderr(&[String::new()]);
            note(format_args!("the report of {}:", shown(path)));
        }
        // A report that fails must not replace the program's exit status.
        match report::text(path, arguments) {
            Ok(lines) => output::print_lines_to_stderr(&[vec![String::new()], lines].concat()),
            Err(failure) => note(format_args!("error: {failure}")),
        }
    }
}
