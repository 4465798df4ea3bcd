//! Tells a signal that was sent to the whole process group from one that was sent to `run` alone.

use std::fs;
use std::process::{Child, Command, Stdio};

use libc::c_int;

/// An idle `cat` in our process group. It inherits our blocked signals, so those that it gets stay pending,
/// where `/proc` shows them.
///
/// It is not a fork of ours, which whoever signals `vkshutter` by name would hit too.
pub struct GroupSignalDetector {
    cat: Option<Child>,
    /// A mask of the signals that earlier `cat` processes got, and that [`Self::take`] has not returned yet.
    unclaimed: u64,
}

impl GroupSignalDetector {
    pub fn start() -> Self {
        let mut cat = Command::new("cat");
        cat.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self { cat: cat.spawn().ok(), unclaimed: 0 }
    }

    /// Returns whether the group has had this signal since it was last asked about.
    pub fn take(&mut self, signal: c_int) -> bool {
        let (pending, bit) = (self.pending().unwrap_or(0), 1 << (signal - 1));
        let seen = self.unclaimed | pending;
        if pending != 0 {
            *self = Self::start();
        }
        self.unclaimed = seen & !bit;
        seen & bit != 0
    }

    fn pending(&self) -> Option<u64> {
        let status =
            fs::read_to_string(format!("/proc/{}/status", self.cat.as_ref()?.id())).ok()?;
        let mask = status.lines().find_map(|line| line.strip_prefix("ShdPnd:"))?;
        u64::from_str_radix(mask.trim(), 16).ok()
    }
}

impl Drop for GroupSignalDetector {
    fn drop(&mut self) {
        if let Some(cat) = &mut self.cat {
            let _ = cat.kill();
            let _ = cat.wait();
        }
    }
}
