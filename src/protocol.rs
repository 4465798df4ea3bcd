//! The messages between the command and the layer.
//!
//! A message is one line of JSON that carries its version. A connection holds one [`Request`], and
//! then any number of [`Response`]s.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::analysis::Live;
use crate::os::Stream;

/// The version goes up when a message changes its meaning. New kinds and new fields leave it alone.
pub const VERSION: u32 = 1;
/// The limit on a message's size. It leaves room for the longest path, spelled as a list of numbers.
pub const MAX_BYTES: usize = 32 << 10;
/// `run` sets this to its pid. The layer then writes its captures before a signal ends the program.
pub const RUN_VARIABLE: &str = "VKSHUTTER_RUN";
/// How long a signal may be delayed while captures are written.
pub const STOP_TIMEOUT: Duration = Duration::from_secs(60);

/// What the command asks of the layer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Request {
    /// Capture at least this many frames. Closing the connection withdraws the request, if it is still queued.
    Capture { frames: u64 },
    /// Write the open captures now.
    Finish,
    /// Record every frame, and send [`Response::Live`] until the command closes the connection.
    Watch,
}

/// What the layer answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Response {
    /// The layer repeats this until the capture ends. The fields are those of [`crate::trigger::Activity`].
    Waiting {
        work: u64,
        is_writing: bool,
    },
    Captured {
        sidecar: OsString,
    },
    Finished,
    Live(Live),
    /// There are too many clients for now.
    Busy,
    Failed {
        reason: String,
    },
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    version: u32,
    message: T,
}

/// Why no more messages will come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Broken {
    Closed,
    TooLong,
    Garbled,
    OtherVersion(u32),
}

/// Sends a message without waiting. Returns whether all of it was sent, which fails if the peer has stopped reading.
pub fn send(stream: &Stream, message: &impl Serialize) -> bool {
    serde_json::to_string(&Envelope { version: VERSION, message })
        .is_ok_and(|line| stream.send((line + "\n").as_bytes()))
}

/// Splits a stream's bytes into messages.
pub struct Receiver {
    stream: Arc<Stream>,
    bytes: Vec<u8>,
}

impl Receiver {
    pub fn new(stream: Arc<Stream>) -> Self {
        Self { stream, bytes: Vec::new() }
    }

    /// Returns the next message, or `None` if it is not whole within `wait`, however slowly its bytes arrive.
    pub fn receive<T: DeserializeOwned>(&mut self, wait: Duration) -> Result<Option<T>, Broken> {
        let deadline = Instant::now() + wait;
        loop {
            if let Some(end) = self.bytes.iter().position(|&byte| byte == b'\n') {
                return decode(self.bytes.drain(..=end).as_slice()).map(Some);
            }
            let mut chunk = [0; 4096];
            let room = chunk.len().min(MAX_BYTES - self.bytes.len());
            if room == 0 {
                return Err(Broken::TooLong);
            }
            let wait = deadline.saturating_duration_since(Instant::now());
            match self.stream.receive(&mut chunk[..room], wait) {
                Ok(count @ 1..) => self.bytes.extend(&chunk[..count]),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(None),
                Ok(0) | Err(_) => return Err(Broken::Closed),
            }
        }
    }
}

fn decode<T: DeserializeOwned>(line: &[u8]) -> Result<T, Broken> {
    fn open<T: DeserializeOwned>(line: &[u8]) -> Result<Envelope<T>, Broken> {
        serde_json::from_slice(line).map_err(|_| Broken::Garbled)
    }
    match open::<IgnoredAny>(line)?.version {
        VERSION => Ok(open(line)?.message),
        other => Err(Broken::OtherVersion(other)),
    }
}
