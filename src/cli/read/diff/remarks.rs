//! Says what a comparison's figures are, and why they may differ even if the program's code doesn't.

use std::collections::BTreeSet;

use vkshutter::model::FrameDelimiter;

use super::basis::Basis;
use super::cells::{self, Quote};
use super::comparison::{Comparison, MIN_SHARE};
use super::judge::Judge;
use super::side::{Both, Side};
use crate::read::capture::word;
use crate::read::table::fitted;
use crate::read::{summary, units};

pub const TITLES: Both<&str> = ["Before", "After"];
const ORDINALS: Both<&str> = ["first", "second"];

pub fn remarks(comparison: &Comparison, quote: Quote) -> Vec<String> {
    let judge = &comparison.judge;
    let mut remarks = vec![figures(judge)];
    remarks.extend(amount(comparison));
    let first_uses = judge.sides.map(|side| side.typical(|run| run.first_use_ns));
    if judge.basis == Basis::Total
        && (0..2).any(|nth| first_uses[nth] > MIN_SHARE * comparison.unscaled_total(nth))
    {
        let [before, after] = first_uses.map(units::time);
        remarks.push(format!(
            "First uses, in which a driver may compile, took an extra {before} before and {after} after. That is left out."
        ));
    }
    for (title, side) in TITLES.into_iter().zip(judge.sides) {
        let outlier = side
            .outlier
            .as_ref()
            .map(|run| run.path.file_name().unwrap_or_default().to_string_lossy());
        remarks.extend(outlier.map(|file| {
            format!(
                "{title}, {} is left out, as it is far slower than the other runs.",
                quote(&fitted(&file))
            )
        }));
        let measuring = side.first().measuring.as_ref().map(summary::measuring);
        remarks.extend(measuring.map(|(share, _)| format!("{title}, {share}.")));
    }
    remarks
}

fn figures(judge: &Judge) -> String {
    let delimiter = judge.sides[1].first().delimiter;
    let unit =
        if judge.basis == Basis::Frame { cells::frame_word(delimiter) } else { "submission" };
    let lengths =
        judge.sides.map(|side| side.typical(|run| judge.basis.length(run)).round() as usize);
    let lengths = format!("{} before and {} after", units::count(lengths[0], unit), lengths[1]);
    let figures = match judge.basis {
        Basis::Total => format!("Totals of {lengths}."),
        Basis::Frame if judge.has_repeats() => format!("Means of the faster 60% of {lengths}."),
        Basis::Frame => format!("Medians of {lengths}."),
    };
    let step = match (judge.basis, delimiter) {
        (Basis::Frame, FrameDelimiter::Wait) => {
            " A step ends when the program has waited for all its work."
        }
        (Basis::Frame, FrameDelimiter::Label) => " A step begins with the delimiter's label.",
        _ => "",
    };
    let [before, after] = judge.sides.map(|side| side.runs.len());
    match judge.has_repeats() {
        true => format!(
            "{figures}{step} The noise is that between {} before and {after} after.",
            units::count(before, "run")
        ),
        false => figures + step,
    }
}

/// Says what is done about sides that cover different amounts of work. A game's frames need no such word.
fn amount(comparison: &Comparison) -> Option<String> {
    let Judge { sides, basis, amount, .. } = comparison.judge;
    let delimiter = sides[1].first().delimiter;
    let [before, after] = [0, 1].map(|nth| units::time(comparison.unscaled_total(nth)));
    let fact =
        format!("The second capture covers {amount:.2} times as much work, going by its calls.");
    match basis {
        _ if (amount - 1.0).abs() < MIN_SHARE => None,
        Basis::Total => Some(format!(
            "{fact} The earlier totals are scaled to match; unscaled, the GPU was busy for {before} before and {after} after."
        )),
        Basis::Frame if delimiter == FrameDelimiter::Present => None,
        Basis::Frame => Some(format!(
            "{fact} Only the time for each {} is compared.",
            cells::frame_word(delimiter)
        )),
    }
}

pub fn warnings(comparison: &Comparison) -> Vec<String> {
    let sides = comparison.judge.sides;
    let [before, after] = sides.map(|side| {
        let run = side.first();
        let tools =
            Vec::from_iter(BTreeSet::from_iter(run.head.loaded_tools.iter().map(String::as_str)))
                .join(" + ");
        [
            ("programs", run.head.application.name.clone()),
            ("devices", run.head.device.name.clone()),
            ("drivers", run.head.device.driver.clone()),
            ("loaded tools", if tools.is_empty() { "none".into() } else { tools }),
            ("delimiters", word(run.delimiter)),
        ]
    });
    let differences = before.into_iter().zip(after).filter(|(old, new)| old != new);
    let mut warnings =
        Vec::from_iter(differences.map(|((what, old), (_, new))| {
            format!("the {what} differ: {old} before, {new} after")
        }));
    for (which, side) in ORDINALS.into_iter().zip(sides) {
        warnings.extend(side_warnings(side, comparison.judge.basis, which));
    }
    let has_overlap = sides.map(|side| side.first().has_overlap);
    if let Some(side) = comparison.only_split.map(|nth| ORDINALS[nth]) {
        warnings.push(format!(
            "only the {side} capture timed each piece of overlapping work by itself, which slows the GPU; \
             capture both with the same release, --isolate, --detail and --counters"
        ));
    } else if has_overlap[0] != has_overlap[1] {
        warnings.push(format!(
            "only the {} capture has passes that ran together, so those are compared only as part of what encloses them",
            ORDINALS[usize::from(has_overlap[1])]
        ));
    }
    warnings
}

fn side_warnings(side: &Side, basis: Basis, which: &str) -> impl Iterator<Item = String> {
    let usual = side.typical(|run| basis.length(run));
    let is_uneven = basis == Basis::Total
        && side.runs.iter().any(|run| (basis.length(run) / usual - 1.0).abs() > 0.1);
    let warnings = [
        (
            side.runs.iter().any(|run| !run.has_clean_frames && run.frames > 0),
            "capture has no clean frame, so its timings come from disturbed ones",
        ),
        (
            side.runs.iter().any(|run| run.has_untimed_passes),
            "capture left short passes untimed, so a pass's time may lack some of its calls",
        ),
        (
            is_uneven,
            "folder's runs differ in length, so their totals are scaled to the same number of submissions",
        ),
        (
            side.notes().len() > 1,
            "folder's runs have different notes, so they may not be of one build",
        ),
    ];
    warnings.into_iter().filter(|it| it.0).map(move |(_, text)| format!("the {which} {text}"))
}
