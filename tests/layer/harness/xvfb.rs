//! An X server of the tests' own.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, mpsc};
use std::thread;

use super::running::{DEADLINE, spawn_tied};

/// The `DISPLAY` that all tests share.
pub static DISPLAY: LazyLock<String> = LazyLock::new(|| {
    let (sender, receiver) = mpsc::channel();
    // The server dies with the thread that started it, so this one lasts as long as the process.
    thread::spawn(move || {
        let mut xvfb = Command::new("Xvfb");
        xvfb.args("-displayfd 1 -nolisten tcp -noreset -screen 0 1280x800x24".split(' '));
        let mut server = spawn_tied(xvfb.stdout(Stdio::piped()).stderr(Stdio::null()));
        let number = BufReader::new(server.stdout.as_mut().unwrap()).lines().next();
        sender.send(number.expect("Xvfb ended at once").unwrap()).unwrap();
        server.wait().unwrap();
    });
    format!(":{}", receiver.recv_timeout(DEADLINE).expect("Xvfb did not start"))
});
