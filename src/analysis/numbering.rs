//! Tells a counter in a name, as in "frame 812", from a number that belongs to the name, as in "cascade 2". The
//! program counts in its own way, so this goes by how the number behaves.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use super::unnamed::is_unnamed_pipeline;
use crate::engines::{Engine, LabelSuffix};
use crate::model::{Frame, SampleKind};

/// Swapchains and history buffers have fewer images than this.
const MAX_IMAGES: u64 = 8;
/// Whether a number keeps taking new values is judged by this many of the first frames, at least and at most.
const JUDGED_FRAMES: Range<usize> = 5..64;
/// A program that is watched live may make up names without end, so `add_frame` starts again past this many families.
const MAX_LIVE_FAMILIES: usize = 4096;

/// Learns from a program's samples how to write each name so that it is the same in every frame.
#[derive(Clone, Debug, Default)]
pub struct Numbering {
    suffix: Option<&'static LabelSuffix>,
    families: HashMap<Box<str>, Family>,
    trends: Vec<NumberTrend>,
}

/// The names that differ only in their numbers. It holds the index of the first number's trend.
#[derive(Clone, Copy, Debug)]
pub struct Family(u32);

/// One occurrence of a name in a sample.
pub struct Occurrence {
    /// This is the same for the samples of one frame, and differs between frames.
    pub step: u64,
    /// The frame's number.
    pub index: u64,
    pub kind: SampleKind,
}

/// Tracks how one number in a family of names changes over the frames.
#[derive(Clone, Debug, Default)]
struct NumberTrend {
    /// `frames` counts the frames that have the family, and `step` is the latest of them.
    frames: u32,
    step: u64,
    /// `least` is the number's least value in the latest frame, and `earlier` that in the frame before.
    least: u64,
    earlier: u64,
    /// These count the changes before the latest frame.
    rises: u32,
    falls: u32,
    /// The distinct values in the judged frames before the latest.
    values: Vec<u64>,
    has_several_in_a_frame: bool,
    differs_from_index: bool,
    is_no_image: bool,
}

impl NumberTrend {
    fn add(&mut self, occurrence: &Occurrence, value: u64) {
        if self.frames == 0 || occurrence.step != self.step {
            (self.rises, self.falls) = self.changes();
            if (1..JUDGED_FRAMES.end).contains(&(self.frames as usize))
                && !self.values.contains(&self.least)
            {
                self.values.push(self.least);
            }
            (self.earlier, self.least) = (self.least, value);
            (self.frames, self.step) = (self.frames.saturating_add(1), occurrence.step);
        }
        self.has_several_in_a_frame |= value != self.least;
        self.is_no_image |= occurrence.kind != SampleKind::Pass || value >= MAX_IMAGES;
        self.least = self.least.min(value);
        // A small number may equal the frame's by chance.
        self.differs_from_index |= value != occurrence.index || value < 10;
    }

    /// Returns the rises and the falls, with the latest frame's.
    fn changes(&self) -> (u32, u32) {
        let has_step = self.frames > 1;
        (
            self.rises.saturating_add(u32::from(has_step && self.least > self.earlier)),
            self.falls.saturating_add(u32::from(has_step && self.least < self.earlier)),
        )
    }

    fn is_counter(&self) -> bool {
        let Some(steps) = u64::from(self.frames).checked_sub(1) else { return false };
        let (rises, falls) = self.changes();
        let (rises, falls) = (u64::from(rises), u64::from(falls));
        // One of the program's frames may be several of ours, where each submission is a frame.
        let climbs = falls == 0 && rises >= steps.clamp(1, 2) && rises * 4 >= steps;
        // A render pass is named after its attachments, which take turns: "Backbuffer 2".
        let rotates = !self.is_no_image && (rises + falls) * 2 > steps;
        // A figure such as that in "1482 particles" goes up and down, but seldom comes back.
        let judged = (self.frames as usize).min(JUDGED_FRAMES.end);
        let varies = judged >= JUDGED_FRAMES.start && self.values.len() * 4 > (judged - 1) * 3;
        climbs || !self.differs_from_index || (!self.has_several_in_a_frame && (rotates || varies))
    }
}

impl Numbering {
    pub fn new(engine: Option<&'static Engine>) -> Self {
        Self { suffix: engine.and_then(|engine| engine.label_suffix.as_ref()), ..Self::default() }
    }

    /// Learns from the next frame's labels and passes.
    pub fn add_frame(&mut self, frame: &Frame) {
        if self.families.len() > MAX_LIVE_FAMILIES {
            *self = Self { suffix: self.suffix, ..Self::default() };
        }
        let named = frame
            .samples
            .iter()
            .filter(|it| matches!(it.kind, SampleKind::Label | SampleKind::Pass));
        named.clone().for_each(|sample| self.notice_engine(&sample.name));
        for sample in named.filter(|sample| sample.pipeline.is_none()) {
            if let Some(family) = self.family(&sample.name) {
                self.add(
                    family,
                    &sample.name,
                    &Occurrence { step: frame.index, index: frame.index, kind: sample.kind },
                );
            }
        }
    }

    /// Looks whether a name gives the engine away. It should see a frame's names before [`Self::family`] does.
    pub fn notice_engine(&mut self, name: &str) {
        self.suffix = self.suffix.or_else(|| Engine::of_label(name)?.label_suffix.as_ref());
    }

    /// Returns the family of a name that has numbers in it.
    pub fn family(&mut self, name: &str) -> Option<Family> {
        let name = self.without_suffix(name);
        let key = family_key(name)?;
        Some(*self.families.entry(key.into()).or_insert_with(|| {
            let first = self.trends.len() as u32;
            self.trends.extend(numbers(name).map(|_| NumberTrend::default()));
            Family(first)
        }))
    }

    /// Learns from one sample, whose name is of `family`. Frames must come in order.
    pub fn add(&mut self, family: Family, name: &str, occurrence: &Occurrence) {
        let name = self.without_suffix(name);
        for (trend, digits) in self.trends[family.0 as usize..].iter_mut().zip(numbers(name)) {
            trend.add(occurrence, name[digits].parse().unwrap_or(u64::MAX));
        }
    }

    /// Returns a name as it is in every frame: without its engine's suffix, and with `#` for each counter.
    pub fn stable<'a>(&self, name: &'a str) -> Cow<'a, str> {
        let family = family_key(self.without_suffix(name)).and_then(|key| self.families.get(&*key));
        self.stable_in(family.copied(), name)
    }

    /// Does what [`Self::stable`] does, for a name whose family is known.
    pub fn stable_in<'a>(&self, family: Option<Family>, name: &'a str) -> Cow<'a, str> {
        let name = self.without_suffix(name);
        let Some(Family(first)) = family else { return name.into() };
        let is_counter = |nth: usize, before: &str| {
            ends_in_frame(before) || self.trends[first as usize + nth].is_counter()
        };
        replace_numbers(name, "#", is_counter).into()
    }

    fn without_suffix<'a>(&self, name: &'a str) -> &'a str {
        self.suffix.map_or(name, |suffix| suffix.strip(name))
    }
}

/// The digits in a pipeline's hash are no number.
fn family_key(name: &str) -> Option<String> {
    numbers(name).next().filter(|_| !is_unnamed_pipeline(name))?;
    Some(replace_numbers(name, "0", |_, _| true))
}

fn numbers(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = at + bytes[at..].iter().position(u8::is_ascii_digit)?;
        at = start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        Some(start..at)
    })
}

/// Replaces the chosen numbers with `by`. `is_chosen` gets a number's position among the numbers, and the text since
/// the previous one.
fn replace_numbers(text: &str, by: &str, is_chosen: impl Fn(usize, &str) -> bool) -> String {
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for (nth, digits) in numbers(text).enumerate() {
        let before = &text[done..digits.start];
        done = digits.end;
        result.extend(match is_chosen(nth, before) {
            true => [before.strip_suffix(by).unwrap_or(before), by],
            false => [before, &text[digits]],
        });
    }
    result + &text[done..]
}

/// Returns whether the text ends in the word "frame", which "wireframe" does not.
fn ends_in_frame(text: &str) -> bool {
    let text = text.trim_end_matches([' ', '#', '_', '-', ':', '=', '(', '[']);
    let word = text.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    word.eq_ignore_ascii_case("frame") || word.ends_with("Frame")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// Returns the distinct names that are left of frames 0 to `count`. A capital marks a render pass.
    fn left(count: u32, frame: impl Fn(u32) -> Vec<String>) -> Vec<String> {
        let (mut numbering, mut names) = (Numbering::default(), Vec::new());
        for index in 0..count {
            for name in frame(index) {
                let is_pass = name.starts_with(char::is_uppercase);
                let kind = if is_pass { SampleKind::Pass } else { SampleKind::Label };
                numbering.notice_engine(&name);
                if let Some(family) = numbering.family(&name) {
                    numbering.add(
                        family,
                        &name,
                        &Occurrence { step: index.into(), index: index.into(), kind },
                    );
                }
                names.push(name);
            }
        }
        let left: BTreeSet<_> =
            names.iter().map(|name| numbering.stable(name).into_owned()).collect();
        left.into_iter().collect()
    }

    #[test]
    fn a_figure_that_seldom_comes_back_goes() {
        assert_eq!(left(6, |n| vec![format!("{} particles", 1400 + n * 37 % 11)]), ["# particles"]);
        assert_eq!(left(200, |n| vec![format!("layer {}", n % 32)]).len(), 32);
    }

    #[test]
    fn godots_levels_go_and_other_engines_keep_theirs() {
        let names = |_| {
            ["Glow (L7) (Compute)", "Glow (L8) (Compute)", "Setup (L-1)"].map(String::from).into()
        };
        assert_eq!(left(2, names), ["Glow", "Setup"]);
        assert_eq!(
            left(2, |_| vec!["flush (L1)".into(), "flush (L2)".into()]),
            ["flush (L1)", "flush (L2)"]
        );
    }

    #[test]
    fn a_hash_of_nothing_but_digits_stays() {
        assert_eq!(left(6, |n| vec![format!("compute 1000000{n}")]).len(), 6);
    }

    #[test]
    fn a_number_that_climbs_with_the_frames_goes() {
        assert_eq!(left(8, |n| vec![format!("tick {}", 996 + n)]), ["tick #"]);
        assert_eq!(left(9, |n| vec![format!("step #{:04}", n / 3)]), ["step #"]);
        let both = |n| (0..2).map(|cascade| format!("f{n} cascade {cascade}")).collect();
        assert_eq!(left(5, both), ["f# cascade 0", "f# cascade 1"]);
    }

    #[test]
    fn attachments_that_take_turns_are_one_pass() {
        assert_eq!(left(6, |n| vec![format!("Backbuffer {}", n % 3)]), ["Backbuffer #"]);
        let both = |n| vec![format!("Blur {}", n % 2), format!("Blur {}", 1 - n % 2)];
        assert_eq!(left(6, both), ["Blur 0", "Blur 1"]);
    }

    #[test]
    fn the_word_frame_is_enough() {
        let names = |_| ["Frame #7", "DrawFrame(7)", "wireframe 7"].map(String::from).into();
        assert_eq!(left(1, names), ["DrawFrame(#)", "Frame #", "wireframe 7"]);
    }

    #[test]
    fn a_number_that_belongs_to_the_name_stays() {
        let mips = |_| (0..3).map(|mip| format!("mip {mip}")).collect();
        assert_eq!(left(4, mips), ["mip 0", "mip 1", "mip 2"]);
        assert_eq!(left(6, |n| vec![format!("probe {}", n % 2)]), ["probe 0", "probe 1"]);
        let resized = |n| vec![if n < 2 { "64x64" } else { "96x96" }.to_owned()];
        assert_eq!(left(5, resized), ["64x64", "96x96"]);
    }
}
