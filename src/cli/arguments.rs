//! Reads `~` and quotes in every command's arguments as the settings do.

use std::env;
use std::ffi::{OsStr, OsString};

use clap::builder::{PathBufValueParser, TypedValueParser, ValueParser};
use clap::{Arg, Command};
use vkshutter::config::{expand_home, unquote};

/// Returns the command line without the quotes that no shell has removed.
///
/// The command line of `run` is left as it is, because its settings drop their own quotes and the rest belongs to
/// the program.
pub fn unquoted() -> Vec<OsString> {
    let words = Vec::from_iter(env::args_os());
    if words.get(1).is_some_and(|command| command == "run") {
        return words;
    }
    words.iter().map(|word| unquote_word(word)).collect()
}

fn unquote_word(word: &OsStr) -> OsString {
    let flag = word.to_str().filter(|word| word.starts_with("--"));
    match flag.and_then(|word| word.split_once('=')) {
        Some((flag, value)) => format!("{flag}={}", unquote(value.as_ref()).display()).into(),
        None => unquote(word).into(),
    }
}

/// Makes every path argument expand a leading `~` to the home folder.
pub fn expanding_home(command: Command) -> Command {
    let is_path = |arg: &Arg| arg.get_value_parser().type_id() == ValueParser::path_buf().type_id();
    command.mut_args(|arg| match is_path(&arg) {
        true => arg.value_parser(PathBufValueParser::new().try_map(expand_home)),
        false => arg,
    })
}
