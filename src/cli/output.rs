//! Prints the command's output and errors, with text from outside made safe for a terminal.

use std::fmt::{self, Display};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use serde::Serialize;

pub type Result<T> = std::result::Result<T, Failure>;

/// Why a command stopped: its exit status, and a line for each cause.
#[derive(Debug)]
pub struct Failure {
    status: u8,
    lines: Vec<String>,
    items: Vec<String>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self::with_status(1, message)
    }

    pub fn with_status(status: u8, message: impl Into<String>) -> Self {
        Self { status, lines: vec![message.into()], items: Vec::new() }
    }

    pub fn usage(lines: Vec<String>) -> Self {
        Self { status: 2, lines, items: Vec::new() }
    }

    /// Adds a list beneath the causes.
    pub fn listing(self, items: impl Iterator<Item = String>) -> Self {
        Self { items: items.collect(), ..self }
    }

    /// Makes a failure that reads "can't `verb` `path`: `error`".
    pub fn file(verb: &str, path: &Path, error: io::Error) -> Self {
        Self::new(format!("can't {verb} {}: {error}", path.display()))
    }

    pub fn report(self) -> ExitCode {
        for line in &self.lines {
            note(format_args!("error: {line}"));
        }
        self.items.iter().for_each(|item| note(format_args!("  {item}")));
        ExitCode::from(self.status)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.lines.join("; "))
    }
}

/// Writes one line to standard error, which may be closed.
pub fn note(message: impl Display) {
    let line = format!("vkshutter: {}\n", printable(&message.to_string()));
    let _ = io::stderr().write_all(line.as_bytes());
}

/// Writes lines to standard output.
pub fn print_lines(lines: &[String]) -> Result<()> {
    print(lines.iter().map(|line| printable(line) + "\n").collect::<String>())
}

/// Writes lines to standard error, which may be closed.
pub fn print_lines_to_stderr(lines: &[String]) {
    let text = String::from_iter(lines.iter().map(|line| printable(line) + "\n"));
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value).expect("our types have string keys") + "\n")
}

/// Prints a path. Unless the output is a terminal, the bytes are unchanged, so that a script can open the file.
pub fn print_path(path: &Path) -> Result<()> {
    match io::stdout().is_terminal() {
        true => print_lines(&[path.display().to_string()]),
        false => print([path.as_os_str().as_encoded_bytes(), b"\n"].concat()),
    }
}

fn print(text: impl AsRef<[u8]>) -> Result<()> {
    print_with(|out| out.write_all(text.as_ref()))
}

/// Streams to standard output, for text that may be too large to hold in memory.
pub fn print_with(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        // A reader such as `head` has seen all that it wants.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::new(format!("can't write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Escapes control characters, because names and paths come from outside and must not control the terminal.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if controls_terminal(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// Returns whether this is a control character, a line separator, or a character that changes the text's direction.
pub fn controls_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
