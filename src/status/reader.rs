//! The command's side of the status file.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use tempfile::NamedTempFile;

use super::layout::{MAGIC, Mapping, Record, Table};
use super::{Event, Mode};
use crate::os;

const PREFIX: &str = "vkshutter-status-";

/// A status file, which only this user can open. Dropping it removes the file.
pub struct StatusFile {
    /// This is dropped first, since Windows can't remove a file that is mapped.
    mapping: Mapping,
    file: NamedTempFile,
}

/// What the layer has reported from one process.
#[derive(Clone, Debug)]
pub struct ProcessStatus {
    /// The pid as the process itself sees it, or `None` if several processes had to share the record.
    pub pid: Option<u32>,
    pub executable: String,
    pub mode: Mode,
    /// The most frames that one of its devices has finished.
    pub frames: u64,
    /// The most submissions that one of its devices has had.
    pub submissions: u64,
    /// The text that goes with the mode, or with the latest capture.
    pub detail: String,
    events: [u64; Event::COUNT],
}

impl ProcessStatus {
    pub fn count(&self, event: Event) -> u64 {
        self.events[event as usize]
    }

    fn read(record: &Record, pid: Option<u32>) -> Self {
        Self {
            pid,
            executable: record.executable.get(),
            mode: Mode::ALL
                .get(record.mode.load(Relaxed) as usize)
                .copied()
                .unwrap_or(Mode::Starting),
            frames: record.frames.load(Relaxed),
            submissions: record.submissions.load(Relaxed),
            detail: record.detail.get(),
            events: record.events.each_ref().map(|count| count.load(Relaxed)),
        }
    }
}

impl StatusFile {
    pub fn create() -> io::Result<Self> {
        let mut made = Err(ErrorKind::NotFound.into());
        for folder in os::shared_memory_folders() {
            made = made.or_else(|_| Self::create_in(&folder));
        }
        made
    }

    fn create_in(folder: &Path) -> io::Result<Self> {
        remove_abandoned(folder);
        let mut file = NamedTempFile::with_prefix_in(PREFIX, folder)?;
        file.as_file().lock()?;
        // Every page is written now. In a sparse file, a full disk would kill the program with SIGBUS.
        let mut bytes = MAGIC.to_vec();
        bytes.resize(size_of::<Table>(), 0);
        file.write_all(&bytes)?;
        Ok(Self { mapping: Mapping::new(file.as_file())?, file })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// Returns the processes that have loaded the layer so far, in the order in which they did.
    pub fn processes(&self) -> Vec<ProcessStatus> {
        let table = self.mapping.table();
        let own = table
            .records
            .iter()
            .map(|record| ProcessStatus::read(record, Some(record.pid.load(Relaxed))));
        let all = own.chain([ProcessStatus::read(&table.overflow, None)]);
        all.take(usize::try_from(table.claims.load(Relaxed)).unwrap_or(usize::MAX)).collect()
    }
}

/// Removes the files of commands that were killed. A living command has locked its file before it
/// writes to it.
fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_abandoned = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
            && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok());
        if is_abandoned {
            // A failure is ignored, because the file only takes up space.
            let _ = fs::remove_file(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_killed_commands_file_is_removed_and_a_living_ones_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let living = StatusFile::create_in(folder.path()).unwrap();
        let [abandoned, strangers] = [PREFIX, "other"].map(|name| folder.path().join(name));
        [&abandoned, &strangers].into_iter().for_each(|path| fs::write(path, MAGIC).unwrap());
        drop(StatusFile::create_in(folder.path()).unwrap());
        assert_eq!([living.path(), &strangers, &abandoned].map(Path::exists), [true, true, false]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }

    #[test]
    fn processes_past_the_last_record_share_one() {
        let folder = tempfile::tempdir().unwrap();
        let status = StatusFile::create_in(folder.path()).unwrap();
        assert_eq!(status.processes().len(), 0);
        for _ in 0..status.mapping.table().records.len() + 2 {
            crate::status::attach(status.path(), &"é".repeat(200)).unwrap();
            crate::status::count(Event::Hitch);
        }
        let processes = status.processes();
        let (shared, own) = processes.split_last().unwrap();
        assert!(
            own.iter()
                .all(|one| one.pid == Some(std::process::id()) && one.count(Event::Hitch) == 1)
        );
        assert_eq!((shared.pid, shared.count(Event::Hitch)), (None, 2));
        assert_eq!(shared.executable, "é".repeat(128));
    }

    #[test]
    fn another_file_is_not_written_to() {
        for bytes in [Vec::new(), MAGIC.to_vec(), vec![0; size_of::<Table>()]] {
            let mut file = NamedTempFile::new().unwrap();
            file.write_all(&bytes).unwrap();
            assert!(crate::status::attach(file.path(), "game").is_err());
            assert_eq!(fs::read(file.path()).unwrap(), bytes);
        }
    }
}
