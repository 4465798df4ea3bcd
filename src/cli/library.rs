//! The layer's library that this command carries, and the folders that it is unpacked into.

use std::borrow::Cow;
use std::env;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use vkshutter::os;

use crate::manifest;
use crate::output::{Failure, Result};

const FILE_NAME: &str = os::linux_or_windows("libvkshutter.so", "vkshutter.dll");

pub struct Library {
    bytes: Cow<'static, [u8]>,
    run_manifest: String,
    /// Named after the contents, so that versions never share a file.
    folder_name: String,
}

impl Library {
    pub fn carried() -> Result<Self> {
        let (bytes, run_manifest) = (carried_bytes()?, manifest::for_run(FILE_NAME));
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((&bytes, &run_manifest));
        let folder_name = format!("{}-{hash:016x}", env!("CARGO_PKG_VERSION"));
        Ok(Self { bytes, run_manifest, folder_name })
    }

    /// Where it is unpacked under the user's data or cache folder.
    pub fn folder(&self, home: &Path) -> PathBuf {
        versions_folder(home).join(&self.folder_name)
    }

    pub fn path(&self, home: &Path) -> PathBuf {
        self.folder(home).join(FILE_NAME)
    }

    pub fn is_unpacked(&self, home: &Path) -> bool {
        holds(&self.path(home), &self.bytes)
    }

    /// Puts the library and the manifest for `run` in their folder, or mends them.
    pub fn unpack(&self, home: &Path) -> Result<()> {
        write_whole(&self.path(home), &self.bytes)?;
        write_whole(&self.folder(home).join("run.json"), self.run_manifest.as_bytes())
    }
}

#[cfg(embedded_layer)]
fn carried_bytes() -> Result<Cow<'static, [u8]>> {
    Ok(Cow::Borrowed(include_bytes!(env!("VKSHUTTER_LAYER"))))
}

/// `cargo build` leaves the library beside the command, and `cargo test` leaves it in `deps`.
#[cfg(not(embedded_layer))]
fn carried_bytes() -> Result<Cow<'static, [u8]>> {
    let command = env::current_exe().unwrap_or_default();
    let places =
        [command.with_file_name(FILE_NAME), command.with_file_name("deps").join(FILE_NAME)];
    let newest = places.iter().max_by_key(|path| path.metadata().and_then(|m| m.modified()).ok());
    newest.and_then(|path| fs::read(path).ok()).map(Cow::Owned).ok_or_else(|| {
        Failure::new(format!(
            "this debug build needs {}; run `cargo build`, or use a release build",
            places[0].display()
        ))
    })
}

/// The folder that holds one folder for each version.
pub fn versions_folder(home: &Path) -> PathBuf {
    home.join("vkshutter").join("layer")
}

pub fn data_home() -> Result<PathBuf> {
    os::data_home().map_err(Failure::new)
}

pub fn cache_home() -> Result<PathBuf> {
    os::cache_home().map_err(Failure::new)
}

fn holds(path: &Path, bytes: &[u8]) -> bool {
    fs::read(path).is_ok_and(|found| found == bytes)
}

/// Replaces a file by renaming. Writing in place would crash any program that has it mapped.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    if holds(path, bytes) {
        return Ok(());
    }
    let write = || -> io::Result<()> {
        let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
        fs::create_dir_all(folder)?;
        let mut file = os::share_for_reading(&mut tempfile::Builder::new()).tempfile_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|error| Failure::file("write", path, error))
}
