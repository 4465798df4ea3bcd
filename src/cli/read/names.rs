//! Each distinct text once, known by its number.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Index;

use xxhash_rust::xxh3::xxh3_64;

pub type Name = u32;

/// A capture may have a million names, so they share one allocation.
#[derive(Default)]
pub struct Names {
    texts: String,
    ends: Vec<usize>,
    /// By a text's hash or, if another has that, the next free number.
    by_hash: NumberMap<u64, Name>,
}

impl Names {
    pub fn add(&mut self, text: &str) -> Name {
        self.look_up(text).unwrap_or_else(|hash| {
            let name = self.count();
            self.texts.push_str(text);
            self.ends.push(self.texts.len());
            self.by_hash.insert(hash, name);
            name
        })
    }

    /// Spares the hashing where the guess is right.
    pub fn add_guessing(&mut self, text: &str, guess: Name) -> Name {
        if guess < self.count() && self[guess] == *text { guess } else { self.add(text) }
    }

    pub fn find(&self, text: &str) -> Option<Name> {
        self.look_up(text).ok()
    }

    pub fn count(&self) -> Name {
        self.ends.len() as Name
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        (0..self.count()).map(|name| &self[name])
    }

    /// Its name, or the key that it would get.
    fn look_up(&self, text: &str) -> Result<Name, u64> {
        let mut hash = xxh3_64(text.as_bytes());
        while let Some(&name) = self.by_hash.get(&hash) {
            if self[name] == *text {
                return Ok(name);
            }
            hash = hash.wrapping_add(1);
        }
        Err(hash)
    }
}

impl Index<Name> for Names {
    type Output = str;

    fn index(&self, name: Name) -> &str {
        let start = name.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.texts[start..self.ends[name as usize]]
    }
}

/// For keys that are a few numbers, on which the standard hash spends most of a look-up.
pub type NumberMap<K, V> = HashMap<K, V, BuildHasherDefault<NumberHasher>>;

#[derive(Default)]
pub struct NumberHasher(u64);

impl Hasher for NumberHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = xxhash_rust::xxh3::xxh3_64_with_seed(bytes, self.0);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
