//! The lock by which a process shows that its hidden files in a folder are still in use.
//!
//! The system drops the lock however the process ends. A pid would not do, since a container has pids of its own.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use crate::os;

pub const PREFIX: &str = ".vkshutter-";
pub const LOCK: &str = "lock";
/// A `recover` that looks at a new lock file holds it only for a moment.
const ATTEMPTS: u32 = 100;
const RETRY_DELAY: Duration = Duration::from_millis(2);

/// The locks that this process holds.
static HELD: Mutex<Vec<Held>> = Mutex::new(Vec::new());

#[derive(Default)]
struct Held {
    path: PathBuf,
    claims: usize,
    file: Option<File>,
    has_made_folder: bool,
}

/// Keeps this process's lock in a folder. The lock's file goes with the last claim.
pub struct Claim(PathBuf);

/// Returns this process's name in its hidden files. The time sets it apart from any other that has its pid.
pub fn owner() -> String {
    static STARTED_US: LazyLock<u128> =
        LazyLock::new(|| SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros());
    format!("{}x{:x}", std::process::id(), *STARTED_US)
}

pub fn lock_path(folder: &Path, owner: &str) -> PathBuf {
    folder.join(format!("{PREFIX}{owner}-{LOCK}"))
}

impl Claim {
    /// Creates the folder if need be.
    pub fn take(folder: &Path) -> io::Result<Self> {
        let path = lock_path(folder, &owner());
        let mut all = HELD.lock();
        let index = all.iter().position(|held| held.path == path).unwrap_or_else(|| {
            all.push(Held { path: path.clone(), ..Held::default() });
            all.len() - 1
        });
        let held = &mut all[index];
        // The user may have cleared the folder away since the lock was taken.
        if held.file.is_none() || !path.exists() {
            held.has_made_folder |= !folder.exists();
            held.file = Some(lock(folder, &path)?);
        }
        held.claims += 1;
        Ok(Self(path))
    }
}

fn lock(folder: &Path, path: &Path) -> io::Result<File> {
    for _ in 0..ATTEMPTS {
        fs::create_dir_all(folder)?;
        match File::create(path) {
            // Another process has just removed the empty folder.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
            // Where the file system has no locks, recovery goes by the files' age.
            Ok(file) if os::try_lock(&file).unwrap_or(true) && path.exists() => return Ok(file),
            Ok(_) => std::thread::sleep(RETRY_DELAY),
        }
    }
    Err(io::Error::other("another process keeps taking our lock file"))
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut all = HELD.lock();
        let Some(index) = all.iter().position(|held| held.path == self.0) else { return };
        all[index].claims -= 1;
        if all[index].claims == 0 {
            let _ = fs::remove_file(&self.0);
            let has_made_folder = all.swap_remove(index).has_made_folder;
            // This fails, as it should, unless the folder is empty.
            if has_made_folder {
                let _ = self.0.parent().map(fs::remove_dir);
            }
        }
    }
}
