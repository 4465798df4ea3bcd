//! The messages for a file that can't be read as a sidecar.

use std::fmt::Display;
use std::io;

/// Says what is wrong with a file, in words that follow its name, such as "is empty".
pub type ParseError = String;

pub fn invalid(cause: impl Display) -> ParseError {
    format!("is not a valid sidecar: {}", shortened(&cause.to_string()))
}

pub fn unreadable(error: io::Error) -> ParseError {
    format!("can't be read: {error}")
}

/// Cuts the middle out of a long message, because serde quotes a wrong value in full.
pub fn shortened(cause: &str) -> String {
    const END: usize = 120;
    if cause.len() <= 3 * END {
        return cause.into();
    }
    let (first, last) =
        (cause.floor_char_boundary(END), cause.ceil_char_boundary(cause.len() - END));
    format!("{}…{}", &cause[..first], &cause[last..])
}
