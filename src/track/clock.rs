//! Puts a queue's timestamps on the CPU's clock.

use std::ops::RangeInclusive;

use super::{MISSING, Problem};

/// How a queue counts time.
#[derive(Clone, Copy, Debug)]
pub struct Ticks {
    pub period_ns: f64,
    pub valid_bits: u32,
}

/// A reading of the CPU's and the GPU's clocks at the same moment.
#[derive(Clone, Copy, Debug)]
pub struct Calibration {
    pub cpu_ns: u64,
    pub ticks: u64,
}

/// Converts the timestamps of one queue's submissions, which it must get in order.
pub struct QueueClock {
    ticks: Ticks,
    /// Stands in for a calibration on a device that has none.
    estimate: Option<Calibration>,
    previous_end_ns: u64,
}

impl QueueClock {
    pub fn new(ticks: Ticks) -> Self {
        Self { ticks, estimate: None, previous_end_ns: 0 }
    }

    /// Turns a submission's values, which start with its begin and end, into CPU nanoseconds.
    ///
    /// `lifetime` runs from the submit call to when the values were seen. Only differences of ticks
    /// go through floating point: NVIDIA's raw values are too large for it.
    pub fn convert(
        &mut self,
        values: &mut [u64],
        lifetime: RangeInclusive<u64>,
        calibration: Option<Calibration>,
    ) -> Result<(), Problem> {
        let (submitted_ns, seen_ns) = lifetime.into_inner();
        let &mut [begin, end, ..] = values else { return Err(Problem::NeverArrived) };
        if begin == MISSING || end == MISSING {
            return Err(Problem::NeverArrived);
        }
        let mask = u64::MAX >> (64 - self.ticks.valid_bits.clamp(1, 64));
        let period_ns = self.ticks.period_ns;
        let nanoseconds = |ticks: u64| (ticks as f64 * period_ns) as u64;
        if seen_ns.saturating_sub(submitted_ns) > nanoseconds(mask - mask / 8) {
            return Err(Problem::Wrapped);
        }
        let length = end.wrapping_sub(begin) & mask;
        if nanoseconds(length) / 2 > seen_ns.saturating_sub(submitted_ns) {
            return Err(Problem::NeverArrived);
        }

        let anchor = calibration.or(self.estimate);
        let placed =
            anchor.map_or(submitted_ns, |anchor| self.place(begin, mask, anchor, submitted_ns));
        // Calibration is a few microseconds off. Moving the whole submission to where it can have
        // run leaves every duration in it as measured.
        let begin_ns = placed
            .min(seen_ns.saturating_sub(nanoseconds(length)))
            .max(submitted_ns)
            .max(self.previous_end_ns);
        self.estimate = Some(Calibration { cpu_ns: begin_ns, ticks: begin });
        self.previous_end_ns = begin_ns + nanoseconds(length);

        for value in values.iter_mut().filter(|value| **value != MISSING) {
            let offset = value.wrapping_sub(begin) & mask;
            *value = if offset <= length { begin_ns + nanoseconds(offset) } else { MISSING };
        }
        Ok(())
    }

    /// Returns the first time, from a little before `near_ns` on, at which the counter read `ticks`.
    fn place(&self, ticks: u64, mask: u64, anchor: Calibration, near_ns: u64) -> u64 {
        let wrap = i128::from(mask) + 1;
        let near = ((i128::from(near_ns) - i128::from(anchor.cpu_ns)) as f64 / self.ticks.period_ns)
            as i128;
        let earliest = near - wrap / 8;
        let since_anchor =
            earliest + (i128::from(ticks) - i128::from(anchor.ticks) - earliest).rem_euclid(wrap);
        anchor.cpu_ns.saturating_add_signed((since_anchor as f64 * self.ticks.period_ns) as i64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clock(period_ns: f64, valid_bits: u32) -> QueueClock {
        QueueClock::new(Ticks { period_ns, valid_bits })
    }

    #[test]
    fn values_too_large_for_a_float_keep_every_nanosecond() {
        let now = 1_800_000_000_000_000_001;
        let mut values = [now + 101, now + 907, now + 303];
        let calibration = Calibration { cpu_ns: 5_000, ticks: now };
        clock(1.0, 64).convert(&mut values, 5_000..=9_000, Some(calibration)).unwrap();
        assert_eq!(values, [5_101, 5_907, 5_303]);
    }

    #[test]
    fn a_narrow_counter_may_wrap_inside_a_submission_and_since_calibration() {
        let wrap = 1 << 36;
        let calibration = Calibration { cpu_ns: 0, ticks: wrap - 100 };
        let submitted = 3 * wrap * 2;
        let mut values = [wrap - 90, 40, 5];
        clock(2.0, 36)
            .convert(&mut values, submitted..=submitted + 1_000, Some(calibration))
            .unwrap();
        assert_eq!(values.map(|ns| ns - submitted), [20, 280, 210]);
    }

    #[test]
    fn a_counter_that_may_have_wrapped_twice_gives_no_times() {
        let converted = clock(1.0, 16).convert(&mut [10, 20], 0..=1_000_000, None);
        assert_eq!(converted, Err(Problem::Wrapped));
    }

    #[test]
    fn without_calibration_work_keeps_its_spacing_and_never_precedes_its_submission() {
        let mut clock = clock(1.0, 64);
        let mut convert = |mut values: [u64; 2], submitted| {
            clock.convert(&mut values, submitted..=submitted + 10_000, None).unwrap();
            values
        };
        assert_eq!(convert([700, 800], 50), [50, 150]);
        assert_eq!(convert([1_000, 1_100], 60), [350, 450]);
        assert_eq!(convert([2_000, 2_100], 1_900), [1_900, 2_000]);
    }

    /// The GPU's clock runs 100 parts in a million fast or slow, which is 360 ms by the end.
    #[test]
    fn after_an_hour_of_drift_work_still_follows_its_submission_closely() {
        for (drift, is_calibrated) in [(-1, true), (1, true), (-1, false), (1, false)] {
            let ticks = |ns: u64| (ns as i64 + drift * ns as i64 / 10_000) as u64 % (1 << 36);
            let mut clock = clock(1.0, 36);
            for submitted in (1..3_600_000_000_000).step_by(16_000_000) {
                let cpu_ns = submitted - submitted % 100_000_000;
                let calibration =
                    is_calibrated.then(|| Calibration { cpu_ns, ticks: ticks(cpu_ns) });
                let mut values = [ticks(submitted + 2_000), ticks(submitted + 9_000_000)];
                clock
                    .convert(&mut values, submitted..=submitted + 10_000_000, calibration)
                    .unwrap();
                let most_ns = if is_calibrated { 13_000 } else { 1_010_000 };
                assert!(
                    (submitted..submitted + most_ns).contains(&values[0]),
                    "{submitted} {values:?}"
                );
            }
        }
    }

    #[test]
    fn a_value_from_outside_its_submission_is_dropped() {
        let mut values = [100, 200, 99, 201, 150];
        clock(1.0, 64).convert(&mut values, 0..=1_000, None).unwrap();
        assert_eq!(values, [0, 100, MISSING, MISSING, 50]);
    }
}
