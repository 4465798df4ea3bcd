//! Formats the report's first table, of totals.

use super::arguments::Extent;
use super::table::Table;
use super::totals::{GroupBy, Totals};
use super::units;

const MAX_ROWS: usize = 15;
/// A row with a smaller share would show as 0.0%.
const MIN_SHARE: f64 = 0.0005;

pub fn lines(totals: &Totals, by: GroupBy, extent: Extent) -> Vec<String> {
    let rows = &totals.rows[..];
    let large =
        rows.partition_point(|row| row.share >= MIN_SHARE).clamp(rows.len().min(1), MAX_ROWS);
    let (shown, hidden) = rows.split_at(if extent == Extent::All { rows.len() } else { large });
    // A label around everything tells no row from another.
    let has_one_label = shown.len() > 2
        && shown
            .iter()
            .filter_map(|row| row.label)
            .collect::<std::collections::BTreeSet<_>>()
            .len()
            == 1
        && shown.iter().filter(|row| row.label.is_some()).count() > shown.len() / 2;
    let title = match by {
        GroupBy::Pipeline => "<Pipeline or pass",
        GroupBy::Shape => "<Pipeline and shape",
        GroupBy::Name => "<Name",
    };
    let mut table =
        Table::new(&[title, "Calls", "Total ms", "Mean ms", "Longest ms", "Share", "<", "<In"]);
    for row in shown {
        let [total, mean, longest] =
            [row.total_ns, row.mean_ns, row.max_ns].map(|ns| units::milliseconds(ns as f64));
        let name =
            if row.overlapped { format!("{} [together]", row.name) } else { row.name.clone() };
        let label = row.label.filter(|_| !has_one_label).unwrap_or_default().into();
        table.add([
            name,
            row.calls.to_string(),
            total,
            mean,
            longest,
            units::percent(row.share),
            units::bar(row.share),
            label,
        ]);
    }
    let mut lines = if shown.is_empty() { Vec::new() } else { table.lines() };
    if !hidden.is_empty() {
        let share = units::percent(hidden.iter().map(|row| row.share).sum());
        lines.push(format!(
            "--all adds {}, with {share} in all.",
            units::count(hidden.len(), "smaller row")
        ));
    }
    lines
}
