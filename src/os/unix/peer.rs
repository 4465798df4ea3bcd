//! Reads what the command needs to know about another process from `/proc`.

use std::fs;
use std::path::PathBuf;

/// Identifies a process by its pid and its start time, since a later process may get the same pid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Peer {
    pub pid: u32,
    pub(super) started: u64,
}

/// The fields of `/proc/<pid>/stat` that we use.
struct Status {
    state: char,
    parent: u32,
    started: u64,
}

impl Peer {
    /// Returns `None` if the process has ended.
    pub fn find(pid: u32) -> Option<Self> {
        status(pid).map(|status| Self { pid, started: status.started })
    }

    pub fn is_alive(self) -> bool {
        Self::find(self.pid) == Some(self)
    }

    /// Returns whether a debugger or a signal, such as that of Ctrl-Z, has stopped the process.
    pub fn is_stopped(self) -> bool {
        status(self.pid).is_some_and(|status| matches!(status.state, 'T' | 't'))
    }

    pub fn executable(self) -> PathBuf {
        super::executable::of_process(&self.pid.to_string()).unwrap_or_else(|| "program".into())
    }

    pub fn descends_from(self, ancestor: u32) -> bool {
        let parent = |&pid: &u32| Some(status(pid)?.parent);
        std::iter::successors(parent(&self.pid), parent).take(1000).any(|pid| pid == ancestor)
    }

    pub fn started_with(self, variable: &str, value: &str) -> bool {
        let wanted = format!("{variable}={value}");
        fs::read(format!("/proc/{}/environ", self.pid))
            .is_ok_and(|all| all.split(|&byte| byte == 0).any(|one| one == wanted.as_bytes()))
    }
}

fn status(pid: u32) -> Option<Status> {
    let line = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name comes first, in brackets, and may hold anything.
    let after_name = str::from_utf8(line.rsplit(|&byte| byte == b')').next()?).ok()?;
    let fields: Vec<_> = after_name.split_whitespace().collect();
    let (state, threads) = (fields.first()?.chars().next()?, *fields.get(17)?);
    // A process whose first thread has ended looks like a zombie while its others run.
    if matches!(state, 'Z' | 'X') && matches!(threads, "0" | "1") {
        return None;
    }
    Some(Status { state, parent: fields[1].parse().ok()?, started: fields.get(19)?.parse().ok()? })
}
