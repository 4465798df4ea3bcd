//! Keeps outlines of the frames that the flight recorder had no room for, so that a hitch among large frames still has
//! usual ones to be compared with.

use std::collections::VecDeque;

use crate::analysis::Outline;
use crate::model::Frame;

/// The outlines may take this much memory, except that `MIN_FRAMES` are kept whatever their size.
const MAX_BYTES: usize = 3 << 20;
const MIN_FRAMES: usize = 3;
/// A history that has this many frames needs no outlines.
pub const ENOUGH_FRAMES: usize = 15;

/// The outlines of the frames just before the history, each with its size.
#[derive(Default)]
pub struct Evicted(VecDeque<(Outline, usize)>);

impl Evicted {
    pub fn add(&mut self, frame: &Frame) {
        let outline = Outline::of(frame);
        let bytes = outline.bytes();
        self.0.push_back((outline, bytes));
        while self.0.len() > ENOUGH_FRAMES
            || self.0.len() > MIN_FRAMES && self.0.iter().map(|it| it.1).sum::<usize>() > MAX_BYTES
        {
            self.0.pop_front();
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn outlines(&self) -> impl Iterator<Item = &Outline> {
        self.0.iter().map(|it| &it.0)
    }
}
