//! Sorts counters into sets that the hardware can measure at once.

use std::sync::Arc;

use super::catalogue::weight_of;
use super::history::{Layout, Rule};
use super::host::{Chip, Config};
use crate::model::{Combine, Counter};

/// The counters are limited, because each try takes CUPTI some milliseconds, and a glob can match thousands.
const MAX_COUNTERS: usize = 64;
const MAX_NAMED_IN_A_WARNING: usize = 3;

/// One counter pass of CUPTI's: its metrics, and the hardware configuration that samples them.
pub struct SamplingPass {
    pub layout: Arc<Layout>,
    pub config: Config,
}

impl SamplingPass {
    /// Returns `None` if the counters, with the weights that their hit rates need, don't fit in one counter pass.
    fn new(chip: &Chip, counters: Vec<Counter>) -> Option<Self> {
        let mut weights = Vec::new();
        let rule = |counter: &Counter| match counter.combine() {
            Combine::Sum => Some(Rule::Sum),
            Combine::ByTime => Some(Rule::ByTime),
            Combine::Never => {
                weights.push(weight_of(&counter.name)?);
                Some(Rule::WeightedBy(counters.len() + weights.len() - 1))
            }
        };
        let mut rules = counters.iter().map(rule).collect::<Option<Vec<_>>>()?;
        rules.extend(weights.iter().map(|_| Rule::Sum));
        let metrics =
            counters.iter().map(|one| &*one.name).chain(weights.iter().map(|name| &**name));
        let config = chip.config(&Vec::from_iter(metrics))?;
        Some(Self { layout: Arc::new(Layout { columns: counters.into(), rules }), config })
    }
}

/// Puts each counter in the first counter pass that has room for it. The warnings say which are in none.
pub fn arrange(chip: &Chip, mut counters: Vec<Counter>) -> (Vec<SamplingPass>, Vec<String>) {
    let mut warnings = Vec::new();
    if counters.len() > MAX_COUNTERS {
        warnings.push(format!(
            "only the first {MAX_COUNTERS} of {} counters from CUPTI are measured; name fewer",
            counters.len()
        ));
        counters.truncate(MAX_COUNTERS);
    }
    if let Some(pass) = SamplingPass::new(chip, counters.clone()) {
        return (vec![pass], warnings);
    }
    let (mut passes, mut refused) = (Vec::<SamplingPass>::new(), Vec::new());
    for counter in counters {
        let Some(alone) = SamplingPass::new(chip, vec![counter.clone()]) else {
            refused.push(counter.name);
            continue;
        };
        let joined = passes.iter().enumerate().find_map(|(index, pass)| {
            Some((
                index,
                SamplingPass::new(chip, [&*pass.layout.columns, &alone.layout.columns].concat())?,
            ))
        });
        match joined {
            Some((index, pass)) => passes[index] = pass,
            None => passes.push(alone),
        }
    }
    if !refused.is_empty() {
        let (named, others) = refused.split_at(refused.len().min(MAX_NAMED_IN_A_WARNING));
        let more =
            if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        warnings.push(format!(
            "CUPTI can't sample {}{more} in one pass of this GPU's; choose a simpler counter of the same unit",
            named.join(", ")
        ));
    }
    (passes, warnings)
}
