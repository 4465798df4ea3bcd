//! Reads `~` and quotes in every command's arguments as the settings do.

use std::env;
use std::ffi::{OsStr, OsString};

use clap::builder::{PathBufValueParser, TypedValueParser, ValueParser};
use clap::{Arg, Command};
use vkshutter::config::{expand_home, unquote};

/// Returns the command line without the quotes that no shell has removed.
///
/// The command line of `run` and `profile` is left as it is, because their settings drop their own quotes and the rest
/// belongs to the program. Only the report's options of `profile` need unquoting.
pub fn unquoted() -> Vec<OsString> {
    let words = Vec::from_iter(env::args_os());
    let is_report_option = |word: &OsString| {
        let name = word.as_encoded_bytes().split(|&byte| byte == b'=').next();
        matches!(name, Some(b"--by" | b"--rename"))
    };
    let program = words.iter().position(|word| word == "--").unwrap_or(0);
    let is_ours = |index: usize| match words.get(1).and_then(|command| command.to_str()) {
        Some("run") => false,
        Some("profile") => {
            (2..program).contains(&index) && words[index - 1..=index].iter().any(is_report_option)
        }
        _ => true,
    };
    let unquoted = |(index, word): (usize, &OsString)| {
        if is_ours(index) { unquote_word(word) } else { word.clone() }
    };
    words.iter().enumerate().map(unquoted).collect()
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
