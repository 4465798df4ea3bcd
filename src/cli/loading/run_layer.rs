//! Unpacks the layer for `run`, and sets the variables that load it into a program.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use vkshutter::os::{self, loader};

use super::search_path::entries;
use crate::library::{self, Library};
use crate::manifest::{LAYER_NAME, Programs, RUN_LAYER_NAME, RUN_MANIFEST};
use crate::output::{Failure, Result};

/// An unpacked copy of the layer. A temporary copy is removed when this is dropped.
pub struct RunLayer {
    /// This folder holds the libraries and their manifests.
    pub folder: PathBuf,
    /// The path of the library for the command's own word size.
    pub library: PathBuf,
    /// These are what the loader is to search for explicit layers.
    searched: Vec<PathBuf>,
    _temporary: Option<TempDir>,
}

/// Whether a copy that has to be unpacked stays for the next run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    Cached,
    Temporary,
}

impl RunLayer {
    /// Finds or unpacks a copy. An identical installed library is preferred: a program that also switches the
    /// installed layer on then loads only one file, which can tell that it is in the chain twice.
    pub fn unpack(lifetime: Lifetime) -> Result<Self> {
        let library = Library::embedded()?;
        let can_run = |folder: &PathBuf| !loader::forbids_execution(folder);
        let installed =
            library::data_home().ok().filter(|home| library.is_unpacked(home) && can_run(home));
        let usual = installed.map_or_else(library::cache_home, Ok)?;
        let uses_usual =
            can_run(&usual) && (lifetime == Lifetime::Cached || library.is_unpacked(&usual));

        let runtime = env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from);
        let temporary = [Some(usual.clone()), Some(env::temp_dir()), runtime]
            .into_iter()
            .flatten()
            .filter(|folder| !uses_usual && can_run(folder))
            .find_map(|folder| TempDir::with_prefix_in("vkshutter-layer-", folder).ok());
        let home = temporary.as_ref().map_or(&*usual, TempDir::path);
        library.unpack(home)?;
        let folder = library.folder(home);
        // On Windows the loader can't list a folder whose path is not ASCII, though it can open a file there.
        let served = Programs::ALL.into_iter().filter(|&programs| library.serves(programs));
        let manifests = served.map(|programs| folder.join(programs.file_name(RUN_MANIFEST)));
        Ok(Self {
            searched: if cfg!(windows) { manifests.collect() } else { vec![folder.clone()] },
            folder,
            library: library.path(home, Programs::Native),
            _temporary: temporary,
        })
    }

    pub fn switch_on(&self, program: &mut Command) -> Result<()> {
        self.add_as_explicit(program)?;
        self.add_as_implicit(program);
        exempt_from_filters(program);
        Ok(())
    }

    /// Puts the layer above the user's own, so that validation also checks what we add.
    ///
    /// New loaders order layers as `VK_INSTANCE_LAYERS` does, and 1.3.239 as it finds their manifests,
    /// so ours comes first in both lists.
    fn add_as_explicit(&self, program: &mut Command) -> Result<()> {
        // A loader that is given VK_LAYER_PATH ignores VK_ADD_LAYER_PATH.
        let search_path = if entries("VK_LAYER_PATH").is_empty() {
            program.env_remove("VK_LAYER_PATH");
            "VK_ADD_LAYER_PATH"
        } else {
            "VK_LAYER_PATH"
        };
        program.env(search_path, prepend(&self.searched, entries(search_path))?);

        // Either of these would bring in an installed layer as well, perhaps of another version.
        let mut layers = entries("VK_INSTANCE_LAYERS");
        layers.retain(|name| name != Path::new(LAYER_NAME));
        program.env_remove("VK_CAPTURE");
        program.env("VK_INSTANCE_LAYERS", prepend(&[RUN_LAYER_NAME.into()], layers)?);
        Ok(())
    }

    /// Adds the layer as an implicit one too, because a program or its launcher may replace the explicit layers'
    /// variables with its own. Where it doesn't, the layer is in the chain twice, and drops its second link.
    fn add_as_implicit(&self, program: &mut Command) {
        if let Some((variable, list)) = loader::implicit_search_list() {
            program.env(variable, append(list, ":", &self.folder));
        }
    }
}

/// Exempts the layer from `VK_LOADER_LAYERS_DISABLE`, which still applies to every other layer.
fn exempt_from_filters(program: &mut Command) {
    let mut add = |variable, filter: &str| {
        program.env(variable, append(env::var_os(variable).unwrap_or_default(), ",", filter));
    };
    add("VK_LOADER_LAYERS_ALLOW", &format!("{RUN_LAYER_NAME}*"));
    // Loaders before 1.3.262 know only `VK_LOADER_LAYERS_ENABLE`. It sends the program a warning, so it is set only
    // if needed.
    if env::var_os("VK_LOADER_LAYERS_DISABLE").is_some_and(|filters| !filters.is_empty()) {
        add("VK_LOADER_LAYERS_ENABLE", RUN_LAYER_NAME);
    }
}

fn append(mut list: OsString, separator: &str, entry: impl Into<OsString>) -> OsString {
    if !list.is_empty() {
        list.push(separator);
    }
    list.push(entry.into());
    list
}

fn prepend(ours: &[PathBuf], mut theirs: Vec<PathBuf>) -> Result<OsString> {
    theirs.retain(|entry| !ours.contains(entry));
    let joined = env::join_paths(ours.iter().chain(&theirs)).ok();
    // Windows lets a list quote an entry that holds its separator, but the loader does not.
    joined.filter(|_| env::split_paths(&ours[0]).count() == 1).ok_or_else(|| {
        Failure::new(format!(
            "the Vulkan loader can't search {}, as it has a {}; set {} to folders without one",
            ours[0].display(),
            os::linux_or_windows("colon", "semicolon"),
            os::HOME_VARIABLES.join(" and ")
        ))
    })
}
