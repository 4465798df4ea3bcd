//! `vkshutter counters` lists each device's counters, or the counter passes that a list of them needs.

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use serde::Serialize;
use vkshutter::config::{CounterChoice, SETTINGS, Settings};
use vkshutter::counters::CounterPlan;
use vkshutter::model::{Counter, Unavailable};
use vkshutter::vk;

use crate::devices::{Gpu, Loader};
use crate::output::{self, Failure, Result};

/// These settings affect counters, so the command takes them as flags.
const FLAGS: [&str; 3] = ["COUNTERS", "GPA_LIB", "CUPTI_LIB"];

pub fn command() -> Command {
    let flags = SETTINGS.iter().filter(|setting| FLAGS.contains(&setting.name)).map(|setting| {
        let help = match setting.name {
            "COUNTERS" => "Show the passes that this list of names and globs needs",
            _ => setting.help,
        };
        let flag = Arg::new(setting.name).long(setting.flag()).value_name(setting.placeholder);
        flag.value_parser(value_parser!(OsString)).help(help)
    });
    Command::new("counters")
        .about("List each device's counters, or the passes that some of them need")
        .args(flags)
        .arg(Arg::new("json").long("json").action(ArgAction::SetTrue).help("Print JSON"))
}

/// The output of `--json`.
#[derive(Serialize)]
struct Report {
    devices: Vec<Device>,
}

/// The counters of one device.
#[derive(Default, Serialize)]
struct Device {
    name: String,
    /// The counters that `--counters` lists, or else all of the device's.
    counters: Vec<Counter>,
    /// The counter names in each counter pass of the list, or of the default set.
    passes: Vec<Vec<String>>,
    unavailable: Vec<Missing>,
    warnings: Vec<String>,
}

/// A counter source that doesn't work on a device, and the reason.
#[derive(Serialize)]
struct Missing {
    source: &'static str,
    #[serde(flatten)]
    why: Unavailable,
}

pub fn execute(arguments: &ArgMatches) -> Result<ExitCode> {
    let mut settings = Settings { counters: None, ..Settings::from_vars(env::vars_os()).settings };
    for setting in SETTINGS.iter().filter(|setting| FLAGS.contains(&setting.name)) {
        if let Some(text) = arguments.get_one::<OsString>(setting.name) {
            let applied = setting.apply(&mut settings, &format!("--{}", setting.flag()), text);
            applied.map_err(|error| Failure::usage(vec![error]))?;
        }
    }
    let devices = Loader::load()
        .and_then(|loader| loader.each_device(|gpu| Device::of(gpu, &settings)))
        .map_err(|why| Failure::new(why.to_string()))?;
    if arguments.get_flag("json") {
        output::print_json(&Report { devices })?;
    } else {
        let parts = devices.iter().enumerate();
        let parts = parts.map(|(index, device)| device.lines(index, settings.counters.as_ref()));
        output::print_lines(&Vec::from_iter(parts).join(&String::new()))?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Device {
    fn of(gpu: &Gpu, settings: &Settings) -> Self {
        let read = |plan: &CounterPlan| {
            let passes = plan.passes();
            let all =
                plan.sources().flat_map(|(_, counters)| counters.unwrap_or_default().to_vec());
            let missing = |(source, counters): (_, std::result::Result<_, &Unavailable>)| {
                Some(Missing { source, why: counters.err()?.clone() })
            };
            let names = |pass: &Vec<Counter>| pass.iter().map(|one| one.name.to_string()).collect();
            Self {
                name: String::new(),
                counters: if settings.counters.is_some() { passes.concat() } else { all.collect() },
                passes: passes.iter().map(names).collect(),
                unavailable: plan.sources().filter_map(missing).collect(),
                warnings: plan.warnings.clone(),
            }
        };
        let choice = settings.counters.as_ref().unwrap_or(&CounterChoice::Default);
        let device = gpu.with_counters(settings, choice, read);
        let failed = |why: Unavailable| Self { warnings: vec![why.to_string()], ..Self::default() };
        Self {
            name: vk::text(gpu.properties().device_name_as_c_str()),
            ..device.unwrap_or_else(failed)
        }
    }

    fn lines(&self, index: usize, list: Option<&CounterChoice>) -> Vec<String> {
        let mut lines = vec![format!("Device {index}: {}", self.name)];
        let cells = |one: &Counter| {
            [&*one.name, &one.data_type, &one.unit, &one.source, &one.description]
                .map(str::to_owned)
        };
        let heading = ["Counter", "Type", "Unit", "Source", "Description"].map(str::to_owned);
        let rows: Vec<_> = [heading].into_iter().chain(self.counters.iter().map(cells)).collect();
        let [a, b, c, d] =
            [0, 1, 2, 3].map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
        if !self.counters.is_empty() {
            lines.extend(rows.iter().map(|[name, kind, unit, source, description]| {
                format!("  {name:a$}  {kind:b$}  {unit:c$}  {source:d$}  {description}")
            }));
            lines.push(String::new());
        }
        if list.is_some() {
            let count = self.passes.len();
            lines.push(format!(
                "  {count} {}, a frame each",
                if count == 1 { "pass" } else { "passes" }
            ));
            lines.extend(
                self.passes
                    .iter()
                    .zip(1..)
                    .map(|(pass, number)| format!("    {number}: {}", pass.join(", "))),
            );
        } else {
            lines.extend(self.passes.first().map(|pass| format!("  default: {}", pass.join(", "))));
        }
        lines.extend(
            self.unavailable.iter().map(|Missing { source, why }| format!("  no {source}: {why}")),
        );
        lines.extend(self.warnings.iter().map(|warning| format!("  warning: {warning}")));
        lines
    }
}
