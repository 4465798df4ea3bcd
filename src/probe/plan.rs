//! What one device counts, and in which passes.

use std::sync::Arc;

use super::select::{self, Selection};
use super::{Prepared, Probe, Sampler};
use crate::config::CounterChoice;
use crate::gpu::{Gpu, Meter};
use crate::model::{Counter, Unavailable};

/// A pass has one meter, so that none disturbs another, and the sampler beside it.
#[derive(Default)]
pub struct Plan {
    /// Those that were tried, the best first.
    sources: Vec<(&'static str, Result<Box<dyn Probe>, Unavailable>)>,
    pub(crate) meters: Vec<Box<dyn Meter>>,
    pub(crate) sampler: Option<Arc<dyn Sampler>>,
    /// Only named counters go into buffers that can be resubmitted.
    pub(crate) is_named: bool,
    pub warnings: Vec<String>,
}

impl Plan {
    /// Unless `tries_all`, `default` leaves alone the sources after the first that works.
    pub(crate) fn new(
        prepared: Prepared,
        gpu: &Arc<Gpu>,
        choice: &CounterChoice,
        tries_all: bool,
    ) -> Self {
        let mut plan =
            Self { is_named: matches!(choice, CounterChoice::Named(_)), ..Self::default() };
        for (name, open) in prepared.0 {
            if tries_all || plan.is_named || plan.probes().next().is_none() {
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
        plan.warnings = warnings;
        for arrangement in arrangements {
            plan.meters.extend(arrangement.meters);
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
            let metered = self.meters.get(index).map(|meter| meter.columns());
            metered
                .into_iter()
                .chain(sampled.get(index))
                .flat_map(|columns| columns.to_vec())
                .collect()
        };
        (0..self.meters.len().max(sampled.len())).map(pass).collect()
    }

    /// Whether the first pass can have a frame that a GPU vendor's tool traces.
    pub(crate) fn shares_hardware(&self) -> bool {
        self.sampler.is_none() && self.meters.first().is_some_and(|meter| meter.shares_hardware())
    }

    /// # Safety
    /// As [`Probe::destroy`].
    pub(crate) unsafe fn destroy(&self) {
        // SAFETY: passed on to the caller.
        self.probes().for_each(|probe| unsafe { probe.destroy() });
    }

    fn probes(&self) -> impl Iterator<Item = &dyn Probe> {
        self.sources.iter().filter_map(|(_, source)| source.as_deref().ok())
    }
}
