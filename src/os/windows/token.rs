//! Finds the user of a process, and the rights with which it runs.

use std::ffi::{CStr, c_void};
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{HANDLE, LocalFree};
use windows_sys::Win32::Security::Authorization::ConvertSidToStringSidA;
use windows_sys::Win32::Security::{
    GetTokenInformation, TOKEN_INFORMATION_CLASS, TOKEN_QUERY, TokenIntegrityLevel, TokenUser,
};
use windows_sys::Win32::System::SystemServices::SECURITY_MANDATORY_HIGH_RID;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::win32::{check, own_handle};

/// A process's access token, opened for queries.
pub struct Token(OwnedHandle);

impl Token {
    pub fn ours() -> io::Result<Self> {
        // SAFETY: `GetCurrentProcess` has no preconditions.
        Self::of(unsafe { GetCurrentProcess() })
    }

    pub fn of(process: HANDLE) -> io::Result<Self> {
        let mut token = null_mut();
        // SAFETY: the kernel checks the handle, and the call opens another.
        unsafe {
            check(OpenProcessToken(process, TOKEN_QUERY, &mut token))?;
            own_handle(token).map(Self)
        }
    }

    /// Returns the user's SID, such as `S-1-5-21-…`.
    pub fn user(&self) -> io::Result<String> {
        self.sid(TokenUser)
    }

    /// Returns whether the process is elevated by the Vulkan loader's measure, which is the last number of the
    /// integrity level.
    pub fn is_elevated(&self) -> io::Result<bool> {
        let level = self.sid(TokenIntegrityLevel)?;
        let level = level.rsplit('-').next().and_then(|number| number.parse().ok());
        Ok(level >= Some(SECURITY_MANDATORY_HIGH_RID))
    }

    fn sid(&self, class: TOKEN_INFORMATION_CLASS) -> io::Result<String> {
        let (mut answer, mut size, mut text) = ([null_mut::<c_void>(); 32], 0, null_mut());
        let (room, place) = (size_of_val(&answer) as u32, answer.as_mut_ptr().cast());
        // SAFETY: either answer starts with a pointer to its SID, which follows it and fits. The text
        // is a C string that is ours to free.
        unsafe {
            check(GetTokenInformation(self.0.as_raw_handle(), class, place, room, &mut size))?;
            check(ConvertSidToStringSidA(answer[0], &mut text))?;
            let sid = CStr::from_ptr(text.cast()).to_string_lossy().into_owned();
            LocalFree(text.cast());
            Ok(sid)
        }
    }
}
