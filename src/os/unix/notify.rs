//! Desktop notifications, over the session's D-Bus.
//!
//! The two calls are written out here: a D-Bus crate would double the layer's size, and libdbus and
//! `notify-send` can give the program a child process.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::Path;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(5);

/// Shows a notification. This waits for the bus, so it needs a thread of its own, on which SIGPIPE is blocked.
pub fn notify(title: &str, text: &str) -> io::Result<()> {
    let mut bus = UnixStream::connect_addr(&session_bus()?)?;
    bus.set_read_timeout(Some(TIMEOUT))?;
    bus.set_write_timeout(Some(TIMEOUT))?;
    let user = super::socket::user().to_string();
    let user: String = user.bytes().map(|digit| format!("{digit:02x}")).collect();
    bus.write_all(format!("\0AUTH EXTERNAL {user}\r\n").as_bytes())?;
    let mut answer = String::new();
    BufReader::new((&bus).take(256)).read_line(&mut answer)?;
    if !answer.starts_with("OK ") {
        return Err(io::Error::other(format!("the bus says {answer:?}")));
    }

    let mut arguments = Message::default();
    let (replaces, actions, hints, default_expiry) = (0, 0, 0, u32::MAX);
    let markup = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    arguments.text("vkshutter").number(replaces).text("camera-photo").text(title).text(&markup);
    arguments.number(actions).number(hints).align(8).number(default_expiry);
    let hello = call(1, "org.freedesktop.DBus", "Hello", "", &[]);
    let notify = call(2, "org.freedesktop.Notifications", "Notify", "susssasa{sv}i", &arguments.0);
    bus.write_all(&[b"BEGIN\r\n", &hello[..], &notify[..]].concat())?;
    // A bus drops the call if we leave while it starts the service. So we stay for both answers.
    let mut answers = 0;
    while answers < 2 {
        answers += u32::from(skip_message(&mut bus)?);
    }
    Ok(())
}

fn session_bus() -> io::Result<SocketAddr> {
    let Some(addresses) = std::env::var_os("DBUS_SESSION_BUS_ADDRESS") else {
        let folder = std::env::var_os("XDG_RUNTIME_DIR").ok_or(io::ErrorKind::NotFound)?;
        return SocketAddr::from_pathname(Path::new(&folder).join("bus"));
    };
    let addresses = addresses.to_string_lossy();
    let local = addresses.split(';').filter_map(|address| address.strip_prefix("unix:"));
    let found = local.flat_map(|keys| keys.split(',')).find_map(|pair| {
        let (key, value) = pair.split_once('=')?;
        let value: Vec<u8> = percent_encoding::percent_decode_str(value).collect();
        match key {
            "path" => Some(SocketAddr::from_pathname(OsStr::from_bytes(&value))),
            "abstract" => Some(SocketAddr::from_abstract_name(value)),
            _ => None,
        }
    });
    found.ok_or(io::ErrorKind::Unsupported)?
}

/// Encodes a call of a method of `service`, whose object and interface go by the same name.
fn call(serial: u32, service: &str, method: &str, signature: &str, arguments: &[u8]) -> Vec<u8> {
    let path = format!("/{}", service.replace('.', "/"));
    let mut fields = Message::default();
    let (object, interface, member, destination, types) = (1, 2, 3, 6, 8);
    fields.bytes(&[object, 1, b'o', 0]).text(&path);
    for (field, value) in [(interface, service), (member, method), (destination, service)] {
        fields.align(8).bytes(&[field, 1, b's', 0]).text(value);
    }
    fields.align(8).bytes(&[types, 1, b'g', 0, signature.len() as u8]);
    fields.bytes(signature.as_bytes()).bytes(&[0]);

    let mut message = Message::default();
    let (little_endian, method_call, flags, version) = (b'l', 1, 0, 1);
    message.bytes(&[little_endian, method_call, flags, version]);
    message.number(arguments.len() as u32).number(serial).number(fields.0.len() as u32);
    message.bytes(&fields.0).align(8).bytes(arguments);
    message.0
}

/// Reads one message, and returns whether it was a call's result or error.
fn skip_message(bus: &mut UnixStream) -> io::Result<bool> {
    let mut head = [[0; 4]; 4];
    bus.read_exact(head.as_flattened_mut())?;
    let [[order, kind, ..], body, _, fields] = head;
    let number = if order == b'l' { u32::from_le_bytes } else { u32::from_be_bytes };
    let rest = u64::from(number(fields)).next_multiple_of(8) + u64::from(number(body));
    io::copy(&mut bus.take(rest), &mut io::sink())?;
    Ok(matches!(kind, 2 | 3))
}

/// Builds a little-endian message in D-Bus's wire format.
#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend(bytes);
        self
    }

    fn align(&mut self, to: usize) -> &mut Self {
        self.0.resize(self.0.len().next_multiple_of(to), 0);
        self
    }

    fn number(&mut self, number: u32) -> &mut Self {
        self.align(4).bytes(&number.to_le_bytes())
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.number(text.len() as u32).bytes(text.as_bytes()).bytes(&[0])
    }
}
