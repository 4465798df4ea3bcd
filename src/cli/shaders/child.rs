//! Runs a compiler in a process of its own, in a temporary folder, with a deadline.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use tempfile::TempDir;
use wait_timeout::ChildExt;

pub struct Folder(TempDir);

pub struct Ended {
    pub status: ExitStatus,
    /// Both streams, in order.
    pub output: String,
}

impl Folder {
    pub fn new() -> io::Result<Self> {
        let folder = TempDir::with_prefix("vkshutter-shaders-");
        folder.map(Self).map_err(|error| io::Error::other(format!("no temporary folder: {error}")))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn file(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path().join(name)
    }

    /// The program's own temporary files land here too.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path()).stdin(Stdio::null());
        command.envs(["TMPDIR", "TEMP", "TMP"].map(|name| (name, self.path())));
        command
    }

    /// The error is `NotFound` if there is no such program.
    pub fn run(&self, command: &mut Command, timeout: Duration) -> io::Result<Ended> {
        // A file, unlike a pipe, never fills up, and is not held open by a straggler.
        let path = self.file("output.log");
        let log = File::create(&path)?;
        let mut child = command.stdout(log.try_clone()?).stderr(log).spawn()?;
        // Centuries would overflow the clock.
        let Some(status) = child.wait_timeout(timeout.min(Duration::from_secs(1 << 30)))? else {
            child.kill()?;
            child.wait()?;
            let time = humantime::format_duration(timeout);
            let message = format!("it was stopped after {time}; --timeout allows more");
            return Err(io::Error::new(io::ErrorKind::TimedOut, message));
        };
        Ok(Ended { status, output: String::from_utf8_lossy(&fs::read(path)?).into_owned() })
    }
}

/// Maps the items on a thread for each core, and keeps their order.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        items.get(index).map(|item| (index, work(item)))
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(items.len());
    let mut results: Vec<_> = thread::scope(|scope| {
        let spawn = |_| scope.spawn(|| std::iter::from_fn(take).collect::<Vec<_>>());
        let threads: Vec<_> = (0..threads).map(spawn).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("work never panics")).collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
