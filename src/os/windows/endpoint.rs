//! Where programs listen, and how they are found. A pipe is named after its process.

use std::io;

use super::peer::{self, Peer};
use super::pipe::{self, Listener, Stream};
use super::token::Token;

/// Where programs listen. This holds nothing, since the machine has one folder of pipes.
pub struct Folders(());

/// A program that listens for the `vkshutter` command.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub process: Peer,
}

impl Endpoint {
    pub fn connect(&self) -> io::Result<Stream> {
        let stream = Stream::connect(&pipe_name(self.process))?;
        // Anyone may make a pipe of any name.
        match stream.peer_pid() == self.process.pid {
            true => Ok(stream),
            false => Err(io::Error::other("its pipe belongs to another process")),
        }
    }
}

impl Folders {
    pub fn from_environment() -> Self {
        Self(())
    }

    pub fn listen(&self) -> io::Result<Listener> {
        let me = Peer::find(std::process::id()).ok_or_else(io::Error::last_os_error)?;
        Listener::bind(&pipe_name(me))
    }

    /// Returns this user's listening programs, in order of pid.
    pub fn endpoints(&self) -> Vec<Endpoint> {
        let Ok(me) = Token::ours().and_then(|token| token.user()) else { return Vec::new() };
        let mut found: Vec<_> = peer::parents()
            .into_keys()
            .filter_map(Peer::find)
            .filter(|&process| pipe::exists(&pipe_name(process)))
            .filter(|process| process.user().is_ok_and(|user| user == me))
            .collect();
        found.sort();
        found.into_iter().map(|process| Endpoint { process }).collect()
    }

    /// Does nothing, since a pipe disappears with its process.
    pub fn remove_stale(&self) {}
}

fn pipe_name(process: Peer) -> String {
    format!(r"\\.\pipe\vkshutter-{}-{}", process.pid, process.started)
}
