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
