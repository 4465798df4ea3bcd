//! A file that gets a copy of the log, where nobody sees standard error.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::OnceLock;
use std::time::SystemTime;

const FILE_NAME: &str = "vkshutter.log";
const OLDER_FILE_NAME: &str = "vkshutter.old.log";
const MAX_FILE_BYTES: u64 = 4 << 20;

static FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// Names the log's folder. No file or folder is made until there is a line to write.
pub fn keep_in(folder: &Path) {
    FOLDER.get_or_init(|| folder.into());
}

/// Appends a line, if [`keep_in`] has named a folder.
pub fn add(line: &str) {
    // There is nowhere left to report a failure.
    let _ = FOLDER.get().map(|folder| append(folder, line));
}

/// Opens the file for each line, as several processes share it and a game may close descriptors that it doesn't
/// know.
fn append(folder: &Path, line: &str) -> io::Result<()> {
    let path = folder.join(FILE_NAME);
    fs::create_dir_all(folder)?;
    if path.metadata().is_ok_and(|file| file.len() > MAX_FILE_BYTES) {
        fs::rename(&path, folder.join(OLDER_FILE_NAME))?;
    }
    let (time, pid) = (humantime::format_rfc3339_seconds(SystemTime::now()), process::id());
    let mut file = File::options().append(true).create(true).open(path)?;
    file.write_all(format!("{time} [{pid}] {line}\n").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_is_set_aside() {
        let folder = tempfile::tempdir().unwrap();
        let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
        for line in ["first", &"x".repeat(MAX_FILE_BYTES as usize), "last"] {
            append(folder.path(), line).unwrap();
        }
        assert_eq!(read(OLDER_FILE_NAME).lines().count(), 2);
        let newer = read(FILE_NAME);
        assert!(newer.len() < 50 && newer.ends_with("] last\n"), "{newer}");
    }
}
