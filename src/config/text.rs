//! Removes quotes and expands `~`, for values that never passed through a shell.
//!
//! Quotes survive in `.env` files, in an IDE's settings and after `set` in `cmd`. A `~` survives
//! there too, and after `--dir=` in any shell.

use std::env;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use crate::os;

/// The last two pairs are what a word processor or a chat program makes of the first two.
const QUOTES: [(&str, &str); 4] = [("\"", "\""), ("'", "'"), ("“", "”"), ("‘", "’")];

/// Drops the spaces and line ends around a value, and one pair of quotes.
pub(super) fn clean(text: &OsStr) -> &OsStr {
    trim(unquote(trim(text)))
}

/// Returns whether a value is empty, which counts as not giving it.
pub fn is_unset(text: &OsStr) -> bool {
    clean(text).is_empty()
}

fn trim(text: &OsStr) -> &OsStr {
    // SAFETY: the bytes come from an `OsStr`, and are cut only next to ASCII characters.
    unsafe { OsStr::from_encoded_bytes_unchecked(text.as_encoded_bytes().trim_ascii()) }
}

/// Drops a pair of quotes that encloses the whole text. Those of `"a","b"` are two pairs, and stay.
pub fn unquote(text: &OsStr) -> &OsStr {
    let inside = QUOTES.iter().find_map(|(open, close)| {
        let (open, close) = (open.as_bytes(), close.as_bytes());
        let inside = text.as_encoded_bytes().strip_prefix(open)?.strip_suffix(close)?;
        inside.windows(close.len()).all(|part| part != close).then_some(inside)
    });
    // SAFETY: the bytes come from an `OsStr`, and are cut only next to whole UTF-8 characters.
    inside.map_or(text, |inside| unsafe { OsStr::from_encoded_bytes_unchecked(inside) })
}

/// Replaces a leading `~` or `~user`. As in a shell, a `~name` that is no user's is an ordinary name.
pub fn expand_home(path: PathBuf) -> Result<PathBuf, String> {
    let mut components = path.components();
    let user = match components.next() {
        Some(Component::Normal(first)) => first.to_str().and_then(|first| first.strip_prefix('~')),
        _ => None,
    };
    let home = match user {
        Some("") => Some(env::home_dir().ok_or("there is no home folder for ~ to stand for")?),
        user => user.and_then(os::home_of),
    };
    Ok(home.map_or_else(|| path.clone(), |home| under(home, components.as_path())))
}

/// Joins two paths. `join` alone would leave a separator after a bare `~`.
fn under(home: PathBuf, rest: &Path) -> PathBuf {
    if rest.as_os_str().is_empty() { home } else { home.join(rest) }
}
