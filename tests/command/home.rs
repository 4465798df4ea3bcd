//! A user with an empty home folder and no settings.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use tempfile::TempDir;

pub const VKSHUTTER: &str = env!("CARGO_BIN_EXE_vkshutter");

/// The second folder is for temporary files: `xvfb-run` fails if its name has a space.
pub struct Home(TempDir, TempDir);

impl Home {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("a hôme ").unwrap(), TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.path("")).env("XDG_RUNTIME_DIR", self.path(""));
        command.env("TMPDIR", self.1.path());
        command.current_dir(self.path("")).stdin(Stdio::null());
        command
    }

    pub fn vkshutter(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(VKSHUTTER);
        command.args(arguments);
        command
    }

    /// `vkshutter run FLAGS -- sh -c SCRIPT`.
    pub fn run_script(&self, flags: &[&str], script: &str) -> Command {
        self.vkshutter(&[&["run"], flags, &["--", "sh", "-c", script]].concat())
    }

    /// Every file under a folder, sorted.
    pub fn files(&self, folder: &str) -> Vec<PathBuf> {
        let (mut files, mut pending) = (Vec::new(), vec![self.path(folder)]);
        while let Some(folder) = pending.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten() {
                let path = entry.unwrap().path();
                if path.is_dir() { pending.push(path) } else { files.push(path) }
            }
        }
        files.sort();
        files
    }

    /// The one unpacked library under a folder.
    pub fn library(&self, folder: &str) -> PathBuf {
        let mut libraries = self.files(folder);
        libraries.retain(|path| path.ends_with("libvkshutter.so"));
        assert_eq!(libraries.len(), 1, "{libraries:?}");
        libraries.remove(0)
    }
}

#[derive(Debug)]
pub struct Ended {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

pub trait Finish {
    fn finish(&mut self) -> Ended;

    #[track_caller]
    fn exits(&mut self, code: i32) -> Ended {
        let ended = self.finish();
        assert_eq!(ended.status.code(), Some(code), "{ended:#?}");
        ended
    }
}

impl Finish for Command {
    fn finish(&mut self) -> Ended {
        let output = self.output().unwrap_or_else(|error| {
            panic!("{:?}: {error}; tests/run.sh installs what is missing", self.get_program())
        });
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ended { status: output.status, stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
