//! Converts the names that a program gives as bytes into shared strings.

use std::collections::HashMap;
use std::sync::Arc;

use super::{MAX_NAME_BYTES, Problem, Problems};

/// The cache is emptied at this size, because a program may put a frame's number in a name.
const MAX_NAMES: usize = 4096;

/// Caches each name's string, and repairs names that are empty, too long or not UTF-8.
#[derive(Clone, Default)]
pub struct Interner {
    known: HashMap<Box<[u8]>, Arc<str>>,
    /// What was wrong with any name so far.
    pub problems: Problems,
    /// The total length of the strings made so far, any of which may still be in use.
    pub bytes_made: usize,
}

impl Interner {
    pub fn get(&mut self, bytes: &[u8]) -> Arc<str> {
        if let Some(known) = self.known.get(bytes) {
            return known.clone();
        }
        let splits_a_character = |at: usize| bytes.get(at).is_some_and(|byte| byte >> 6 == 0b10);
        let cut = (MAX_NAME_BYTES - 3..=MAX_NAME_BYTES).rfind(|&at| !splits_a_character(at));
        let kept = bytes.len().min(cut.unwrap_or(MAX_NAME_BYTES));
        let text = String::from_utf8_lossy(&bytes[..kept]);
        let name: Arc<str> =
            if bytes.is_empty() { "(unnamed)".into() } else { text.as_ref().into() };
        match bytes.len() {
            0 => self.problems.add(Problem::NoName),
            length if length > MAX_NAME_BYTES => self.problems.add(Problem::LongName),
            _ if text.as_bytes() != bytes => self.problems.add(Problem::NotUtf8),
            _ => {}
        }
        if self.known.len() >= MAX_NAMES {
            self.known.clear();
        }
        self.bytes_made = self.bytes_made.saturating_add(name.len());
        self.known.insert(bytes.into(), name.clone());
        name
    }
}
