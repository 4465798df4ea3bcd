//! Says which counters would suit the samples that were too short for the ones in use.

use std::sync::Arc;

use super::interval::{self, MIN_INTERVALS};
use crate::counters::short_samples::ShortSamples;

/// A longer list is preferred, as long as it serves this share of the samples that the shortest would.
const MIN_SERVED_PERCENT: u64 = 90;

/// A counter that could be suggested, and the size of a sample that has only that counter.
#[derive(Clone)]
pub struct Candidate {
    pub name: Arc<str>,
    pub sample_bytes: usize,
}

/// A list of counters, and what it would do for the short samples.
struct Suggestion {
    names: Vec<Arc<str>>,
    interval_ns: u64,
    served: u64,
}

/// Returns the warning about the short samples, if there are any. The most wanted candidates come first, and this
/// machine needs `interval_scale` times the usual intervals.
pub fn warning(
    short: &ShortSamples,
    candidates: &[Candidate],
    interval_scale: u64,
) -> Option<String> {
    let (median_ns, count) = (short.median_ns()?, short.count_at_least(0));
    let interval_for = |bytes| interval::for_sample_bytes(bytes) * interval_scale;
    let mut text = format!(
        "{count} of {} samples have no counters, because they last less than four of CUPTI's sampling intervals of {} µs \
        (their median is {} µs)",
        short.asked,
        (short.interval_ns + 500) / 1000,
        median_ns as f64 / 1000.0
    );
    let Some(shortest_ns) = candidates.iter().map(|one| interval_for(one.sample_bytes)).min()
    else {
        return Some(text);
    };
    let suggestion = suggest(short, candidates, shortest_ns, interval_for);
    if suggestion.as_ref().is_none_or(|best| 2 * best.served < count) {
        let (which, needed) = (
            if suggestion.is_some() { "most of them" } else { "them" },
            MIN_INTERVALS * shortest_ns / 1000,
        );
        text += &format!(
            "; no list of counters would work for {which}, so put labels around {needed} µs of work or more"
        );
    }
    if let Some(Suggestion { names, interval_ns, served }) = suggestion {
        let (names, interval) = (names.join(","), interval_ns / 1000);
        text += &format!(
            "; `--counters {names}` samples every {interval} µs, and would work for {served} of them"
        );
    }
    Some(text)
}

/// Returns the list with the longest interval that serves nearly as many samples as any would.
fn suggest(
    short: &ShortSamples,
    candidates: &[Candidate],
    shortest_ns: u64,
    interval_for: impl Fn(usize) -> u64,
) -> Option<Suggestion> {
    let served = |interval_ns| short.count_at_least(MIN_INTERVALS * interval_ns);
    // The interval in use was measured, and jitters. One that is about the same would change nothing.
    let is_shorter = |interval_ns| interval_ns + 500 < short.interval_ns;
    let most = Some(served(shortest_ns)).filter(|&most| most > 0 && is_shorter(shortest_ns))?;
    let (mut names, mut bytes) = (Vec::new(), 0);
    // Counters may share their raw counts, so the sum of their sizes is an upper bound.
    for candidate in candidates {
        let interval_ns = interval_for(bytes + candidate.sample_bytes);
        if is_shorter(interval_ns) && served(interval_ns) * 100 >= most * MIN_SERVED_PERCENT {
            names.push(candidate.name.clone());
            bytes += candidate.sample_bytes;
        }
    }
    let interval_ns = interval_for(bytes);
    Some(Suggestion { names, interval_ns, served: served(interval_ns) })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the advice for so many samples of each length, on a chip with the sizes of an H100's samples.
    fn advice(interval_ns: u64, scale: u64, lengths_ns: &[(u64, u64)]) -> String {
        let candidates = [("read", 1596), ("write", 1596), ("sm", 7004), ("gr", 604)]
            .map(|(name, sample_bytes)| Candidate { name: name.into(), sample_bytes });
        let mut all = ShortSamples::default();
        for &(count, length_ns) in lengths_ns {
            let mut frame = ShortSamples::default();
            frame.asked = count + 1;
            (0..count).for_each(|_| frame.add(length_ns, interval_ns));
            all.add_all(&frame);
        }
        warning(&all, &candidates, scale).unwrap_or_default()
    }

    #[test]
    fn the_figures_are_those_of_all_frames() {
        assert_eq!(
            advice(50_016, 1, &[(3, 0), (10, 4_567), (5, 19_999)]),
            "18 of 21 samples have no counters, because they last less than four of CUPTI's sampling intervals of 50 µs \
            (their median is 4.5 µs); no list of counters would work for them, so put labels around 20 µs of work or more"
        );
        assert_eq!(advice(50_000, 1, &[(0, 0)]), "");
    }

    #[test]
    fn the_list_is_the_longest_that_serves_nearly_all_that_can_be_served() {
        for (lengths_ns, list, interval, served) in [
            (&[(100, 150_000)][..], "read,write,sm,gr", 35, 100),
            (&[(100, 90_000)], "read,write,gr", 15, 100),
            (&[(95, 45_000), (5, 25_000)], "read,write", 10, 95),
            (&[(50, 45_000), (50, 25_000)], "read", 5, 100),
        ] {
            let wanted = format!(
                "µs); `--counters {list}` samples every {interval} µs, and would work for {served} of them"
            );
            let found = advice(50_000, 1, lengths_ns);
            assert!(found.ends_with(&wanted), "{found}");
        }
    }

    #[test]
    fn a_list_that_serves_only_a_few_is_said_to() {
        let found = advice(50_000, 1, &[(90, 3_000), (10, 45_000)]);
        assert!(
            found.contains("would work for most of them, so")
                && found.ends_with("10 µs, and would work for 10 of them"),
            "{found}"
        );
    }

    #[test]
    fn no_interval_is_suggested_that_is_in_use_or_that_this_machine_fell_behind_with() {
        assert!(advice(5_025, 1, &[(1, 20_050)]).ends_with("20 µs of work or more"));
        assert!(advice(100_000, 2, &[(1, 30_000)]).ends_with("40 µs of work or more"));
    }
}
