//! The value of `COUNTERS`.

use std::ffi::OsStr;

use super::value::{Value, items};

/// The counters that the user asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum CounterChoice {
    /// The layer chooses a small set from the best source.
    #[default]
    Default,
    None,
    /// The user typed these names and globs. Only a device can tell whether they exist.
    Named(Vec<String>),
}

impl Value for CounterChoice {
    const PLACEHOLDER: &str = "LIST";

    fn accepts() -> String {
        "default, none, or names and globs with commas between them".into()
    }

    fn parse(text: &OsStr) -> Result<Self, String> {
        let text = text.to_string_lossy();
        let names = items(&text)?;
        let is = |word: &'static str| move |name: &&str| name.eq_ignore_ascii_case(word);
        if names.iter().all(is("default")) {
            Ok(Self::Default)
        } else if names.iter().all(is("none")) {
            Ok(Self::None)
        } else if names.iter().any(is("none")) {
            Err("none can't be part of a list".into())
        } else {
            Ok(Self::Named(names.into_iter().map(Into::into).collect()))
        }
    }
}
