//! Adds up the GPU time of the timed frames by pipeline, shape or name, into one flat list.

use clap::builder::PossibleValue;
use clap::{Arg, ArgMatches, ValueEnum, arg, value_parser};
use rustc_hash::FxHashMap;
use serde::Serialize;
use vkshutter::analysis::{group_name, is_unnamed_pipeline, is_unnamed_render_pass, name_owners};
use vkshutter::model::SampleKind;

use super::capture::{Overlap, Sample, Values};
use super::names::Names;
use super::passes::Profile;
use super::shape::shape;

/// A row lies in a label, or fills it, if the two have this much of its time in common.
const NEARLY_ALL: f64 = 0.9;

/// What the rows of the totals stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GroupBy {
    Pipeline,
    Shape,
    Name,
}

impl ValueEnum for GroupBy {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Pipeline, Self::Shape, Self::Name]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::Pipeline => {
                PossibleValue::new("pipeline").help("Each pipeline, and other work by its name")
            }
            Self::Shape => PossibleValue::new("shape")
                .help("Each pipeline with each size that it was called with"),
            Self::Name => {
                PossibleValue::new("name").help("Each label and pass, with the calls in it")
            }
        })
    }
}

impl GroupBy {
    pub fn argument() -> Arg {
        arg!(--by <WHAT> "What the totals are grouped by")
            .value_parser(value_parser!(Self))
            .ignore_case(true)
            .default_value("pipeline")
    }

    pub fn of(arguments: &ArgMatches) -> Self {
        *arguments.get_one("by").expect("it has a default")
    }
}

/// The time of one pipeline, shape or name in all the timed frames.
#[derive(Serialize)]
pub struct Total<'a> {
    pub name: String,
    pub calls: u64,
    pub total_ns: u64,
    pub mean_ns: u64,
    pub max_ns: u64,
    pub share: f64,
    /// The label that holds nearly all of this time, if that has another name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<&'a str>,
    /// The row is for work of several names that ran together.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub overlapped: bool,
    #[serde(skip)]
    pub role: Role,
}

/// What a row is, which decides how a summary names it.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    /// It is a label, most of whose time lies in other rows.
    RestOfLabel,
    /// It is all that its label holds, and the label has the more telling name.
    WholeLabel,
}

/// The rows that have any time, with the largest first.
pub struct Totals<'a> {
    pub rows: Vec<Total<'a>>,
    /// The index in `rows` of the row that each of the capture's samples counts for, in timed and other frames.
    pub row_of_sample: Vec<Option<u32>>,
}

/// A row's name among `Adder::names`, and for an unnamed render pass the name of its label. Such passes often share a
/// size and a format, and nothing else.
type Key = (u32, Option<u32>);

#[derive(Default)]
struct Sum {
    calls: u64,
    total_ns: u64,
    max_ns: u64,
    /// For a label, the time with all that lies in it.
    whole_ns: u64,
    is_group: bool,
    is_render_pass: bool,
}

/// Assigns samples to rows, and adds them up.
struct Adder<'a> {
    profile: &'a Profile,
    by: GroupBy,
    names: Names,
    rows: FxHashMap<Key, u32>,
    sums: Vec<(Key, Sum)>,
    /// The time that each row has in each label, by the name of the label's pass.
    in_labels: FxHashMap<(u32, u32), u64>,
    /// The indices of the unfolded samples, sorted by the sample that they became.
    members: Vec<u32>,
}

impl<'a> Totals<'a> {
    pub fn new(profile: &'a Profile, by: GroupBy) -> Self {
        let mut adder = Adder::new(profile, by);
        let mut row_of_sample = Vec::with_capacity(profile.capture.samples.len());
        for frame in 0..profile.capture.frames.len() {
            adder.add_frame(frame, &mut row_of_sample);
        }
        let mut rows =
            Vec::from_iter(adder.totals().enumerate().filter(|(_, row)| row.total_ns > 0));
        rows.sort_by_key(|(_, row)| std::cmp::Reverse(row.total_ns));
        let mut ranks = vec![None; adder.sums.len()];
        (0..).zip(&rows).for_each(|(rank, (row, _))| ranks[*row] = Some(rank));
        row_of_sample.iter_mut().for_each(|row| *row = row.and_then(|row| ranks[row as usize]));
        Self { rows: rows.into_iter().map(|(_, row)| row).collect(), row_of_sample }
    }

    /// Returns the share of the GPU's busy time that is in any row.
    pub fn share(&self) -> f64 {
        self.rows.iter().map(|row| row.share).sum()
    }
}

impl Total<'_> {
    /// Returns whether the program gave this work no name, and put no label around it.
    pub fn is_unnamed(&self) -> bool {
        self.label.is_none() && has_made_up_name(&self.name)
    }
}

/// Looks at a group's first member, and past a shape.
fn has_made_up_name(name: &str) -> bool {
    let name = name.split([',', '…']).next().unwrap_or(name).trim_end();
    is_unnamed_render_pass(name) || name.split(" + ").next().is_some_and(is_unnamed_pipeline)
}

impl<'a> Adder<'a> {
    fn new(profile: &'a Profile, by: GroupBy) -> Self {
        let folded = profile.unfolded.as_ref().map_or(&[][..], |unfolded| &unfolded.folded);
        let mut members = Vec::from_iter(0..folded.len() as u32);
        members.sort_by_key(|&member| folded[member as usize]);
        let (names, rows, sums, in_labels) = Default::default();
        Self { profile, by, names, rows, sums, in_labels, members }
    }

    fn add_frame(&mut self, frame: usize, row_of_sample: &mut Vec<Option<u32>>) {
        let Self { profile, by, .. } = *self;
        let frame = &profile.capture.frames[frame];
        let (first, samples) =
            (frame.samples.start, &profile.capture.samples[frame.samples.clone()]);
        let nodes = profile.capture.nodes(frame);
        let owners =
            (by == GroupBy::Name).then(|| name_owners(&nodes, |it| profile.pass_name(first + it)));
        let owner =
            |place: usize| owners.as_ref().and_then(|owners| owners[place]).unwrap_or(place);
        let parent = |place: &usize| nodes[*place].parent.map(|parent| parent as usize);
        let label = |place: usize| {
            std::iter::successors(parent(&place), parent)
                .find(|&it| samples[it].kind == SampleKind::Label)
        };

        let mut own_ns = vec![0; samples.len()];
        // A run is no call of its own if its dispatches have samples.
        let mut has_calls_inside = vec![false; samples.len()];
        let mut rows = vec![None; samples.len()];
        for (place, sample) in
            samples.iter().enumerate().filter(|it| it.1.kind != SampleKind::Submit)
        {
            own_ns[owner(place)] += profile.own_ns(first + place);
            if let Some(parent) = parent(&place).filter(|&it| samples[it].kind == SampleKind::Pass)
            {
                has_calls_inside[parent] |=
                    sample.kind == SampleKind::Dispatch && by != GroupBy::Name;
            }
            if owner(place) == place {
                rows[place] = Some(
                    self.row(first + place, label(place).map(|it| profile.pass_name(first + it))),
                );
            }
        }
        for (place, row) in
            rows.iter().enumerate().filter_map(|(place, row)| Some((place, (*row)?)))
        {
            // Nor is a label one, if it has the name of the pass or pipeline inside it.
            parent(&place)
                .filter(|&it| rows[it] == Some(row))
                .inspect(|&it| has_calls_inside[it] = true);
        }
        let is_submission = |place: usize| samples[place].kind == SampleKind::Submit;
        row_of_sample.extend(
            (0..samples.len()).map(|place| rows[owner(place)].filter(|_| !is_submission(place))),
        );
        if !profile.frame_stats.is_timed(frame) {
            return;
        }

        for (place, row) in
            rows.iter().enumerate().filter_map(|(place, row)| Some((place, (*row)?)))
        {
            let (ns, calls) = (own_ns[place], self.calls(first + place));
            let sum = &mut self.sums[row as usize].1;
            sum.total_ns = sum.total_ns.saturating_add(ns);
            if !has_calls_inside[place] {
                // Calls that share one time may each have taken any part of it, so they count as equal.
                (sum.calls, sum.max_ns) = (sum.calls + calls, sum.max_ns.max(ns / calls));
            }
            if samples[place].kind == SampleKind::Label {
                sum.whole_ns = sum.whole_ns.saturating_add(samples[place].gpu_ns());
            }
            let holder =
                if samples[place].kind == SampleKind::Label { Some(place) } else { label(place) };
            if let Some(holder) = holder.filter(|_| ns > 0) {
                let in_label =
                    self.in_labels.entry((row, profile.pass_name(first + holder))).or_default();
                *in_label = in_label.saturating_add(ns);
            }
        }
    }

    /// Returns the sidecar's samples that one of the capture's was made from, each with its index in `arguments`.
    fn members(&self, place: usize) -> (Vec<(usize, &'a Sample)>, &'a Values) {
        let capture = &self.profile.capture;
        match &self.profile.unfolded {
            Some(unfolded) if capture.samples[place].overlap == Overlap::Group => {
                let folded = |member: &u32| unfolded.folded[*member as usize] as usize;
                let rest = &self.members[self.members.partition_point(|it| folded(it) < place)..];
                let members =
                    rest.iter().take_while(|it| folded(it) == place).map(|&it| it as usize);
                (members.map(|it| (it, &unfolded.samples[it])).collect(), &unfolded.arguments)
            }
            _ => (vec![(place, &capture.samples[place])], &capture.arguments),
        }
    }

    fn calls(&self, place: usize) -> u64 {
        let calls =
            |(_, sample): &(_, &Sample)| u64::from(sample.stands_for.unwrap_or(sample.calls));
        self.members(place).0.iter().map(calls).sum::<u64>().max(1)
    }

    /// Returns a sample's row. `label` is the name of the label that it lies in.
    fn row(&mut self, place: usize, label: Option<u32>) -> u32 {
        let Self { profile, by, .. } = *self;
        let (members, arguments) = self.members(place);
        let name = |&(place, sample): &(usize, &Sample)| {
            let name = profile.stable_name(sample.pipeline.unwrap_or(sample.name));
            match (by == GroupBy::Shape).then(|| shape(arguments, place)).flatten() {
                Some(shape) => format!("{name}, {shape}"),
                None => name.to_owned(),
            }
        };
        let mut names = Vec::from_iter(members.iter().map(name));
        // Work that runs together is the same row in any order.
        if by != GroupBy::Name {
            names.sort_unstable();
        }
        let mut seen = rustc_hash::FxHashSet::default();
        let names =
            Vec::from_iter(names.iter().map(String::as_str).filter(|name| seen.insert(*name)));
        let name = group_name(names.iter().copied());

        let sample = &profile.capture.samples[place];
        let is_render_pass = sample.kind == SampleKind::Pass && sample.pipeline.is_none();
        let key = (
            self.names.add(&name),
            label.filter(|_| is_render_pass && is_unnamed_render_pass(&name)),
        );
        *self.rows.entry(key).or_insert_with(|| {
            self.sums
                .push((key, Sum { is_group: names.len() > 1, is_render_pass, ..Sum::default() }));
            self.sums.len() as u32 - 1
        })
    }

    fn totals(&self) -> impl Iterator<Item = Total<'a>> {
        let profile = self.profile;
        let mut label_ns = FxHashMap::<u32, f64>::default();
        let mut labels = vec![None; self.sums.len()];
        for (&(row, label), &ns) in &self.in_labels {
            *label_ns.entry(label).or_default() += ns as f64;
            if ns as f64 >= NEARLY_ALL * self.sums[row as usize].1.total_ns as f64 {
                labels[row as usize] = Some(label);
            }
        }
        self.sums.iter().zip(labels).map(move |(((name, _), sum), label)| {
            let (name, total) = (&self.names[*name], sum.total_ns as f64);
            let label = label.filter(|&label| &profile.capture.names[label] != name);
            let fills = |label| total >= NEARLY_ALL * label_ns[&label];
            let mean_ns = sum.total_ns / sum.calls.max(1);
            Total {
                name: name.into(),
                calls: sum.calls,
                total_ns: sum.total_ns,
                mean_ns,
                max_ns: sum.max_ns.max(mean_ns),
                share: profile.frame_stats.share_of_busy(total).unwrap_or(0.0),
                label: label.map(|label| &profile.capture.names[label]),
                overlapped: sum.is_group,
                role: match label {
                    Some(label)
                        if fills(label) && (sum.is_render_pass || has_made_up_name(name)) =>
                    {
                        Role::WholeLabel
                    }
                    _ if total < NEARLY_ALL * sum.whole_ns as f64 => Role::RestOfLabel,
                    _ => Role::Plain,
                },
            }
        })
    }
}
