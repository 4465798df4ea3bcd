//! Finds which labels make up each pass that folding changed, and the passes that they are where they run alone.

use rustc_hash::{FxHashMap, FxHashSet};
use vkshutter::model::SampleKind;

use super::capture::{Overlap, Sample};
use super::folding::Unfolded;
use super::names::Name;

/// The labels or passes of one name in a folded pass.
pub struct Member {
    pub name: Name,
    /// There are several if they have different parents, which are in one group.
    pub origins: Vec<Origin>,
}

/// Some of the calls that a pass has in a frame without groups.
pub struct Origin {
    pub pass: u32,
    /// These are their positions among all the pass's calls in the frame, of which there are `total`.
    pub calls: Vec<u32>,
    pub total: u32,
}

impl Origin {
    /// Picks the same calls from the pass's samples in another frame, if they can be told apart there.
    pub fn pick(&self, samples: &[u32]) -> Option<Vec<u32>> {
        if self.calls.len() == self.total as usize {
            return Some(samples.into());
        }
        let picked = self.calls.iter().map(|&nth| samples[nth as usize]);
        (samples.len() == self.total as usize).then(|| picked.collect())
    }
}

/// Returns the members of each pass that is overlapped, lies in a group, or has other calls in a group. They come
/// from the first of `frames` that has the pass.
///
/// `passes` has the pass of each folded sample. `unfolded_pass` gives the pass and the stable name that a sample of
/// the sidecar would have without folding.
pub fn find_members(
    unfolded: &Unfolded,
    passes: &[Option<u32>],
    frames: impl Iterator<Item = usize>,
    mut unfolded_pass: impl FnMut(usize) -> Option<(u32, Name)>,
) -> FxHashMap<u32, Vec<Member>> {
    let (mut all, mut known) = (FxHashMap::default(), FxHashSet::default());
    for frame in frames {
        let named = unfolded.frames[frame].clone().filter_map(|place| {
            let sample = &unfolded.samples[place];
            let pass = passes[unfolded.folded[place] as usize]?;
            (sample.kind != SampleKind::Submit).then_some((place, sample, pass))
        });
        if named.clone().all(|(.., pass)| known.contains(&pass)) {
            continue;
        }
        let mut found = FrameMembers::default();
        for (place, sample, pass) in named {
            let Some((origin, name)) = unfolded_pass(place) else { continue };
            let total = found.totals.entry(origin).or_default();
            let nth = std::mem::replace(total, *total + 1);
            if !known.contains(&pass) {
                found.add(pass, sample, name, (origin, nth));
            }
        }
        for (pass, mut members) in found.members {
            let mut is_changed = found.overlapped.contains(&pass);
            for origin in members.iter_mut().flat_map(|member| &mut member.origins) {
                origin.total = found.totals[&origin.pass];
                is_changed |= origin.pass != pass || origin.calls.len() != origin.total as usize;
            }
            known.insert(pass);
            all.extend(is_changed.then_some((pass, members)));
        }
    }
    all
}

/// The members of the passes that one frame is the first to have.
#[derive(Default)]
struct FrameMembers {
    members: FxHashMap<u32, Vec<Member>>,
    overlapped: FxHashSet<u32>,
    /// The number of calls that each origin has so far.
    totals: FxHashMap<u32, u32>,
    /// The position of each name among a pass's members, and of each origin among a member's.
    member_places: FxHashMap<(u32, Name), usize>,
    origin_places: FxHashMap<(u32, u32), usize>,
}

impl FrameMembers {
    fn add(&mut self, pass: u32, sample: &Sample, name: Name, (origin, nth): (u32, u32)) {
        self.overlapped.extend((sample.overlap != Overlap::None).then_some(pass));
        let members = self.members.entry(pass).or_default();
        let place = *self.member_places.entry((pass, name)).or_insert_with(|| {
            members.push(Member { name, origins: Vec::new() });
            members.len() - 1
        });
        let origins = &mut members[place].origins;
        let place = *self.origin_places.entry((pass, origin)).or_insert_with(|| {
            origins.push(Origin { pass: origin, calls: Vec::new(), total: 0 });
            origins.len() - 1
        });
        origins[place].calls.push(nth);
    }
}
