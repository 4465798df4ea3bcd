//! Ends a label that is never closed where it is opened again. Otherwise each one would lie inside the one before.

use vkshutter::model::{Combine, SampleKind};

use super::capture::Capture;
use super::names::Name;

/// Makes each such label the sibling of the one before. `stable` maps each name to that of its pass.
pub fn unnest(capture: &mut Capture, stable: &[Name]) {
    for place in 0..capture.samples.len() {
        let samples = &mut capture.samples;
        let label = samples[place];
        if !label.open {
            continue;
        }
        let above = std::iter::successors(label.parent, |&it| samples[it as usize].parent)
            .map(|it| it as usize);
        let is_earlier_self = |&it: &usize| {
            samples[it].open
                && samples[it].kind == SampleKind::Label
                && stable[samples[it].name as usize] == stable[label.name as usize]
        };
        let Some(last) = above.clone().position(|it| is_earlier_self(&it)) else { continue };
        let ended = Vec::from_iter(above.take(last + 1));
        samples[place].parent = samples[ended[last]].parent;
        for earlier in ended {
            let sample = &mut capture.samples[earlier];
            if sample.open {
                sample.end_ns = label.begin_ns.clamp(sample.begin_ns, sample.end_ns);
                subtract_counters(capture, earlier, place);
            }
        }
    }
}

/// Takes the counts of the later label out of the earlier one's. Ratios can't be taken apart, and stay.
fn subtract_counters(capture: &mut Capture, earlier: usize, later: usize) {
    for place in capture.counters.places(earlier) {
        let key = capture.counters.keys[place];
        let part = capture.counters.of(later).find(|it| it.0 == key);
        if let Some((_, part)) = part.filter(|_| capture.counter(key).combine() == Combine::Sum) {
            capture.counters.numbers[place] = (capture.counters.numbers[place] - part).max(0.0);
            capture.counters.exact.remove(&place);
        }
    }
}
