//! Chooses the rows and counters of a comparison that are shown to a person.

use super::cells;
use super::change::Verdict;
use super::comparison::{Comparison, CounterChange, MIN_SHARE, Row};
use super::gate::Gate;
use crate::read::arguments::Extent;
use crate::read::units;

const MAX_ROWS: usize = 60;
/// A counter that moves by less is not listed.
const MIN_COUNTER_CHANGE: f64 = 0.01;

pub struct Listing<'a> {
    pub rows: Vec<Row<'a>>,
    /// The cells of each counter that changed, after the name of its pass.
    pub counters: Vec<[String; 5]>,
    hidden_rows: usize,
    hidden_counters: usize,
}

impl<'a> Listing<'a> {
    pub const COUNTER_HEADINGS: [&'static str; 5] =
        ["<Pass", "<Counter", "Before", "After", "Change"];

    pub fn new(comparison: &Comparison<'a>, gate: &Gate, extent: Extent) -> Self {
        let max_rows = if extent == Extent::All { usize::MAX } else { MAX_ROWS };
        let (mut ranks, mut counters, mut hidden_counters) = (Vec::new(), Vec::new(), 0);
        for (place, row) in comparison.rows().map(|row| gate.judged(row)).enumerate() {
            if [row.time.before_ns, row.time.after_ns]
                .into_iter()
                .flatten()
                .any(|ns| !cells::is_nothing(ns))
            {
                ranks.push((rank(&row), row.share, place));
            }
            for counter in row.counters.iter().filter(|it| has_changed(it)) {
                if counters.len() < max_rows {
                    let [name, before, after, change] = cells::counter(counter);
                    counters.push([cells::name(&row), name, before, after, change]);
                } else {
                    hidden_counters += 1;
                }
            }
        }
        ranks.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)).then(a.2.cmp(&b.2)));
        let hidden_rows = ranks.len().saturating_sub(max_rows);
        ranks.truncate(max_rows);
        ranks.sort_unstable_by_key(|it| it.2);
        let rows =
            ranks.iter().map(|it| gate.judged(comparison.row(comparison.pairs[it.2]))).collect();
        Self { rows, counters, hidden_rows, hidden_counters }
    }

    /// Says what is left out.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let hidden = [(self.hidden_rows, "pass"), (self.hidden_counters, "changed counter")];
        hidden
            .into_iter()
            .filter(|it| it.0 > 0)
            .map(|(count, thing)| format!("--all adds {}.", units::count(count, thing)))
    }
}

/// Where not all rows fit, the lowest ranks are shown.
fn rank(row: &Row) -> u8 {
    match row.time.verdict {
        _ if row.time.fails => 0,
        Verdict::Added | Verdict::Removed | Verdict::Slower | Verdict::Faster
            if row.share >= MIN_SHARE =>
        {
            1
        }
        _ => 2,
    }
}

fn has_changed(counter: &CounterChange) -> bool {
    (counter.after - counter.before).abs() > MIN_COUNTER_CHANGE * counter.before.abs()
}
