//! Learns from finished submissions how long each label, pass and run takes, and steers the budget's threshold.

use std::ops::Range;

use super::Budget;
use super::shared::{BUSY_NS_PER_SPENT_NS, TIMESTAMP_NS, WALL_NS_PER_SPENT_NS};
use crate::track::{CommandLog, Costs, Event, Execution, MISSING, SUBMIT_STAMPS};

/// The threshold is reconsidered this often.
const PERIOD_NS: u64 = 10_000_000;
const THRESHOLDS_NS: Range<f64> = 100.0..1e9;
/// The threshold stays as it is while this share of the budget is spent.
const STEADY_SHARES: Range<f64> = 0.6..1.0;
/// This is the weight of work of which nothing is known.
const UNKNOWN_NS: f64 = 2_500.0;

/// The worker's side of a [`Budget`].
///
/// The time between two timestamps is shared out among the pieces of work there, in proportion to how long each took
/// before. If one of them grows, they all seem to, and so they get timestamps, which then show which one it was.
#[derive(Default)]
pub struct Learner {
    /// The submission's pieces of work. Each is a weight until its timestamp comes, and a duration after that.
    pieces: Vec<f64>,
    /// The pieces from this one on have no timestamp after them yet.
    first_open_piece: usize,
    stamp_ns: u64,
    /// The key and the first piece of each open label, and of the open pass or run.
    labels: Vec<(u32, usize)>,
    pass: Option<(u32, usize)>,
    /// The key and the pieces of each that has closed.
    closed: Vec<(u32, Range<usize>)>,
    period_began_ns: Option<u64>,
    busy_ns: u64,
    spent_ns: u64,
    submissions: u64,
}

impl Learner {
    /// `times` are a submission's values, on the CPU's clock. `costs` are the device's own.
    ///
    /// The budget prices timestamps as a GPU does, even on a software driver. At their true cost there, it would afford
    /// next to none.
    pub fn add(&mut self, budget: &Budget, costs: Costs, executions: &[Execution], times: &[u64]) {
        let logs = || executions.iter().filter_map(|execution| execution.log.as_deref());
        let &[begin_ns, end_ns, ..] = times else { return };
        if begin_ns == MISSING || end_ns == MISSING || !logs().any(CommandLog::is_budgeted) {
            return;
        }
        (self.first_open_piece, self.stamp_ns) = (0, begin_ns);
        self.pieces.clear();
        let mut first_value = SUBMIT_STAMPS;
        for log in logs() {
            self.read(budget, log, times.get(first_value..).unwrap_or_default());
            first_value += log.value_count as usize;
        }
        self.stamp(end_ns);
        self.store_durations(budget);
        let instruments = Execution::instruments(executions);
        self.busy_ns += end_ns.saturating_sub(begin_ns + costs.total_ns(instruments));
        self.spent_ns += Costs::GPU.total_ns(instruments);
        self.submissions += 1;
        self.steer(budget, begin_ns..end_ns);
    }

    fn read(&mut self, budget: &Budget, log: &CommandLog, times: &[u64]) {
        let outer = (self.labels.len(), self.pass.take());
        let mut keys = log.keys.iter().flatten().copied();
        for &event in &log.events {
            match event {
                Event::Stamp(value) | Event::Restamp(value) => {
                    let time = times.get(value as usize).filter(|&&time| time != MISSING);
                    time.into_iter().for_each(|&time| self.stamp(time));
                }
                Event::Work | Event::Action(_) | Event::Lost(_) => self.pieces.push(UNKNOWN_NS),
                Event::OpenLabel { .. } => {
                    self.labels.extend(keys.next().zip(Some(self.pieces.len())))
                }
                Event::OpenPass(_) | Event::OpenRun(_) => {
                    self.pass = keys.next().zip(Some(self.pieces.len()))
                }
                Event::CloseLabel if self.labels.len() > outer.0 => {
                    self.labels.pop().into_iter().for_each(|open| self.close(budget, open))
                }
                Event::ClosePass | Event::CloseRun { .. } => {
                    self.pass.take().into_iter().for_each(|open| self.close(budget, open))
                }
                Event::Execute(index) => {
                    let secondary = &log.secondaries[index as usize];
                    let own = secondary.first_value.and_then(|first| times.get(first as usize..));
                    self.read(budget, &secondary.log, own.unwrap_or_default());
                }
                _ => {}
            }
        }
        // What goes on in a later buffer is likely to be long, and its end is always timed.
        for (key, _) in
            self.labels.drain(outer.0..).chain(std::mem::replace(&mut self.pass, outer.1))
        {
            budget.set_duration(key, u32::MAX);
        }
    }

    fn close(&mut self, budget: &Budget, (key, first): (u32, usize)) {
        let pieces = first..self.pieces.len();
        // A label around one run closes last, and its duration is the more specific.
        if pieces.len() == 1
            && first >= self.first_open_piece
            && let Some(ns) = budget.duration_ns(key)
        {
            self.pieces[first] = ns.max(1).into();
        }
        self.closed.push((key, pieces));
    }

    fn stamp(&mut self, time_ns: u64) {
        let pieces = &mut self.pieces[self.first_open_piece..];
        let scale = time_ns.saturating_sub(self.stamp_ns) as f64 / pieces.iter().sum::<f64>();
        pieces.iter_mut().for_each(|piece| *piece *= scale);
        (self.first_open_piece, self.stamp_ns) = (self.pieces.len(), time_ns.max(self.stamp_ns));
    }

    fn store_durations(&mut self, budget: &Budget) {
        let mut total_ns = 0.0;
        for piece in &mut self.pieces {
            total_ns += std::mem::replace(piece, total_ns);
        }
        self.pieces.push(total_ns);
        for (key, pieces) in self.closed.drain(..) {
            let ns = (self.pieces[pieces.end] - self.pieces[pieces.start]) as u32;
            match budget.duration_ns(key) {
                // A needless write would evict the cache line on every recording thread.
                Some(known_ns) if known_ns.abs_diff(ns) <= known_ns / 4 => {}
                Some(known_ns) if known_ns != u32::MAX => {
                    budget.set_duration(key, known_ns.midpoint(ns))
                }
                _ => budget.set_duration(key, ns),
            }
        }
    }

    /// Moves the threshold so that the next period spends what the budget allows. It rises fast and falls slowly,
    /// because buffers are recorded some frames before they run.
    fn steer(&mut self, budget: &Budget, submission: Range<u64>) {
        let wall_ns =
            submission.end.saturating_sub(*self.period_began_ns.get_or_insert(submission.start));
        if wall_ns < PERIOD_NS {
            return;
        }
        // The two timestamps of each submission can't be done without, and so are paid for first.
        let fixed_ns = 2 * self.submissions * u64::from(TIMESTAMP_NS);
        let allowed_ns = (self.busy_ns / BUSY_NS_PER_SPENT_NS)
            .saturating_sub(fixed_ns)
            .max(wall_ns / WALL_NS_PER_SPENT_NS);
        let share = self.spent_ns as f64 / allowed_ns as f64;
        if !STEADY_SHARES.contains(&share) {
            let factor = (share / STEADY_SHARES.start.midpoint(STEADY_SHARES.end)).clamp(0.5, 8.0);
            let threshold_ns = f64::from(budget.threshold_ns()) * factor;
            budget.set_threshold(threshold_ns.clamp(THRESHOLDS_NS.start, THRESHOLDS_NS.end) as u32);
        }
        (self.period_began_ns, self.busy_ns, self.spent_ns, self.submissions) =
            (Some(submission.end), 0, 0, 0);
    }
}
