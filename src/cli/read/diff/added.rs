//! Adds up the work that only the later side has.

use serde::Serialize;

use super::basis::Basis;
use super::comparison::{Comparison, MIN_SHARE, Pair};
use super::noise::PLAIN_CHANGE;

/// The passes that were added, set against those that were removed.
#[derive(Serialize)]
pub struct AddedWork {
    /// The outermost added passes that are large enough to name, with their time, longest first.
    #[serde(skip)]
    pub passes: Vec<(u32, f64)>,
    pub added_ns: f64,
    pub removed_ns: f64,
    /// How much the GPU's time grew by them, as a fraction of the earlier total.
    pub change: f64,
    pub fails: bool,
}

impl AddedWork {
    pub fn of(comparison: &Comparison) -> Self {
        let judge = &comparison.judge;
        let [removed, mut added] = [0, 1].map(|side| unmatched(comparison, side));
        let [removed_ns, added_ns] =
            [&removed, &added].map(|all| all.iter().fold(0.0, |sum, it| sum + it.1));
        let totals =
            [comparison.unscaled_total(0) * comparison.total_scale(), comparison.unscaled_total(1)];
        // Work that was there before, unlabelled or as part of another pass, leaves one of these two as it was.
        let [old_rest, new_rest] = [0, 1].map(|side| {
            totals[side]
                - comparison
                    .innermost
                    .iter()
                    .map(|it| comparison.cost(side, it.map(Some)))
                    .sum::<f64>()
        });
        let before_ns = totals[0].max(1.0);
        let change = (added_ns - removed_ns).min(totals[1] - totals[0]).max(0.0) / before_ns;
        let rest_growth = new_rest - old_rest.max(0.0) * (1.0 + PLAIN_CHANGE);

        // One call in a range of frames may be an event, such as loading, that the other range just missed.
        let is_event = |pass| {
            judge.basis == Basis::Frame
                && judge.sides[1].typical_of(pass, |it| it.calls as f64) < 2.0
        };
        let events_ns: f64 = added.iter().filter(|it| is_event(it.0)).map(|it| it.1).sum();
        let sure_ns = (added_ns - events_ns - removed_ns * (1.0 + PLAIN_CHANGE)).min(rest_growth);
        let is_past = |limit| change.min(sure_ns / before_ns) > f64::max(limit, MIN_SHARE);
        added.retain(|it| it.1 >= MIN_SHARE * before_ns.min(added_ns * 10.0));
        added.sort_by(|a, b| b.1.total_cmp(&a.1));
        let fails = comparison.only_split.is_none() && judge.threshold.is_some_and(is_past);
        Self { passes: added, added_ns, removed_ns, change, fails }
    }
}

/// Returns the outermost passes that only one side has, each with its time less that of the matched passes in it.
fn unmatched(comparison: &Comparison, nth: usize) -> Vec<(u32, f64)> {
    let side = comparison.judge.sides[nth];
    let alone = |pass| -> Pair { if nth == 0 { [Some(pass), None] } else { [None, Some(pass)] } };
    let is_alone = |pass| {
        comparison.matching.partner(nth, pass).is_none() && comparison.is_comparable(alone(pass))
    };
    let (mut matched_ns, mut found) = (vec![0.0; side.passes.len()], Vec::new());
    for pass in (0..side.passes.len() as u32).rev() {
        let (ns, inside) = (comparison.cost(nth, alone(pass)), matched_ns[pass as usize]);
        match side.pass(pass).parent.filter(|&parent| is_alone(parent)) {
            Some(parent) => matched_ns[parent as usize] += if is_alone(pass) { inside } else { ns },
            None if is_alone(pass) => {
                // The median keeps one slow frame from making a small pass large.
                let usual = side.typical_of(pass, |it| {
                    it.frames.median * it.frames.frames as f64 / it.total.ns.max(1.0)
                });
                let usual =
                    if comparison.judge.basis == Basis::Frame { usual.min(1.0) } else { 1.0 };
                found.push((pass, (ns * usual - inside).max(0.0)));
            }
            None => {}
        }
    }
    found
}
