//! Lays a comparison out for a terminal or a pull request.

use super::cells::{self, Quote};
use super::change::Change;
use super::comparison::{Comparison, Row};
use super::gate::Gate;
use super::listing::Listing;
use super::remarks::{TITLES, remarks, warnings};
use crate::output::printable;
use crate::read::table::{Table, code};
use crate::read::units;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Markdown,
}

pub fn lines(
    comparison: &Comparison,
    gate: &Gate,
    listing: &Listing,
    format: Format,
) -> Vec<String> {
    let mut times = Table::new(&[
        "<Pass",
        "Before ms",
        "After ms",
        "Change",
        "Noise",
        "Against the others",
        "<Verdict",
    ]);
    times.add(row_cells(
        cells::frame_time_title(&comparison.judge).into(),
        &comparison.frame_time(),
        None,
    ));
    times.add(row_cells("GPU busy".into(), &comparison.gpu_busy, None));
    for row in &listing.rows {
        let (name, former) = cells::short_name(row);
        times.add(row_cells(name, &row.time, Some(row)));
        if let Some(former) = former {
            times.add([format!("· was {former}")].into_iter().chain(vec![String::new(); 6]));
        }
    }
    let mut counters = Table::new(&Listing::COUNTER_HEADINGS);
    listing.counters.iter().for_each(|cells| counters.add(cells.clone()));

    let quote: Quote =
        if format == Format::Markdown { |text| code(&printable(text)) } else { printable };
    let notes = TITLES.into_iter().zip(comparison.judge.sides).flat_map(|(title, side)| {
        side.notes().into_iter().map(move |note| format!("{title}: {}", quote(note)))
    });
    let notes = Vec::from_iter(notes);
    let mut remarks = remarks(comparison, quote);
    remarks.extend(listing.remarks());
    remarks
        .extend(warnings(comparison).iter().map(|warning| format!("Warning: {}", quote(warning))));
    let outcome = gate.lines(quote);

    let lines = |table: &Table, names| match format {
        _ if table.is_empty() => Vec::new(),
        Format::Markdown => table.markdown(names),
        Format::Text => table.lines(),
    };
    let (times, counters) = (lines(&times, &[0]), lines(&counters, &[0, 1]));
    // A log is read from its end, and a comment from its start.
    let mut parts = if format == Format::Markdown {
        let paragraphs = |lines: Vec<String>| lines.into_iter().map(|line| vec![line]);
        paragraphs([outcome, notes].concat())
            .chain([times, counters])
            .chain(paragraphs(remarks))
            .collect()
    } else {
        vec![notes, times, counters, remarks, outcome]
    };
    parts.retain(|part| !part.is_empty());
    parts.join(&String::new())
}

fn row_cells(name: String, time: &Change, row: Option<&Row>) -> [String; 7] {
    let [before, after] =
        [time.before_ns, time.after_ns].map(|ns| ns.map(units::milliseconds).unwrap_or_default());
    let name = name + &cells::marks(time, row);
    [
        name,
        before,
        after,
        cells::change(time),
        cells::noise(time.noise),
        cells::relative(time),
        cells::verdict(time, row),
    ]
}
