//! Reads what the command needs to know about another process.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::PathBuf;

use windows_sys::Win32::Foundation::{FILETIME, WAIT_TIMEOUT};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE,
    QueryFullProcessImageNameW, WaitForSingleObject,
};

use super::library::MAX_PATH_LENGTH;
use super::token::Token;
use super::win32::{check, own_handle};

/// Identifies a process by its pid and its start time, since a later process may get the same pid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Peer {
    pub pid: u32,
    pub(super) started: u64,
}

impl Peer {
    /// Returns `None` if the process has ended.
    pub fn find(pid: u32) -> Option<Self> {
        let process = open(pid).ok()?;
        let mut times = [FILETIME::default(); 4];
        let [start, end, kernel, user] = &mut times;
        // SAFETY: the handle is open, and each time has its place.
        unsafe {
            check(GetProcessTimes(process.as_raw_handle(), start, end, kernel, user)).ok()?;
            (WaitForSingleObject(process.as_raw_handle(), 0) == WAIT_TIMEOUT).then_some(())?;
        }
        let started = u64::from(start.dwHighDateTime) << 32 | u64::from(start.dwLowDateTime);
        Some(Self { pid, started })
    }

    pub fn is_alive(self) -> bool {
        Self::find(self.pid) == Some(self)
    }

    /// Windows suspends threads, and has no such state for a process.
    pub fn is_stopped(self) -> bool {
        false
    }

    pub fn executable(self) -> PathBuf {
        let (mut path, mut length) = (vec![0; MAX_PATH_LENGTH], MAX_PATH_LENGTH as u32);
        // SAFETY: the handle is open, and `path` has the length given.
        let named = open(self.pid).and_then(|process| unsafe {
            check(QueryFullProcessImageNameW(
                process.as_raw_handle(),
                0,
                path.as_mut_ptr(),
                &mut length,
            ))
        });
        named.map_or("program".into(), |()| OsString::from_wide(&path[..length as usize]).into())
    }

    pub fn descends_from(self, ancestor: u32) -> bool {
        let parents = parents();
        // A dead parent's pid may have gone to a younger process.
        let parent = |child: &Self| {
            Self::find(*parents.get(&child.pid)?).filter(|parent| parent.started <= child.started)
        };
        std::iter::successors(parent(&self), parent).take(1000).any(|one| one.pid == ancestor)
    }

    /// Windows has no documented way to read another process's environment.
    pub fn started_with(self, _variable: &str, _value: &str) -> bool {
        false
    }

    pub(super) fn user(self) -> io::Result<String> {
        Token::of(open(self.pid)?.as_raw_handle())?.user()
    }
}

fn open(pid: u32) -> io::Result<OwnedHandle> {
    // SAFETY: `OpenProcess` returns null or a new handle that nothing else owns.
    unsafe {
        own_handle(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE, 0, pid))
    }
}

/// Returns the pid of each process, with that of the one that started it.
pub(super) fn parents() -> HashMap<u32, u32> {
    let mut parents = HashMap::new();
    let mut entry =
        PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    // SAFETY: the first call opens a handle, and `entry` has the size that it states.
    unsafe {
        let Ok(all) = own_handle(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0)) else {
            return parents;
        };
        let mut found = Process32FirstW(all.as_raw_handle(), &mut entry);
        while found != 0 {
            parents.insert(entry.th32ProcessID, entry.th32ParentProcessID);
            found = Process32NextW(all.as_raw_handle(), &mut entry);
        }
    }
    parents
}
