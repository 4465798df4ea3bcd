//! Sorts passes into families whose time can be compared between frames, however each frame groups them.

use std::collections::HashMap;

use super::folded::Folded;

/// The stand-ins are one family, because which labels each stands for may vary with the frame.
const STAND_INS: usize = 0;

/// Names that were ever in one group are in one family, and so is the group's own name.
pub struct Families {
    numbers: HashMap<String, usize>,
    /// Each number leads to another of its family, or to itself if it is the family's.
    links: Vec<usize>,
}

/// Returns a name without its digits, which may be a frame number.
pub fn without_digits(name: &str) -> String {
    name.replace(|c: char| c.is_ascii_digit(), "")
}

impl Families {
    pub fn of<'a>(frames: impl Iterator<Item = &'a Folded<'a>>) -> Self {
        let mut families = Self { numbers: HashMap::new(), links: vec![STAND_INS] };
        for frame in frames {
            for (place, sample) in frame.samples.iter().enumerate() {
                if sample.stands_for.is_some() {
                    families.join(STAND_INS, &sample.name);
                } else if sample.overlapped {
                    let group = families.number(&sample.name);
                    frame.members(place).for_each(|member| families.join(group, &member.name));
                }
            }
        }
        for number in 0..families.links.len() {
            families.links[number] = families.root(number);
        }
        families
    }

    /// Returns the family of a name that has no digits, or `None` if it was never in a group.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.numbers.get(name).map(|&number| self.links[number])
    }

    fn number(&mut self, name: &str) -> usize {
        *self.numbers.entry(without_digits(name)).or_insert_with(|| {
            self.links.push(self.links.len());
            self.links.len() - 1
        })
    }

    fn join(&mut self, number: usize, name: &str) {
        let other = self.number(name);
        let (root, other_root) = (self.root(number), self.root(other));
        self.links[other_root] = root;
    }

    fn root(&mut self, mut number: usize) -> usize {
        while self.links[number] != number {
            self.links[number] = self.links[self.links[number]];
            number = self.links[number];
        }
        number
    }
}
