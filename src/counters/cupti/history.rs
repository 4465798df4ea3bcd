//! Keeps the GPU's recent samples, and adds them up over any range of time.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use serde_json::Number;

use super::interval::MIN_INTERVALS;
use crate::counters::source::NoValue;
use crate::track::Columns;

const MAX_BYTES: usize = 32 << 20;

pub const NOT_RUNNING: &str = "some samples have no counters, because CUPTI was still starting, or changing to its \
    next pass; ask for a later frame, or a longer range";
pub const LOST: &str = "some samples have no counters, because CUPTI's buffer overflowed; ask for fewer counters, or leave a CPU core free";
pub const FORGOTTEN: &str = "some samples have no counters, because only the last 32 MB of CUPTI's data are kept; \
    capture frames, or fewer submissions";

/// How a metric's samples give its value over a longer time.
#[derive(Clone, Copy)]
pub enum Rule {
    Sum,
    ByTime,
    /// The samples are averaged, weighted by the metric with this index.
    WeightedBy(usize),
}

/// The metrics of a counter pass: its counters, and then their weights.
pub struct Layout {
    pub columns: Columns,
    pub rules: Vec<Rule>,
}

/// A series of samples of one counter pass, with no gap between them.
struct Series {
    layout: Arc<Layout>,
    /// Where the samples meet, with the start of the first and the end of the last.
    bounds_ns: VecDeque<u64>,
    /// At each bound, each metric's weighted total so far.
    totals: VecDeque<f64>,
    /// For each metric, a range of time that holds all the samples in which it was not a finite number.
    invalid_ns: Vec<Option<Range<u64>>>,
    /// The warning for the gap after the series, once it has ended.
    end: Option<&'static str>,
}

/// The latest samples of one GPU, up to [`MAX_BYTES`], with the reason for each gap.
#[derive(Default)]
pub struct History {
    series: VecDeque<Series>,
    /// The warning for the time before the first series.
    start: Option<&'static str>,
    bytes: usize,
}

impl History {
    pub fn add(&mut self, layout: &Arc<Layout>, time_ns: Range<u64>, values: &[f64]) {
        let length = time_ns.end.saturating_sub(time_ns.start);
        if length == 0
            || self.series.back().is_some_and(|series| time_ns.end <= series.time_ns().end)
        {
            return;
        }
        // CUPTI's conversion of the GPU's clock jitters, but by much less than a lost sample.
        let follows = |series: &Series| {
            series.end.is_none() && series.time_ns().end.abs_diff(time_ns.start) < length / 2
        };
        if !self.series.back().is_some_and(follows) {
            if let Some(series) = self.series.back_mut() {
                series.end.get_or_insert(LOST);
            }
            self.series.push_back(Series::new(layout, time_ns.start));
            self.bytes += layout.row_bytes();
        }
        if let Some(series) = self.series.back_mut() {
            series.add(time_ns.end, values);
            self.bytes += layout.row_bytes();
        }
        while self.bytes > MAX_BYTES {
            self.forget_oldest();
        }
    }

    /// Notes that there are no samples from now until the next is added, and why.
    pub fn interrupt(&mut self, why: &'static str) {
        *self.series.back_mut().map_or(&mut self.start, |series| &mut series.end) = Some(why);
    }

    pub fn over(&self, time_ns: Range<u64>) -> Result<Vec<(Arc<str>, Number)>, NoValue> {
        self.covering(&time_ns).map_err(NoValue::Gap)?.over(time_ns)
    }

    /// Returns the counter pass that was being measured throughout this time.
    pub fn layout_over(&self, time_ns: &Range<u64>) -> Option<&Arc<Layout>> {
        self.covering(time_ns).ok().map(|series| &series.layout)
    }

    fn covering(&self, time_ns: &Range<u64>) -> Result<&Series, &'static str> {
        let begun = self.series.partition_point(|series| series.time_ns().start <= time_ns.start);
        match begun.checked_sub(1).map(|last| &self.series[last]) {
            Some(series) if time_ns.end <= series.time_ns().end => Ok(series),
            Some(series) => Err(series.end.unwrap_or(LOST)),
            None => Err(self.start.unwrap_or(NOT_RUNNING)),
        }
    }

    fn forget_oldest(&mut self) {
        let Some(series) = self.series.front_mut() else { return };
        series.bounds_ns.pop_front();
        series.totals.drain(..series.layout.rules.len());
        self.bytes -= series.layout.row_bytes();
        self.start = Some(FORGOTTEN);
        if series.bounds_ns.is_empty() {
            self.series.pop_front();
        }
    }
}

impl Layout {
    fn row_bytes(&self) -> usize {
        size_of::<u64>() + self.rules.len() * size_of::<f64>()
    }
}

impl Series {
    fn new(layout: &Arc<Layout>, start_ns: u64) -> Self {
        let width = layout.rules.len();
        Self {
            layout: layout.clone(),
            bounds_ns: [start_ns].into(),
            totals: vec![0.0; width].into(),
            invalid_ns: vec![None; width],
            end: None,
        }
    }

    fn time_ns(&self) -> Range<u64> {
        self.bounds_ns[0]..self.bounds_ns[self.bounds_ns.len() - 1]
    }

    fn add(&mut self, end_ns: u64, values: &[f64]) {
        let start_ns = self.time_ns().end;
        self.bounds_ns.push_back(end_ns);
        for ((rule, value), invalid) in
            self.layout.rules.iter().zip(values).zip(&mut self.invalid_ns)
        {
            let weight = match *rule {
                Rule::Sum => 1.0,
                Rule::ByTime => (end_ns - start_ns) as f64,
                Rule::WeightedBy(metric) => values[metric],
            };
            // A hit rate with no lookups is NaN, but it has no weight and so adds nothing.
            let mut amount = if weight == 0.0 { 0.0 } else { value * weight };
            if !amount.is_finite() {
                invalid.get_or_insert(start_ns..end_ns).end = end_ns;
                amount = 0.0;
            }
            self.totals.push_back(self.totals[self.totals.len() - values.len()] + amount);
        }
    }

    fn over(&self, time_ns: Range<u64>) -> Result<Vec<(Arc<str>, Number)>, NoValue> {
        let length = time_ns.end.saturating_sub(time_ns.start);
        // A range with no length may lie on the series' last bound, or on its only one.
        let interval_ns = |sample: usize| {
            if sample + 1 < self.bounds_ns.len() { self.length_ns(sample) } else { 0 }
        };
        let first = self.bounds_ns.partition_point(|&bound| bound <= time_ns.start) - 1;
        let last = self.bounds_ns.partition_point(|&bound| bound < time_ns.end).saturating_sub(1);
        let interval_ns = interval_ns(first).max(interval_ns(last));
        if length == 0 || length < MIN_INTERVALS * interval_ns {
            return Err(NoValue::TooShort { interval_ns });
        }
        let amount = |metric| {
            self.total_at(last, time_ns.end, metric) - self.total_at(first, time_ns.start, metric)
        };
        let value = |metric: usize| match self.layout.rules[metric] {
            _ if self.invalid_ns[metric]
                .as_ref()
                .is_some_and(|bad| bad.start < time_ns.end && time_ns.start < bad.end) =>
            {
                None
            }
            Rule::Sum => Some((amount(metric).round() as u64).into()),
            Rule::ByTime => Number::from_f64(amount(metric) / length as f64),
            Rule::WeightedBy(weight) => Number::from_f64(amount(metric) / amount(weight)),
        };
        let columns = self.layout.columns.iter().enumerate();
        Ok(columns
            .filter_map(|(metric, counter)| Some((counter.name.clone(), value(metric)?)))
            .collect())
    }

    fn length_ns(&self, sample: usize) -> u64 {
        self.bounds_ns[sample + 1] - self.bounds_ns[sample]
    }

    /// Returns a metric's running total at a time within a sample.
    ///
    /// A sample whose rate lies between its neighbours' is taken as a step from the one to the
    /// other, at the one moment that gives its own total. Spreading it evenly would hand some of a
    /// busy render pass's count to the idle time beside it.
    fn total_at(&self, sample: usize, ns: u64, metric: usize) -> f64 {
        let total = |bound: usize| self.totals[bound * self.layout.rules.len() + metric];
        let rate =
            |sample: usize| (total(sample + 1) - total(sample)) / self.length_ns(sample) as f64;
        let (own, elapsed) = (rate(sample), (ns - self.bounds_ns[sample]) as f64);
        // A hit rate and its weight must be divided alike, or their ratio could pass 100%.
        let can_step = metric < self.layout.columns.len()
            && !matches!(self.layout.rules[metric], Rule::WeightedBy(_));
        if can_step && sample > 0 && sample + 2 < self.bounds_ns.len() {
            let (before, after) = (rate(sample - 1), rate(sample + 1));
            let share = (own - after) / (before - after);
            if (0.0..=1.0).contains(&share) {
                let early = elapsed.min(share * self.length_ns(sample) as f64);
                return total(sample) + before * early + after * (elapsed - early);
            }
        }
        total(sample) + own * elapsed
    }
}

#[cfg(test)]
#[path = "history_tests.rs"]
mod tests;
