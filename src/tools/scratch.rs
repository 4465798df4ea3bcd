//! Names the files that are written into the capture folder before they get their final names.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::os;

/// Returns a hidden name in `folder` that nothing else uses.
pub fn scratch_path(folder: &Path) -> PathBuf {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let count = COUNT.fetch_add(1, Ordering::Relaxed);
    folder.join(format!(".vkshutter-{}-{}-{count}", std::process::id(), os::now_ns()))
}
