//! Finds each pass's former self: by its path, or else by its place, calls and shapes.

use std::collections::BTreeMap;

use serde::Serialize;
use vkshutter::analysis::is_unnamed_pipeline;
use vkshutter::model::SampleKind;

use super::side::{Both, Grouping, Side};
use super::timing::Timing;

/// With more unmatched passes than this under one parent, their places say too little.
const MAX_CANDIDATES: usize = 128;
/// Two passes are one if they have this much evidence, as both neighbours give, or one neighbour and equal calls.
const MIN_EVIDENCE: i32 = 4;
/// Work that only got a new name or parent keeps its time, within this factor.
const MAX_RENAMED_FACTOR: f64 = 1.25;
const MAX_MOVED_FACTOR: f64 = 2.0;

/// Why two passes with different paths are taken for one.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Likeness {
    /// An unnamed pipeline's code changed, and with it the hash in its name.
    Edited,
    /// A render pass under the same label has other attachments.
    Attachments,
    Renamed,
    Moved,
}

/// Which pass of the one side is which of the other.
pub struct Matching {
    /// For each side's passes, the pass of the other side.
    pub partners: Both<Vec<Option<u32>>>,
    /// The later side's passes that were not matched by their name and parent.
    pub likenesses: BTreeMap<u32, Likeness>,
}

struct Matcher<'a> {
    sides: Both<&'a Side>,
    found: Matching,
}

impl Matching {
    pub fn new(sides: Both<&Side>) -> Self {
        let partners = sides.map(|side| vec![None; side.passes.len()]);
        let mut matcher = Matcher { sides, found: Self { partners, likenesses: BTreeMap::new() } };
        // Each match may let the pass's children or neighbours match, and the surest kinds go first.
        loop {
            matcher.match_paths();
            if !(matcher.match_moved() || matcher.match_places()) {
                break;
            }
        }
        // A pass has not moved if its parent turned out to be renamed.
        let Self { partners, mut likenesses } = matcher.found;
        likenesses.retain(|&new, likeness| {
            let old_parent = partners[1][new as usize].and_then(|old| sides[0].pass(old).parent);
            let parent = sides[1].pass(new).parent.map(|parent| partners[1][parent as usize]);
            *likeness != Likeness::Moved || parent != old_parent.map(Some)
        });
        Self { partners, likenesses }
    }

    pub fn partner(&self, side: usize, pass: u32) -> Option<u32> {
        self.partners[side][pass as usize]
    }
}

impl Matcher<'_> {
    fn join(&mut self, [old, new]: Both<u32>, likeness: Option<Likeness>) -> bool {
        let is_free = self.found.partner(0, old).is_none() && self.found.partner(1, new).is_none();
        if is_free {
            self.found.partners[0][old as usize] = Some(new);
            self.found.partners[1][new as usize] = Some(old);
            self.found.likenesses.extend(likeness.map(|likeness| (new, likeness)));
        }
        is_free
    }

    /// Returns the earlier side's form of a later parent or neighbour, where `None` is the frame or an edge.
    fn former(&self, new: Option<u32>) -> Option<Option<u32>> {
        new.map_or(Some(None), |new| self.found.partner(1, new).map(Some))
    }

    /// Returns the unmatched passes that have time.
    fn unmatched(&self, side: usize) -> impl Iterator<Item = u32> {
        let all = 0..self.sides[side].passes.len() as u32;
        all.filter(move |&pass| {
            self.found.partner(side, pass).is_none()
                && self.sides[side].runs.iter().any(|it| it.pass(pass).is_some())
        })
    }

    fn match_paths(&mut self) {
        let [before, after] = self.sides;
        for (new, pass) in (0..).zip(&after.passes) {
            if let Some(old) =
                self.former(pass.parent).and_then(|parent| before.find(parent, after.name(new)))
            {
                self.join([old, new], None);
            }
        }
    }

    /// Matches passes whose name no other unmatched pass has. Returns whether there were any.
    fn match_moved(&mut self) -> bool {
        let mut by_name = BTreeMap::<_, Both<Vec<u32>>>::new();
        for (nth, side) in self.sides.into_iter().enumerate() {
            for pass in
                self.unmatched(nth).filter(|&it| side.pass(it).grouping == Grouping::default())
            {
                by_name.entry((side.name(pass), side.pass(pass).kind as u8)).or_default()[nth]
                    .push(pass);
            }
        }
        let single = by_name.values().filter(|[old, new]| old.len() == 1 && new.len() == 1);
        let pairs = single.map(|[old, new]| [old[0], new[0]]);
        let pairs =
            Vec::from_iter(pairs.filter(|&pair| self.time_factor(pair) <= MAX_MOVED_FACTOR));
        pairs.iter().for_each(|&pair| _ = self.join(pair, Some(Likeness::Moved)));
        !pairs.is_empty()
    }

    /// Matches siblings that stand in each other's place. Returns whether there were any.
    fn match_places(&mut self) -> bool {
        let mut by_parent = BTreeMap::<Option<u32>, Both<Vec<u32>>>::new();
        for old in self.unmatched(0) {
            by_parent.entry(self.sides[0].pass(old).parent).or_default()[0].push(old);
        }
        for new in self.unmatched(1) {
            let siblings =
                self.former(self.sides[1].pass(new).parent).and_then(|it| by_parent.get_mut(&it));
            siblings.into_iter().for_each(|siblings| siblings[1].push(new));
        }
        let mut candidates = Vec::new();
        for [olds, news] in
            by_parent.values().filter(|it| it.iter().all(|it| it.len() <= MAX_CANDIDATES))
        {
            for (old_rank, &old) in olds.iter().enumerate() {
                for (new_rank, &new) in news.iter().enumerate() {
                    let Some(likeness) = self.likeness([old, new]) else { continue };
                    let is_in_turn = olds.len() == news.len() && old_rank == new_rank;
                    let evidence = self.evidence([old, new]) + i32::from(is_in_turn);
                    if evidence >= MIN_EVIDENCE {
                        candidates.push((
                            evidence,
                            self.time_factor([old, new]),
                            [old, new],
                            likeness,
                        ));
                    }
                }
            }
        }
        candidates.sort_by(|a, b| b.0.cmp(&a.0).then(a.1.total_cmp(&b.1)));
        candidates.iter().for_each(|&(.., pair, likeness)| _ = self.join(pair, Some(likeness)));
        !candidates.is_empty()
    }

    /// Returns how the one pass could have become the other.
    fn likeness(&self, pair: Both<u32>) -> Option<Likeness> {
        let [old, new] = [0, 1].map(|nth| self.sides[nth].pass(pair[nth]));
        let [old_name, new_name] = [0, 1].map(|nth| self.sides[nth].name(pair[nth]));
        if old.kind != new.kind || old.grouping != new.grouping {
            None
        } else if without_hashes(old_name).eq(without_hashes(new_name)) {
            Some(Likeness::Edited)
        } else if old.grouping != Grouping::default() {
            None
        } else if old.kind == SampleKind::Pass
            && old.parent.is_some()
            && !is_unnamed_pipeline(old_name)
        {
            (!is_unnamed_pipeline(new_name)).then_some(Likeness::Attachments)
        } else {
            let is_same_work =
                self.time_factor(pair) <= MAX_RENAMED_FACTOR && self.has_equal_calls(pair);
            is_same_work.then_some(Likeness::Renamed)
        }
    }

    fn evidence(&self, pair: Both<u32>) -> i32 {
        let [old, new] = [0, 1].map(|nth| self.sides[nth].pass(pair[nth]));
        let shares_neighbour = |way: &usize| {
            let mut former = new.neighbours[*way].iter().filter_map(|&it| self.former(it));
            former.any(|neighbour| old.neighbours[*way].contains(&neighbour))
        };
        let shapes = match old.shapes.is_empty() || new.shapes.is_empty() {
            true => 0,
            false if old.shapes == new.shapes => 2,
            false => -1,
        };
        2 * (0..2).filter(shares_neighbour).count() as i32
            + 2 * i32::from(self.has_equal_calls(pair))
            + shapes
    }

    /// Returns whether the passes have as many calls, either in all or for each submission.
    fn has_equal_calls(&self, pair: Both<u32>) -> bool {
        let [old, new] =
            [0, 1].map(|nth| self.sides[nth].typical_of(pair[nth], |it| it.calls as f64));
        let [old_length, new_length] =
            self.sides.map(|side| side.typical(|run| run.submissions as f64));
        [old, old * new_length / old_length]
            .iter()
            .any(|expected| (new - expected).abs() <= 0.1 * expected)
    }

    /// Returns how many times as long a call of the slower pass takes.
    fn time_factor(&self, pair: Both<u32>) -> f64 {
        let [old, new] = [0, 1].map(|nth| {
            let usual = |it: &Timing| it.frames.median * it.frames.frames as f64 / it.calls as f64;
            self.sides[nth].typical_of(pair[nth], usual).max(1.0)
        });
        (old / new).max(new / old)
    }
}

/// Returns the names in a pass's name, which are several in a group's, each without the hash of its code.
fn without_hashes(name: &str) -> impl Iterator<Item = &str> {
    let parts = name.split(" + ").flat_map(|part| part.split(" … "));
    parts.map(|part| {
        let part = part
            .strip_suffix(" in all)")
            .and_then(|it| it.rsplit_once(" ("))
            .map_or(part, |it| it.0);
        match is_unnamed_pipeline(part) {
            true => part.trim_end_matches(|c: char| c.is_ascii_hexdigit()),
            false => part,
        }
    })
}
