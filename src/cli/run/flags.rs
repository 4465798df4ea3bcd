//! Offers each setting as a flag of `run`.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use clap::{Arg, ArgMatches, value_parser};
use vkshutter::config::{Parsed, SETTINGS, Settings};

use crate::output::{Failure, Result};

pub fn arguments() -> impl Iterator<Item = Arg> {
    SETTINGS.iter().map(|setting| {
        let default = match setting.default {
            "" => String::new(),
            value => format!(" [default: {value}]"),
        };
        let flag = Arg::new(setting.name)
            .long(setting.flag())
            .value_name(setting.placeholder)
            .value_parser(value_parser!(OsString))
            // This lets `--frame -5` get our error, which says what is accepted.
            .allow_negative_numbers(true)
            .help_heading("Settings")
            .help(format!("{}{default} [env: {}]", setting.help, setting.variable()));
        if setting.is_switch { flag.num_args(0..=1).default_missing_value("1") } else { flag }
    })
}

/// Passes the flags to the program as variables, and returns the settings as the layer will read them.
pub fn apply(arguments: &ArgMatches, program: &mut Command) -> Result<Parsed> {
    let flags: Vec<_> = SETTINGS
        .iter()
        .filter_map(|setting| Some((setting, arguments.get_one::<OsString>(setting.name)?)))
        .collect();

    let has_flag = |name: &OsString| flags.iter().any(|(setting, _)| *name == *setting.variable());
    let mut parsed = Settings::from_vars(env::vars_os().filter(|(name, _)| !has_flag(name)));
    for (setting, value) in flags {
        let source = format!("--{}", setting.flag());
        parsed.errors.extend(setting.apply(&mut parsed.settings, &source, value).err());
        program.env(setting.variable(), value);
    }
    super::steam::open_log(&parsed);
    parsed.errors.iter().for_each(|error| super::steam::log_error(error));
    if parsed.errors.is_empty() { Ok(parsed) } else { Err(Failure::usage(parsed.errors)) }
}
