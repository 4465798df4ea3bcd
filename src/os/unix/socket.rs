//! Local sockets between processes of one user. They are close-on-exec and never raise SIGPIPE.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{self, AddressFamily, SendFlags, SocketAddrUnix, SocketFlags, SocketType};

/// The socket on which a program accepts connections from the `vkshutter` command.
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
            wait_to_read(&self.0, None);
            match self.0.accept().and_then(|(stream, _)| Stream::checked(stream.try_clone()?)) {
                Ok(stream) => return Ok(stream),
                Err(error) => match Errno::from_io_error(&error) {
                    Some(Errno::BADF | Errno::NOTSOCK | Errno::INVAL) => return Err(error),
                    // The process is most likely out of descriptors, which an immediate retry won't cure.
                    _ => std::thread::sleep(Duration::from_millis(100)),
                },
            }
        }
    }
}

/// A non-blocking connection to another process of the same user.
pub struct Stream {
    socket: UnixStream,
    peer: u32,
}

impl Stream {
    /// Connects without waiting. `WouldBlock` means that too many connections have not been accepted yet.
    pub(super) fn connect(path: &Path) -> io::Result<Self> {
        with_short_path(path, |path| {
            let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
            let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
            net::connect(&socket, &SocketAddrUnix::new(path)?)?;
            Self::checked(socket.into())
        })
    }

    /// Fails if the peer belongs to another user.
    fn checked(socket: UnixStream) -> io::Result<Self> {
        let peer = peer_credentials(&socket)?;
        if peer.uid != user() {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it belongs to another user"));
        }
        socket.set_nonblocking(true)?;
        Ok(Self { socket, peer: peer.pid.cast_unsigned() })
    }

    /// Returns the peer's pid in our pid namespace, or 0 if the peer is outside our container.
    pub fn peer_pid(&self) -> u32 {
        self.peer
    }

    /// Sends without waiting, and returns whether every byte was sent.
    pub fn send(&self, bytes: &[u8]) -> bool {
        net::send(&self.socket, bytes, SendFlags::NOSIGNAL) == Ok(bytes.len())
    }

    /// Fails with `WouldBlock` if nothing comes in time.
    pub fn receive(&self, into: &mut [u8], wait: Duration) -> io::Result<usize> {
        wait_to_read(&self.socket, Some(Instant::now() + wait));
        (&self.socket).read(into)
    }

    /// Ends the connection for every thread, and even if a forked child holds a copy of it.
    pub fn hang_up(&self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}

/// Returns the effective user id.
pub(super) fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// rustix's `socket_peercred` can't be used: its pid must not be 0, which the kernel reports for a peer
/// outside our pid namespace.
fn peer_credentials(socket: &UnixStream) -> io::Result<libc::ucred> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let (place, mut size) = ((&raw mut peer).cast(), size_of_val(&peer) as libc::socklen_t);
    // SAFETY: `place` points to `size` writable bytes, and any bytes are a valid `ucred`.
    let result = unsafe {
        libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, place, &mut size)
    };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(peer) }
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

/// Sleeps until there is input or the deadline has passed. The read that follows reports any error.
fn wait_to_read(socket: &impl AsFd, deadline: Option<Instant>) {
    let _ = retry_on_intr(|| {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let timeout = left.and_then(|left| Timespec::try_from(left).ok());
        poll(&mut [PollFd::new(socket, PollFlags::IN)], timeout.as_ref())
    });
}
