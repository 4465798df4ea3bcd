//! Samples that ran together, and so share one time.

use std::collections::HashSet;

/// A group with more names than this is named after its first and its last.
const MAX_NAMES: usize = 6;

/// Names a group of samples after its members, in their order.
pub fn group_name<'a>(members: impl IntoIterator<Item = &'a str>) -> String {
    let (mut seen, mut count) = (HashSet::new(), 0);
    let names = Vec::from_iter(
        members.into_iter().inspect(|_| count += 1).filter(|name| seen.insert(*name)),
    );
    match names[..] {
        [only] if count > 1 => format!("{only} (×{count})"),
        [first, .., last] if names.len() > MAX_NAMES => {
            format!("{first} … {last} ({count} in all)")
        }
        _ => names.join(" + "),
    }
}

/// Names a group for adding up its time over frames. Repeats are left out, as their number may vary with the frame.
pub fn group_name_across_frames<'a>(members: impl IntoIterator<Item = &'a str>) -> String {
    let mut seen = HashSet::new();
    group_name(members.into_iter().filter(|name| seen.insert(*name)))
}

/// Names several series of samples as one, given their names from [`group_name`] and the number of samples in all.
pub fn series_name(first: &str, last: &str, count: u32) -> String {
    let first = first.split(" … ").flat_map(|part| part.split(" + ")).next().unwrap_or(first);
    let last = last
        .strip_suffix(" in all)")
        .and_then(|rest| rest.rsplit_once(" ("))
        .map_or(last, |parts| parts.0);
    let last = last.rsplit(" … ").flat_map(|part| part.rsplit(" + ")).next().unwrap_or(last);
    format!("{first} … {last} ({count} in all)")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn several_series_are_named_after_the_first_and_the_last_of_their_samples() {
        let (long, short) = (group_name("a b c d e f g".split(' ')), group_name(["x", "y"]));
        assert_eq!(series_name(&long, &short, 9), "a … y (9 in all)");
        assert_eq!(series_name(&short, &long, 9), "x … g (9 in all)");
    }
}
