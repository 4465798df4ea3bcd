//! Lays the totals out for the page, in one grouping at a time.

use serde::Serialize;

use crate::read::advice;
use crate::read::passes::Profile;
use crate::read::totals::{GroupBy, Total, Totals};

/// A capture may have a row for each of a million samples in each grouping, which would double the page's size.
const MAX_ROWS: usize = 50_000;

/// The totals in one grouping, and what each sample adds to them.
#[derive(Serialize)]
pub struct Grouping<'a> {
    rows: Rows<'a>,
    samples: SampleParts,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Rows<'a> {
    name: Vec<String>,
    label: Vec<Option<&'a str>>,
    overlapped: Vec<u8>,
    calls: Vec<u64>,
    total: Vec<u64>,
    mean: Vec<u64>,
    longest: Vec<u64>,
    share: Vec<f64>,
    left_out: usize,
    advice: Vec<String>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct SampleParts {
    row: Runs,
    calls: Runs,
    /// The part of a sample's duration that its row doesn't get, which for most samples is nothing.
    time_elsewhere: Runs,
}

/// A column in which each value repeats as often as its length says.
#[derive(Default, Serialize)]
struct Runs {
    values: Vec<i128>,
    lengths: Vec<u32>,
}

impl Runs {
    fn push(&mut self, value: i128) {
        match self.lengths.last_mut() {
            Some(length) if self.values.last() == Some(&value) => *length += 1,
            _ => {
                self.values.push(value);
                self.lengths.push(1);
            }
        }
    }
}

impl<'a> Grouping<'a> {
    pub fn new(profile: &'a Profile, by: GroupBy) -> Self {
        let mut samples = SampleParts::default();
        let mut durations = profile.capture.samples.iter().map(|it| i128::from(it.gpu_ns()));
        let totals = Totals::with_parts(profile, by, |part| {
            samples.calls.push(part.calls.into());
            samples.time_elsewhere.push(durations.next().unwrap_or(0) - i128::from(part.ns));
        });
        let advice = advice::lines(profile, &totals, by);
        let Totals { mut rows, row_of_sample } = totals;
        for row in row_of_sample {
            samples.row.push(row.filter(|&row| (row as usize) < MAX_ROWS).map_or(-1, i128::from));
        }
        let left_out = rows.len().saturating_sub(MAX_ROWS);
        rows.truncate(MAX_ROWS);
        let column = |figure: fn(&Total) -> u64| rows.iter().map(figure).collect();
        let rows = Rows {
            label: rows.iter().map(|row| row.label).collect(),
            overlapped: rows.iter().map(|row| u8::from(row.overlapped)).collect(),
            calls: column(|row| row.calls),
            total: column(|row| row.total_ns),
            mean: column(|row| row.mean_ns),
            longest: column(|row| row.max_ns),
            share: rows.iter().map(|row| row.share).collect(),
            name: rows.into_iter().map(|row| row.name).collect(),
            left_out,
            advice,
        };
        Self { rows, samples }
    }
}
