//! Unpacks the layer's libraries, which are embedded in the command.

use std::borrow::Cow;
use std::env;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use vkshutter::os;

use crate::manifest::{self, Programs};
use crate::output::{Failure, Result};

const FILE_NAME: &str = os::linux_or_windows("libvkshutter.so", "vkshutter.dll");

/// The layer, built for the command's own word size and perhaps for 32-bit programs too.
pub struct Library {
    builds: Vec<Build>,
    /// The name holds a hash of the contents, so that two versions never share a file.
    folder_name: String,
}

/// The layer's library for one word size, with the manifests that `run` uses for it.
#[derive(Hash)]
struct Build {
    programs: Programs,
    bytes: Cow<'static, [u8]>,
    run_manifests: [(PathBuf, String); 2],
}

impl Build {
    fn new(programs: Programs, bytes: Cow<'static, [u8]>) -> Self {
        Self {
            programs,
            bytes,
            run_manifests: manifest::for_run(programs, &programs.file_name(FILE_NAME)),
        }
    }
}

impl Library {
    pub fn embedded() -> Result<Self> {
        let narrow = EMBEDDED_32.map(|bytes| Build::new(Programs::Of32Bits, bytes.into()));
        let native = Build::new(Programs::Native, embedded_bytes()?);
        let builds = Vec::from_iter([native].into_iter().chain(narrow));
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(&builds);
        let folder_name = format!("{}-{hash:016x}", env!("CARGO_PKG_VERSION"));
        Ok(Self { builds, folder_name })
    }

    pub fn serves(&self, programs: Programs) -> bool {
        self.builds.iter().any(|build| build.programs == programs)
    }

    /// Returns the folder that the layer is unpacked into. `home` is the user's data or cache folder.
    pub fn folder(&self, home: &Path) -> PathBuf {
        versions_folder(home).join(&self.folder_name)
    }

    pub fn path(&self, home: &Path, programs: Programs) -> PathBuf {
        self.folder(home).join(programs.file_name(FILE_NAME))
    }

    pub fn is_unpacked(&self, home: &Path) -> bool {
        self.builds.iter().all(|build| holds(&self.path(home, build.programs), &build.bytes))
    }

    /// Returns whether the file is identical to the library for the command's own word size.
    pub fn is_the_same_as(&self, file: &Path) -> bool {
        holds(file, &self.builds[0].bytes)
    }

    /// Writes the libraries and the manifests for `run` into their folder, and replaces any that differ.
    pub fn unpack(&self, home: &Path) -> Result<()> {
        self.builds.iter().try_for_each(|Build { programs, bytes, run_manifests }| {
            write_whole(&self.path(home, *programs), bytes)?;
            run_manifests.iter().try_for_each(|(path, text)| {
                write_whole(&self.folder(home).join(path), text.as_bytes())
            })
        })
    }
}

#[cfg(embedded_layer_32)]
const EMBEDDED_32: Option<&[u8]> = Some(include_bytes!(env!("VKSHUTTER_LAYER_32")));
#[cfg(not(embedded_layer_32))]
const EMBEDDED_32: Option<&[u8]> = None;

#[cfg(embedded_layer)]
fn embedded_bytes() -> Result<Cow<'static, [u8]>> {
    Ok(Cow::Borrowed(include_bytes!(env!("VKSHUTTER_LAYER"))))
}

/// `cargo build` leaves the library beside the command, and `cargo test` leaves it in `deps`.
#[cfg(not(embedded_layer))]
fn embedded_bytes() -> Result<Cow<'static, [u8]>> {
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

/// Returns the folder that holds one folder for each version.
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
