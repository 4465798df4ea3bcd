//! Tells a frame number in a name, as in "frame 812", from a number that belongs to the name, as
//! in "cascade 2". The program counts frames its own way, so this goes by how the number behaves.

use std::ops::Range;

use vkshutter::model::SampleKind;

use super::capture::Capture;
use super::names::{Name, Names};

/// Swapchains and history buffers have fewer images than this.
const MAX_IMAGES: u64 = 8;

/// One occurrence of a name in a sample.
struct Occurrence {
    name: Name,
    /// `frame` is the position of the sample's frame in the capture, and `index` is that frame's number.
    frame: u32,
    index: u64,
    is_pass: bool,
}

/// Tracks how one number in a family of names changes over the frames. A family is the names that differ only in
/// their numbers.
#[derive(Clone, Default)]
struct NumberTrend {
    /// `frames` counts the frames that have the family, and `frame` is the latest of them.
    frames: u32,
    frame: u32,
    /// `least` is the number's least value in the latest frame, and `earlier` that in the frame before.
    least: u64,
    earlier: u64,
    rises: u32,
    falls: u32,
    differs_from_index: bool,
    is_no_image: bool,
}

impl NumberTrend {
    fn add(&mut self, occurrence: &Occurrence, value: u64) {
        if self.frames == 0 || occurrence.frame != self.frame {
            self.end_frame();
            (self.frames, self.frame, self.least) = (self.frames + 1, occurrence.frame, value);
        }
        self.is_no_image |= !occurrence.is_pass || value != self.least || value >= MAX_IMAGES;
        self.least = self.least.min(value);
        // A small number may equal the frame's by chance.
        self.differs_from_index |= value != occurrence.index || value < 10;
    }

    fn end_frame(&mut self) {
        if self.frames > 1 {
            self.rises += u32::from(self.least > self.earlier);
            self.falls += u32::from(self.least < self.earlier);
        }
        self.earlier = self.least;
    }

    fn follows_frames(&self) -> bool {
        let steps = self.frames - 1;
        // One of the program's frames may be several of ours, where each submission is a frame.
        let climbs = self.falls == 0 && self.rises >= steps.clamp(1, 2) && self.rises * 4 >= steps;
        // A render pass is named after its attachments, which take turns: "Backbuffer 2".
        let rotates = !self.is_no_image && (self.rises + self.falls) * 2 > steps;
        climbs || rotates || !self.differs_from_index
    }
}

/// Maps each of the capture's names to a name that is the same in every frame, with `#` for frame numbers.
pub fn stable_names(capture: &mut Capture) -> Vec<Name> {
    let Capture { names, frames, samples, .. } = capture;
    let occurrences =
        samples.iter().filter(|it| it.kind != SampleKind::Submit).map(|sample| Occurrence {
            name: sample.name,
            frame: sample.frame,
            index: frames[sample.frame as usize].index,
            is_pass: sample.kind == SampleKind::Pass,
        });
    stable(names, occurrences)
}

fn stable(names: &mut Names, occurrences: impl Iterator<Item = Occurrence>) -> Vec<Name> {
    let count = names.count() as usize;
    // `family_starts` and `starts` hold the index of the first trend of each family, and of each name's family.
    let (mut families, mut family_starts) = (Names::default(), Vec::new());
    let mut starts: Vec<Option<u32>> = vec![None; count];
    let mut trends: Vec<NumberTrend> = Vec::new();
    for occurrence in occurrences {
        let text = &names[occurrence.name];
        let start = *starts[occurrence.name as usize].get_or_insert_with(|| {
            if numbers(text).next().is_none() {
                return 0;
            }
            let family = families.add(&replace_numbers(text, "0", |_, _| true)) as usize;
            if family == family_starts.len() {
                family_starts.push(trends.len() as u32);
                trends.extend(numbers(text).map(|_| NumberTrend::default()));
            }
            family_starts[family]
        });
        for (trend, digits) in trends[start as usize..].iter_mut().zip(numbers(text)) {
            trend.add(&occurrence, text[digits].parse().unwrap_or(u64::MAX));
        }
    }
    trends.iter_mut().for_each(NumberTrend::end_frame);

    let stable = |(name, start): (Name, Option<u32>)| {
        let Some(start) = start else { return name };
        let text = replace_numbers(&names[name], "#", |nth, before| {
            ends_in_frame(before) || trends[start as usize + nth].follows_frames()
        });
        names.add_guessing(&text, name)
    };
    (0..).zip(starts).map(stable).collect()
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
        let (mut names, mut occurrences) = (Names::default(), Vec::new());
        for index in 0..count {
            occurrences.extend(frame(index).iter().map(|text| Occurrence {
                name: names.add(text),
                frame: index,
                index: index.into(),
                is_pass: text.starts_with(char::is_uppercase),
            }));
        }
        let stable = stable(&mut names, occurrences.into_iter());
        let left: BTreeSet<_> = stable.into_iter().map(|name| names[name].to_owned()).collect();
        left.into_iter().collect()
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
