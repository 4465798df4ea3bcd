//! Measures a pass against the other passes of its run. Load on the machine slows all of a run's passes together, so
//! that ratio is far steadier from run to run than the time itself.

use super::basis::Basis;
use super::judge::Judge;
use super::noise::BetweenRuns;
use super::run::Run;
use super::side::Both;
use super::timing::Estimate;

/// A pass is no reference if its change, as a logarithm, is further below or above that of most passes.
const STEADY: std::ops::RangeInclusive<f64> = -0.12..=0.15;
/// The others must have this share of the time that all steady passes have, or they say too little.
const MIN_OTHERS_SHARE: f64 = 0.05;
/// Load doesn't slow all passes quite alike. This much of a run's deviation may land in any one pass.
const UNEVEN_LOAD: f64 = 0.1;

/// The time of the passes that changed only as most did, in each run.
pub struct Reference {
    /// For each of the later side's passes, the time of the steady passes in it, by side and run.
    inside: Vec<Option<Box<Both<Vec<f64>>>>>,
    all: Both<Vec<f64>>,
}

impl Reference {
    /// `innermost` are the comparable passes that hold no other, and are large enough to be judged.
    pub fn new(judge: &Judge, innermost: &[Both<u32>]) -> Self {
        let figures = innermost.iter().filter_map(|&pair| {
            let runs = figures(judge, pair)?;
            Some((BetweenRuns::of([&runs[0], &runs[1]])?.difference, pair, runs))
        });
        let mut figures = Vec::from_iter(figures);
        figures.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Of two middle values this takes the higher, so that a pass that got faster casts no suspicion on another.
        let usual = figures.get(figures.len() / 2).map_or(0.0, |it| it.0);
        let zeros = judge.sides.map(|side| vec![0.0; side.runs.len()]);
        let mut this = Self { inside: vec![None; judge.sides[1].passes.len()], all: zeros.clone() };
        for (_, [_, pass], runs) in figures.iter().filter(|it| STEADY.contains(&(it.0 - usual))) {
            let share_of_frames = judge.sides[1].typical(|run| match judge.basis {
                Basis::Frame => {
                    run.pass(*pass).map_or(0.0, |it| it.frames.frames as f64 / run.frames as f64)
                }
                Basis::Total => 1.0,
            });
            let add = |sums: &mut Both<Vec<f64>>| {
                let both = sums.iter_mut().flatten().zip(runs.iter().flatten());
                both.for_each(|(sum, run)| *sum += run.ns * share_of_frames);
            };
            add(&mut this.all);
            for pass in judge.sides[1].upwards(*pass) {
                add(this.inside[pass as usize].get_or_insert_with(|| zeros.clone().into()));
            }
        }
        this
    }

    /// Returns a pass's change against the steady passes outside it, and the noise of that.
    pub fn change(&self, judge: &Judge, pair: Both<u32>, share: f64) -> Option<(f64, f64)> {
        let own = figures(judge, pair)?;
        let inside = self.inside[pair[1] as usize].as_deref();
        let others = [0, 1].map(|nth| {
            let rest = |(run, all): (usize, &f64)| {
                let ns = all - inside.map_or(0.0, |inside| inside[nth][run]);
                (ns > MIN_OTHERS_SHARE * all).then_some(Estimate { ns, error: 0.0 })
            };
            self.all[nth].iter().enumerate().map(rest).collect::<Option<Vec<_>>>()
        });
        let [Some(old), Some(new)] = others else { return None };
        let ratios = [(&own[0], &old), (&own[1], &new)].map(|(runs, others)| {
            // The ratio stays in nanoseconds, those of a run as fast as the first.
            let ratio = |(run, rest): (&Estimate, &Estimate)| Estimate {
                ns: run.ns * old[0].ns / rest.ns,
                ..*run
            };
            Vec::from_iter(runs.iter().zip(others).map(ratio))
        });
        let relative = BetweenRuns::of([&ratios[0], &ratios[1]])?;
        let uneven = UNEVEN_LOAD * BetweenRuns::of([&old, &new])?.deviation / share;
        Some((relative.difference.exp_m1(), relative.relative_noise().hypot(uneven)))
    }
}

/// Returns a pass's figure in each run, if every run has it.
fn figures(judge: &Judge, pair: Both<u32>) -> Option<Both<Vec<Estimate>>> {
    let scales = [judge.scale(pair.map(Some)), 1.0];
    let [old, new] = [0, 1].map(|nth| {
        let figure = |run: &Run| {
            let figure = judge.figure(nth, run, run.pass(pair[nth])?);
            Some(Estimate { ns: figure.ns * scales[nth], ..figure })
        };
        judge.sides[nth].runs.iter().map(figure).collect::<Option<Vec<_>>>()
    });
    Some([old?, new?])
}
