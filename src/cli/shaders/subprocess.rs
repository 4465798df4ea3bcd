//! Runs a compiler in its own process and temporary folder, with a timeout, so that a crash or hang loses only one shader.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use tempfile::TempDir;
use wait_timeout::ChildExt;

/// The working folder of one child process. Dropping it removes the folder.
pub struct TempFolder(TempDir);

/// A child process that ran to its end leaves this status and output.
pub struct Finished {
    pub status: ExitStatus,
    /// Standard output and standard error, interleaved as they were written.
    pub output: String,
}

impl TempFolder {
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

    /// Prepares a command that runs in this folder. Its temporary files go here too, so they are removed even if it crashes.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path()).stdin(Stdio::null());
        command.envs(["TMPDIR", "TEMP", "TMP"].map(|name| (name, self.path())));
        command
    }

    /// Runs a command to its end. The error is `NotFound` if its executable is not installed.
    pub fn run(&self, command: &mut Command, timeout: Duration) -> io::Result<Finished> {
        // The output goes to a file, because a pipe can fill up, or be held open by a grandchild that outlives the child.
        let path = self.file("output.log");
        let log = File::create(&path)?;
        let mut child = command.stdout(log.try_clone()?).stderr(log).spawn()?;
        // The timeout is capped, because one of centuries would overflow the clock.
        let Some(status) = child.wait_timeout(timeout.min(Duration::from_secs(1 << 30)))? else {
            child.kill()?;
            child.wait()?;
            let time = humantime::format_duration(timeout);
            let message = format!("it was stopped after {time}; --timeout allows more");
            return Err(io::Error::new(io::ErrorKind::TimedOut, message));
        };
        Ok(Finished { status, output: String::from_utf8_lossy(&fs::read(path)?).into_owned() })
    }
}
