//! `vkshutter report` sums up a capture as text, as JSON or as a page.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{ArgAction, ArgMatches, Command, arg, value_parser};
use serde::Serialize;
use serde_json::{Value, json};
use vkshutter::model::{Application, Counter, Device, Hitch, SampleKind, Trigger};

use super::arguments::{Extent, path_argument, path_of};
use super::capture::word;
use super::frame_times::FrameTimeStats;
use super::load::load;
use super::names::Name;
use super::passes::Profile;
use super::save::{self, LazyArray, ShortNumber};
use super::stage::is_minor;
use super::statistics::Distribution;
use super::table::Table;
use super::{page, summary, units};
use crate::output::{self, Result};
use crate::shaders::PageShaders;

const MAX_PASSES: usize = 60;
const MAX_COUNTERS: usize = 4;
const MAX_HITCHES: usize = 10;

pub fn command() -> Command {
    Command::new("report")
        .about("Say where a capture's frames went, in the terminal or on a page")
        .arg(path_argument("SIDECAR", "A capture's .json file"))
        .arg(
            arg!(--html <FILE> "Write one page that works offline, with a timeline")
                .value_parser(value_parser!(PathBuf)),
        )
        .arg(
            arg!(--arch <LIST> "The AMD architectures that the page shows a capture's shaders for \
                                [default: gfx900,gfx1010,gfx1030,gfx1100]")
            .value_delimiter(',')
            .action(ArgAction::Append)
            .requires("html"),
        )
        .arg(
            arg!(--"shader-limit" <COUNT> "How many pipelines to compile for the page, slowest first")
                .value_parser(value_parser!(usize))
                .default_value("50")
                .requires("html"),
        )
        .arg(arg!(--json "Print every pass and counter as JSON").conflicts_with("html"))
        .arg(
            arg!(--brief "Print only the top few lines")
                .conflicts_with_all(["html", "json", "all"]),
        )
        .arg(arg!(--all "List every pass and counter").conflicts_with_all(["html", "json"]))
}

pub fn execute(arguments: &ArgMatches) -> Result<ExitCode> {
    let path = path_of(arguments, "SIDECAR");
    if arguments.get_flag("brief") {
        return output::print_lines(&headline(path)?).map(|()| ExitCode::SUCCESS);
    }
    let html = arguments.get_one::<PathBuf>("html");
    html.map_or(Ok(()), |html| save::check_target(html, path))?;
    let profile = Profile::new(load(path)?);
    if let Some(html) = html {
        let archs = arguments.get_many::<String>("arch").into_iter().flatten();
        let archs: Vec<_> = archs.map(String::as_str).collect();
        let limit = *arguments.get_one("shader-limit").expect("it has a default");
        let shaders =
            || PageShaders::new(&profile.capture.slowest_pipelines(), path, &archs, limit);
        page::save(&profile, shaders, path, html)?;
    } else if arguments.get_flag("json") {
        print_json(&profile, path)?;
    } else {
        output::print_lines(&lines(&profile, path, Extent::of(arguments)))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns the report's top few lines.
pub fn headline(sidecar: &Path) -> Result<Vec<String>> {
    Ok(top_lines(&Profile::new(load(sidecar)?)))
}

fn top_lines(profile: &Profile) -> Vec<String> {
    let Profile { capture, frame_stats, .. } = profile;
    let hitches = summary::hitches(capture);
    let more = hitches.len().saturating_sub(MAX_HITCHES);
    let mut facts = vec![
        ("Frame time", summary::frame_time(frame_stats)),
        ("", Some(summary::basis(frame_stats))),
        ("Limit", summary::limit(frame_stats)),
        ("Slowest", summary::slowest(profile)),
    ];
    let listed = hitches.into_iter().take(MAX_HITCHES);
    facts.extend(listed.map(|(frame, it)| ("Hitch", Some(summary::hitch(capture, frame, it)))));
    facts.push(("", (more > 0).then(|| format!("and {more} more"))));
    facts.into_iter().filter_map(|(title, text)| Some(titled(title, &text?))).collect()
}

fn titled(title: &str, text: &str) -> String {
    format!("{title:<10}  {text}")
}

fn lines(profile: &Profile, path: &Path, extent: Extent) -> Vec<String> {
    let capture = &profile.capture;
    let head = &capture.head;
    let frames = match &capture.frames[..] {
        [] => "no frames".into(),
        [only] => format!("frame {}", only.index),
        [first, .., last] => format!("frames {}-{}", first.index, last.index),
    };
    let title = vec![
        format!("{} on {}", head.application.name, head.device.name),
        format!("{frames}, {} trigger, {}", word(head.trigger.kind), head.started_at),
    ];
    let files =
        summary::files(capture, path, path).into_iter().map(|it| titled(&it.tool, &it.text));
    let loaded = head.loaded_tools.iter().map(|tool| {
        titled("Note", &format!("{tool} was loaded, which slows even clean frames on the CPU"))
    });
    let warnings = head.warnings.iter().map(|warning| titled("Warning", warning));
    let mut parts = vec![
        title,
        top_lines(profile),
        tree(profile, extent),
        files.chain(loaded).chain(warnings).collect(),
    ];
    parts.retain(|part| !part.is_empty());
    parts.join(&String::new())
}

fn tree(profile: &Profile, extent: Extent) -> Vec<String> {
    if profile.passes.is_empty() {
        return vec!["The capture has no labels or passes.".into()];
    }
    let shown = if extent == Extent::All { profile.in_tree_order() } else { largest(profile) };
    let values: Vec<_> = shown.iter().map(|&pass| profile.counters(pass)).collect();
    let (counters, hidden_counters) = counter_columns(profile, &values, extent);
    let names = counters.iter().map(|&key| &*profile.capture.counter(key).name);
    let headings = ["<Pass", "Median ms", "Spread", "Share", "<", "Calls", "Frames"];
    let mut table = Table::new(&headings.into_iter().chain(names).collect::<Vec<_>>());
    for (&pass, values) in shown.iter().zip(values) {
        let time = profile.time(pass);
        let share = time.and_then(|time| profile.share(pass, &time));
        let (ran, timed) = (time.map_or(0, |time| time.frames), profile.frame_stats.timed_frames());
        let indent = "  ".repeat(profile.pass(pass).depth.min(16).into());
        let figures = [
            Some(indent + profile.name(pass)),
            time.map(|time| units::milliseconds(time.median)),
            time.filter(|_| ran > 1).map(|time| format!("±{}", units::milliseconds(time.spread))),
            share.map(units::percent),
            share.map(bar),
            profile.calls(pass).filter(|&calls| calls > 1.0).map(|calls| calls.to_string()),
            (ran < timed).then(|| format!("{ran}/{timed}")),
        ];
        let values: BTreeMap<_, _> = values.into_iter().collect();
        let values = counters.iter().map(|key| {
            values.get(key).map(|&value| units::counter(value, &profile.capture.counter(*key).unit))
        });
        table.add(figures.into_iter().chain(values).map(Option::unwrap_or_default));
    }

    let mut lines = table.lines();
    let hidden =
        [(profile.passes.len() - shown.len(), "smaller pass"), (hidden_counters, "counter")];
    let hidden = hidden.iter().filter(|it| it.0 > 0).map(|&(count, it)| units::count(count, it));
    let hidden = hidden.collect::<Vec<_>>().join(" and ");
    lines.extend((!hidden.is_empty()).then(|| format!("--all adds {hidden}.")));
    lines
}

/// Returns the passes with the most time, and those that enclose them, in tree order.
fn largest(profile: &Profile) -> Vec<u32> {
    let total = |pass| profile.time(pass).map_or(0.0, |time| time.median * time.frames as f64);
    let mut totals: Vec<_> = (0..profile.passes.len() as u32).map(|it| (total(it), it)).collect();
    if totals.len() > MAX_PASSES {
        totals.select_nth_unstable_by(MAX_PASSES, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    }
    let mut is_shown = vec![false; totals.len()];
    for &(_, pass) in totals.iter().take(MAX_PASSES) {
        let upwards = std::iter::successors(Some(pass), |&pass| profile.pass(pass).parent);
        upwards.for_each(|pass| is_shown[pass as usize] = true);
    }
    profile.in_tree_order().into_iter().filter(|&pass| is_shown[pass as usize]).collect()
}

/// Returns the counters to show, and how many others are among the passes' `values`.
fn counter_columns(
    profile: &Profile,
    values: &[Vec<(Name, f64)>],
    extent: Extent,
) -> (Vec<Name>, usize) {
    let mut is_zero = BTreeMap::new();
    for &(key, value) in values.iter().flatten() {
        *is_zero.entry(key).or_insert(true) &= value == 0.0;
    }
    let mut keys: Vec<_> = is_zero.keys().copied().collect();
    if extent == Extent::Limited && keys.len() > MAX_COUNTERS {
        keys.retain(|key| !is_zero[key]);
        keys.sort_by_key(|&key| is_minor(profile.capture.counter(key)));
        let major = keys.iter().filter(|&&key| !is_minor(profile.capture.counter(key))).count();
        keys.truncate(major.clamp(1, MAX_COUNTERS));
    }
    let hidden = is_zero.len() - keys.len();
    (keys, hidden)
}

fn bar(share: f64) -> String {
    let eighths = (share.min(1.0) * 80.0).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

fn print_json(profile: &Profile, path: &Path) -> Result<()> {
    #[derive(Serialize)]
    struct Report<'a, P> {
        application: &'a Application,
        device: &'a Device,
        trigger: Trigger,
        #[serde(flatten)]
        frame_stats: &'a FrameTimeStats,
        hitches: Vec<Value>,
        files: Vec<summary::ToolFile>,
        loaded_tools: &'a [String],
        warnings: &'a [String],
        counters: &'a [Counter],
        passes: P,
    }

    #[derive(Serialize)]
    struct PassReport<'a> {
        name: &'a str,
        path: Vec<&'a str>,
        kind: SampleKind,
        #[serde(flatten)]
        time: Option<Distribution>,
        #[serde(skip_serializing_if = "Option::is_none")]
        share: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        calls: Option<ShortNumber>,
        counters: BTreeMap<&'a str, ShortNumber>,
    }

    let capture = &profile.capture;
    let head = &capture.head;
    let pass = |pass| {
        let (time, counters) = (profile.time(pass), profile.counters(pass).into_iter());
        PassReport {
            name: profile.name(pass),
            path: profile.path(pass),
            kind: profile.pass(pass).kind,
            time,
            share: time.and_then(|time| profile.share(pass, &time)),
            calls: profile.calls(pass).map(ShortNumber),
            counters: counters
                .map(|(key, it)| (&*capture.counter(key).name, ShortNumber(it)))
                .collect(),
        }
    };
    let hitch = |(frame, hitch): (&super::capture::Frame, &Hitch)| {
        let mut object = json!(hitch);
        object["frame"] = frame.index.into();
        object["text"] = summary::hitch(capture, frame, hitch).into();
        object
    };
    save::print_json(&Report {
        application: &head.application,
        device: &head.device,
        trigger: head.trigger,
        frame_stats: &profile.frame_stats,
        hitches: summary::hitches(capture).into_iter().map(hitch).collect(),
        files: summary::files(capture, path, path),
        loaded_tools: &head.loaded_tools,
        warnings: &head.warnings,
        counters: &head.counters,
        passes: LazyArray(|| profile.in_tree_order().into_iter().map(pass)),
    })
}
