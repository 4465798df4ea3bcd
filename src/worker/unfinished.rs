//! Saves the frame that has not ended yet, for a program that dies in it. With `SUBMIT`, that frame is the whole capture.

use super::frame_builder::{BuiltFrame, FrameBuilder};
use crate::cpu::Reader;
use crate::journal::{FramesFile, Group, Part};
use crate::model::Frame;

/// A larger frame is not copied again, and what was saved of it stays.
const MAX_BYTES: usize = 128 << 20;

/// Knows what has been saved of one builder's current frame.
#[derive(Default)]
pub struct UnfinishedFrame {
    count: u64,
    /// The frame's index and size when it was last looked at, and when it was last saved.
    seen: Option<(u64, usize)>,
    saved: Option<(u64, usize)>,
}

impl UnfinishedFrame {
    /// Returns the frame so far, if it has work that is not saved. An ordinary frame ends before it is looked at twice,
    /// and so costs nothing.
    pub fn take(&mut self, builder: &FrameBuilder, cpu: &Reader) -> Option<BuiltFrame> {
        let now = Some((builder.index(), builder.bytes()));
        let is_long =
            std::mem::replace(&mut self.seen, now).is_some_and(|seen| seen.0 == builder.index());
        let is_wanted = is_long && builder.has_work() && builder.bytes() <= MAX_BYTES;
        (is_wanted && std::mem::replace(&mut self.saved, now) != now)
            .then(|| builder.unfinished(cpu))
    }

    /// The earlier copy goes only once the new one is whole.
    pub fn save(&mut self, group: &mut Group, frame: Frame) {
        self.count += 1;
        let new = Part::Unfinished(self.count);
        let written = FramesFile::create(&group.add(new.clone()), 0).and_then(|mut file| {
            file.add(frame, &mut || false).and_then(|()| file.flush(&mut || false))
        });
        group.remove(&|part| {
            matches!(part, Part::Unfinished(_)) && (*part == new) == written.is_err()
        });
    }
}
