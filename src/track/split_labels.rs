//! An engine such as DXVK closes the game's open labels at the end of each command buffer, and opens them again at
//! the start of the next. In any other program that is two labels, so only such an engine's are joined.

use super::{CommandLog, Event};
use crate::engines::SplitLabels;

/// Joins the parts of the labels that an engine splits. It identifies a label by its span's index.
#[derive(Clone)]
pub struct LabelJoiner {
    habit: &'static SplitLabels,
    /// The labels that closed after the last work of the game's previous buffer, innermost first.
    split: Vec<usize>,
    closed_since_work: Vec<usize>,
    is_games_buffer: bool,
    has_worked: bool,
}

impl LabelJoiner {
    pub fn new(habit: &'static SplitLabels) -> Self {
        Self {
            habit,
            split: Vec::new(),
            closed_since_work: Vec::new(),
            is_games_buffer: false,
            has_worked: false,
        }
    }

    pub fn emptied(&self) -> Self {
        Self::new(self.habit)
    }

    pub fn buffer_begins(&mut self, log: &CommandLog) {
        let is_games = log.events.iter().find_map(|event| match *event {
            Event::OpenLabel { start, length } => Some(
                self.habit
                    .side_buffers
                    .iter()
                    .all(|side| side.as_bytes() != log.label_name(start, length)),
            ),
            Event::OpenPass(_) => Some(true),
            _ => None,
        });
        (self.is_games_buffer, self.has_worked) = (is_games == Some(true), false);
        self.closed_since_work.clear();
    }

    pub fn buffer_ends(&mut self) {
        if std::mem::take(&mut self.is_games_buffer) {
            self.split = std::mem::take(&mut self.closed_since_work);
        }
    }

    pub fn work(&mut self) {
        self.has_worked = true;
        self.closed_since_work.clear();
    }

    pub fn closed(&mut self, span: usize) {
        self.closed_since_work.push(span);
    }

    /// Returns the split label that a newly opened one continues, if there is one.
    pub fn rejoin(&mut self, has_its_name: impl Fn(usize) -> bool) -> Option<usize> {
        if !self.is_games_buffer || self.has_worked {
            return None;
        }
        let found = self.split.iter().rposition(|&span| has_its_name(span));
        self.has_worked = found.is_none();
        self.split.drain(found?..).next()
    }
}
