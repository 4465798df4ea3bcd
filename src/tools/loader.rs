//! Finds and loads a vendor's library: RenderDoc's, AMD's trace library, GPUPerfAPI or CUPTI.

use std::path::{Path, PathBuf};

use crate::os;

/// Where to look for a library that the user has not named.
///
/// The system's own search path comes first, then `extra_folders`, and then the vendor's usual folders.
/// All of the file names are tried in one folder before the next.
pub struct Search<'a> {
    pub file_names: &'a [&'a str],
    pub extra_folders: &'a [PathBuf],
    /// The name that [`os::library_folders`] turns into the vendor's usual folders.
    pub vendor_folder: &'a str,
}

/// A loaded library. Its code stays in the process even after this is dropped.
pub struct Loaded {
    pub library: libloading::Library,
    /// This is a bare file name if the system's own search found the library.
    pub path: PathBuf,
}

/// Why no library was loaded.
pub enum LoadError {
    /// The library that the user named could not be loaded.
    Named(libloading::Error),
    /// The user named none, and the search found none that loads.
    NotFound,
}

/// Loads the library that the user has `named`, or else the first that `search` finds. A named library
/// that fails is not replaced by another, since the user would not notice.
pub fn load(named: Option<&Path>, search: &Search) -> Result<Loaded, LoadError> {
    let load = |path: PathBuf| open(&path).map(|library| Loaded { library, path });
    if let Some(path) = named {
        return load(path.into()).map_err(LoadError::Named);
    }
    std::iter::once(PathBuf::new())
        .chain(search.extra_folders.iter().cloned())
        .chain(os::library_folders(search.vendor_folder))
        .flat_map(|folder| search.file_names.iter().map(move |name| folder.join(name)))
        .find_map(|path| load(path).ok())
        .ok_or(LoadError::NotFound)
}

/// Loads one of a vendor's libraries by its path or its file name.
pub fn open(path: &Path) -> Result<libloading::Library, libloading::Error> {
    // SAFETY: the file is a vendor's library, or one that the user gave as such. Those are made to be loaded
    // into any program, so their initialisers have no preconditions.
    unsafe { os::open_library(path) }
}
