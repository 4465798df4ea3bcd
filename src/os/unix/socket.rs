//! Local sockets between processes of one user. They are close-on-exec and never raise SIGPIPE.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::mem;
use std::net::Shutdown;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub struct Listener(UnixListener);

impl Listener {
    pub(super) fn bind(path: &Path) -> io::Result<Self> {
        // The copy's number is above 2, so it can't stand in for a standard stream that is closed.
        let listener = with_short_path(path, |path| UnixListener::bind(path))?.try_clone()?;
        listener.set_nonblocking(true)?;
        Ok(Self(listener))
    }

    /// Sleeps until this user connects. Fails only if the program has closed our descriptor.
    pub fn accept(&self) -> io::Result<Stream> {
        loop {
            // A blocked `accept` would reserve a descriptor number, and fail the program's `dup2`.
            wait_to_read(self.0.as_raw_fd(), None);
            match self.0.accept().and_then(|(stream, _)| Stream::checked(stream.try_clone()?)) {
                Ok(stream) => return Ok(stream),
                Err(error) => match error.raw_os_error() {
                    Some(libc::EBADF | libc::ENOTSOCK | libc::EINVAL) => return Err(error),
                    // Most likely out of descriptors, which trying at once won't cure.
                    _ => std::thread::sleep(Duration::from_millis(100)),
                },
            }
        }
    }
}

pub struct Stream {
    socket: UnixStream,
    peer: u32,
}

impl Stream {
    /// Never waits: `WouldBlock` means that too many connections have not been accepted yet.
    pub(super) fn connect(path: &Path) -> io::Result<Self> {
        with_short_path(path, |path| {
            let kind = libc::SOCK_STREAM | libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK;
            // SAFETY: the address is plain data of the size given, and the descriptor is new.
            unsafe {
                let mut address: libc::sockaddr_un = mem::zeroed();
                address.sun_family = libc::AF_UNIX as _;
                for (to, &from) in address.sun_path.iter_mut().zip(path.as_os_str().as_bytes()) {
                    *to = from as _;
                }
                let socket = UnixStream::from_raw_fd(check(libc::socket(libc::AF_UNIX, kind, 0))?);
                let size = size_of_val(&address) as _;
                check(libc::connect(socket.as_raw_fd(), (&raw const address).cast(), size))?;
                Self::checked(socket)
            }
        })
    }

    fn checked(socket: UnixStream) -> io::Result<Self> {
        let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
        let (fd, mut size) = (socket.as_raw_fd(), size_of_val(&peer) as libc::socklen_t);
        // SAFETY: `peer` has the size given.
        check(unsafe {
            libc::getsockopt(
                fd,
                libc::SOL_SOCKET,
                libc::SO_PEERCRED,
                (&raw mut peer).cast(),
                &mut size,
            )
        })?;
        if peer.uid != user() {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it belongs to another user"));
        }
        socket.set_nonblocking(true)?;
        Ok(Self { socket, peer: peer.pid.cast_unsigned() })
    }

    /// As this process numbers it, or 0 if it lies outside our container.
    pub fn peer_pid(&self) -> u32 {
        self.peer
    }

    /// Never waits. Says whether all of it went.
    pub fn send(&self, bytes: &[u8]) -> bool {
        // SAFETY: the pointer and the length are a slice's.
        let sent = unsafe {
            libc::send(
                self.socket.as_raw_fd(),
                bytes.as_ptr().cast(),
                bytes.len(),
                libc::MSG_NOSIGNAL,
            )
        };
        usize::try_from(sent) == Ok(bytes.len())
    }

    /// Fails with `WouldBlock` if nothing comes in time.
    pub fn receive(&self, into: &mut [u8], wait: Duration) -> io::Result<usize> {
        wait_to_read(self.socket.as_raw_fd(), Some(Instant::now() + wait));
        (&self.socket).read(into)
    }

    /// Ends the connection for every thread, and even if a forked child holds a copy of it.
    pub fn hang_up(&self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}

pub(super) fn user() -> u32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::geteuid() }
}

/// An address holds only 107 bytes, so a longer path is reached through its open folder.
fn with_short_path<T>(path: &Path, act: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if path.as_os_str().len() > 107 => {
            let folder = File::open(folder)?;
            act(&PathBuf::from(format!("/proc/thread-self/fd/{}", folder.as_raw_fd())).join(name))
        }
        _ => act(path),
    }
}

fn wait_to_read(fd: RawFd, deadline: Option<Instant>) {
    let mut watched = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
    loop {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let millis = left.map_or(-1, |left| left.as_millis().try_into().unwrap_or(i32::MAX));
        // SAFETY: there is one entry.
        let polled = check(unsafe { libc::poll(&mut watched, 1, millis) });
        if !polled.is_err_and(|error| error.kind() == ErrorKind::Interrupted) {
            return;
        }
    }
}

fn check(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
