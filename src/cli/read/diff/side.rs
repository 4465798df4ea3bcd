//! Gathers the runs of one side of a comparison under one tree of passes.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use rustc_hash::{FxBuildHasher, FxHashMap};
use vkshutter::analysis::median;
use vkshutter::model::{FrameDelimiter, SampleKind};

use super::run::Run;
use super::timing::Timing;
use crate::read::capture::Overlap;
use crate::read::names::{Name, Names};
use crate::read::passes::Profile;
use crate::read::shape::shape;

/// A pass's neighbours and shapes are a sample of at most this many.
const MAX_TRAITS: usize = 8;

/// Anything that a comparison has one of for each side, the earlier first.
pub type Both<T> = [T; 2];

/// The runs of the earlier or the later build.
#[derive(Default)]
pub struct Side {
    /// The file or folder that the user named.
    pub path: PathBuf,
    pub runs: Vec<Run>,
    /// A run that was so much slower than the others that it is left out.
    pub outlier: Option<Run>,
    /// A parent always comes before its children.
    pub passes: Vec<Pass>,
    pub names: Names,
    by_path: FxHashMap<(Option<u32>, Name), u32>,
}

/// A pass that any of the runs has. What is said of it here comes from the first run that has it.
pub struct Pass {
    pub parent: Option<u32>,
    pub name: Name,
    pub kind: SampleKind,
    pub share: f64,
    pub grouping: Grouping,
    /// The passes that this one was folded from.
    pub members: Vec<u32>,
    /// The passes that ran just before and just after this one, under its parent. `None` is the parent's edge.
    pub neighbours: [Vec<Option<u32>>; 2],
    /// The hashes of its calls' sizes, sorted.
    pub shapes: Vec<u64>,
    pub counters: Vec<CounterValue>,
}

/// A pass's part in work that ran together.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Grouping {
    pub is_overlapped: bool,
    pub has_calls_in_group: bool,
    /// The pass has no time, because a group has it.
    pub is_folded_away: bool,
}

pub struct CounterValue {
    pub name: Name,
    pub unit: Name,
    pub value: f64,
}

impl Side {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    pub fn add_run(&mut self, path: &Path, profile: &Profile) {
        let first_new = self.passes.len() as u32;
        let mut places: Vec<u32> = Vec::with_capacity(profile.passes.len());
        for (pass, node) in (0..).zip(&profile.passes) {
            let key =
                (node.parent.map(|it| places[it as usize]), self.names.add(profile.name(pass)));
            let place = *self.by_path.entry(key).or_insert(self.passes.len() as u32);
            if place as usize == self.passes.len() {
                self.passes.push(Pass::new(profile, pass, key, &mut self.names));
            }
            places.push(place);
        }
        for (pass, &place) in (0..).zip(&places).filter(|it| *it.1 >= first_new) {
            let origins = profile.members(pass).iter().flat_map(|member| &member.origins);
            self.passes[place as usize].members =
                origins.map(|it| places[it.pass as usize]).collect();
        }
        self.note_neighbours(profile, &places);
        self.runs.push(Run::new(path, profile, &places));
    }

    fn note_neighbours(&mut self, profile: &Profile, places: &[u32]) {
        // Each entry is the latest child of a pass, or of the frame.
        let mut latest = FxHashMap::<Option<u32>, u32>::default();
        let mut frames = profile.capture.frames.iter().peekable();
        while let Some(frame) = frames.next() {
            for pass in frame.samples.clone().filter_map(|sample| profile.pass_of(sample)) {
                let pass = places[pass as usize];
                let previous = latest.insert(self.pass(pass).parent, pass);
                self.note_order(previous, Some(pass));
                let last_child = latest.remove(&Some(pass));
                self.note_order(last_child, None);
            }
            // Where each submission is a frame, the order goes on from one to the next.
            if profile.frame_stats.delimiter != FrameDelimiter::Submit || frames.peek().is_none() {
                latest.drain().for_each(|(_, last)| self.note_order(Some(last), None));
            }
        }
    }

    fn note_order(&mut self, earlier: Option<u32>, later: Option<u32>) {
        for (pass, way, neighbour) in [(later, 0, earlier), (earlier, 1, later)] {
            let Some(pass) = pass.filter(|_| earlier != later) else { continue };
            let known = &mut self.passes[pass as usize].neighbours[way];
            if known.len() < MAX_TRAITS && !known.contains(&neighbour) {
                known.push(neighbour);
            }
        }
    }

    pub fn first(&self) -> &Run {
        &self.runs[0]
    }

    pub fn pass(&self, pass: u32) -> &Pass {
        &self.passes[pass as usize]
    }

    pub fn name(&self, pass: u32) -> &str {
        &self.names[self.pass(pass).name]
    }

    pub fn find(&self, parent: Option<u32>, name: &str) -> Option<u32> {
        self.by_path.get(&(parent, self.names.find(name)?)).copied()
    }

    /// Returns a pass and those that enclose it, innermost first.
    pub fn upwards(&self, pass: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(pass), |&pass| self.pass(pass).parent)
    }

    pub fn path_of(&self, pass: u32) -> Vec<&str> {
        let mut path = Vec::from_iter(self.upwards(pass).map(|pass| self.name(pass)));
        path.reverse();
        path
    }

    /// Returns every pass, each followed by those inside it.
    pub fn in_tree_order(&self) -> Vec<u32> {
        let mut order = Vec::from_iter(0..self.passes.len() as u32);
        order.sort_by_cached_key(|&pass| {
            let mut path = Vec::from_iter(self.upwards(pass));
            path.reverse();
            path
        });
        order
    }

    /// Returns the median of a figure over the runs.
    pub fn typical(&self, figure: impl Fn(&Run) -> f64) -> f64 {
        median(&mut Vec::from_iter(self.runs.iter().map(figure))).unwrap_or(0.0)
    }

    /// Returns the median of a pass's figure over the runs. A run without the pass counts as 0.
    pub fn typical_of(&self, pass: u32, figure: impl Fn(&Timing) -> f64) -> f64 {
        self.typical(|run| run.pass(pass).map_or(0.0, &figure))
    }

    /// Returns the different notes of the runs.
    pub fn notes(&self) -> Vec<&str> {
        let mut notes = Vec::new();
        for note in self.runs.iter().chain(&self.outlier).filter_map(|run| run.head.note.as_deref())
        {
            notes.extend(Some(note).filter(|note| !note.is_empty() && !notes.contains(note)));
        }
        notes
    }
}

impl Pass {
    fn new(
        profile: &Profile,
        pass: u32,
        (parent, name): (Option<u32>, Name),
        names: &mut Names,
    ) -> Self {
        let calls = profile.by_frame(pass).flatten().take(MAX_TRAITS * MAX_TRAITS);
        let shapes = calls.filter_map(|&call| shape(&profile.capture.arguments, call as usize));
        let mut shapes = Vec::from_iter(shapes.map(|shape| FxBuildHasher.hash_one(shape)));
        shapes.sort_unstable();
        shapes.dedup();
        let counters = profile.counters(pass).into_iter().map(|(key, value)| {
            let counter = profile.capture.counter(key);
            CounterValue { name: names.add(&counter.name), unit: names.add(&counter.unit), value }
        });
        Self {
            parent,
            name,
            kind: profile.pass(pass).kind,
            share: profile.share(pass).unwrap_or(0.0),
            grouping: Grouping {
                is_overlapped: profile.overlap(pass) != Overlap::None,
                has_calls_in_group: profile.folded_into(pass).is_some(),
                is_folded_away: profile.is_folded_away(pass),
            },
            members: Vec::new(),
            neighbours: Default::default(),
            shapes,
            counters: counters.collect(),
        }
    }
}
