//! Sorts passes into families whose time can be compared between frames, however each frame groups them.

use std::collections::HashMap;

/// The stand-ins are one family, because which labels each stands for may vary with the frame.
const STAND_INS: usize = 0;

/// Names that were ever in one group are in one family, and so is the group's own name. Any other name is a family by
/// itself.
pub struct Families {
    numbers: HashMap<String, usize>,
    /// Each number leads to another of its family, or to itself if it is the family's.
    links: Vec<usize>,
}

impl Families {
    pub fn new() -> Self {
        Self { numbers: HashMap::new(), links: vec![STAND_INS] }
    }

    pub fn add_stand_in(&mut self, name: &str) {
        self.join(STAND_INS, name);
    }

    pub fn add_member(&mut self, group: &str, member: &str) {
        let group = self.of(group);
        self.join(group, member);
    }

    /// Returns the number of a name's family, which holds until the next name is added.
    pub fn of(&mut self, name: &str) -> usize {
        let mut number = self.numbers.get(name).copied().unwrap_or_else(|| {
            self.numbers.insert(name.into(), self.links.len());
            self.links.push(self.links.len());
            self.links.len() - 1
        });
        while self.links[number] != number {
            self.links[number] = self.links[self.links[number]];
            number = self.links[number];
        }
        number
    }

    fn join(&mut self, family: usize, name: &str) {
        let other = self.of(name);
        self.links[other.max(family)] = other.min(family);
    }
}
