//! Offers each setting as a flag of `run` and `profile`.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use clap::{Arg, ArgMatches, value_parser};
use vkshutter::config::{self, Parsed, SETTINGS, Setting, Settings};

use crate::output::{Failure, Result};

/// A command's own default values, each after its setting's name.
pub type Defaults<'a> = &'a [(&'static str, &'static str)];

fn own_default(defaults: Defaults, setting: &Setting) -> Option<&'static str> {
    defaults.iter().find(|(name, _)| *name == setting.name).map(|(_, value)| *value)
}

pub fn arguments(defaults: Defaults) -> impl Iterator<Item = Arg> {
    SETTINGS.iter().map(move |setting| {
        let default = match own_default(defaults, setting).unwrap_or(setting.default) {
            "" => String::new(),
            value => format!(" [default: {value}]"),
        };
        let flag = Arg::new(setting.name)
            .long(setting.flag())
            .value_name(setting.placeholder)
            .value_parser(value_parser!(OsString))
            // This lets `--frame -5` get our error, which says what is accepted.
            .allow_negative_numbers(true)
            .allow_hyphen_values(setting.name == "NOTE")
            .help_heading("Settings")
            .help(format!("{}{default} [env: {}]", setting.help, setting.variable()));
        if setting.is_switch { flag.num_args(0..=1).default_missing_value("1") } else { flag }
    })
}

/// Returns whether the user has given a setting a value, by its flag or its variable.
pub fn is_given(arguments: &ArgMatches, name: &str) -> bool {
    SETTINGS.iter().filter(|setting| setting.name == name).any(|setting| {
        let value = arguments.get_one::<OsString>(name).cloned();
        value.or_else(|| env::var_os(setting.variable())).is_some_and(|it| !config::is_unset(&it))
    })
}

/// Passes the flags to the program as variables, and returns the settings as the layer will read them.
pub fn apply(arguments: &ArgMatches, defaults: Defaults, program: &mut Command) -> Result<Parsed> {
    let value = |setting: &Setting| match own_default(defaults, setting) {
        Some(default) if !is_given(arguments, setting.name) => Some(default.into()),
        _ => arguments.get_one::<OsString>(setting.name).cloned(),
    };
    let flags =
        Vec::from_iter(SETTINGS.iter().filter_map(|setting| Some((setting, value(setting)?))));

    let has_flag = |name: &OsString| flags.iter().any(|(setting, _)| *name == *setting.variable());
    let mut parsed = Settings::from_vars(env::vars_os().filter(|(name, _)| !has_flag(name)));
    for (setting, value) in flags {
        let source = format!("--{}", setting.flag());
        parsed.errors.extend(setting.apply(&mut parsed.settings, &source, &value).err());
        program.env(setting.variable(), value);
    }
    super::steam::open_log(&parsed);
    parsed.errors.iter().for_each(|error| super::steam::log_error(error));
    if parsed.errors.is_empty() { Ok(parsed) } else { Err(Failure::usage(parsed.errors)) }
}
