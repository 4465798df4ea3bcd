//! Sorts a source's counters into groups that the hardware can measure in one counter pass each.

use crate::model::Counter;

/// A counter is tried in only this many of the latest groups, since asking whether it fits can take milliseconds,
/// and `*` may name hundreds.
const OPEN_GROUPS: usize = 6;

/// Sorts counters into groups that each take one counter pass, since a layer can't run a frame twice. Each counter
/// joins the first of the latest groups that has room. Also returns the warning about those that fit in none.
pub(super) fn into_passes(
    counters: &[Counter],
    chosen: &[usize],
    mut is_one_pass: impl FnMut(&[usize]) -> bool,
) -> (Vec<Vec<usize>>, Option<String>) {
    let (mut groups, mut left_out) = (Vec::<Vec<usize>>::new(), Vec::new());
    for &index in chosen {
        let full = groups.len().saturating_sub(OPEN_GROUPS);
        if !is_one_pass(&[index]) {
            left_out.push(index);
        } else if let Some(group) =
            groups.iter_mut().skip(full).find(|group| is_one_pass(&[group, &[index][..]].concat()))
        {
            group.push(index);
        } else {
            groups.push(vec![index]);
        }
    }
    (groups, absent(counters, &left_out, "each needs the same work to be run more than once"))
}

/// Returns as many of `names` as this device has and can measure in one counter pass. Earlier names take priority.
pub(super) fn one_pass_of(
    counters: &[Counter],
    names: &[&'static str],
    mut is_one_pass: impl FnMut(&[usize]) -> bool,
) -> Vec<&'static str> {
    let mut group = Vec::new();
    let joins = |name: &&str| {
        let Some(index) = counters.iter().position(|one| *one.name == **name) else { return false };
        group.push(index);
        is_one_pass(&group) || group.pop().is_none()
    };
    names.iter().copied().filter(joins).collect()
}

/// Returns the warning about chosen counters that are in no counter pass, if there are any.
pub(super) fn absent(counters: &[Counter], indices: &[usize], because: &str) -> Option<String> {
    let names: Vec<_> = indices.iter().map(|&index| &*counters[index].name).collect();
    (!names.is_empty())
        .then(|| format!("these counters are absent, because {because}: {}", names.join(", ")))
}
