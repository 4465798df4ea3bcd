//! Named pipes between processes of one user on one machine. No child inherits them.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use windows_sys::Win32::Foundation::{
    ERROR_PIPE_BUSY, ERROR_PIPE_CONNECTED, ERROR_SEM_TIMEOUT, GetLastError, HANDLE, LocalFree,
};
use windows_sys::Win32::Security::Authorization::{
    ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::SECURITY_ATTRIBUTES;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_FIRST_PIPE_INSTANCE, PIPE_ACCESS_DUPLEX, SECURITY_IDENTIFICATION,
};
use windows_sys::Win32::System::Pipes::{
    ConnectNamedPipe, CreateNamedPipeW, GetNamedPipeClientProcessId, GetNamedPipeServerProcessId,
    PIPE_NOWAIT, PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES, PeekNamedPipe,
    SetNamedPipeHandleState, WaitNamedPipeW,
};

use super::token::Token;
use super::win32::{check, own_handle, wide};

const BUFFER_BYTES: u32 = 64 << 10;
/// The pipe is polled, because a read that blocked would hold up other threads' writes. Polling happens only
/// while a command waits.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The pipe on which a program accepts connections from the `vkshutter` command.
pub struct Listener {
    name: Vec<u16>,
    /// The instance that the next client gets. There always is one, so the name stays ours.
    waiting: RefCell<File>,
}

impl Listener {
    pub(super) fn bind(name: &str) -> io::Result<Self> {
        let name = wide(name);
        let waiting = instance(&name, FILE_FLAG_FIRST_PIPE_INSTANCE)?.into();
        Ok(Self { name, waiting })
    }

    /// Sleeps until this user connects.
    pub fn accept(&self) -> io::Result<Stream> {
        loop {
            // SAFETY: the handle is open.
            let is_connected = unsafe {
                ConnectNamedPipe(self.waiting.borrow().as_raw_handle(), null_mut()) != 0
                    || GetLastError() == ERROR_PIPE_CONNECTED
            };
            let pipe = self.waiting.replace(instance(&self.name, 0)?);
            match Stream::new(pipe, GetNamedPipeClientProcessId) {
                Ok(stream) if is_connected => return Ok(stream),
                // Most likely the client has gone already.
                _ => std::thread::sleep(POLL_INTERVAL),
            }
        }
    }
}

fn instance(name: &[u16], flags: u32) -> io::Result<File> {
    // By default anyone may read a pipe. This list has the user alone.
    let rights = wide(format!("D:P(A;;GA;;;{})", Token::ours()?.user()?));
    let mut security = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        ..Default::default()
    };
    // SAFETY: the strings are terminated, and the descriptor is freed after its use.
    unsafe {
        check(ConvertStringSecurityDescriptorToSecurityDescriptorW(
            rights.as_ptr(),
            SDDL_REVISION_1,
            &mut security.lpSecurityDescriptor,
            null_mut(),
        ))?;
        let pipe = own_handle(CreateNamedPipeW(
            name.as_ptr(),
            PIPE_ACCESS_DUPLEX | flags,
            PIPE_REJECT_REMOTE_CLIENTS,
            PIPE_UNLIMITED_INSTANCES,
            BUFFER_BYTES,
            BUFFER_BYTES,
            0,
            &security,
        ));
        LocalFree(security.lpSecurityDescriptor);
        pipe.map(File::from)
    }
}

/// Returns whether the pipe exists, without connecting to it.
pub(super) fn exists(name: &str) -> bool {
    let name = wide(name);
    // SAFETY: the name is terminated.
    unsafe { WaitNamedPipeW(name.as_ptr(), 1) != 0 || GetLastError() == ERROR_SEM_TIMEOUT }
}

/// A non-blocking connection to another process.
pub struct Stream {
    /// This is `None` once we have hung up.
    pipe: Mutex<Option<File>>,
    peer: u32,
}

impl Stream {
    /// Connects without waiting. `WouldBlock` means that another client has not been accepted yet.
    pub(super) fn connect(name: &str) -> io::Result<Self> {
        let mut options = File::options();
        // Whoever listens must not be able to act as us.
        match options.read(true).write(true).security_qos_flags(SECURITY_IDENTIFICATION).open(name)
        {
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY.cast_signed()) => {
                Err(ErrorKind::WouldBlock.into())
            }
            pipe => Self::new(pipe?, GetNamedPipeServerProcessId),
        }
    }

    fn new(
        pipe: File,
        get_peer: unsafe extern "system" fn(HANDLE, *mut u32) -> i32,
    ) -> io::Result<Self> {
        let mut peer = 0;
        // SAFETY: the handle is open, and the pointers are valid or null.
        unsafe {
            check(get_peer(pipe.as_raw_handle(), &mut peer))?;
            check(SetNamedPipeHandleState(pipe.as_raw_handle(), &PIPE_NOWAIT, null(), null()))?;
        }
        Ok(Self { pipe: Mutex::new(Some(pipe)), peer })
    }

    pub fn peer_pid(&self) -> u32 {
        self.peer
    }

    /// Sends without waiting, and returns whether every byte was sent.
    pub fn send(&self, bytes: &[u8]) -> bool {
        self.pipe.lock().as_ref().and_then(|mut pipe| pipe.write(bytes).ok()) == Some(bytes.len())
    }

    /// Fails with `WouldBlock` if nothing comes in time.
    pub fn receive(&self, into: &mut [u8], wait: Duration) -> io::Result<usize> {
        let deadline = Instant::now() + wait;
        loop {
            match &mut *self.pipe.lock() {
                None => return Ok(0),
                Some(pipe) => {
                    if has_input(pipe)? {
                        return pipe.read(into);
                    }
                }
            }
            let left = deadline.checked_duration_since(Instant::now());
            std::thread::sleep(left.ok_or(ErrorKind::WouldBlock)?.min(POLL_INTERVAL));
        }
    }

    /// Ends the connection for every thread. The peer can still read what was sent, which
    /// `DisconnectNamedPipe` would throw away.
    pub fn hang_up(&self) {
        self.pipe.lock().take();
    }
}

/// Fails once the peer has gone and all that it sent has been read.
fn has_input(pipe: &File) -> io::Result<bool> {
    let mut count = 0;
    // SAFETY: the handle is open, and the pointers are valid or null.
    check(unsafe {
        PeekNamedPipe(pipe.as_raw_handle(), null_mut(), 0, null_mut(), &mut count, null_mut())
    })?;
    Ok(count > 0)
}
