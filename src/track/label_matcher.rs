//! Finds a wanted label as work is submitted, and follows it to its end.

use super::{CommandLog, Event, LabelEdge};

/// Tracks whether a wanted label is open on any of a device's queues.
#[derive(Default)]
pub struct LabelMatcher {
    /// For each queue, how many labels are open from a wanted one inwards.
    depths: Vec<usize>,
}

impl LabelMatcher {
    pub fn is_open(&self) -> bool {
        self.depths.iter().any(|&depth| depth > 0)
    }

    /// Follows one edge of a label, and returns whether it opens a wanted one.
    pub fn see(
        &mut self,
        queue: usize,
        edge: LabelEdge<&[u8]>,
        is_wanted: &impl Fn(&str) -> bool,
    ) -> bool {
        if self.depths.len() <= queue {
            self.depths.resize(queue + 1, 0);
        }
        let depth = &mut self.depths[queue];
        let LabelEdge::Open(name) = edge else {
            *depth = depth.saturating_sub(1);
            return false;
        };
        let is_found = *depth == 0 && is_wanted(&String::from_utf8_lossy(name));
        *depth += usize::from(is_found || *depth > 0);
        is_found
    }

    /// Follows all the labels of a command buffer, and returns whether a wanted one opens.
    pub fn see_all(
        &mut self,
        queue: usize,
        log: &CommandLog,
        is_wanted: &impl Fn(&str) -> bool,
    ) -> bool {
        if log.lacks_wanted_label && !self.is_open() {
            return false;
        }
        log.events.iter().fold(false, |found, &event| {
            found
                | match event {
                    Event::OpenLabel { start, length } => {
                        self.see(queue, LabelEdge::Open(log.label_name(start, length)), is_wanted)
                    }
                    Event::CloseLabel => self.see(queue, LabelEdge::Close, is_wanted),
                    Event::Execute(index) => {
                        self.see_all(queue, &log.secondaries[index as usize].log, is_wanted)
                    }
                    _ => false,
                }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_followed_to_its_end_on_every_queue_that_opens_it() {
        let mut matcher = LabelMatcher::default();
        let mut see = |queue, name: Option<&str>| {
            (
                matcher.see(
                    queue,
                    name.map_or(LabelEdge::Close, |name| LabelEdge::Open(name.as_bytes())),
                    &|name| name == "it",
                ),
                matcher.is_open(),
            )
        };
        assert_eq!(see(0, Some("outer")), (false, false));
        assert_eq!(see(0, Some("it")), (true, true));
        assert_eq!(see(1, Some("it")), (true, true));
        assert_eq!(see(1, Some("inner")), (false, true));
        for queue in [0, 0, 1] {
            assert_eq!(see(queue, None), (false, true));
        }
        assert_eq!(see(1, None), (false, false));
    }
}
