//! The layer's side of the status file. Outside `run` there is no file, and these functions do nothing.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::layout::{Mapping, Record, Table};
use super::{Event, Mode};

static MAPPING: OnceLock<Mapping> = OnceLock::new();
/// The index of this process's record. An index past the end means the shared record.
static INDEX: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Maps the file and claims a record. This is the only call here that touches the file system.
pub fn attach(path: &Path, executable: &str) -> io::Result<()> {
    let mapping = Mapping::new(&File::options().read(true).write(true).open(path)?)?;
    claim(MAPPING.get_or_init(|| mapping).table(), executable, Mode::Starting as u32);
    Ok(())
}

fn claim(table: &Table, executable: &str, mode: u32) {
    let index = usize::try_from(table.claims.fetch_add(1, Relaxed)).unwrap_or(usize::MAX);
    let record = table.records.get(index).unwrap_or(&table.overflow);
    record.pid.store(process::id(), Relaxed);
    record.executable.set(executable);
    record.mode.fetch_max(mode, Relaxed);
    INDEX.store(index, Relaxed);
}

fn own_record() -> Option<&'static Record> {
    let table = MAPPING.get()?.table();
    Some(table.records.get(INDEX.load(Relaxed)).unwrap_or(&table.overflow))
}

pub fn set_mode(mode: Mode) {
    own_record().inspect(|record| _ = record.mode.fetch_max(mode as u32, Relaxed));
}

/// Stores the text that goes with a [`Mode`] or an [`Event`].
pub fn set_detail(text: &str) {
    own_record().inspect(|record| record.detail.set(text));
}

pub fn count(event: Event) {
    own_record().inspect(|record| _ = record.events[event as usize].fetch_add(1, Relaxed));
}

/// Reports the end of a capture, with the sidecar's path or the reason why there is none.
pub fn capture_ended(outcome: &Result<PathBuf, String>) {
    let (event, detail) = match outcome {
        Ok(sidecar) => (Event::CaptureWritten, sidecar.to_string_lossy()),
        Err(error) => (Event::CaptureFailed, error.into()),
    };
    set_detail(&detail);
    count(event);
}

/// Reports how far one device has got.
pub struct DeviceProgress {
    record: Option<&'static Record>,
    submissions: AtomicU64,
    submissions_are_frames: bool,
}

impl DeviceProgress {
    pub fn new(submissions_are_frames: bool) -> Self {
        // A forked child has its parent's record, but its captures will bear its own pid.
        if let Some((mapping, parents)) = MAPPING.get().zip(own_record())
            && parents.pid.load(Relaxed) != process::id()
        {
            claim(mapping.table(), &parents.executable.get(), Mode::Active as u32);
        }
        count(Event::DeviceCreated);
        Self { record: own_record(), submissions: AtomicU64::new(0), submissions_are_frames }
    }

    #[inline]
    pub fn count_submission(&self) {
        let Some(record) = self.record else { return };
        let submissions = self.submissions.fetch_add(1, Relaxed) + 1;
        record.submissions.fetch_max(submissions, Relaxed);
        // Where each submission is a frame, most frames end without the schedule being told, so they are counted
        // here.
        if self.submissions_are_frames {
            record.frames.fetch_max(submissions, Relaxed);
        }
    }

    #[inline]
    pub fn set_finished_frames(&self, frames: u64) {
        if let Some(record) = self.record.filter(|record| record.frames.load(Relaxed) < frames) {
            record.frames.fetch_max(frames, Relaxed);
        }
    }
}
