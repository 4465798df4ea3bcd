//! Lists the new captures once the program has ended.

use std::collections::HashSet;
use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use vkshutter::config::{Parsed, Settings, Tool};
use vkshutter::model::{Head, ToolOutcome};
use vkshutter::perfetto;
use vkshutter::status::Event;

use super::no_capture::Outcome;
use super::steam::note;
use crate::read::report;
use crate::sidecar;

/// A larger sidecar is not summed up. Reading one of this size takes about a second.
const MAX_BYTES_TO_SUMMARIZE: u64 = 100 << 20;

/// Remembers what the captures' folder held before the program started.
pub struct Listing<'a> {
    parsed: &'a Parsed,
    earlier: HashSet<PathBuf>,
}

impl<'a> Listing<'a> {
    pub fn begin(parsed: &'a Parsed) -> Self {
        Self { parsed, earlier: files_in(&parsed.settings.dir).collect() }
    }

    /// Lists the run's captures or says why it has none, and returns them, oldest first.
    pub fn print(&self, outcome: &Outcome) -> Vec<(PathBuf, Head)> {
        let mut captures = self.new_captures();
        leave_out_other_runs(&mut captures, outcome);
        match captures.len() {
            0 => {
                self.parsed.warnings.iter().for_each(note);
                note(format_args!(
                    "no captures: {}",
                    outcome.why_no_capture(&self.parsed.settings)
                ));
            }
            1 => note("1 capture:"),
            count => note(format_args!("{count} captures:")),
        }
        for (path, head) in &captures {
            print_capture(path, head, &self.parsed.settings);
        }
        captures
    }

    /// Returns the sidecars that have appeared since the program started, oldest first.
    fn new_captures(&self) -> Vec<(PathBuf, Head)> {
        let mut captures: Vec<_> = files_in(&self.parsed.settings.dir)
            .filter(|path| !self.earlier.contains(path) && is_finished_json(path))
            .filter_map(|path| sidecar::read_head(&path).ok().map(|head| (path, head)))
            .collect();
        // Paths are compared by length first, so that frame 9 comes before frame 10.
        captures.sort_by_cached_key(|(path, head)| {
            (head.started_at.clone(), path.as_os_str().len(), path.clone())
        });
        captures
    }
}

/// Drops the captures of other runs, which may write into the same folder at the same time.
fn leave_out_other_runs(captures: &mut Vec<(PathBuf, Head)>, outcome: &Outcome) {
    let processes = outcome.processes.as_deref().unwrap_or_default();
    let is_program = |head: &Head| {
        head.application.pid == outcome.pid
            && outcome.program.ends_with(&head.application.executable)
    };
    if processes.iter().any(|process| process.count(Event::DeviceCreated) > 0) {
        let may_be_from =
            |head: &Head, pid: Option<u32>| pid.is_none_or(|pid| pid == head.application.pid);
        captures.retain(|(_, head)| processes.iter().any(|process| may_be_from(head, process.pid)));
    } else if captures.iter().any(|(_, head)| is_program(head)) {
        // A sandbox can keep the layer from reporting. A program that captured under its own name is no launcher.
        captures.retain(|(_, head)| head.application.pid == outcome.pid);
    }
}

/// Prints the top lines of the newest capture's report.
pub fn print_headline(captures: &[(PathBuf, Head)]) {
    let Some((sidecar, _)) = captures.last() else { return };
    if sidecar.metadata().is_ok_and(|file| file.len() > MAX_BYTES_TO_SUMMARIZE) {
        return note(format_args!("`vkshutter report` sums up {}, which is large", shown(sidecar)));
    }
    // `vkshutter report` says what is wrong with a file that it can't read.
    let lines = report::headline(sidecar).unwrap_or_default();
    if captures.len() > 1 && !lines.is_empty() {
        note("in the last of them:");
    }
    lines.iter().for_each(note);
}

fn print_capture(sidecar: &Path, head: &Head, settings: &Settings) {
    note(format_args!("  {}", shown(sidecar)));
    let trace = sidecar.with_extension(perfetto::EXTENSION);
    if trace.is_file() {
        note(format_args!("  {}", shown(&trace)));
    }
    for tool in &head.tools {
        let is_expected = Tool::named(&tool.name).is_none_or(|tool| settings.expects_tool(tool));
        match &tool.outcome {
            ToolOutcome::Unavailable { .. } if !is_expected => {}
            ToolOutcome::Captured { file, .. } => {
                note(format_args!("  {}", shown(&sidecar.with_file_name(file))));
            }
            ToolOutcome::Unavailable { reason } | ToolOutcome::Failed { reason } => {
                note(format_args!("    no {} file: {reason}", tool.name));
            }
        }
    }
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The layer hides a file until it is whole.
fn is_finished_json(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.ends_with(b".json") && !name.starts_with(b".") && path.is_file()
}

/// Formats a path relative to the current folder, if it lies inside that.
pub fn shown(path: &Path) -> String {
    let inside = env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
    inside.filter(|rest| !rest.as_os_str().is_empty()).unwrap_or(path).display().to_string()
}
