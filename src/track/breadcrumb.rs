//! A mark that the GPU writes as it works, so that after a hang the last one shows how far it got.

use std::sync::atomic::{AtomicU32, Ordering};

/// Starts a piece of a command buffer, which lasts until the next breadcrumb.
#[derive(Clone, Copy, Debug)]
pub struct Breadcrumb {
    /// The mapped word that the GPU sets. There is none where no command may be added.
    pub word: Option<&'static AtomicU32>,
    /// It lies before the log's event of this index.
    pub event: u32,
    /// The pipeline stages whose earlier work the GPU waits for just before it.
    pub awaited_stages: u64,
    /// The pipeline stages of the piece's work, or 0 if it has none.
    pub stages: u64,
    /// It is written once all earlier work has ended, so later breadcrumbs may be written before it.
    pub is_late: bool,
}

impl Breadcrumb {
    pub fn is_written(&self) -> bool {
        self.word.is_some_and(|word| word.load(Ordering::Relaxed) != 0)
    }

    pub fn erase(&self) {
        self.word.inspect(|word| word.store(0, Ordering::Relaxed));
    }
}
