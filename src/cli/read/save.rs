//! Writes results: files that appear only when they are whole, and JSON that is safe in a terminal or a page.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::{Serialize, Serializer};

use crate::output::{self, Failure, Result};

/// Refuses an output that would destroy the input, before any work is done.
pub fn check_target(target: &Path, input: &Path) -> Result<()> {
    if fs::canonicalize(target)
        .is_ok_and(|it| fs::canonicalize(input).is_ok_and(|input| input == it))
    {
        let message = format!("{} is the sidecar itself; name another file", target.display());
        return Err(Failure::usage(vec![message]));
    }
    Ok(())
}

pub fn save(target: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    if target == Path::new("-") {
        return output::print_with(write);
    }
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        write(&mut out).and_then(|()| out.flush())
    };
    let save = || {
        // A device or a pipe must not be replaced.
        if fs::metadata(target).is_ok_and(|found| !found.is_file()) {
            return fill(&File::create(target)?);
        }
        let target = fs::canonicalize(target).or_else(|_| std::path::absolute(target))?;
        let folder = target.parent().unwrap_or(&target);
        let file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        fill(file.as_file())?;
        file.persist(&target).map(drop).map_err(|failed| failed.error)
    };
    save().map_err(|error| Failure::file("write", target, error))
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    output::print_with(|out| {
        serde_json::to_writer_pretty(EscapingWriter(out), value)?;
        out.write_all(b"\n")
    })
}

/// Passes serde_json's output on, and escapes the characters that could end a `<script>` or control a terminal. They
/// occur only in strings, which arrive in pieces of whole characters.
pub struct EscapingWriter<'a>(pub &'a mut dyn Write);

impl Write for EscapingWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().all(|&byte| byte != b'<' && byte < 0x7f) {
            self.0.write_all(bytes)?;
            return Ok(bytes.len());
        }
        for c in String::from_utf8_lossy(bytes).chars() {
            match c == '<' || output::controls_terminal(c) {
                true => write!(self.0, "\\u{:04x}", u32::from(c))?,
                false => write!(self.0, "{c}")?,
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Serializes a closure's iterator as a JSON array, without collecting it.
pub struct LazyArray<F>(pub F);

impl<F: Fn() -> I, I: IntoIterator<Item: Serialize>> Serialize for LazyArray<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// Writes a whole number without `.0`.
#[derive(Clone, Copy)]
pub struct ShortNumber(pub f64);

impl Serialize for ShortNumber {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        match self.0 as i64 {
            whole if whole as f64 == self.0 => serializer.serialize_i64(whole),
            _ => serializer.serialize_f64(self.0),
        }
    }
}
