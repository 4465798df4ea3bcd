//! Finds what the first call of each pass took beyond the later ones. Some drivers compile a shader then, in GPU time.

use rustc_hash::FxHashMap;
use vkshutter::analysis::median;

use super::passes::Profile;
use super::totals::Totals;
use super::units;

/// A first call is a warm-up if it is the longest, and takes this many times as long as the usual one.
const WARM_UP_FACTOR: f64 = 3.0;
/// The report mentions first uses that have this share of the GPU's busy time.
const MIN_SHARE: f64 = 0.1;
const MAX_NAMED: usize = 3;

/// The extra time of first uses, by the index of each sample and the position of each frame that holds any.
#[derive(Default)]
pub struct FirstUses {
    samples: FxHashMap<u32, f64>,
    pub frames: FxHashMap<u32, f64>,
    /// These are the first calls themselves, without the samples around them.
    calls: Vec<(u32, f64)>,
}

impl FirstUses {
    pub fn of(profile: &Profile) -> Self {
        let mut found = Self::default();
        // Inner passes come first, so that an outer one is left with only its own extra time.
        for pass in (0..profile.passes.len() as u32).rev() {
            let mut calls = profile.by_frame(pass).flatten();
            let is_timed = |call: &&u32| profile.frame_stats.is_timed(profile.frame(&[**call]));
            let Some(&first) = calls.next().filter(is_timed) else { continue };
            let mut later =
                Vec::from_iter(calls.filter(is_timed).map(|&it| found.warm_ns(profile, it)));
            let first_ns = found.warm_ns(profile, first);
            let is_longest = later.len() > 1 && later.iter().all(|&ns| ns < first_ns);
            let usual =
                median(&mut later).filter(|usual| is_longest && first_ns > WARM_UP_FACTOR * usual);
            if let Some(extra_ns) = usual.map(|usual| first_ns - usual) {
                for sample in std::iter::successors(Some(first), |&it| profile.sample(it).parent) {
                    *found.samples.entry(sample).or_default() += extra_ns;
                }
                found.calls.push((first, extra_ns));
                *found.frames.entry(profile.sample(first).frame).or_default() += extra_ns;
            }
        }
        found
    }

    pub fn warm_ns(&self, profile: &Profile, sample: u32) -> f64 {
        (profile.sample(sample).gpu_ns() as f64 - self.samples.get(&sample).unwrap_or(&0.0))
            .max(0.0)
    }
}

/// Returns what the totals would be without the first uses, if those distort them.
pub fn lines(profile: &Profile, totals: &Totals) -> Vec<String> {
    let mut warm = Vec::from_iter(totals.rows.iter().map(|row| (row, row.total_ns as f64)));
    for (sample, extra_ns) in FirstUses::of(profile).calls {
        if let Some(row) = totals.row_of_sample[sample as usize] {
            let ns = &mut warm[row as usize].1;
            *ns = (*ns - extra_ns).max(0.0);
        }
    }
    let Some(busy_ns) = totals.rows.first().map(|row| row.total_ns as f64 / row.share) else {
        return Vec::new();
    };
    let extra_ns: f64 = warm.iter().map(|(row, ns)| row.total_ns as f64 - ns).sum();
    if !(MIN_SHARE..1.0).contains(&(extra_ns / busy_ns)) {
        return Vec::new();
    }
    warm.sort_by(|a, b| b.1.total_cmp(&a.1));
    let share = |ns| units::percent(ns / (busy_ns - extra_ns));
    let named = warm.iter().take(MAX_NAMED).map(|(row, ns)| format!("{} {}", row.name, share(*ns)));
    vec![
        format!(
            "First calls, in which a driver may compile, took an extra {} ({}).",
            units::time(extra_ns),
            units::percent(extra_ns / busy_ns)
        ),
        format!("Without that, the slowest are {}.", Vec::from_iter(named).join(", ")),
    ]
}
