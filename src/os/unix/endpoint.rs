//! Where programs listen, and how they are found.
//!
//! A socket is named `<pid>-<start time>`, and lies in the first private folder that can be had.
//! The other folder gets a link to it, for a command that has no `XDG_RUNTIME_DIR`.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{self, Path, PathBuf};
use std::time::Duration;
use std::{env, process};

use parking_lot::Mutex;

use super::peer::Peer;
use super::socket::{Listener, Stream, user};
use crate::os::Owner;

static SOCKET_FILES: Mutex<SocketFiles> =
    Mutex::new(SocketFiles { owner: Owner::nobody(), paths: Vec::new() });

/// The socket and its link, which their owner has to remove.
struct SocketFiles {
    /// Listening and stopping both claim this, so a process that is exiting makes no new files.
    owner: Owner,
    paths: Vec<PathBuf>,
}

/// The folders that hold programs' sockets. The environment names them, and the best comes first.
pub struct Folders(Vec<PathBuf>);

/// A program that listens for the `vkshutter` command, with the path of its socket.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub process: Peer,
    path: PathBuf,
}

impl Endpoint {
    pub fn connect(&self) -> io::Result<Stream> {
        Stream::connect(&self.path)
    }
}

impl Folders {
    pub fn from_environment() -> Self {
        let named = |variable| path::absolute(env::var_os(variable)?).ok();
        let runtime = named("XDG_RUNTIME_DIR").map(|folder| folder.join("vkshutter"));
        let temporary = named("TMPDIR").unwrap_or("/tmp".into());
        let mut folders = Vec::from_iter(runtime);
        folders.push(temporary.join(format!("vkshutter-{}", user())));
        // Steam's container has a runtime folder of its own, but shares the temporary one.
        if Path::new("/run/pressure-vessel").is_dir() {
            folders.reverse();
        }
        Self(folders)
    }

    /// Makes this process's socket. Fails with `Interrupted` after an earlier call, or after
    /// [`stop_listening`].
    pub fn listen(&self) -> io::Result<Listener> {
        let pid = process::id();
        let mut files = SOCKET_FILES.lock();
        let me = Peer::find(pid).ok_or_else(|| io::Error::other("/proc can't be read"))?;
        if !files.owner.claim() {
            return Err(ErrorKind::Interrupted.into());
        }
        // A forked child inherits the list of its parent.
        files.paths.clear();

        let (mut listener, mut causes) = (None, Vec::new());
        for folder in &self.0 {
            let path = folder.join(format!("{pid}-{}", me.started));
            let made = make_private(folder).and_then(|()| {
                // The file exists already if this process ran another program before an `exec`.
                let _ = fs::remove_file(&path);
                if let Some(socket) = files.paths.first() {
                    return symlink(socket, &path);
                }
                let bound = Listener::bind(&path)?;
                fs::set_permissions(&path, Permissions::from_mode(0o600))?;
                listener = Some(bound);
                Ok(())
            });
            match made {
                Ok(()) => files.paths.push(path),
                Err(error) => causes.push(format!("{}: {error}", folder.display())),
            }
        }
        listener.ok_or_else(|| io::Error::other(causes.join("; ")))
    }

    /// Returns the listening programs in order of pid, and removes the files that dead processes left.
    pub fn endpoints(&self) -> Vec<Endpoint> {
        let mut found: Vec<_> = self.entries().filter_map(verify).collect();
        found.sort_by_key(|endpoint| endpoint.process);
        found.dedup_by_key(|endpoint| endpoint.process);
        found
    }

    /// Removes the files that dead processes left, without connecting to a process that is alive.
    pub fn remove_stale(&self) {
        self.entries()
            .filter(|entry| !entry.process.is_alive())
            .for_each(|entry| drop(verify(entry)));
    }

    /// Returns each file, with the process that its name claims.
    fn entries(&self) -> impl Iterator<Item = Endpoint> {
        let private = self.0.iter().filter(|folder| check_private(folder).is_ok());
        private.flat_map(fs::read_dir).flatten().flatten().filter_map(|entry| {
            let name = entry.file_name();
            let (pid, started) = name.to_str()?.split_once('-')?;
            let process = Peer { pid: pid.parse().ok()?, started: started.parse().ok()? };
            Some(Endpoint { process, path: entry.path() })
        })
    }
}

/// Removes this process's socket. In a forked child it leaves the parent's alone.
pub fn stop_listening() {
    // A child may have been forked while the lock was held.
    if let Some(mut files) = SOCKET_FILES.try_lock_for(Duration::from_secs(1)) {
        let paths = std::mem::take(&mut files.paths);
        let was_owner = !files.owner.claim();
        if was_owner {
            paths.iter().for_each(|path| drop(fs::remove_file(path)));
        }
    }
}

/// Returns the endpoint if its process is alive, and removes its file if that is dead.
///
/// A connection alone proves nothing, as a forked child keeps a dead parent's socket open. Nor does the file's
/// name, as a program in a container knows itself by another pid.
fn verify(named: Endpoint) -> Option<Endpoint> {
    let process = match named.connect() {
        Ok(stream) if stream.peer_pid() == 0 => return None,
        Ok(stream) => Peer { pid: stream.peer_pid(), ..named.process },
        Err(error) => match error.kind() {
            ErrorKind::WouldBlock => named.process,
            // The file of a live process is left alone, since the process may be just about to listen.
            ErrorKind::ConnectionRefused | ErrorKind::NotFound if !named.process.is_alive() => {
                named.process
            }
            _ => return None,
        },
    };
    if !process.is_alive() {
        let _ = fs::remove_file(&named.path);
        return None;
    }
    Some(Endpoint { process, ..named })
}

fn make_private(folder: &Path) -> io::Result<()> {
    match DirBuilder::new().mode(0o700).create(folder) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => check_private(folder),
    }
}

fn check_private(folder: &Path) -> io::Result<()> {
    let found = folder.symlink_metadata()?;
    match found.is_dir() && found.uid() == user() && found.mode() & 0o077 == 0 {
        true => Ok(()),
        false => {
            Err(io::Error::other("it is not a folder that only this user can open; remove it"))
        }
    }
}
