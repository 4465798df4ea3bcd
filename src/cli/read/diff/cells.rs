//! Words a comparison's names and figures, the same way in every format.

use vkshutter::model::FrameDelimiter;

use super::basis::Basis;
use super::change::{Change, Measure, Verdict};
use super::comparison::{CounterChange, MIN_SHARE, Row};
use super::judge::Judge;
use super::matching::Likeness;
use crate::output::printable;
use crate::read::table::fitted;
use crate::read::units;

/// From this fraction on, a change is given as a factor.
const MIN_FACTOR_CHANGE: f64 = 10.0;
const FROM_NOTHING: &str = "from about 0";

/// This keeps the program's text from acting as markup.
pub type Quote = fn(&str) -> String;

/// Returns a pass's path, with its former name or path if it had another.
pub fn name(row: &Row) -> String {
    let path = row.path.join(" / ");
    match (&row.former_path, row.matched) {
        (Some(former), Some(Likeness::Moved)) => format!("{} → {path}", former.join(" / ")),
        (Some(former), Some(_)) => {
            let (name, parents) = row.path.split_last().expect("a path has a name");
            let both = format!("{} → {name}", former.last().expect("a path has a name"));
            [parents, &[&both]].concat().join(" / ")
        }
        _ => path,
    }
}

/// Returns a name that fits a terminal's table, and the former name if that had to be left out of it.
pub fn short_name(row: &Row) -> (String, Option<String>) {
    let whole = name(row);
    match (&row.former_path, row.matched) {
        (Some(former), Some(likeness)) if fitted(&whole) != printable(&whole) => {
            let first = if likeness == Likeness::Moved { 0 } else { former.len() - 1 };
            (row.path.join(" / "), Some(former[first..].join(" / ")))
        }
        _ => (whole, None),
    }
}

/// Returns what one frame is called, for a program with these frames.
pub fn frame_word(delimiter: FrameDelimiter) -> &'static str {
    match delimiter {
        FrameDelimiter::Present => "frame",
        FrameDelimiter::Submit => "submission",
        FrameDelimiter::Wait | FrameDelimiter::Label => "step",
    }
}

pub fn frame_time_title(judge: &Judge) -> &'static str {
    match (judge.basis, judge.sides[1].first().delimiter) {
        (Basis::Total, _) => "Elapsed time",
        (_, FrameDelimiter::Present) => "Frame time",
        (_, FrameDelimiter::Submit) => "Between submissions",
        (_, FrameDelimiter::Wait | FrameDelimiter::Label) => "Step time",
    }
}

/// Returns what follows a row's name to say what its times are.
pub fn marks(time: &Change, row: Option<&Row>) -> String {
    let marks = [
        (row.is_some_and(|row| row.overlapped), " [together]"),
        (time.measure == Measure::Mean, " [mean]"),
    ];
    marks.into_iter().filter(|it| it.0).map(|it| it.1).collect()
}

pub fn fraction(change: f64) -> String {
    match change {
        ..MIN_FACTOR_CHANGE => units::change(change),
        ..999.0 => format!("×{:.0}", change + 1.0),
        _ => FROM_NOTHING.into(),
    }
}

pub fn change(time: &Change) -> String {
    match time.growth() {
        Some(growth)
            if growth > 0.0
                && (time.change.is_none() || time.before_ns.is_some_and(is_nothing)) =>
        {
            FROM_NOTHING.into()
        }
        growth => growth.map(fraction).unwrap_or_default(),
    }
}

/// Returns whether a time is printed as 0.
pub fn is_nothing(ns: f64) -> bool {
    ns < 500.0
}

pub fn noise(noise: Option<f64>) -> String {
    let text = |noise| {
        if noise > 1.0 { "over 100%".into() } else { format!("±{}", units::percent(noise)) }
    };
    noise.map(text).unwrap_or_default()
}

pub fn relative(time: &Change) -> String {
    time.relative_change
        .map(|it| format!("{} {}", fraction(it), noise(time.relative_noise)))
        .unwrap_or_default()
}

pub fn verdict(time: &Change, row: Option<&Row>) -> String {
    let verdict = match time.verdict {
        Verdict::Added if time.fails => "added: FAILS",
        _ if time.fails => "slower: FAILS",
        Verdict::Slower if row.is_some_and(|row| row.share < MIN_SHARE) => "slower, but tiny",
        Verdict::Slower => "slower",
        Verdict::Faster => "faster",
        Verdict::Same => "",
        Verdict::TooFewFrames if time.measure == Measure::Total => "too few to judge",
        Verdict::TooFewFrames => "too few frames",
        Verdict::Added => "added",
        Verdict::Removed => "removed",
        Verdict::NotComparable => "not comparable",
    };
    let likeness = row.and_then(|row| row.matched).map(|likeness| match likeness {
        Likeness::Edited => "edited",
        Likeness::Attachments => "other attachments",
        Likeness::Renamed => "renamed",
        Likeness::Moved => "moved",
    });
    Vec::from_iter(likeness.into_iter().chain([verdict]).filter(|it| !it.is_empty())).join(", ")
}

pub fn counter(&CounterChange { name, unit, before, after }: &CounterChange) -> [String; 4] {
    let change = (before != 0.0).then(|| fraction((after - before) / before.abs()));
    [
        name.into(),
        units::counter(before, unit),
        units::counter(after, unit),
        change.unwrap_or_default(),
    ]
}
