//! Servers of the tests' own, such as X.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, mpsc};
use std::thread;

use super::running::{DEADLINE, spawn_tied};

/// The `DISPLAY` that all tests share.
pub static DISPLAY: LazyLock<String> = LazyLock::new(|| {
    let (sender, receiver) = mpsc::channel();
    // The server dies with the thread that started it, so this one lasts as long as the process.
    thread::spawn(move || {
        let mut xvfb = Xvfb::start();
        sender.send(xvfb.display.clone()).unwrap();
        xvfb.server.0.wait().unwrap();
    });
    receiver.recv_timeout(DEADLINE).expect("Xvfb did not start")
});

/// A process that is ended when this is dropped.
pub struct Server(Child);

impl Server {
    pub fn start(command: &mut Command) -> Self {
        Self(spawn_tied(command))
    }

    fn signal(&self, signal: i32) {
        // SAFETY: the child is not yet reaped, so the id is still its own.
        unsafe { libc::kill(self.0.id() as i32, signal) };
    }

    /// Also waits for the line that it prints when it is ready.
    pub fn announced(command: &mut Command) -> (Self, String) {
        let mut server = Self::start(command.stdout(Stdio::piped()).stderr(Stdio::null()));
        let line = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next();
        (server, line.unwrap_or_else(|| panic!("{command:?} ended at once")).unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.signal(libc::SIGTERM);
        let _ = self.0.wait();
    }
}

pub struct Xvfb {
    pub display: String,
    server: Server,
}

impl Xvfb {
    /// It answers no client meanwhile.
    pub fn freeze_during(&self, work: impl FnOnce()) {
        self.server.signal(libc::SIGSTOP);
        work();
        self.server.signal(libc::SIGCONT);
    }

    pub fn start() -> Self {
        let mut xvfb = Command::new("Xvfb");
        xvfb.args("-displayfd 1 -nolisten tcp -noreset -screen 0 1280x800x24".split(' '));
        let (server, number) = Server::announced(&mut xvfb);
        Self { display: format!(":{number}"), server }
    }
}
