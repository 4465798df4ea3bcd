//! The threads that read keys and announce captures.

use crate::guard::guard;
use crate::os;

/// Nobody joins these threads, since a display or a bus can keep them waiting.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    os::spawn(name, || guard(work).unwrap_or(())).map(drop)
}
