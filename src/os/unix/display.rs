//! Finds the X display that a program's connection leads to, whatever `DISPLAY` says.

use std::ffi::{c_int, c_void};
use std::net::TcpStream;
use std::os::fd::BorrowedFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;

const FIRST_TCP_PORT: u16 = 6000;

/// # Safety
/// `connection` is a live `xcb_connection_t`.
pub unsafe fn xcb_display_name(connection: *mut c_void) -> Option<String> {
    // SAFETY: `connection` is a live `xcb_connection_t`, and this function of libxcb returns its socket.
    unsafe { display_name("libxcb.so.1", b"xcb_get_file_descriptor\0", connection) }
}

/// # Safety
/// `display` is a live Xlib `Display`.
pub unsafe fn xlib_display_name(display: *mut c_void) -> Option<String> {
    // SAFETY: `display` is a live `Display`, and this function of Xlib returns its socket.
    unsafe { display_name("libX11.so.6", b"XConnectionNumber\0", display) }
}

/// # Safety
/// `connection` is live, and `getter` names a function that takes it and returns its socket.
unsafe fn display_name(library: &str, getter: &[u8], connection: *mut c_void) -> Option<String> {
    let library = super::open_if_loaded(library)?;
    // SAFETY: `getter` takes the live `connection` and returns its socket, which is open for as long as the
    // connection.
    let socket = unsafe {
        let get = library.get::<unsafe extern "C" fn(*mut c_void) -> c_int>(getter).ok()?;
        BorrowedFd::borrow_raw(Some(get(connection)).filter(|&socket| socket >= 0)?)
    };
    if let Ok(server) = TcpStream::from(socket.try_clone_to_owned().ok()?).peer_addr() {
        return Some(format!("tcp/{}:{}", server.ip(), server.port().checked_sub(FIRST_TCP_PORT)?));
    }
    let server = UnixStream::from(socket.try_clone_to_owned().ok()?).peer_addr().ok()?;
    let path = server.as_pathname().map(|path| path.as_os_str().as_bytes());
    let number = path.or(server.as_abstract_name())?.strip_prefix(b"/tmp/.X11-unix/X")?;
    Some(format!("unix/:{}", str::from_utf8(number).ok()?))
}
