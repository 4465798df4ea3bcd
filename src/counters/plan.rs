//! What one device counts, and in which passes.

use std::sync::Arc;

use super::select::{self, Selection};
use super::{CounterSource, PreparedSources, Sampler};
use crate::config::CounterChoice;
use crate::gpu::{CounterPass, Gpu};
use crate::log::log;
use crate::model::{Counter, Unavailable};

/// Asking whether a counter fits can take milliseconds, and `*` may name hundreds.
const OPEN_GROUPS: usize = 6;

type Opened = Result<Box<dyn CounterSource>, Unavailable>;

/// A pass has one meter, so that none disturbs another, and the sampler beside it.
#[derive(Default)]
pub struct CounterPlan {
    /// Those that were tried, the best first.
    sources: Vec<(&'static str, Opened)>,
    pub(crate) query_passes: Vec<Box<dyn CounterPass>>,
    pub(crate) sampler: Option<Arc<dyn Sampler>>,
    /// Only named counters go into buffers that can be resubmitted.
    pub(crate) is_named: bool,
    pub warnings: Vec<String>,
}

impl CounterPlan {
    /// Unless `tries_all`, `default` leaves alone the sources after the first that has such a set.
    pub(crate) fn new(
        prepared: PreparedSources,
        gpu: &Arc<Gpu>,
        choice: &CounterChoice,
        tries_all: bool,
    ) -> Self {
        let mut plan =
            Self { is_named: matches!(choice, CounterChoice::Named(_)), ..Self::default() };
        for (name, open) in prepared.0 {
            if tries_all || plan.is_named || plan.probes().all(|one| one.defaults().is_empty()) {
                plan.sources.push((name, open.and_then(|open| open(gpu))));
            }
        }
        let probes: Vec<_> = plan.probes().collect();
        let Selection { chosen, mut warnings } = select::select(choice, &probes);
        if probes.is_empty() && *choice != CounterChoice::None {
            let last = plan.sources.last().and_then(|(_, source)| source.as_ref().err());
            warnings =
                Vec::from_iter(last.map(|why| format!("counters are absent, because {why}")));
        }
        let arrangements: Vec<_> = probes
            .iter()
            .zip(chosen)
            .filter(|(_, chosen)| !chosen.is_empty())
            .map(|(probe, chosen)| probe.arrange(&chosen))
            .collect();
        // A source that is just not here is no news, unless the user said where it is.
        let failures = plan.sources().filter_map(|(name, source)| Some((name, source.err()?)));
        for (name, why) in
            failures.filter(|one| !tries_all && one.1.reason.starts_with("VK_CAPTURE_"))
        {
            let warning = format!("{name} counters are absent: {why}");
            // Those of named counters are all logged with the start-up line.
            if !plan.is_named {
                log!(Warn, "{warning}");
            }
            warnings.push(warning);
        }
        plan.warnings = warnings;
        for arrangement in arrangements {
            plan.query_passes.extend(arrangement.query_passes);
            plan.sampler = plan.sampler.or(arrangement.sampler);
            plan.warnings.extend(arrangement.warnings);
        }
        plan
    }

    /// Each source that was tried, with all its counters.
    pub fn sources(
        &self,
    ) -> impl Iterator<Item = (&'static str, Result<&[Counter], &Unavailable>)> {
        self.sources
            .iter()
            .map(|(name, source)| (*name, source.as_ref().map(|probe| probe.counters())))
    }

    /// The counters of each pass.
    pub fn passes(&self) -> Vec<Vec<Counter>> {
        let sampled = self.sampler.as_ref().map(|sampler| sampler.passes()).unwrap_or_default();
        let pass = |index: usize| {
            let metered = self.query_passes.get(index).map(|counter_pass| counter_pass.columns());
            metered
                .into_iter()
                .chain(sampled.get(index))
                .flat_map(|columns| columns.to_vec())
                .collect()
        };
        (0..self.query_passes.len().max(sampled.len())).map(pass).collect()
    }

    /// Whether the first pass can have a frame that a GPU vendor's tool traces.
    pub(crate) fn shares_hardware(&self) -> bool {
        self.sampler.is_none()
            && self.query_passes.first().is_some_and(|counter_pass| counter_pass.shares_hardware())
    }

    /// # Safety
    /// As [`CounterSource::destroy`].
    pub(crate) unsafe fn destroy(&self) {
        // SAFETY: passed on to the caller.
        self.probes().for_each(|probe| unsafe { probe.destroy() });
    }

    fn probes(&self) -> impl Iterator<Item = &dyn CounterSource> {
        self.sources.iter().filter_map(|(_, source)| source.as_deref().ok())
    }
}

/// Sorts counters into groups that each take one pass, as a layer can't run a frame twice. Each
/// joins the first of the latest groups that has room. Also gives the warning about those that fit
/// in none.
pub(super) fn into_passes(
    counters: &[Counter],
    chosen: &[usize],
    mut is_one_pass: impl FnMut(&[usize]) -> bool,
) -> (Vec<Vec<usize>>, Option<String>) {
    let (mut groups, mut left_out) = (Vec::<Vec<usize>>::new(), Vec::new());
    for &place in chosen {
        let full = groups.len().saturating_sub(OPEN_GROUPS);
        if !is_one_pass(&[place]) {
            left_out.push(place);
        } else if let Some(group) =
            groups.iter_mut().skip(full).find(|group| is_one_pass(&[group, &[place][..]].concat()))
        {
            group.push(place);
        } else {
            groups.push(vec![place]);
        }
    }
    (groups, absent(counters, &left_out, "each needs the same work to be run more than once"))
}

/// As many of `names` as this device has and can measure in one pass, the first first.
pub(super) fn one_pass_of(
    counters: &[Counter],
    names: &[&'static str],
    mut is_one_pass: impl FnMut(&[usize]) -> bool,
) -> Vec<&'static str> {
    let mut group = Vec::new();
    let joins = |name: &&str| {
        let Some(place) = counters.iter().position(|one| *one.name == **name) else { return false };
        group.push(place);
        is_one_pass(&group) || group.pop().is_none()
    };
    names.iter().copied().filter(joins).collect()
}

/// The warning about chosen counters that are in no pass, if there are any.
pub(super) fn absent(counters: &[Counter], places: &[usize], because: &str) -> Option<String> {
    let names: Vec<_> = places.iter().map(|&place| &*counters[place].name).collect();
    (!names.is_empty())
        .then(|| format!("these counters are absent, because {because}: {}", names.join(", ")))
}
