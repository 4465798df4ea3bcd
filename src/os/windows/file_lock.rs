//! A lock on a file that ends with its process.

use std::fs::{File, TryLockError};
use std::io;

/// Returns false if another process has the lock.
pub fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
