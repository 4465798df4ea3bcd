//! `vkshutter diff` prints the comparison of two captures, and can fail a CI job.

use std::path::Path;
use std::process::ExitCode;

use clap::{ArgMatches, Command, arg};
use serde::Serialize;

use super::arguments::{Extent, path_argument, path_of};
use super::comparison::{
    Change, Comparison, CounterChange, MIN_SHARE, Row, Verdict, has_split_frames,
};
use super::load::load;
use super::measuring::Measuring;
use super::passes::Profile;
use super::save::{self, LazyArray};
use super::statistics::{Distribution, MIN_FRAMES};
use super::table::{Table, code, fitted};
use super::{summary, units};
use crate::output::{self, Result};
use crate::sidecar::refuse;

const MAX_ROWS: usize = 60;
/// The check could not be made, which is neither a pass nor a failure.
const NOT_JUDGED: u8 = 2;
const MAX_NAMED: usize = 5;
/// A counter that moves by less is not listed.
const MIN_COUNTER_CHANGE: f64 = 0.01;

pub fn command() -> Command {
    Command::new("diff")
        .about("Compare two captures pass by pass, and tell change from noise")
        .arg(path_argument("BEFORE", "The earlier capture's .json file"))
        .arg(path_argument("AFTER", "The later one's"))
        .arg(
            arg!(--"fail-over" <PERCENT> "Exit 1 if a pass got slower by more than this, such as 5%")
                .value_parser(parse_percent)
                .allow_hyphen_values(true),
        )
        .arg(arg!(--markdown "Print Markdown, for a pull request"))
        .arg(arg!(--json "Print every pass and counter as JSON").conflicts_with("markdown"))
        .arg(arg!(--all "List every pass and changed counter").conflicts_with("json"))
}

fn parse_percent(text: &str) -> std::result::Result<f64, &'static str> {
    let text = text.trim();
    let (number, has_sign) = text.strip_suffix('%').map_or((text, false), |it| (it.trim(), true));
    match number.parse::<f64>() {
        Ok(number) if !has_sign && number > 0.0 && number < 1.0 => {
            Err("this could be a fraction or a percentage; write it with %, such as 5% or 0.5%")
        }
        Ok(number) if number.is_finite() && number >= 0.0 => Ok(number / 100.0),
        _ => Err("expected a percentage of 0 or more, such as 5% or 2.5%"),
    }
}

pub fn execute(arguments: &ArgMatches) -> Result<ExitCode> {
    let threshold = arguments.get_one::<f64>("fail-over").copied();
    let read = |name| read(path_of(arguments, name), threshold);
    let (before, after) = (read("BEFORE")?, read("AFTER")?);
    let comparison = Comparison::new(&before, &after, threshold);
    let findings = Findings::of(&comparison, Extent::of(arguments));
    if arguments.get_flag("json") {
        print_json(&comparison, &findings)?;
    } else {
        let format = if arguments.get_flag("markdown") { Format::Markdown } else { Format::Text };
        output::print_lines(&findings.lines(&comparison, format))?;
    }
    Ok(ExitCode::from(match findings.failures[..] {
        // A baseline from an earlier release must not fail a script that has passed with it so far.
        [] if is_unjudged(&comparison) && [&before, &after].into_iter().any(has_split_frames) => {
            NOT_JUDGED
        }
        [] => 0,
        _ => 1,
    }))
}

/// Without the GPU's busy time, a check that finds no slower pass may have missed one.
fn is_unjudged(comparison: &Comparison) -> bool {
    comparison.threshold.is_some() && comparison.only_split.is_some()
}

/// Loads a capture. With a threshold, refuses one that has too few frames to judge by.
fn read(path: &Path, threshold: Option<f64>) -> Result<Profile> {
    let profile = Profile::new(load(path)?);
    let frames = profile.frame_stats.gpu_busy.map_or(0, |busy| busy.frames);
    if threshold.is_some() && frames < MIN_FRAMES {
        let kind = if profile.frame_stats.clean_frames > 0 { "clean frame" } else { "frame" };
        let problem = format!(
            "has {} with GPU timings, and --fail-over needs {MIN_FRAMES} to judge by; \
             capture a range, such as --frame 100-160",
            units::count(frames, kind)
        );
        return Err(refuse(path, &problem));
    }
    Ok(profile)
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Text,
    Markdown,
}

/// The parts of a comparison that are printed.
struct Findings<'a> {
    rows: Vec<Row<'a>>,
    hidden_rows: usize,
    counters: Table,
    hidden_counters: usize,
    /// The name and change of each timing that fails `--fail-over`, worst first.
    failures: Vec<(String, Option<f64>)>,
    /// The timings that grew by more than the threshold, but not by more than the noise.
    inconclusive: Vec<(String, Option<f64>)>,
    /// The number of passes that are large enough to fail, but can't be compared.
    not_compared: usize,
}

impl<'a> Findings<'a> {
    fn of(comparison: &Comparison<'a>, extent: Extent) -> Self {
        let (mut failures, mut inconclusive) = (Vec::new(), Vec::new());
        let mut judge = |name: &dyn Fn() -> String, time: &Change| {
            let is_past =
                time.change.zip(comparison.threshold).is_some_and(|(it, limit)| it > limit);
            if time.fails {
                failures.push((name(), time.change));
            } else if is_past {
                inconclusive.push((name(), time.change));
            }
        };
        let max_rows = if extent == Extent::All { usize::MAX } else { MAX_ROWS };
        let mut counters = Table::new(&["<Pass", "<Counter", "Before", "After", "Change"]);
        let (mut ranks, mut changed_counters) = (Vec::new(), 0usize);
        let (mut is_shown, mut not_compared) = (Vec::new(), 0);
        for (place, row) in comparison.rows().enumerate() {
            if row.share >= MIN_SHARE {
                judge(&|| name(&row), &row.time);
                not_compared += usize::from(row.time.verdict == Verdict::NotComparable);
            }
            is_shown.push(false);
            ranks.extend((!row.is_folded_away).then(|| (rank(&row), row.share, place)));
            for counter in row.counters.iter().filter(|it| has_changed(it)) {
                changed_counters += 1;
                if changed_counters <= max_rows {
                    counters.add([name(&row)].into_iter().chain(counter_cells(counter)));
                }
            }
        }
        judge(&|| "GPU busy".into(), &comparison.gpu_busy());
        let size = |change: Option<f64>| change.unwrap_or(f64::INFINITY);
        failures.sort_by(|a, b| size(b.1).total_cmp(&size(a.1)));

        ranks.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)).then(a.2.cmp(&b.2)));
        ranks.iter().take(max_rows).for_each(|&(.., place)| is_shown[place] = true);
        Self {
            rows: comparison.chosen_rows(&is_shown).collect(),
            hidden_rows: ranks.len().saturating_sub(max_rows),
            counters,
            hidden_counters: changed_counters.saturating_sub(max_rows),
            failures,
            inconclusive,
            not_compared,
        }
    }

    fn lines(&self, comparison: &Comparison, format: Format) -> Vec<String> {
        let headings = ["<Pass", "Before ms", "After ms", "Change", "Noise", "<Verdict"];
        let mut times = Table::new(&headings);
        times.add(cells("Frame time".into(), &comparison.frame_time(), 1.0));
        times.add(cells("GPU busy".into(), &comparison.gpu_busy(), 1.0));
        for row in &self.rows {
            let mark = if row.overlapped { " [together]" } else { "" };
            times.add(cells(name(row) + mark, &row.time, row.share));
        }

        let quote =
            |text: &str| if format == Format::Markdown { code(text) } else { text.to_owned() };
        let [before, after] =
            [comparison.before, comparison.after].map(|it| it.frame_stats.timed_frames());
        let mut notes =
            vec![format!("Medians of {} before and {after} after.", units::count(before, "frame"))];
        for (count, thing) in
            [(self.hidden_rows, "pass"), (self.hidden_counters, "changed counter")]
        {
            notes
                .extend((count > 0).then(|| format!("--all adds {}.", units::count(count, thing))));
        }
        for (side, profile) in [("Before", comparison.before), ("After", comparison.after)] {
            let measuring = profile.frame_stats.measuring.as_ref().map(summary::measuring);
            notes.extend(measuring.map(|(share, _)| format!("{side}, {share}.")));
        }
        let warnings = comparison.warnings().into_iter();
        notes.extend(warnings.map(|warning| format!("Warning: {}", quote(&warning))));
        let outcome = self.outcome(comparison, &quote);

        let lines = |table: &Table, names| match format {
            _ if table.is_empty() => Vec::new(),
            Format::Markdown => table.markdown(names),
            Format::Text => table.lines(),
        };
        let (times, counters) = (lines(&times, &[0]), lines(&self.counters, &[0, 1]));
        // A log is read from its end, and a comment from its start.
        let mut parts = if format == Format::Markdown {
            let paragraphs = |lines: Vec<String>| lines.into_iter().map(|line| vec![line]);
            paragraphs(outcome).chain([times, counters]).chain(paragraphs(notes)).collect()
        } else {
            vec![times, counters, notes, outcome]
        };
        parts.retain(|part| !part.is_empty());
        parts.join(&String::new())
    }

    fn outcome(&self, comparison: &Comparison, quote: &dyn Fn(&str) -> String) -> Vec<String> {
        let Some(limit) = comparison.threshold.map(|it| format!("{}%", (it * 1e8).round() / 1e6))
        else {
            return Vec::new();
        };
        let list = |all: &[(String, Option<f64>)]| {
            let named = all.iter().take(MAX_NAMED).map(|(name, change)| {
                format!(
                    "{} {}",
                    quote(&fitted(name)),
                    change.map_or("from 0".into(), units::change)
                )
            });
            let more = all.len().checked_sub(MAX_NAMED).filter(|&more| more > 0);
            named.chain(more.map(|more| format!("and {more} more"))).collect::<Vec<_>>().join(", ")
        };
        let mut lines = vec![match self.failures.is_empty() {
            true if is_unjudged(comparison) => {
                "Not judged: the captures were measured in different ways, so their GPU times can't be compared.".into()
            }
            true => format!("Passed: nothing is measurably slower by more than {limit}."),
            false => format!("Failed: slower by more than {limit}: {}.", list(&self.failures)),
        }];
        if !self.inconclusive.is_empty() {
            let inconclusive = list(&self.inconclusive);
            lines.push(format!(
                "Past {limit} but not past the noise, so capture more frames: {inconclusive}."
            ));
        }
        if self.not_compared > 0 && !is_unjudged(comparison) {
            lines.push(format!(
                "The captures group their work differently, so GPU busy stands in for {}.",
                units::count(self.not_compared, "pass")
            ));
        }
        lines
    }
}

fn name(row: &Row) -> String {
    row.path.join(" / ")
}

/// Where not all rows fit, the lowest ranks are shown.
fn rank(row: &Row) -> u8 {
    match row.time.verdict {
        _ if row.time.fails => 0,
        Verdict::Added | Verdict::Removed => 1,
        Verdict::Slower | Verdict::Faster if row.share >= MIN_SHARE => 1,
        _ => 2,
    }
}

fn cells(name: String, time: &Change, share: f64) -> [String; 6] {
    let median = |it: Option<Distribution>| it.map(|it| units::milliseconds(it.median));
    let verdict = match time.verdict {
        _ if time.fails => "slower: FAILS",
        Verdict::Slower if share < MIN_SHARE => "slower, but tiny",
        Verdict::Slower => "slower",
        Verdict::Faster => "faster",
        Verdict::Same => "",
        Verdict::TooFewFrames => "too few frames",
        Verdict::Added => "added",
        Verdict::Removed => "removed",
        Verdict::NotComparable => "not comparable",
    };
    let noise = time.noise.map(|noise| format!("±{}", units::percent(noise)));
    let change = time.change.map(units::change);
    [Some(name), median(time.before), median(time.after), change, noise, Some(verdict.into())]
        .map(Option::unwrap_or_default)
}

fn has_changed(counter: &CounterChange) -> bool {
    (counter.after - counter.before).abs() > MIN_COUNTER_CHANGE * counter.before.abs()
}

fn counter_cells(&CounterChange { name, unit, before, after }: &CounterChange) -> [String; 4] {
    let change = (before != 0.0).then(|| units::change((after - before) / before.abs()));
    [
        name.into(),
        units::counter(before, unit),
        units::counter(after, unit),
        change.unwrap_or_default(),
    ]
}

fn print_json(comparison: &Comparison, findings: &Findings) -> Result<()> {
    #[derive(Serialize)]
    struct Diff<P> {
        threshold: Option<f64>,
        failed: bool,
        /// The captures were measured in the same way.
        comparable: bool,
        warnings: Vec<String>,
        measuring: Sides,
        frame_time: Change,
        gpu_busy: Change,
        passes: P,
    }
    #[derive(Serialize)]
    struct Sides {
        before: Option<Measuring>,
        after: Option<Measuring>,
    }
    let [before, after] = [comparison.before, comparison.after].map(|it| it.frame_stats.measuring);
    save::print_json(&Diff {
        threshold: comparison.threshold,
        failed: !findings.failures.is_empty(),
        comparable: comparison.only_split.is_none(),
        warnings: comparison.warnings(),
        measuring: Sides { before, after },
        frame_time: comparison.frame_time(),
        gpu_busy: comparison.gpu_busy(),
        passes: LazyArray(|| comparison.rows()),
    })
}
