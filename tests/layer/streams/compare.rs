//! Holds one frame's samples against the model's.

use vkshutter::model::{Sample, SampleKind as Kind};

use super::model::{Edge, Expected};

/// Whether the layer was to time every label by itself.
#[derive(Clone, Copy, PartialEq)]
pub enum Overlap {
    Kept,
    Isolated,
}

impl Expected {
    fn is_amid_work(&self) -> bool {
        self.begin.is_amid_work || self.end.is_amid_work
    }

    fn is_overlapped(&self, overlap: Overlap) -> bool {
        overlap == Overlap::Kept && self.is_amid_work() && self.begin.gap != self.end.gap
    }

    pub fn is_action(&self) -> bool {
        matches!(self.kind, Kind::Draw | Kind::Dispatch | Kind::Copy)
    }

    fn encloses(&self, other: &Self) -> bool {
        self.begin.order < other.begin.order && other.end.order < self.end.order
    }

    fn is_excused(&self, warnings: &[String]) -> bool {
        let mut words = [self.begin.excuse, self.end.excuse].into_iter().flatten().flatten();
        words.any(|words| warnings.iter().any(|warning| warning.contains(words)))
    }

    /// Of the labels and passes around it, the last to begin; or its submission, if that lies wholly
    /// in there.
    fn parent(&self, among: &[&Self]) -> Option<usize> {
        let around = || (0..among.len()).filter(|&at| among[at].encloses(self));
        let is_submit = |&at: &usize| among[at].kind == Kind::Submit;
        let named = around().filter(|at| !is_submit(at)).max_by_key(|&at| among[at].begin.order);
        let is_inside = |&submit: &usize| named.is_none_or(|at| among[at].encloses(among[submit]));
        around().find(is_submit).filter(is_inside).or(named)
    }
}

struct Search<'a> {
    samples: &'a [Sample],
    warnings: &'a [String],
    overlap: Overlap,
    /// The counterpart of each sample so far.
    shown: Vec<&'a Expected>,
    /// Runs that could be timed, so must be ones that a label has named.
    hidden: Vec<&'a Expected>,
    /// That of the attempt that got furthest.
    complaint: (usize, String),
}

/// A sample that may be absent can look like the next, so each way to pair them off is tried.
pub fn compare(
    expected: &[&Expected],
    samples: &[Sample],
    warnings: &[String],
    overlap: Overlap,
) -> Option<String> {
    let complaint = Default::default();
    let mut search =
        Search { samples, warnings, overlap, shown: vec![], hidden: vec![], complaint };
    (!search.pair_off(expected)).then_some(search.complaint.1)
}

impl<'a> Search<'a> {
    fn pair_off(&mut self, expected: &[&'a Expected]) -> bool {
        let sample = self.samples.get(self.shown.len());
        let Some((&next, rest)) = expected.split_first() else {
            let surplus = sample.map(|sample| format!("unexpected: {sample:?}"));
            let fault = surplus
                .or_else(|| self.wrong_run())
                .or_else(|| self.wrong_time())
                .or_else(|| self.wrong_group())
                .or_else(|| self.wrong_count());
            return fault.map(|fault| self.complain(1, fault)).is_none();
        };
        let parent = next.parent(&self.shown).map(|at| self.samples[at].id);
        if sample.is_some_and(|sample| {
            is_alike(next, parent, sample) && sample.overlapped == next.is_overlapped(self.overlap)
        }) {
            self.shown.push(next);
            if self.pair_off(rest) {
                return true;
            }
            self.shown.pop();
        }
        if next.is_excused(self.warnings) {
            return self.pair_off(rest);
        }
        if next.is_run {
            self.hidden.push(next);
            let found = self.pair_off(rest);
            self.hidden.pop();
            return found;
        }
        self.complain(0, format!("wanted, under {parent:?}: {next:?}\nfound: {sample:?}"));
        false
    }

    fn complain(&mut self, bonus: usize, text: String) {
        if self.shown.len() + bonus >= self.complaint.0 {
            self.complaint = (self.shown.len() + bonus + 1, text);
        }
    }

    /// A run is left out just where it would be a label's only child, draws and the like aside.
    fn wrong_run(&self) -> Option<String> {
        let mut all = [&self.shown[..], &self.hidden].concat();
        all.retain(|sample| !sample.is_action());
        let parents = Vec::from_iter(all.iter().map(|sample| sample.parent(&all)));
        let first_hidden = all.len() - self.hidden.len();
        let is_wrong = |&at: &usize| {
            let is_alone = parents.iter().filter(|&&other| other == parents[at]).count() == 1;
            let is_named = parents[at].is_some_and(|parent| all[parent].kind == Kind::Label);
            all[at].is_run && (is_alone && is_named) != (at >= first_hidden)
        };
        (0..all.len()).find(is_wrong).map(|at| format!("wrongly shown or hidden: {:?}", all[at]))
    }

    fn wrong_count(&self) -> Option<String> {
        let is_wrong = |(Expected { begin, end, .. }, sample): &(&Expected, &Sample)| {
            let count = |name| sample.counters[name].as_u64().unwrap();
            let vertices = end.vertices - begin.vertices;
            !sample.counters.is_empty()
                && (count("CSInvocations") != end.invocations - begin.invocations
                    || !(vertices..=vertices * 3).contains(&count("InputVertices")))
        };
        self.pairs().find(is_wrong).map(|pair| format!("wrong counts: {pair:?}"))
    }

    fn pairs(&self) -> impl Iterator<Item = (&'a Expected, &'a Sample)> + Clone {
        self.shown.iter().copied().zip(self.samples)
    }

    /// Returns the edges of the samples that have their own times, in command order.
    fn exact_edges(&self) -> Vec<(Edge, u64, &'static str, u32)> {
        let mut edges = Vec::new();
        for (expected, sample) in self.pairs() {
            if self.overlap == Overlap::Isolated || !expected.is_amid_work() {
                edges.push((expected.begin, sample.gpu_begin_ns, "begin", sample.id));
                edges.push((expected.end, sample.gpu_end_ns, "end", sample.id));
            }
        }
        edges.sort_by_key(|(edge, ..)| edge.order);
        edges
    }

    /// Siblings that meet amid work have equal times. A group's times hold all that lies among its members, and reach
    /// no further than the exact edges around it.
    fn wrong_group(&self) -> Option<String> {
        let (edges, overlapped) =
            (self.exact_edges(), self.pairs().filter(|pair| pair.1.overlapped));
        let times = |sample: &Sample| sample.gpu_begin_ns..=sample.gpu_end_ns;
        let is_wrong = |(expected, sample): &(&Expected, &Sample)| {
            let siblings = overlapped.clone().filter(|other| other.1.parent == sample.parent);
            let meets =
                |next: &Expected| next.begin.is_amid_work && next.begin.gap == expected.end.gap;
            let group = siblings.clone().filter(|other| times(other.1) == times(sample));
            let first = group.clone().map(|member| member.0.begin.order).min().unwrap();
            let last = group.map(|member| member.0.end.order).max().unwrap();
            let is_misplaced = |&(edge, ns, ..): &(Edge, u64, _, _)| match edge.order {
                order if order < first => ns > sample.gpu_begin_ns,
                order if order > last => ns < sample.gpu_end_ns,
                _ => !times(sample).contains(&ns),
            };
            siblings.clone().any(|next| meets(next.0) && times(next.1) != times(sample))
                || edges.iter().any(is_misplaced)
        };
        overlapped.clone().find(is_wrong).map(|pair| format!("wrong times for its group: {pair:?}"))
    }

    /// Time never goes back along the command order, and moves on across any work. So no two
    /// executions have the same times.
    fn wrong_time(&self) -> Option<String> {
        if let Some(pair) =
            self.pairs().find(|(expected, sample)| expected.is_inserted && sample.gpu_ns() > 0)
        {
            return Some(format!("an inserted label has a length: {pair:?}"));
        }
        let edges = self.exact_edges();
        let wrong = edges.array_windows().find(|[(one, earlier_ns, ..), (next, later_ns, ..)]| {
            *later_ns < earlier_ns + u64::from(one.work < next.work)
        });
        wrong.map(|pair| format!("time does not move on: {pair:?}"))
    }
}

fn is_alike(expected: &Expected, parent: Option<u32>, sample: &Sample) -> bool {
    let arguments = expected.arguments.iter().map(|&(name, value)| (name, i64::from(value)));
    let pipeline = if expected.is_run { Some(&*expected.name) } else { expected.pipeline };
    (sample.kind, &*sample.name, sample.parent) == (expected.kind, &*expected.name, parent)
        && (sample.open, sample.pipeline.as_deref()) == (expected.open, pipeline)
        && sample.calls == expected.is_run.then(|| (expected.end.work - expected.begin.work) as u32)
        && sample.arguments.iter().map(|(name, &value)| (&**name, value)).eq(arguments)
}
