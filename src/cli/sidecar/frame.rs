//! Reads one frame through `Frame`'s own `Deserialize`, so that a new field needs no change here. Only the two
//! lists that can be huge are taken aside, and streamed to a sink.

use std::fmt::{self, Display};

use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqDeserializer, StrDeserializer};
use serde::de::{self, DeserializeSeed, MapAccess};
use vkshutter::model::{CpuEvent, Frame};

use super::error::ParseError;
use super::json::Json;

/// Receives a sidecar's frames piece by piece, so that no frame has to be held whole.
pub trait Sink {
    /// Each sample is parsed into this type, which is `model::Sample` or a cheaper form of it.
    type Sample<'a>: Deserialize<'a>;

    fn sample(&mut self, sample: Self::Sample<'_>);

    fn cpu_event(&mut self, event: CpuEvent);

    /// Receives a frame after its samples and CPU events. The frame's own two lists are empty.
    fn frame(&mut self, frame: Frame) -> Result<(), ParseError>;
}

pub fn read_frame(json: &mut Json, sink: &mut impl Sink) -> Result<(), ParseError> {
    let fields = Fields { json, sink, position: 0, key: String::new() };
    match Frame::deserialize(MapAccessDeserializer::new(fields)) {
        Ok(frame) => sink.frame(frame),
        Err(FrameError::Json(error)) => Err(error),
        Err(FrameError::Fields(cause)) => Err(json.invalid_here(cause)),
    }
}

/// Presents a frame's JSON object to serde, with its samples and CPU events as empty lists.
struct Fields<'a, S> {
    json: &'a mut Json,
    sink: &'a mut S,
    position: usize,
    /// The key whose value comes next.
    key: String,
}

impl<'de, S: Sink> MapAccess<'de> for Fields<'_, S> {
    type Error = FrameError;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, FrameError> {
        let Some(key) = self.json.next_key(self.position)? else { return Ok(None) };
        (self.key, self.position) = (key, self.position + 1);
        seed.deserialize(StrDeserializer::new(&self.key)).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(
        &mut self,
        seed: V,
    ) -> Result<V::Value, FrameError> {
        let Self { json, sink, key, .. } = self;
        match key.as_str() {
            "cpu_events" => json.array(|json| json.value().map(|event| sink.cpu_event(event)))?,
            "samples" => json.array(|json| json.value().map(|sample| sink.sample(sample)))?,
            _ => return Ok(json.value_seed(seed)?),
        }
        seed.deserialize(SeqDeserializer::new(std::iter::empty::<()>()))
    }
}

#[derive(Debug)]
enum FrameError {
    /// `Json` made this message, which is complete.
    Json(ParseError),
    /// A field is missing or repeated. The message still lacks its line number.
    Fields(String),
}

impl From<ParseError> for FrameError {
    fn from(error: ParseError) -> Self {
        Self::Json(error)
    }
}

impl Display for FrameError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Json(message) | Self::Fields(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for FrameError {}

impl de::Error for FrameError {
    fn custom<T: Display>(cause: T) -> Self {
        Self::Fields(cause.to_string())
    }

    fn missing_field(name: &'static str) -> Self {
        Self::Fields(format!("a frame has no `{name}`"))
    }
}
