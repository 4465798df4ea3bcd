//! A file of frames as JSON, which becomes the sidecar without being copied.
//!
//! It starts with blank room for the head, and always has room for its closing brackets. So it can be finished on a
//! full disk.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use serde::Serialize;

use crate::model::{Frame, Head};

const OPENING: &str = "\n  \"frames\": [";
const CLOSING: &str = "\n  ]\n}\n";
/// Only a frame's last line starts like this, since a JSON string holds no line end.
const FRAME_END: &[u8] = b"    ]}";
/// Small frames are collected until they take this many bytes.
const BATCH_BYTES: usize = 1 << 16;
/// A frame with more samples and events than this is not collected in memory.
const MAX_BATCHED_ITEMS: usize = 1000;

/// Frees some of the disk, and returns whether there was anything to free.
pub type MakeRoom<'a> = &'a mut dyn FnMut() -> bool;

/// The frames so far.
pub struct FramesFile {
    file: File,
    /// Where the file has whole frames.
    frames: Range<u64>,
    /// Earlier ends of those, about a batch apart.
    ends: Vec<u64>,
    batch: Vec<u8>,
}

impl FramesFile {
    pub fn create(path: &Path, head_room: usize) -> io::Result<Self> {
        let mut file =
            File::options().read(true).write(true).create(true).truncate(true).open(path)?;
        let start = " ".repeat(head_room + 1) + OPENING;
        file.write_all([&start, CLOSING].concat().as_bytes())?;
        let start = start.len() as u64;
        Ok(Self { file, frames: start..start, ends: Vec::new(), batch: Vec::new() })
    }

    /// Goes on with a file after the last of its whole frames, each of which `each` is shown.
    pub fn reopen(path: &Path, mut each: impl FnMut(Frame)) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        let mut ends = Vec::new();
        let frames = read(&file, |frame, end| {
            note_end(&mut ends, end);
            each(frame)
        })?;
        Ok(Self { file, frames, ends, batch: Vec::new() })
    }

    /// Returns how many bytes of frames are in the file.
    pub fn bytes(&self) -> u64 {
        self.frames.end - self.frames.start
    }

    /// Adds a frame. After an error, the file holds the frames up to an earlier one.
    pub fn add(&mut self, mut frame: Frame, make_room: MakeRoom) -> io::Result<()> {
        let (events, samples) =
            (std::mem::take(&mut frame.cpu_events), std::mem::take(&mut frame.samples));
        let comma = if self.frames.is_empty() && self.batch.is_empty() { "" } else { "," };
        let fields = serde_json::to_string(&frame)?;
        let fields = fields.strip_suffix(r#""samples":[]}"#).ok_or(io::ErrorKind::InvalidData)?;
        let write = |out: &mut dyn Write| {
            let mut out = BufWriter::new(out);
            write!(out, "{comma}\n    {fields}")?;
            if !events.is_empty() {
                write_list(&mut out, "cpu_events", &events)?;
                out.write_all(b",")?;
            }
            write_list(&mut out, "samples", &samples)?;
            out.write_all(b"}").and_then(|()| out.flush())
        };
        if events.len() + samples.len() > MAX_BATCHED_ITEMS {
            self.flush(make_room)?;
            return self.append(&write, make_room);
        }
        write(&mut self.batch)?;
        if self.batch.len() < BATCH_BYTES { Ok(()) } else { self.flush(make_room) }
    }

    /// Hands the frames so far to the system, which keeps them if the process dies.
    pub fn flush(&mut self, make_room: MakeRoom) -> io::Result<()> {
        let batch = std::mem::take(&mut self.batch);
        if batch.is_empty() { Ok(()) } else { self.append(&|out| out.write_all(&batch), make_room) }
    }

    fn append(
        &mut self,
        write: &dyn Fn(&mut dyn Write) -> io::Result<()>,
        make_room: MakeRoom,
    ) -> io::Result<()> {
        let attempt = |mut file: &File| {
            file.seek(SeekFrom::Start(self.frames.end))?;
            write(&mut file)?;
            let end = file.stream_position()?;
            file.write_all(CLOSING.as_bytes()).map(|()| end)
        };
        let end = attempt(&self.file)
            .or_else(|error| if make_room() { attempt(&self.file) } else { Err(error) })
            .inspect_err(|_| _ = self.file.set_len(self.frames.end + CLOSING.len() as u64))?;
        note_end(&mut self.ends, end);
        self.frames.end = end;
        Ok(())
    }

    /// Gives up the last few frames, to make room for a large head. Returns false if that would leave none.
    pub fn drop_last(&mut self) -> bool {
        self.ends.retain(|&end| end < self.frames.end);
        self.ends.last().inspect(|&&end| self.frames.end = end).is_some()
    }

    /// Makes the file a sidecar. A head that is too large for its room follows the frames.
    pub fn finish(&mut self, head: &Head) -> io::Result<()> {
        let (fields, room) = (fields_of(head)?, self.frames.start as usize - OPENING.len());
        let (mut start, end) = match fields.len() + 2 <= room {
            true => (format!("{{{fields},"), CLOSING.into()),
            false => ("{".into(), format!("\n  ],{fields}\n}}\n")),
        };
        start += &" ".repeat(room - start.len());
        self.file.seek(SeekFrom::Start(self.frames.end))?;
        self.file.write_all(end.as_bytes())?;
        self.file.set_len(self.frames.end + end.len() as u64)?;
        self.file.rewind()?;
        self.file.write_all(start.as_bytes())
    }

    /// Writes the sidecar as another file, which has no blank room.
    pub fn finish_as_copy(&mut self, head: &Head, path: &Path) -> io::Result<()> {
        let mut out = File::create(path)?;
        out.write_all(format!("{{{},{OPENING}", fields_of(head)?).as_bytes())?;
        self.file.seek(SeekFrom::Start(self.frames.start))?;
        io::copy(&mut (&self.file).take(self.bytes()), &mut out)?;
        out.write_all(CLOSING.as_bytes())
    }
}

fn note_end(ends: &mut Vec<u64>, end: u64) {
    if ends.last().is_none_or(|last| end - last >= BATCH_BYTES as u64) {
        ends.push(end);
    }
}

/// Returns a head's JSON without its braces.
fn fields_of(head: &Head) -> io::Result<String> {
    let text = serde_json::to_string_pretty(head)?;
    Ok(text[1..text.len() - 1].trim_end().into())
}

/// Each event and sample gets a line, which suits `grep` and `diff`.
fn write_list(out: &mut impl Write, key: &str, items: &[impl Serialize]) -> io::Result<()> {
    write!(out, r#""{key}":["#)?;
    for (index, item) in items.iter().enumerate() {
        out.write_all(if index == 0 { b"\n      " } else { b",\n      " })?;
        serde_json::to_writer(&mut *out, item)?;
    }
    out.write_all(b"\n    ]")
}

/// Shows `each` the whole frames of a file, which may end anywhere.
pub fn read_frames(path: &Path, mut each: impl FnMut(Frame)) -> io::Result<()> {
    read(&File::open(path)?, |frame, _| each(frame)).map(drop)
}

/// Returns where the whole frames are. `each` is shown every one, and where it ends.
fn read(file: &File, mut each: impl FnMut(Frame, u64)) -> io::Result<Range<u64>> {
    let (mut lines, mut text) = (BufReader::with_capacity(BATCH_BYTES, file), Vec::new());
    let mut position = 0;
    while !text.starts_with(&OPENING.as_bytes()[1..]) {
        position += std::mem::take(&mut text).len() as u64;
        if lines.read_until(b'\n', &mut text)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let start = position + OPENING.len() as u64 - 1;
    let mut frames = start..start;
    position += std::mem::take(&mut text).len() as u64;
    loop {
        let line = text.len();
        if lines.read_until(b'\n', &mut text)? == 0 {
            return Ok(frames);
        } else if text[line..].starts_with(FRAME_END) {
            let length = line + FRAME_END.len();
            let Ok(frame) = serde_json::from_slice(&text[..length]) else { return Ok(frames) };
            frames.end = position + length as u64;
            each(frame, frames.end);
            position += text.drain(..).len() as u64;
        }
    }
}
