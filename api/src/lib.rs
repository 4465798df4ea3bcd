//! Lets a Vulkan program tell the vkshutter layer when to capture, and what its threads are doing.
//!
//! Without the layer the calls do nothing, so they can stay in a program that ships. Any thread may
//! make them.
//!
//! ```
//! use std::time::Duration;
//! use vkshutter_api as vkshutter;
//!
//! # fn record_and_submit() {}
//! vkshutter::connect(); // after vkCreateInstance
//!
//! vkshutter::begin()?;
//! record_and_submit();
//! vkshutter::end()?;
//!
//! vkshutter::wait(Duration::from_secs(30))?;
//! if let Some(sidecar) = vkshutter::last_capture() {
//!     println!("captured {}", sidecar.display());
//! }
//! # Ok::<(), vkshutter::Error>(())
//! ```

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(not(any(target_os = "linux", windows)), path = "unsupported.rs")]
mod os;
mod scopes;
mod table;

use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::time::Duration;

pub use scopes::{use_labels, GpuScope, Scope};
use table::{Table, Table2};

static CONNECTION: AtomicPtr<Table> = AtomicPtr::new(std::ptr::null_mut());

/// How a call went, short of an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The layer did what was asked.
    Done,
    /// The layer is absent or idle, or not connected, and the call did nothing.
    Inactive,
}

/// Why the layer refused a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// [`begin`] was called twice.
    AlreadyBegun,
    /// [`end`] was called with no [`begin`].
    NotBegun,
    /// Nothing was submitted between [`begin`] and [`end`], so there is no capture.
    NoWork,
    /// Too many captures are queued.
    QueueFull,
    /// [`wait`] ran out of time.
    Timeout,
    /// An error of a layer that is newer than this crate, by its code in `vkshutter.h`.
    Other(i32),
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::AlreadyBegun => "a capture has begun already",
            Self::NotBegun => "no capture has begun",
            Self::NoWork => "nothing was submitted since the capture began",
            Self::QueueFull => "too many captures are queued",
            Self::Timeout => "a capture is still not on disk",
            Self::Other(code) => return write!(out, "vkshutter error {code}"),
        })
    }
}

impl std::error::Error for Error {}

/// Finds the layer, if the Vulkan loader has loaded it.
///
/// Call it after `vkCreateInstance`. A call that came too early can be repeated.
pub fn connect() -> Status {
    let Some(table) = os::find_table() else { return Status::Inactive };
    CONNECTION.store(table.cast_mut(), Ordering::Release);
    if connection().is_some_and(|table| table.size as usize >= size_of::<Table2>()) {
        scopes::SCOPES.store(table.cast_mut().cast(), Ordering::Release);
    }
    Status::Done
}

/// Queues a capture of at least `frames` frames, which starts a few frames from now.
pub fn trigger(frames: u32) -> Result<Status, Error> {
    call(|table| (table.trigger)(frames))
}

/// Captures what is submitted from now until [`end`], as one frame.
///
/// Record the command buffers after this call too, or the labels in one-time buffers get no times.
pub fn begin() -> Result<Status, Error> {
    call(|table| (table.begin)())
}

/// Ends what [`begin`] began. It returns before the files are written; see [`wait`].
pub fn end() -> Result<Status, Error> {
    call(|table| (table.end)())
}

/// Returns whether any capture is queued, under way or being written. It is false while the layer is inactive.
pub fn is_capturing() -> bool {
    connection().is_some_and(|table| (table.is_capturing)() != 0)
}

/// Waits until [`is_capturing`] is false, or gives [`Error::Timeout`].
pub fn wait(timeout: Duration) -> Result<Status, Error> {
    call(|table| (table.wait)(timeout.as_millis().try_into().unwrap_or(u32::MAX)))
}

/// Returns the absolute path of the newest sidecar, or `None` if there is none yet or the layer is inactive.
pub fn last_capture() -> Option<PathBuf> {
    let (table, mut path) = (connection()?, Vec::<u8>::new());
    // A capture with a longer path may arrive between two calls.
    loop {
        let mut needed = 0;
        // SAFETY: `path` has `path.len()` bytes, and the layer writes no more than that.
        match unsafe { (table.last_capture)(path.as_mut_ptr().cast(), path.len(), &mut needed) } {
            table::ERROR_BUFFER_TOO_SMALL => path.resize(needed, 0),
            table::OK => {
                path.truncate(needed - 1);
                return Some(os::path_from_bytes(path));
            }
            _ => return None,
        }
    }
}

fn connection() -> Option<&'static Table> {
    // SAFETY: a table never changes, and its library is never closed.
    unsafe { CONNECTION.load(Ordering::Acquire).as_ref() }
}

fn call(function: impl FnOnce(&Table) -> i32) -> Result<Status, Error> {
    decode(connection().map_or(table::INACTIVE, function))
}

fn decode(code: i32) -> Result<Status, Error> {
    match code {
        table::OK => Ok(Status::Done),
        table::INACTIVE.. => Ok(Status::Inactive),
        table::ERROR_ALREADY_BEGUN => Err(Error::AlreadyBegun),
        table::ERROR_NOT_BEGUN => Err(Error::NotBegun),
        table::ERROR_NO_WORK => Err(Error::NoWork),
        table::ERROR_QUEUE_FULL => Err(Error::QueueFull),
        table::ERROR_TIMEOUT => Err(Error::Timeout),
        _ => Err(Error::Other(code)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_the_layer_every_call_does_nothing() {
        assert_eq!(connect(), Status::Inactive);
        for result in [trigger(1), begin(), begin(), end(), end(), wait(Duration::MAX)] {
            assert_eq!(result, Ok(Status::Inactive));
        }
        assert!(!is_capturing());
        assert_eq!(last_capture(), None);
    }

    #[test]
    fn a_newer_layers_codes_keep_their_sign() {
        assert_eq!(decode(-99), Err(Error::Other(-99)));
        assert_eq!(decode(99), Ok(Status::Inactive));
    }
}
