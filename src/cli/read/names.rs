//! Interns a capture's names, so that samples hold small numbers in place of strings.

use std::ops::Index;

use string_interner::symbol::SymbolU32;
use string_interner::{DefaultStringInterner, Symbol};

/// The index of a text in its `Names`. Texts are numbered from 0, in the order in which they were added.
pub type Name = u32;

/// A set of distinct texts. A capture may have a million of them, so they share one allocation.
#[derive(Clone, Default)]
pub struct Names(DefaultStringInterner);

impl Names {
    pub fn add(&mut self, text: &str) -> Name {
        self.0.get_or_intern(text).to_usize() as Name
    }

    /// Adds a text like `add`, but skips the hashing if it already has the name `guess`.
    pub fn add_guessing(&mut self, text: &str, guess: Name) -> Name {
        if self.text(guess) == Some(text) { guess } else { self.add(text) }
    }

    pub fn find(&self, text: &str) -> Option<Name> {
        self.0.get(text).map(|symbol| symbol.to_usize() as Name)
    }

    pub fn count(&self) -> Name {
        self.0.len() as Name
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(_, text)| text)
    }

    fn text(&self, name: Name) -> Option<&str> {
        self.0.resolve(SymbolU32::try_from_usize(name as usize)?)
    }
}

impl Index<Name> for Names {
    type Output = str;

    fn index(&self, name: Name) -> &str {
        self.text(name).expect("the name came from this set")
    }
}
