//! Creates a capture's files. Each appears under its name only once it is complete, and none replaces an existing file.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use tempfile::{NamedTempFile, TempPath};

use crate::model::{Frame, Head, Spirv};

const EXTENSIONS: [&str; 7] =
    ["json", "pftrace", "shaders", "rdc", "rgp", "ngfx-capture", "ngfx-gputrace"];
/// This leaves room for the rest of a file's name within the usual limit of 255 bytes.
const MAX_PROGRAM_NAME_LENGTH: usize = 160;

/// Holds the frames so far as JSON, in a file that has no name and so can't be left behind.
pub struct FrameTempFile {
    file: BufWriter<File>,
    is_empty: bool,
}

impl FrameTempFile {
    pub fn new(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        Ok(Self {
            file: BufWriter::with_capacity(1 << 16, tempfile::tempfile_in(folder)?),
            is_empty: true,
        })
    }

    /// Each event and sample gets a line, which suits `grep` and `diff`.
    pub fn add(&mut self, mut frame: Frame) -> io::Result<()> {
        let (events, samples) =
            (std::mem::take(&mut frame.cpu_events), std::mem::take(&mut frame.samples));
        let comma = if std::mem::take(&mut self.is_empty) { "" } else { "," };
        // The two lists are written in place of the empty `samples`, wherever that is among the fields.
        let fields = serde_json::to_string(&frame)?;
        let (before, after) =
            fields.rsplit_once(r#""samples":[]"#).ok_or(io::ErrorKind::InvalidData)?;
        write!(self.file, "{comma}\n    {before}")?;
        if !events.is_empty() {
            self.add_list("cpu_events", &events)?;
            self.file.write_all(b",")?;
        }
        self.add_list("samples", &samples)?;
        self.file.write_all(after.as_bytes())
    }

    fn add_list(&mut self, key: &str, items: &[impl Serialize]) -> io::Result<()> {
        write!(self.file, r#""{key}":["#)?;
        for (index, item) in items.iter().enumerate() {
            self.file.write_all(if index == 0 { b"\n      " } else { b",\n      " })?;
            serde_json::to_writer(&mut self.file, item)?;
        }
        self.file.write_all(b"\n    ]")
    }
}

/// Names a capture's files with a stem that no other capture has. A hidden file reserves the stem, and becomes the
/// sidecar.
pub struct OutputFiles {
    folder: PathBuf,
    stem: String,
    sidecar: NamedTempFile,
}

impl OutputFiles {
    pub fn new(
        folder: &Path,
        program: &str,
        mut time: SystemTime,
        suffix: &str,
    ) -> io::Result<Self> {
        // The folder may have been cleared away during a long capture.
        fs::create_dir_all(folder)?;
        let program = program.trim_start_matches('.').replace(char::is_control, "_");
        let program = &program[..program.floor_char_boundary(MAX_PROGRAM_NAME_LENGTH)];
        loop {
            let digits = humantime::format_rfc3339_millis(time)
                .to_string()
                .replace(['-', ':', 'Z'], "")
                .replace(['T', '.'], "-");
            let stem = format!("{program}_{digits}_{suffix}");
            let is_free = || {
                EXTENSIONS.iter().all(|extension| {
                    folder.join(format!("{stem}.{extension}")).symlink_metadata().is_err()
                })
            };
            match hidden_file(folder, &stem) {
                Ok(sidecar) if is_free() => {
                    return Ok(Self { folder: folder.into(), stem, sidecar });
                }
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ => time += Duration::from_millis(1),
            }
        }
    }

    /// Gives a tool's finished file the stem, and returns its new name.
    pub fn publish(&mut self, file: &Path, extension: &str) -> io::Result<String> {
        let name = format!("{}.{extension}", self.stem);
        TempPath::try_from_path(file)?.persist_noclobber(self.folder.join(&name))?;
        Ok(name)
    }

    /// Creates a file with the stem and this extension, whose contents `fill` writes.
    pub fn write(
        &mut self,
        extension: &str,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut file = hidden_file(&self.folder, &format!("{}.{extension}", self.stem))?;
        fill(file.as_file_mut())?;
        self.publish(&file.into_temp_path(), extension).map(drop)
    }

    pub fn shaders_folder(&self) -> String {
        format!("{}.shaders", self.stem)
    }

    /// Creates the shaders' folder, with a file for each SPIR-V module.
    pub(crate) fn write_shaders<'a>(
        &self,
        mut code: impl Iterator<Item = &'a Spirv>,
    ) -> io::Result<()> {
        let name = self.shaders_folder();
        let hidden = self.folder.join(format!(".{name}"));
        fs::create_dir(&hidden)?;
        let write = |one: &Spirv| match File::create_new(hidden.join(one.file_name())) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            file => file?.write_all(&one.bytes),
        };
        code.try_for_each(write)
            .and_then(|()| fs::rename(&hidden, self.folder.join(name)))
            .inspect_err(|_| drop(fs::remove_dir_all(&hidden)))
    }

    pub fn publish_sidecar(
        mut self,
        head: &Head,
        frames_file: FrameTempFile,
    ) -> io::Result<PathBuf> {
        let mut frames = frames_file.file.into_inner()?;
        frames.rewind()?;
        let head = serde_json::to_string_pretty(head)?;
        let file = self.sidecar.as_file_mut();
        file.write_all(
            format!("{},\n  \"frames\": [", head.trim_end_matches('}').trim_end()).as_bytes(),
        )?;
        io::copy(&mut frames, file)?;
        file.write_all(b"\n  ]\n}\n")?;
        let path = self.folder.join(format!("{}.json", self.stem));
        self.sidecar.persist_noclobber(&path)?;
        Ok(path)
    }
}

/// Creates `.name` in the folder. It gets ordinary permissions, where a temporary file would be private to its owner.
fn hidden_file(folder: &Path, name: &str) -> io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .prefix(&format!(".{name}"))
        .rand_bytes(0)
        .make_in(folder, |path| File::create_new(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn captures_of_one_moment_get_stems_of_their_own() {
        let folder = tempfile::tempdir().unwrap();
        let reserve =
            || OutputFiles::new(folder.path(), "game", SystemTime::UNIX_EPOCH, "frame7").unwrap();
        fs::write(folder.path().join("game_19700101-000000-000_frame7.rdc"), "").unwrap();
        let (first, second) = (reserve(), reserve());
        assert_eq!(
            [first.stem, second.stem],
            ["game_19700101-000000-001_frame7", "game_19700101-000000-002_frame7"]
        );
    }
}
