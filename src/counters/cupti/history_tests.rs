use super::*;
use crate::model::{Combine, Counter};

/// Returns a layout with a count, a share of time, a hit rate, and the hit rate's weight.
fn layout() -> Arc<Layout> {
    let columns =
        ["bytes", "busy", "hits"].map(|name| Counter::new("test", name, "", "", Combine::Sum));
    let rules = vec![Rule::Sum, Rule::ByTime, Rule::WeightedBy(3), Rule::Sum];
    Arc::new(Layout { columns: columns.into(), rules })
}

/// Adds samples of 10 ns each.
fn extend(history: &mut History, start_ns: u64, samples: &[[f64; 4]]) {
    let layout = layout();
    for (values, start) in samples.iter().zip((start_ns..).step_by(10)) {
        history.add(&layout, start..start + 10, values);
    }
}

fn from_100(samples: &[[f64; 4]]) -> History {
    let mut history = History::default();
    extend(&mut history, 100, samples);
    history
}

fn value(history: &History, time_ns: Range<u64>, name: &str) -> Option<f64> {
    history.over(time_ns).unwrap().iter().find(|(known, _)| **known == *name)?.1.as_f64()
}

#[test]
fn counts_are_prorated_at_both_ends() {
    let history =
        from_100(&[100.0, 1.0, 2.0, 3.0, 4.0, 1000.0].map(|bytes| [bytes, 0.0, 0.0, 0.0]));
    assert_eq!(value(&history, 100..160, "bytes"), Some(1110.0));
    assert_eq!(value(&history, 110..150, "bytes"), Some(10.0));
    assert_eq!(value(&history, 107..152, "bytes"), Some(30.0 + 10.0 + 200.0));
}

#[test]
fn work_that_starts_and_ends_within_samples_gets_all_of_its_count() {
    let history = from_100(
        &[0.0, 30.0, 100.0, 100.0, 100.0, 100.0, 68.0, 20.0].map(|bytes| [bytes, 0.0, 0.0, 0.0]),
    );
    assert_eq!(value(&history, 117..166, "bytes"), Some(490.0));
    assert_eq!(value(&history, 112..168, "bytes"), Some(494.0));
}

#[test]
fn a_share_is_weighted_by_time() {
    let mut history = from_100(&[[0.0, 100.0, 0.0, 0.0]; 2]);
    history.add(&layout(), 120..180, &[0.0, 20.0, 0.0, 0.0]);
    extend(&mut history, 180, &[[0.0; 4]; 2]);
    assert_eq!(value(&history, 100..200, "busy"), Some(32.0));
}

#[test]
fn a_hit_rate_is_weighted_by_lookups_and_absent_without_any() {
    let mut samples = [[0.0, 0.0, f64::NAN, 0.0]; 6];
    samples[..2].copy_from_slice(&[[0.0, 0.0, 100.0, 1.0], [0.0, 0.0, 0.0, 3.0]]);
    let history = from_100(&samples);
    assert_eq!(value(&history, 100..160, "hits"), Some(25.0));
    assert_eq!(value(&history, 120..160, "hits"), None);
}

#[test]
fn a_value_that_is_no_number_spoils_only_its_own_counter_and_time() {
    let mut samples = [[1.0; 4]; 9];
    samples[4][0] = f64::NAN;
    let history = from_100(&samples);
    let found = [100..140, 110..150, 150..190].map(|time| value(&history, time, "bytes"));
    assert_eq!(found, [Some(4.0), None, Some(4.0)]);
    assert_eq!(value(&history, 110..150, "busy"), Some(1.0));
}

#[test]
fn a_time_too_short_or_not_wholly_covered_has_no_value_and_the_right_reason() {
    let mut history = from_100(&[[1.0; 4]; 10]);
    extend(&mut history, 210, &[[1.0; 4]; 9]);
    history.interrupt("stopped");
    extend(&mut history, 300, &[[1.0; 4]; 10]);
    for time in [100..139, 100..100, 200..200] {
        assert_eq!(history.over(time), Err(NoValue::TooShort { interval_ns: 10 }));
    }
    for (time, why) in
        [(99..200, NOT_RUNNING), (150..250, LOST), (205..260, LOST), (250..350, "stopped")]
    {
        assert_eq!(history.over(time.clone()), Err(NoValue::Gap(why)), "{time:?}");
    }
    assert_eq!(value(&history, 300..400, "bytes"), Some(10.0));
}

#[test]
fn jitter_between_samples_is_no_gap() {
    let mut history = from_100(&[[1.0; 4]; 3]);
    extend(&mut history, 132, &[[1.0; 4]; 3]);
    assert_eq!(value(&history, 100..162, "bytes"), Some(6.0));
}

#[test]
fn the_parts_of_any_time_add_up_to_it() {
    let mut random = fastrand::Rng::with_seed(6);
    let history = from_100(&[(); 300].map(|_| [f64::from(random.u32(..)), 0.0, 0.0, 0.0]));
    for _ in 0..500 {
        let [a, b, c] = [100..1000, 1100..2000, 2100..3101].map(|range| random.u64(range));
        let [left, right, whole] =
            [a..b, b..c, a..c].map(|time| value(&history, time, "bytes").unwrap());
        assert!((left + right - whole).abs() <= 1.0, "{a} {b} {c}");
    }
}

#[test]
fn only_the_newest_samples_are_kept() {
    let kept = MAX_BYTES / layout().row_bytes();
    let mut history = from_100(&[[1.0; 4]; 10]);
    extend(&mut history, 1000, &vec![[1.0; 4]; kept + 10]);
    assert_eq!((history.series.len(), history.series[0].bounds_ns.len()), (1, kept));
    assert_eq!(history.over(1000..2000), Err(NoValue::Gap(FORGOTTEN)));
    assert_eq!(value(&history, 2000..3000, "bytes"), Some(100.0));
}
