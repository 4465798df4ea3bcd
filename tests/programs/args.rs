//! A scenario's arguments, and its one way to talk to the test.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::str::FromStr;

#[derive(Default)]
pub struct Args(BTreeMap<String, String>);

impl Args {
    /// The scenario's name and the rest.
    pub fn from_command_line() -> (String, Self) {
        let mut words = std::env::args().skip(1);
        let name = words.next().expect("usage: scenario NAME [FLAG | KEY=VALUE]...");
        let pairs = words.map(|word| {
            let (key, value) = word.split_once('=').unwrap_or((&word, ""));
            (key.to_owned(), value.to_owned())
        });
        (name, Self(pairs.collect()))
    }

    pub fn flag(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// Empty if the key is absent.
    pub fn text(&self, key: &str) -> &str {
        self.0.get(key).map_or("", String::as_str)
    }

    pub fn get<T: FromStr<Err: Debug>>(&self, key: &str) -> Option<T> {
        self.0.get(key).map(|value| value.parse().expect(key))
    }

    /// How many frames to run.
    pub fn frames(&self) -> u32 {
        self.get("frames").unwrap_or(10)
    }
}

/// Stands still until the test calls `Running::resume`.
pub fn pause() {
    println!("paused");
    std::io::stdin().read_line(&mut String::new()).unwrap();
}
