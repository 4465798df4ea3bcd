//! Walks the outer objects and arrays of a JSON file through a window, and leaves their members
//! to serde_json, which is several times faster on a slice than on a reader.

use std::fmt::Display;
use std::io::Read;

use serde::Deserialize;
use serde::de::{DeserializeSeed, IgnoredAny};
use serde_json::Value;

use super::error::{ParseError, invalid, shortened, unreadable};

pub const MAX_FILE_BYTES: u64 = 4 << 30;
/// The window always holds this much of the unread text, so it is also the limit on one value's size.
const MAX_VALUE_BYTES: usize = 16 << 20;
const TRUNCATED: &str = "is truncated: it ends in the middle of its JSON";

/// A cursor in a JSON file, of which only a sliding window is in memory.
pub struct Json {
    /// This is `None` once the rest of the file is in the window.
    source: Option<Box<dyn Read>>,
    /// The window is kept as text, which spares serde_json from checking each string for UTF-8.
    window: String,
    /// These bytes were read but are not yet in the window, such as the first part of a character.
    unchecked: Vec<u8>,
    at: usize,
    bytes_before: u64,
    lines_before: usize,
}

impl Json {
    /// Checks that the file is UTF-8 text that begins with an object, and stops at that object.
    pub fn open(mut source: Box<dyn Read>) -> Result<Self, ParseError> {
        const NO_OBJECT: &str =
            "is not a sidecar: it doesn't begin with a JSON object; give a capture's .json";
        let mut start = Vec::new();
        source.by_ref().take(4).read_to_end(&mut start).map_err(unreadable)?;
        let rest = match &start[..] {
            [0xef, 0xbb, 0xbf, rest @ ..] => rest,
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..] => {
                return Err("is UTF-16 text; save it as UTF-8".into());
            }
            b"RDOC" => {
                return Err(
                    "is a RenderDoc capture, not a sidecar; give the .json beside it".into()
                );
            }
            all => all,
        };
        if rest.trim_ascii_start().first().is_some_and(|&first| first != b'{') {
            return Err(NO_OBJECT.into());
        }
        let (source, window, unchecked) = (Some(source), String::new(), rest.to_vec());
        let mut json = Self { source, window, unchecked, at: 0, bytes_before: 0, lines_before: 0 };
        match json.peek()? {
            Some(b'{') => Ok(json),
            Some(_) => Err(NO_OBJECT.into()),
            None => Err("is empty".into()),
        }
    }

    /// Walks an object. `member` gets each key, and has to read its value.
    pub fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, String) -> Result<(), ParseError>,
    ) -> Result<(), ParseError> {
        for position in 0.. {
            let Some(key) = self.next_key(position)? else { break };
            member(self, key)?;
        }
        Ok(())
    }

    /// Reads the key of an object's member, or the object's end. `position` counts the members read so far.
    pub fn next_key(&mut self, position: usize) -> Result<Option<String>, ParseError> {
        if !self.has_item(*b"{}", position)? {
            return Ok(None);
        }
        let key = self.value()?;
        self.expect(b':')?;
        Ok(Some(key))
    }

    /// Walks an array. `item` has to read one value each time that it is called.
    pub fn array(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<(), ParseError>,
    ) -> Result<(), ParseError> {
        let mut position = 0;
        while self.has_item(*b"[]", position)? {
            item(self)?;
            position += 1;
        }
        Ok(())
    }

    /// Reads a value, which may borrow from the window.
    pub fn value<'a, T: Deserialize<'a>>(&'a mut self) -> Result<T, ParseError> {
        self.peek()?;
        let mut values = serde_json::Deserializer::from_str(&self.window[self.at..]).into_iter();
        match values.next() {
            Some(Ok(value)) => {
                self.at += values.byte_offset();
                Ok(value)
            }
            Some(Err(error)) => Err(self.bad_value(&error)),
            None => Err(self.unfinished_value()),
        }
    }

    /// Reads a value for a `Deserialize` impl that outlives the window, and so can't borrow from it.
    pub fn value_seed<'de, S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<S::Value, ParseError> {
        // Most such values are numbers, which can take the faster way through a slice without allocating.
        if self.peek()?.is_some_and(|first| first.is_ascii_digit()) {
            let number: Value = self.value()?;
            return seed.deserialize(number).map_err(|error| self.bad_value(&error));
        }
        let mut parser = serde_json::Deserializer::from_reader(&self.window.as_bytes()[self.at..]);
        let value = seed.deserialize(&mut parser).map_err(|error| self.bad_value(&error))?;
        self.at += parser.into_iter::<IgnoredAny>().byte_offset();
        Ok(value)
    }

    pub fn end(&mut self) -> Result<(), ParseError> {
        self.peek()?.map_or(Ok(()), |_| Err(self.invalid_here("more follows its end")))
    }

    pub fn invalid_here(&self, cause: impl Display) -> ParseError {
        invalid(format_args!("{cause}, on line {}", self.line()))
    }

    fn bad_value(&self, error: &serde_json::Error) -> ParseError {
        if error.is_eof() {
            return self.unfinished_value();
        }
        // The error's own position counts from the value's start.
        let place = format!(" at line {} column {}", error.line(), error.column());
        let cause = shortened(error.to_string().trim_end_matches(&place));
        let line = self.line() + error.line().saturating_sub(1);
        invalid(format_args!("{cause}, on line {line}"))
    }

    /// Explains a value that runs past the end of the window.
    fn unfinished_value(&self) -> ParseError {
        if self.source.is_none() {
            return TRUNCATED.into();
        }
        let (line, limit) = (self.line(), MAX_VALUE_BYTES >> 20);
        format!("has a value on line {line} that is over the limit of {limit} MB")
    }

    /// Reads the bracket or comma before the item at `position`. If there is no such item, reads the closing bracket.
    fn has_item(&mut self, [open, close]: [u8; 2], position: usize) -> Result<bool, ParseError> {
        if position == 0 {
            self.expect(open)?;
            if self.peek()? != Some(close) {
                return Ok(true);
            }
        } else if self.peek()? == Some(b',') {
            self.at += 1;
            return Ok(true);
        }
        self.expect(close).map(|()| false)
    }

    fn expect(&mut self, wanted: u8) -> Result<(), ParseError> {
        if self.peek()?.ok_or(TRUNCATED)? != wanted {
            return Err(self.invalid_here(format_args!("expected `{}`", wanted as char)));
        }
        self.at += 1;
        Ok(())
    }

    /// Skips white space, and returns the next byte.
    fn peek(&mut self) -> Result<Option<u8>, ParseError> {
        loop {
            self.fill()?;
            match self.window.as_bytes().get(self.at) {
                Some(b' ' | b'\t' | b'\r' | b'\n') => self.at += 1,
                next => return Ok(next.copied()),
            }
        }
    }

    #[inline]
    fn fill(&mut self) -> Result<(), ParseError> {
        let is_low = self.window.len() - self.at < MAX_VALUE_BYTES && self.source.is_some();
        if is_low { self.slide() } else { Ok(()) }
    }

    fn slide(&mut self) -> Result<(), ParseError> {
        let Some(mut source) = self.source.take() else { return Ok(()) };
        self.lines_before = self.line() - 1;
        self.bytes_before += self.at as u64;
        let mut bytes = std::mem::take(&mut self.window).into_bytes();
        bytes.drain(..std::mem::take(&mut self.at));
        bytes.append(&mut self.unchecked);
        let wanted = 2 * MAX_VALUE_BYTES - bytes.len();
        bytes.reserve_exact(wanted);
        let read = source.by_ref().take(wanted as u64).read_to_end(&mut bytes);
        self.source = (read.map_err(unreadable)? == wanted).then_some(source);
        self.window = String::from_utf8(bytes).or_else(|failed| {
            let (error, mut bytes) = (failed.utf8_error(), failed.into_bytes());
            self.unchecked = bytes.split_off(error.valid_up_to());
            let text = String::from_utf8(bytes).ok().filter(|_| error.error_len().is_none());
            let offset = self.bytes_before + error.valid_up_to() as u64;
            text.ok_or_else(|| format!("is not UTF-8 text, near byte {offset}"))
        })?;
        // A pipe has no size to check beforehand.
        if self.bytes_before > MAX_FILE_BYTES { Err(too_large()) } else { Ok(()) }
    }

    fn line(&self) -> usize {
        // Sums of bytes vectorise far better than a count does.
        let count = |bytes: &[u8]| bytes.iter().map(|&byte| u8::from(byte == b'\n')).sum::<u8>();
        let lines =
            self.window.as_bytes()[..self.at].chunks(128).map(|bytes| usize::from(count(bytes)));
        self.lines_before + lines.sum::<usize>() + 1
    }
}

pub fn too_large() -> ParseError {
    format!("is over the limit of {} GB; capture fewer frames", MAX_FILE_BYTES >> 30)
}
